"""What a measure needs of a model. Each kind of model has an adapter that provides it."""

from typing import Any, Protocol, get_args

import numpy as np

from ..data import one_of
from ..network import Metric, Passes
from ._numpy_adapter import NumpyAdapter

METRIC = one_of(*get_args(Metric))


class Measurable(Protocol):
    """`X`, `y` and `sample_weight` are as the user passes them to the outermost estimator."""

    def weight_norms(self) -> np.ndarray:
        """The Frobenius norm of each layer's weights."""

    def hessian_traces(self, X: Any, sample_weight: Any) -> np.ndarray:
        """The trace of each layer's block of the mean loss's Gauss-Newton matrix."""

    def mean_jacobian_norm(self, X: Any, sample_weight: Any) -> float: ...

    def training_score(self, metric: Metric) -> float: ...

    def score(self, X: Any, y: Any, sample_weight: Any, metric: Metric) -> float: ...

    def changes_under_dropout(
        self, X: Any, y: Any, sample_weight: Any, metric: Metric, passes: Passes
    ) -> np.ndarray:
        """The metric in each pass with dropout on, minus the metric without."""

    def sample_predictions(self, X: Any, passes: Passes) -> np.ndarray: ...


def measurable(estimator: Any) -> Measurable:
    """The adapter for the network that `estimator` is or ends in."""
    return NumpyAdapter(estimator)


def deterioration(change: Any, metric: Metric) -> Any:
    """A change in the metric, signed so that positive means worse."""
    return change if metric == "loss" else 0 - change
