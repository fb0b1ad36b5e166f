"""The three measures of complexity in Zhao (2021), section 5.1, all computed exactly."""

from collections import deque
from typing import Any

import numpy as np

from ..estimators import unwrap
from ..network import forward
from ._jacobians import Backward, compressed, squared_norms


def weight_norm(
    estimator: Any, X: Any = None, y: Any = None, *, sample_weight: Any = None
) -> float:
    """The sum over layers of the Frobenius norm of the weights. It ignores the data."""
    return float(sum(map(np.linalg.norm, unwrap(estimator).state.predictor().weights)))


def sharpness(estimator: Any, X: Any, y: Any = None, *, sample_weight: Any = None) -> float:
    """The sum over layers of sqrt(|W|^2 * trace of the layer's block of the loss Hessian).

    Biases are left out. Under tanh and logistic activations the trace is that of the
    Gauss-Newton matrix, which is never negative; under the others the two are equal.
    It does not depend on `y`.
    """
    found = unwrap(estimator)
    examples, task = found.features(X, sample_weight), found.state.architecture.task
    network = found.state.predictor(examples.dtype)
    backward, n_outputs = Backward(network, task), len(network.biases[-1])

    traces, total_weight = np.zeros(len(network.weights)), 0.0
    for chunk in examples.chunks(backward.values_per_row):
        *sites, outputs = forward(network, chunk.x)
        p = backward.probabilities(outputs)
        # Weighted by the curvatures, the directions' outer products sum to the loss's Hessian.
        curvatures: np.ndarray | float
        if p is None:
            curvatures, output_trace = 2 / n_outputs, 2.0
        elif task == "multilabel":
            curvatures = p * (1 - p) / n_outputs
            output_trace = curvatures.sum(axis=1)
        else:
            curvatures, output_trace = p, (p * (1 - p)).sum(axis=1)
        hidden = backward.gradients(sites, p, stop=1)
        hidden_traces = [backward.weighted_squares(gradients, curvatures) for gradients in hidden]
        layer_traces = [*reversed(hidden_traces), output_trace]
        for layer, (inputs, trace) in enumerate(zip(sites, layer_traces, strict=True)):
            traces[layer] += chunk.weights @ (squared_norms(inputs) * trace)
        total_weight += chunk.weights.sum()
    norms = np.array([np.linalg.norm(weight) for weight in found.state.predictor().weights])
    return float(norms @ np.sqrt(traces / total_weight))


def sensitivity(estimator: Any, X: Any, y: Any = None, *, sample_weight: Any = None) -> float:
    """The mean over rows of the Frobenius norm of the Jacobian in the features.

    The Jacobian is that of the probabilities, predictions or reconstructions, in the features
    as they reach the network. It does not depend on `y`.
    """
    found = unwrap(estimator)
    examples, task = found.features(X, sample_weight), found.state.architecture.task
    network = found.state.predictor(examples.dtype)
    first, *later = network.weights
    backward = Backward(network._replace(weights=[compressed(first), *later]), task)

    total, total_weight = 0.0, 0.0
    for chunk in examples.chunks(backward.values_per_row):
        *sites, outputs = forward(network, chunk.x)
        p = backward.probabilities(outputs)
        slopes = 1.0 if p is None else p * (1 - p) if task == "multilabel" else p
        [jacobians] = deque(backward.gradients(sites, p, stop=0), maxlen=1)
        total += chunk.weights @ np.sqrt(backward.weighted_squares(jacobians, slopes**2))
        total_weight += chunk.weights.sum()
    return float(total / total_weight)
