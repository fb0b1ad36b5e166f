"""The three measures of complexity in Zhao (2021), section 5.1, all computed exactly."""

from collections import deque
from typing import Any

import numpy as np

from ..estimators import unwrap
from ..network import forward, probabilities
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
        # Scaled by the roots of these, the directions' outer products sum to the loss's Hessian.
        if task in ("multiclass", "multilabel"):
            p = probabilities(task, outputs)
            diagonal = p * (1 - p) / (n_outputs if task == "multilabel" else 1)
            curvatures, output_trace = (diagonal if task == "multilabel" else p), diagonal.sum(1)
        else:
            p, curvatures, output_trace = None, np.full((1, 1), 2 / n_outputs, outputs.dtype), 2.0
        hidden = backward.gradients(sites, p, np.sqrt(curvatures), stop=1)
        layer_traces = [output_trace, *map(squared_norms, hidden)][::-1]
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
        if task in ("multiclass", "multilabel"):
            p = probabilities(task, outputs)
            slopes = p * (1 - p) if task == "multilabel" else p
        else:
            p, slopes = None, np.ones((1, 1), outputs.dtype)
        [jacobians] = deque(backward.gradients(sites, p, slopes, stop=0), maxlen=1)
        total += (chunk.weights * np.sqrt(squared_norms(jacobians))).sum()
        total_weight += chunk.weights.sum()
    return float(total / total_weight)
