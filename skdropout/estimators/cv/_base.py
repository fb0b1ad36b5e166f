"""The parameters, the fit and the fitted attributes that both CV estimators share."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from functools import partial
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ...data import Constraint, check_columns, check_features, check_has_target, number, seed_from
from ...network import FORMAT_VERSION, LOSSES, Loss
from ...preprocessing import as_table
from ...training import one_blas_thread
from ...tuning import Fold, outputs_for
from .._base import BaseDropoutEstimator
from ._candidates import Params, built_in_candidates, grid_candidates
from ._ensemble import Ensemble, Record
from ._fitting import fit_members
from ._problem import Problem
from ._results import as_frame
from ._search import Outcome, search

_N_FOLDS = 5


def _is_cv(value: Any) -> bool:
    if isinstance(value, Integral):
        return int(value) >= 2
    return not isinstance(value, str) and (hasattr(value, "split") or isinstance(value, Iterable))


@dataclass(eq=False, repr=False)
class BaseDropoutCV(BaseEstimator):
    """The base class of the two CV estimators."""

    param_grid: Any = None
    _: KW_ONLY
    cv: Any = _N_FOLDS
    n_jobs: int | None = None
    random_state: int | np.random.RandomState | None = None
    verbose: int = 0
    device: Any = "cpu"

    _network_class: ClassVar[type[BaseDropoutEstimator]]
    _constraints: ClassVar[dict[str, Constraint]] = {
        "cv": Constraint(
            _is_cv, "a number of folds from 2 up, a splitter or a list of splits"
        ).or_else(None, "for the default"),
        "n_jobs": number(bool, "a number of workers, or -1 for all cores", Integral).or_else(
            None, "for one"
        ),
        **{name: BaseDropoutEstimator._constraints[name] for name in ("random_state", "verbose")},
    }
    # With metadata routing on, this reaches `fit` unasked: ignoring it would leak.
    __metadata_request__fit: ClassVar = {"groups": True}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return "_ensemble" in vars(self)

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Train the candidates on the folds, and blend them. If that fails, nothing changes.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_rows, n_features)
            The raw table, as `TableEncoder` takes it. A sparse matrix stays sparse.
        y : array-like of shape (n_rows,) or (n_rows, n_outputs)
            The targets.
        sample_weight : array-like of shape (n_rows,), default=None
            How much each row counts. Rows of weight zero are left out.
        groups : array-like of shape (n_rows,), default=None
            Rows of one group stay in one fold. A splitter given as `cv` receives them.
        """
        before = dict(self.__dict__)
        try:
            with one_blas_thread():
                self._fit(X, y, sample_weight, groups)
        except BaseException:
            self.__dict__ = before
            raise
        return self

    def _fit(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> None:
        for name, constraint in self._constraints.items():
            constraint.check(name, getattr(self, name))
        check_has_target(self, y)
        table = self._checked(X, reset=True, encodes=True)
        problem = Problem(self._template(), table, y, sample_weight, groups)
        generator = np.random.default_rng(seed_from(self.random_state))
        cv = _N_FOLDS if self.cv is None else self.cv
        folds = problem.folds(cv, y, groups, int(generator.integers(2**63)))
        train = partial(fit_members, generator=generator, n_jobs=self.n_jobs, verbose=self.verbose)
        outcome = search(problem, self._candidates(problem, folds), folds, train)
        self._ensemble, self._summary, self._training_metrics, *_ = outcome
        self._loss_name = problem.loss.name
        self._finish(problem, outcome, generator)

    def _template(self) -> BaseDropoutEstimator:
        return self._network_class(device=self.device)

    def _candidates(self, problem: Problem, folds: list[Fold]) -> list[Params]:
        if self.param_grid is not None:
            return grid_candidates(self.param_grid)
        return built_in_candidates(
            max(len(kept) for kept, _ in folds),
            problem.encoding(0)[1].shape[1],
            classifies=problem.loss.classifies,
            is_sparse=problem.is_sparse,
        )

    def _finish(self, problem: Problem, outcome: Outcome, generator: np.random.Generator) -> None:
        """Learn what only the classifier or only the regressor needs."""
        raise NotImplementedError

    def _checked(self, X: Any, *, reset: bool, encodes: bool) -> Any:
        if sparse.issparse(X) or not encodes:
            return check_features(self, X, reset=reset)
        table = as_table(X)
        check_columns(self, table, reset=reset)
        return table

    # The fitted model.

    @property
    def _fitted(self) -> Ensemble:
        if not self.__sklearn_is_fitted__():  # Asking first saves building the tags.
            check_is_fitted(self)
        return self._ensemble

    @property
    def _loss(self) -> Loss:
        return LOSSES[self._loss_name]

    def _table(self, X: Any) -> Any:
        return self._checked(X, reset=False, encodes=bool(self._fitted.encoders))

    def _predictions(self, X: Any) -> np.ndarray:
        return self._fitted.predictions(self._table(X), self._loss)

    @property
    def estimators_(self) -> list[Pipeline]:
        """The networks that predict, each in a pipeline behind its encoder."""
        return self._fitted.pipelines()

    @property
    def weights_(self) -> np.ndarray:
        """The weight of each of `estimators_`."""
        return self._fitted.weights.copy()

    @property
    def cv_results_(self) -> pd.DataFrame:
        """A row per candidate, with its out-of-fold score and its weight."""
        check_is_fitted(self)
        return as_frame(self._summary)

    @property
    def best_params_(self) -> Params:
        """The settings of the candidate with the best out-of-fold score."""
        check_is_fitted(self)
        return dict(self._summary["params"][np.nanargmax(self._summary["scores"])])

    @property
    def best_score_(self) -> float:
        """The out-of-fold score of that candidate."""
        check_is_fitted(self)
        return float(np.nanmax(self._summary["scores"]))

    def __getstate__(self) -> Record:
        attributes = {**super().__getstate__(), "format_version": FORMAT_VERSION}
        if "_ensemble" in attributes:
            attributes["_ensemble"] = self._ensemble.to_record()
        return attributes

    def __setstate__(self, attributes: Record) -> None:
        attributes = dict(attributes)
        del attributes["format_version"]  # Each network's record refuses a newer one.
        if record := attributes.get("_ensemble"):
            attributes["_ensemble"] = Ensemble.from_record(record, self._network_class)
        super().__setstate__(attributes)


# All that other packages know of a fitted CV estimator, beyond its public attributes.


def ensemble_outputs(estimator: BaseDropoutCV, X: Any) -> np.ndarray:
    """The ensemble's logits or predictions, of shape (n_rows, n_outputs)."""
    predictions = estimator._predictions(X)
    return outputs_for(estimator._loss, predictions)


def ensemble_training_metrics(estimator: BaseDropoutCV) -> dict[str, float]:
    check_is_fitted(estimator)
    return estimator._training_metrics
