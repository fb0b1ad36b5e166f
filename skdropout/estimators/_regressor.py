"""The regressor."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin

from ..network import Examples, ModelState, Task
from ..training import TrainingData
from ._base import BaseDropoutEstimator
from ._documentation import document
from ._inputs import check_has_target, check_numbers
from ._splitting import quantile_bins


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

    def _learn_targets(self, y: Any, classes: Any, resumed: bool) -> tuple[Task, np.ndarray]:
        return "regression", self._encode(y)

    def _encode(self, y: Any) -> np.ndarray:
        check_has_target(self, y)
        targets = check_numbers("y", y).astype(np.float64, copy=False)
        return targets.reshape(len(targets), -1)

    def _widths(self, hidden: list[int], examples: Examples) -> list[int]:
        assert examples.targets is not None
        return [examples.X.shape[1], *hidden, examples.targets.shape[1]]

    def _strata(self, examples: Examples) -> np.ndarray:
        assert examples.targets is not None
        if examples.targets.shape[1] > 1:
            return super()._strata(examples)
        return quantile_bins(examples.targets[:, 0], examples.indices)

    def _in_training_units(self, state: ModelState, data: TrainingData) -> TrainingData:
        _update_target_scale(state, data.train)

        def standardized(examples: Any) -> Any:
            if examples is None:
                return None
            targets = (examples.targets - state.target_mean) / state.target_scale
            return replace(examples, targets=targets.astype(np.float32))

        return data._replace(
            train=standardized(data.train), validation=standardized(data.validation)
        )


def _update_target_scale(state: ModelState, train: Examples) -> None:
    """Pool the mean and variance of these targets with those of earlier fits.

    A stream's first batch may be one row, or sorted, so its scale cannot stand for good.
    The output layer is adjusted so that a change of units changes no prediction.
    """
    old_mean, old_scale = state.target_mean, state.target_scale
    was_known = state.target_variance > 0
    mean, variance = train.target_moments
    state.target_count += len(train)
    share = len(train) / state.target_count
    state.target_mean = mean - (1 - share) * (mean - old_mean)
    state.target_variance = share * variance + (1 - share) * (
        state.target_variance + share * (mean - old_mean) ** 2
    )
    if share < 1:
        network = state.unmasked_network()
        ratio = np.where(was_known, old_scale / state.target_scale, 1)
        network.weights[-1][...] *= ratio
        network.biases[-1][...] *= ratio
        network.biases[-1][...] += (old_mean - state.target_mean) / state.target_scale
