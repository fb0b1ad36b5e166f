"""The regressor."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.utils import Tags

from ..data import Constraint, Examples, check_has_target, check_numbers, one_of, quantile_bins
from ..network import LOSSES, Architecture, Loss, check_outputs
from ..training import Job
from ._base import BaseDropoutEstimator
from ._documentation import document
from ._parameters import SupervisedParameters
from ._units import with_standard_targets

_LOSSES = {"squared_error": LOSSES["regression"], "poisson": LOSSES["poisson"]}


@document
@dataclass(kw_only=True, eq=False, repr=False)
class DropoutRegressor(
    MultiOutputMixin, RegressorMixin, BaseDropoutEstimator, SupervisedParameters
):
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

    loss: str = "squared_error"

    _constraints: ClassVar[dict[str, Constraint]] = SupervisedParameters._constraints | {
        "loss": one_of(*_LOSSES)
    }

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.loss == "poisson"
        return tags

    def predict(self, X: Any) -> np.ndarray:
        """The predicted targets: a vector if there is one, and otherwise a column for each."""
        expected = self._fitted.architecture.loss.predictions
        predictions = self._apply(
            self._features(X), lambda outputs, chunk: check_outputs(expected(outputs), chunk.x)
        )
        return predictions[:, 0] if self.n_outputs_ == 1 else predictions

    def _learn_targets(self, y: Any, classes: Any, resumed: bool) -> tuple[Loss, np.ndarray]:
        return _LOSSES[self.loss], self._encode(y)

    def _encode(self, y: Any) -> np.ndarray:
        check_has_target(self, y)
        targets = check_numbers("y", y).astype(np.float64, copy=False)
        _LOSSES[self.loss].check_targets(targets)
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

    def _with_standard_targets(self, job: Job) -> Job:
        return with_standard_targets(job)
