"""The fit that all three estimators share."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import Tags

from ..network import Architecture, Examples, Metric, ModelState, Task, tally
from ..training import (
    CompiledNet,
    Plan,
    Settings,
    TorchNet,
    TrainingData,
    callbacks_need_validation,
)
from ._defaults import default_batch_size, default_updates, default_weight_decay
from ._fitted import FittedModel
from ._inputs import (
    check_features,
    check_length,
    check_sample_weight,
    check_targets_match,
    for_training,
)
from ._memory import check_memory
from ._parameters import Parameters, seed_from
from ._sklearn_callbacks import CallbackSupportMixin, relayed_callbacks, with_callbacks
from ._splitting import hold_out, number_groups

_SHARE_OF_UPDATES_THAT_CHOOSE_MASKS = 0.25
_PARTIAL_FITS_THAT_CHOOSE_MASKS = 5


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
        """Check new rows against the fitted model."""
        return self._assemble(check_features(self, X, reset=False), self._encode(y), sample_weight)

    @staticmethod
    def _assemble(X: Any, targets: np.ndarray | None, sample_weight: Any) -> Examples:
        if targets is not None:
            check_length("y", targets, X.shape[0])
        examples = Examples(X, targets, check_sample_weight(sample_weight, X.shape[0]))
        return _without_weightless_rows(examples)

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        before = dict(vars(self))
        try:
            yield
        except BaseException:
            vars(self).clear()
            vars(self).update(before)
            raise

    def _fit(self, *arguments: Any, **options: Any) -> Self:
        with self._all_or_nothing():
            self._train(*arguments, **options)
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
        if partial and self.early_stopping:
            raise ValueError(
                "partial_fit cannot honour early_stopping=True, since it runs one epoch per call. "
                "Pass early_stopping=False and stop calling it yourself, or use fit."
            )
        resumed = (partial or self.warm_start) and self.__sklearn_is_fitted__()
        features = for_training(check_features(self, X, reset=not resumed))
        task, targets = self._learn_targets(y, classes, resumed)
        examples = self._assemble(features, targets, sample_weight)

        hidden = [int(width) for width in np.ravel(self.hidden_layer_sizes)]
        architecture = Architecture(tuple(self._widths(hidden, examples)), self.activation, task)
        dropout = architecture.site_rates("dropout", self.dropout)
        nsdropout_p = architecture.site_rates("nsdropout_p", self.nsdropout_p)
        seed = self._state.seed if resumed else seed_from(self.random_state)

        given_validation = self._given_validation(X_val, y_val, examples)
        data = self._split(examples, given_validation, groups, task, nsdropout_p.any(), seed)
        plan = self._plan(len(data.train), architecture, self._state if resumed else None, partial)
        check_memory(architecture, plan.batch_size)
        n_moments = 2 if self.solver == "adam" else 1
        if resumed:
            state = self._state.resumed(architecture, n_moments, dropout)
        else:
            state = ModelState.initial(architecture, n_moments, dropout, seed)
        data = self._in_training_units(state, data)
        settings = self._settings(nsdropout_p, plan, architecture)

        metadata = {} if sample_weight is None else {"sample_weight": sample_weight}
        with relayed_callbacks(self, plan.n_epochs, X=X, y=y, metadata=metadata) as relays:
            # skorch keeps a run's state on the callback itself, and parameters must not change.
            callbacks = [
                (entry[0], copy(entry[1])) if isinstance(entry, tuple) else copy(entry)
                for entry in self.callbacks or ()
            ]
            net_class(
                state,
                data,
                plan,
                settings,
                callbacks=[*callbacks, *relays],
                device=self.device,
                verbose=self.verbose,
            ).run()
            # As in `score`, rows count by their sample weights alone.
            state.training_metrics = _metrics(state, replace(data.train, weights=examples.weights))
            self._state = state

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
        groups: Any,
        task: Task,
        needs_reference: bool,
        seed: int,
    ) -> TrainingData:
        """Weigh the rows, and hold out those that early stopping and NSDropout need."""
        if groups is not None:
            groups = number_groups(groups, examples.X.shape[0])
        train = _without_weightless_rows(self._with_class_weights(examples, examples))
        if train.weights is not None:
            train = replace(train, weights=train.weights / train.weights[train.indices].mean())
        watched = self.early_stopping or callbacks_need_validation(self.callbacks or ())
        needs_validation = watched and validation is None
        if not (needs_validation or needs_reference):
            return TrainingData(train, None, validation, None)

        strata, generator = self._strata(train), np.random.default_rng(seed)

        def take_from(rows: Examples, purpose: str, cure: str) -> tuple[Examples, Examples]:
            kept, held = hold_out(
                rows.indices,
                self.validation_fraction,
                generator,
                strata=strata,
                strata_are_classes=task == "multiclass",
                groups=groups,
            )
            if not len(held):
                raise ValueError(
                    f"No row can be held out for {purpose} from {len(rows)} sample(s): training "
                    "keeps at least one row, a row of every class, and groups whole. Provide more "
                    f"rows or groups, or {cure}."
                )
            return rows.select(kept), rows.select(held)

        reference = None
        if needs_validation:
            train, validation = take_from(train, "validation", "pass X_val or early_stopping=False")
        if needs_reference:
            train, reference = take_from(train, "NSDropout's reference", "pass nsdropout_p=0")
        return TrainingData(train, reference, validation, strata)

    def _plan(
        self, n_rows: int, architecture: Architecture, earlier: ModelState | None, partial: bool
    ) -> Plan:
        batch_size = default_batch_size(n_rows) if self.batch_size == "auto" else self.batch_size
        batch_size = min(int(batch_size), n_rows)
        per_epoch = -(-n_rows // batch_size)
        if partial:
            n_updates = per_epoch
            n_calls = earlier.n_epochs if earlier else 0
            masks_fixed_after = np.inf if n_calls < _PARTIAL_FITS_THAT_CHOOSE_MASKS else 0
        else:
            by_epochs = self.max_iter and int(self.max_iter) * per_epoch
            n_updates = int(self.max_steps or by_epochs or default_updates(per_epoch, architecture))
            in_all = n_updates + (earlier.n_updates if earlier else 0)
            masks_fixed_after = _SHARE_OF_UPDATES_THAT_CHOOSE_MASKS * in_all
        return Plan(
            n_rows=n_rows,
            batch_size=batch_size,
            n_updates=n_updates,
            learning_rate_init=float(self.learning_rate_init),
            schedule="constant" if partial else self.learning_rate,
            masks_fixed_after=masks_fixed_after,
        )

    def _settings(
        self, nsdropout_p: np.ndarray, plan: Plan, architecture: Architecture
    ) -> Settings:
        weight_decay = self.weight_decay
        if weight_decay == "auto":
            is_adam = self.solver == "adam"
            weight_decay = default_weight_decay(plan.n_rows, architecture) * is_adam
        return Settings(
            nsdropout_p=nsdropout_p,
            masks_per_class=getattr(self, "nsdropout_mode", "shared") == "per_class",
            penalty_lambda=float(self.penalty_lambda),
            weight_decay=float(weight_decay),
            max_norm=None if self.max_norm is None else float(self.max_norm),
            label_smoothing=float(getattr(self, "label_smoothing", 0)),
            solver=self.solver,
            momentum=float(self.momentum),
            beta_1=float(self.beta_1),
            beta_2=float(self.beta_2),
            epsilon=float(self.epsilon),
            early_stopping=self.early_stopping,
            n_iter_no_change=self.n_iter_no_change,
            tol=self.tol,
        )


def _without_weightless_rows(examples: Examples) -> Examples:
    if examples.weights is None:
        return examples
    return examples.select(np.flatnonzero(examples.weights))


def _metrics(state: ModelState, examples: Examples) -> dict[str, float]:
    """The training side of the generalization gap, which no scorer could work out later."""
    task, is_binary = state.architecture.task, state.architecture.is_binary
    metrics: list[Metric] = ["score", "loss", "roc_auc"] if is_binary else ["score", "loss"]
    with np.errstate(over="ignore", invalid="ignore"):
        totals = tally(state.masked_network(), task, examples, metrics)
    values = {str(metric): totals.value(metric) for metric in metrics}
    return values | {"loss": totals.loss(state.target_scale)}
