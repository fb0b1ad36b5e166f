"""The regressor for raw tables."""

from typing import Any, ClassVar

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin

from ...data import number
from .._base import BaseDropoutEstimator
from .._regressor import DropoutRegressor
from ._base import BaseDropoutCV
from ._documentation import document
from ._ensemble import Record
from ._errors import ErrorModel
from ._problem import Problem
from ._search import Outcome

_COVERAGE = number(lambda value: 0 < value < 1, "a share in (0, 1), such as 0.9 for 90%")


@document
class DropoutRegressorCV(MultiOutputMixin, RegressorMixin, BaseDropoutCV):
    """A regressor of raw tables that needs no settings: a small ensemble, with intervals.

    It trains a few candidates on the same folds, and averages the fold networks' predictions.
    Out-of-fold predictions choose the weights, and calibrate `predict_interval`.

    {parameters}

    {attributes}

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(200, 2))
    >>> model = DropoutRegressorCV(cv=2, random_state=0).fit(X[:, :1], 10 * X[:, 0] + X[:, 1])
    >>> [[low, high]] = model.predict_interval([[1.0]], coverage=0.9)
    >>> bool(6 < low < 10 < high < 14)
    True
    """

    __module__ = "skdropout"  # Saved files name the class by its public path.

    _network_class: ClassVar[type[BaseDropoutEstimator]] = DropoutRegressor

    def predict(self, X: Any) -> np.ndarray:
        """The predicted targets: a vector if there is one, and otherwise a column for each."""
        return _without_single_output(self._predictions(X))

    def predict_interval(self, X: Any, coverage: float = 0.9) -> np.ndarray:
        """Bounds around each prediction, wider for the rows that are harder to predict.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_rows, n_features)
            New rows. The coverage holds if they are like the training rows.
        coverage : float, default=0.9
            The share of targets that should lie within their bounds, in (0, 1). To vouch for it
            takes about 1 / (1 - coverage) training rows; with fewer, the bounds are infinite.

        Returns
        -------
        ndarray of shape (n_rows, 2) or (n_rows, n_outputs, 2)
            The lower and upper bounds.
        """
        _COVERAGE.check("coverage", coverage)
        table = self._table(X)
        predictions = self._ensemble.predictions(table, self._loss)
        half_widths = self._errors.half_widths(table, predictions, coverage)
        bounds = np.stack([predictions - half_widths, predictions + half_widths], axis=2)
        return _without_single_output(bounds)

    def _finish(self, problem: Problem, outcome: Outcome, generator: np.random.Generator) -> None:
        rows, predictions = outcome.held_rows, outcome.held_outputs
        self._errors = ErrorModel.learn(problem, rows, predictions, generator, self.n_jobs)

    def __getstate__(self) -> Record:
        attributes = super().__getstate__()
        if "_errors" in attributes:
            attributes["_errors"] = self._errors.to_record()
        return attributes

    def __setstate__(self, attributes: Record) -> None:
        super().__setstate__(attributes)
        if "_errors" in attributes:
            self._errors = ErrorModel.from_record(attributes["_errors"])


def _without_single_output(values: np.ndarray) -> np.ndarray:
    return values[:, 0] if values.shape[1] == 1 else values
