"""The fit that all three estimators share."""

import functools
from copy import copy
from dataclasses import asdict, replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from ..network import Architecture, Examples, ModelState, Task
from ..training import (
    CompiledNet,
    TorchNet,
    TrainingData,
    callbacks_need_validation,
    limited_threads,
)
from ._fitted import FittedModel
from ._inputs import (
    assemble,
    check_features,
    check_targets_match,
    for_training,
    without_weightless_rows,
)
from ._memory import check_training_memory
from ._outcome import training_metrics, warn_if_useless
from ._parameters import Parameters, seed_from
from ._planning import make_plan, make_settings
from ._sklearn_callbacks import CallbackSupportMixin, relayed_callbacks, with_callbacks
from ._splitting import number_groups, take_share
from ._tuning import Tuning, tune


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
            The features. Scale them first, for example with StandardScaler in a pipeline.
        y : array-like of shape (n_rows,) or (n_rows, n_outputs)
            The targets. The autoencoder ignores them.
        sample_weight : array-like of shape (n_rows,), default=None
            How much each row counts. Rows of weight zero are left out.
        groups : array-like of shape (n_rows,), default=None
            Rows of one group stay together if any rows are held out.
        X_val, y_val : array-like, default=None
            Validation rows, used in place of a split of `X`.
        """
        return self._fit(X, y, sample_weight, groups=groups, X_val=X_val, y_val=y_val)

    @available_if(runs_single_epochs)
    def partial_fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, groups: Any = None
    ) -> Self:
        """Train for one more epoch on these rows, at `learning_rate_init`."""
        return self._fit(X, y, sample_weight, groups=groups, partial=True)

    # What a subclass says about its targets.

    def _learn_targets(self, y: Any, classes: Any, resumed: bool) -> tuple[Task, np.ndarray | None]:
        """Note what kind of target `y` is, and return its task and its encoding."""
        raise NotImplementedError

    def _encode(self, y: Any) -> np.ndarray | None:
        """`y` as the network's outputs are compared with it."""
        raise NotImplementedError

    def _widths(self, hidden: list[int], examples: Examples) -> list[int]:
        raise NotImplementedError

    def _strata(self, examples: Examples) -> np.ndarray:
        return np.zeros(examples.X.shape[0], dtype=np.int64)

    def _with_class_weights(self, examples: Examples, training: Examples) -> Examples:
        return examples

    def _in_training_units(self, state: ModelState, data: TrainingData) -> TrainingData:
        return data

    # The fit.

    def _examples(self, X: Any, y: Any = None, sample_weight: Any = None) -> Examples:
        """Check new rows against the model."""
        return assemble(check_features(self, X, reset=False), self._encode(y), sample_weight)

    def _fit(self, *arguments: Any, **options: Any) -> Self:
        """Train, or else leave the estimator as it was: no half-trained model passes as fitted."""
        before = dict(self.__dict__)
        try:
            self._train(*arguments, **options)
        except BaseException:
            self.__dict__ = before
            raise
        return self

    @with_callbacks
    def _train(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        *,
        groups: Any,
        X_val: Any = None,
        y_val: Any = None,
        classes: Any = None,
        partial: bool = False,
    ) -> None:
        self._check_parameters()
        net_class = TorchNet if self._uses_torch() else CompiledNet
        resumed = (partial or self.warm_start) and self.__sklearn_is_fitted__()
        earlier = self._state if resumed else None
        features = for_training(check_features(self, X, reset=not resumed))
        task, targets = self._learn_targets(y, classes, resumed)
        examples = assemble(features, targets, sample_weight)
        groups = None if groups is None else number_groups(groups, features.shape[0])

        hidden = [int(width) for width in np.ravel(self.hidden_layer_sizes)]
        architecture = Architecture(tuple(self._widths(hidden, examples)), self.activation, task)
        dropout = architecture.site_rates("dropout", self.dropout)
        settings = make_settings(self, architecture.site_rates("nsdropout_p", self.nsdropout_p))
        seed = earlier.seed if earlier else seed_from(self.random_state)

        validation = self._given_validation(X_val, y_val, examples)
        data = self._split(examples, validation, groups, task, settings.nsdropout_p, seed)
        plan = make_plan(self, len(data.train), earlier, partial)
        check_training_memory(architecture, plan.batch_size)
        n_moments = 2 if self.solver == "adam" else 1
        if earlier:
            state = earlier.resumed(architecture, n_moments, dropout)
        else:
            state = ModelState.initial(architecture, n_moments, dropout, seed)
        data = self._in_training_units(state, data)

        make_net = functools.partial(net_class, device=self.device)
        with limited_threads(architecture, plan.batch_size):
            tuning = None
            if state.tuning and self.weight_decay == "auto":
                # Fresh trials would judge the new rows alone, and not what the model already knows.
                tuning = Tuning(**state.tuning)
                tuning.shrink_outputs(state, undo=True)
            elif not (resumed or partial) and self._tunes_regularization(task):
                tuning = tune(
                    state,
                    data,
                    plan,
                    settings,
                    strata=self._strata(data.train),
                    groups=groups,
                    make_net=make_net,
                    verbose=self.verbose,
                )
            state.tuning = asdict(tuning) if tuning else {}
            settings = tuning.applied_to(settings) if tuning else settings

            metadata = {} if sample_weight is None else {"sample_weight": sample_weight}
            with relayed_callbacks(self, plan.n_epochs, X=X, y=y, metadata=metadata) as relays:
                callbacks = [*self._copies_of_callbacks(), *relays]
                make_net(
                    state, data, plan, settings, callbacks=callbacks, verbose=self.verbose
                ).run()
                if tuning:
                    tuning.shrink_outputs(state)
                # As in `score`, rows count by their sample weights alone.
                scored = replace(data.train, weights=examples.weights)
                state.training_metrics = training_metrics(state, scored)
                # One epoch on part of the data says little, and per-class masks warn on their own.
                if not (partial or settings.masks_per_class):
                    warn_if_useless(state, data.train, plan.learning_rate_init)
                self._state = state

    def _copies_of_callbacks(self) -> list[Any]:
        """skorch keeps a run's state on the callback itself, and parameters must not change."""
        return [
            (entry[0], copy(entry[1])) if isinstance(entry, tuple) else copy(entry)
            for entry in self.callbacks or ()
        ]

    def _given_validation(self, X_val: Any, y_val: Any, training: Examples) -> Examples | None:
        if X_val is None and y_val is None:
            return None
        if X_val is None or (y_val is None and training.targets is not None):
            raise ValueError("X_val and y_val go together, and one is missing. Pass both.")
        examples = self._examples(X_val, y_val)
        if training.targets is not None:
            check_targets_match(examples, training.targets.shape[1:], "y_val")
        examples = replace(examples, X=for_training(examples.X))
        return self._with_class_weights(examples, training)

    def _split(
        self,
        examples: Examples,
        validation: Examples | None,
        groups: np.ndarray | None,
        task: Task,
        nsdropout_p: np.ndarray,
        seed: int,
    ) -> TrainingData:
        """Weigh the rows, and hold out those that early stopping and NSDropout need."""
        train = without_weightless_rows(self._with_class_weights(examples, examples))
        if train.weights is not None:
            train = replace(train, weights=train.weights / train.weights[train.indices].mean())
        watched = self.early_stopping or callbacks_need_validation(self.callbacks or ())
        needs_validation, needs_reference = watched and validation is None, nsdropout_p.any()
        if not (needs_validation or needs_reference):
            return TrainingData(train, None, validation, None)

        strata, reference = self._strata(train), None
        take = functools.partial(
            take_share,
            fraction=self.validation_fraction,
            generator=np.random.default_rng(seed),
            strata=strata,
            strata_are_classes=task == "multiclass",
            groups=groups,
        )
        if needs_validation:
            train, validation = take(train, "validation", "pass X_val or early_stopping=False")
        if needs_reference:
            train, reference = take(train, "NSDropout's reference", "pass nsdropout_p=0")
        return TrainingData(train, reference, validation, strata)
