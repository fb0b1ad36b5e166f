"""The three measures of complexity in Zhao (2021), section 5.1, all computed exactly."""

from typing import Any

import numpy as np

from ._protocol import measurable


def weight_norm(
    estimator: Any, X: Any = None, y: Any = None, *, sample_weight: Any = None
) -> float:
    """The sum over layers of the Frobenius norm of the weights. It ignores the data."""
    return float(measurable(estimator).weight_norms().sum())


def sharpness(estimator: Any, X: Any, y: Any = None, *, sample_weight: Any = None) -> float:
    """The sum over layers of sqrt(|W|^2 * trace of the layer's block of the loss Hessian).

    Biases are left out. Under tanh and logistic activations the trace is that of the
    Gauss-Newton matrix, which is never negative; under the others the two are equal.
    It does not depend on `y`.
    """
    model = measurable(estimator)
    return float(model.weight_norms() @ np.sqrt(model.hessian_traces(X, sample_weight)))


def sensitivity(estimator: Any, X: Any, y: Any = None, *, sample_weight: Any = None) -> float:
    """The mean over rows of the Frobenius norm of the Jacobian in the features.

    The Jacobian is that of the probabilities, predictions or reconstructions, in the features
    as they reach the network. It does not depend on `y`.
    """
    return measurable(estimator).mean_jacobian_norm(X, sample_weight)
