"""The fit that all three estimators share."""

from dataclasses import replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from .. import training
from ..data import (
    Examples,
    Partition,
    assemble,
    check_features,
    check_targets_match,
    number_groups,
    seed_from,
)
from ..network import Architecture, Loss, ModelState
from ..training import Job, Loop, TrainingData, choose_engine, limited_threads
from ..tuning import is_outgrown, tune
from ._fitted import FittedModel
from ._parameters import Parameters
from ._preparation import make_plan, make_settings, split, starting_state
from ._sklearn_callbacks import CallbackSupportMixin, relayed_callbacks, with_callbacks
from ._units import with_scaled_features


class FitArguments(NamedTuple):
    X: Any
    y: Any
    sample_weight: Any
    groups: Any
    X_val: Any = None
    y_val: Any = None
    classes: Any = None
    partial: bool = False


def runs_single_epochs(estimator: Parameters) -> bool:
    """Meta-estimators look for `partial_fit`, so it is hidden where it cannot work."""
    if estimator.early_stopping:
        raise AttributeError(
            "partial_fit cannot honour early_stopping=True, since it runs one epoch per call. "
            "Pass early_stopping=False and stop calling it yourself, or use fit."
        )
    return True


class BaseDropoutEstimator(CallbackSupportMixin, Parameters, FittedModel):
    """The base class of the three estimators, which differ in how they treat the target."""

    # With metadata routing on, these reach `fit` unasked: ignoring `groups` would leak.
    __metadata_request__fit: ClassVar = {"groups": True, "X_val": True, "y_val": True}
    __metadata_request__partial_fit: ClassVar = {"groups": True}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        X_val: Any = None,
        y_val: Any = None,
    ) -> Self:
        """Train through a whole schedule. If that fails, the estimator stays as it was.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_rows, n_features)
            The features, as numbers in any units.
        y : array-like of shape (n_rows,) or (n_rows, n_outputs)
            The targets. The autoencoder needs none.
        sample_weight : array-like of shape (n_rows,), default=None
            How much each row counts. Rows of weight zero are left out.
        groups : array-like of shape (n_rows,), default=None
            Rows of one group stay together if any rows are held out.
        X_val, y_val : array-like, default=None
            Validation rows, used in place of a split of `X`.

        Returns
        -------
        self
        """
        return self._fit(FitArguments(X, y, sample_weight, groups, X_val, y_val))

    @available_if(runs_single_epochs)
    def partial_fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, groups: Any = None
    ) -> Self:
        """Train for one more epoch on these rows, at `learning_rate_init`.

        A batch smaller than the model's earlier ones takes a step that is smaller in proportion.

        Parameters
        ----------
        X, y, sample_weight, groups : array-like
            As in `fit`.

        Returns
        -------
        self
        """
        return self._fit(FitArguments(X, y, sample_weight, groups, partial=True))

    def training_rows(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        X_val: Any = None,
        y_val: Any = None,
    ) -> np.ndarray:
        """The positions in `X` of the rows that reached a gradient, given the arguments of `fit`.

        The others had a weight of zero, or were held out for early stopping or NSDropout.

        Parameters
        ----------
        X, y, sample_weight, groups, X_val, y_val : array-like
            As they were passed to the last `fit`.

        Returns
        -------
        ndarray of ints
        """
        given = FitArguments(X, y, sample_weight, groups, X_val, y_val)
        state, examples = self._fitted, self._examples(X, y, sample_weight)
        return self._split(examples, given, state.architecture.loss, state.seed).train.indices

    # What a subclass says about its targets.

    def _learn_targets(self, y: Any, classes: Any, resumed: bool) -> tuple[Loss, np.ndarray | None]:
        """Note what kind of target `y` is, and return its loss and its encoding."""
        raise NotImplementedError

    def _encode(self, y: Any) -> np.ndarray | None:
        """`y` as the network's outputs are compared with it."""
        raise NotImplementedError

    def _architecture(self, hidden: list[int], examples: Examples, loss: Loss) -> Architecture:
        raise NotImplementedError

    def _strata(self, examples: Examples) -> np.ndarray:
        return np.zeros(examples.X.shape[0], dtype=np.int64)

    def _with_class_weights(self, examples: Examples, train: Examples) -> Examples:
        return examples

    def _with_standard_targets(self, job: Job) -> Job:
        return job

    # The fit.

    def _fit(self, given: FitArguments) -> Self:
        """Train, or else leave the estimator as it was: no half-trained model passes as fitted."""
        before = dict(self.__dict__)
        try:
            self._fit_in_steps(given)
        except BaseException:
            self.__dict__ = before
            raise
        return self

    @with_callbacks
    def _fit_in_steps(self, given: FitArguments) -> None:
        self._check_parameters()
        make_engine = choose_engine(self.engine, self.device, self.noise, self.callbacks or ())
        job, examples = self._prepare(given)
        with limited_threads(job.state.architecture, job.plan.batch_size):
            job = self._tune(job, given.partial)
            with relayed_callbacks(self, job.plan.n_epochs, *given[:3]) as observer:
                state = Loop(job, make_engine, observer).run(self.verbose)
                self._state = self._finish(state, job, examples, given.partial)

    def _prepare(self, given: FitArguments) -> tuple[Job, Examples]:
        """The job to run, and all the rows with their targets and weights as the user gave them."""
        resumed = (given.partial or self.warm_start) and self.__sklearn_is_fitted__()
        earlier = self._state.with_shrinkage(0.0, self._state.constant) if resumed else None
        features = check_features(self, given.X, reset=not resumed)
        loss, targets = self._learn_targets(given.y, given.classes, resumed)
        examples = assemble(features, targets, given.sample_weight)

        hidden = [int(width) for width in np.ravel(self.hidden_layer_sizes)]
        architecture = self._architecture(hidden, examples, loss)
        settings = make_settings(self, architecture)
        seed = earlier.seed if earlier else seed_from(self.random_state)
        data = self._split(examples, given, loss, seed)
        plan = make_plan(self, len(data.train), earlier, given.partial)
        state = starting_state(architecture, plan, settings, earlier, seed)
        job = with_scaled_features(Job(state, data, plan, settings), self.scale_features)
        return self._with_standard_targets(job), examples

    def _tune(self, job: Job, partial: bool) -> Job:
        """Resolve weight_decay="auto", by trials or as an earlier fit did."""
        # An autoencoder has no trials, since its held-out loss always favours no regularization.
        if self.weight_decay != "auto" or job.data.train.targets is None:
            return job._replace(state=replace(job.state, tuning=None))
        tuning = job.state.tuning
        if not partial and is_outgrown(job):
            make_engine = choose_engine(self.engine, self.device, self.noise)
            tuning = tune(job, make_engine, self._given_shrinkage(), self.verbose)
        settings = job.settings
        if tuning:
            decay, epsilon = tuning.parameters["weight_decay"], tuning.parameters["epsilon"]
            settings = settings._replace(weight_decay=decay, epsilon=epsilon)
        return job._replace(state=replace(job.state, tuning=tuning), settings=settings)

    def _finish(self, state: ModelState, job: Job, examples: Examples, partial: bool) -> ModelState:
        """Shrink the outputs, and record how the model does on its training rows."""
        train, (widths, _, loss, _) = job.data.train, state.architecture
        if (shrinkage := self._given_shrinkage()) is None:
            shrinkage = state.tuning.parameters["output_shrinkage"] if state.tuning else 0.0
        if shrinkage:
            is_known = partial and state.constant.size
            constant = state.constant if is_known else loss.best_constant(train, widths[-1])
            state = state.with_shrinkage(shrinkage, constant)

        # Scores take the targets and weights as the user gave them.
        scored = replace(examples, rows=train.rows, scaling=state.scaling)
        if examples.targets is not None:
            scored = replace(scored, X=train.X, scaling=train.scaling)
        state = replace(
            state,
            training_metrics=training.training_metrics(state, scored),
            largest_batch=max(state.largest_batch, job.plan.batch_size),
        )
        # One epoch on part of the data says little, and per-class masks warn on their own.
        if not (partial or job.settings.masks_per_class):
            training.warn_if_useless(state, train, job.plan.learning_rate_init)
        return state

    def _given_shrinkage(self) -> float | None:
        shrinkage = getattr(self, "output_shrinkage", 0)
        return None if shrinkage == "auto" else float(shrinkage)

    def _examples(self, X: Any, y: Any = None, sample_weight: Any = None) -> Examples:
        """Check new rows against the model."""
        return assemble(check_features(self, X, reset=False), self._encode(y), sample_weight)

    def _split(
        self, examples: Examples, given: FitArguments, loss: Loss, seed: int
    ) -> TrainingData:
        """Weigh the rows, and give each its role."""
        train = self._with_class_weights(examples, examples).without_weightless_rows()
        if (weights := train.sample_weight) is not None:
            train = replace(train, sample_weight=weights / weights[train.indices].mean())
        groups = None if given.groups is None else number_groups(given.groups, examples.X.shape[0])
        partition = Partition(self._strata(train), loss.has_labels, groups)
        validation = self._given_validation(given.X_val, given.y_val, examples)
        return split(self, train, validation, partition, seed)

    def _given_validation(self, X_val: Any, y_val: Any, train: Examples) -> Examples | None:
        if X_val is None and y_val is None:
            return None
        if X_val is None or (y_val is None and train.targets is not None):
            raise ValueError("X_val and y_val go together, and one is missing. Pass both.")
        examples = self._examples(X_val, y_val)
        if train.targets is not None:
            check_targets_match(examples, train.targets.shape[1:], "y_val")
        return self._with_class_weights(examples, train)


# All that other packages know of a fitted estimator.


def fitted_state(estimator: BaseDropoutEstimator) -> ModelState:
    return estimator._fitted


def network_inputs(estimator: BaseDropoutEstimator, X: Any, sample_weight: Any = None) -> Examples:
    """The rows as they reach the network, without targets."""
    examples = assemble(estimator._features(X), None, sample_weight)
    return replace(examples, scaling=estimator._fitted.scaling, limits_targets=True)


def network_examples(
    estimator: BaseDropoutEstimator, X: Any, y: Any, sample_weight: Any = None, *, for_loss: bool
) -> Examples:
    """The rows and targets as they reach the network. A loss needs every class to be known."""
    widths, _, loss, _ = estimator._fitted.architecture
    examples = estimator._examples(X, y, sample_weight)
    if examples.targets is not None:
        shape = () if loss.has_labels else widths[-1:]
        check_targets_match(examples, shape, "y", allow_new_classes=not for_loss)
    return replace(examples, scaling=estimator._fitted.scaling)
