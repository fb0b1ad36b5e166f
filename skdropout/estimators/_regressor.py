"""The regressor."""

from typing import Any

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin

from ..data import Examples, check_has_target, check_numbers, quantile_bins
from ..network import LOSSES, Architecture, Loss
from ..training import Job
from ._base import BaseDropoutEstimator
from ._documentation import document
from ._preparation import with_standard_targets


@document
class DropoutRegressor(MultiOutputMixin, RegressorMixin, BaseDropoutEstimator):
    """A multilayer perceptron with dropout, for one or several numeric targets.

    It standardizes the targets itself. Regularizers, `tol` and `history_` work in those units,
    and everything else is in yours.

    {parameters}

    {attributes}

    Examples
    --------
    >>> from sklearn.datasets import make_regression
    >>> X, y = make_regression(n_samples=500, n_features=5, random_state=0)
    >>> DropoutRegressor(random_state=0).fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.95
    True
    """

    def predict(self, X: Any) -> np.ndarray:
        """The predicted targets: a vector if there is one, and otherwise a column for each."""
        is_single, X = self.n_outputs_ == 1, self._features(X)
        return self._apply(X, lambda outputs, _: outputs[:, 0] if is_single else outputs)

    def _learn_targets(self, y: Any, classes: Any, resumed: bool) -> tuple[Loss, np.ndarray]:
        return LOSSES["regression"], self._encode(y)

    def _encode(self, y: Any) -> np.ndarray:
        check_has_target(self, y)
        targets = check_numbers("y", y).astype(np.float64, copy=False)
        return targets.reshape(len(targets), -1)

    def _architecture(self, hidden: list[int], examples: Examples, loss: Loss) -> Architecture:
        assert examples.targets is not None
        widths = (examples.X.shape[1], *hidden, examples.targets.shape[1])
        return Architecture(widths, self.activation, loss)

    def _strata(self, examples: Examples) -> np.ndarray:
        assert examples.targets is not None
        if examples.targets.shape[1] > 1:
            return super()._strata(examples)
        return quantile_bins(examples.targets[:, 0], examples.indices)

    def _in_training_units(self, job: Job) -> Job:
        return with_standard_targets(job)
