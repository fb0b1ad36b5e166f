"""Each loss of a batch with its gradient.

All take each row's share of the batch loss, write the gradient in the outputs to `deltas`, and
return the loss. They leave predictions in `outputs`.
"""

import numpy as np

from ._jit import HALF, ONE, TWO, ZERO, flushed, jit

_SMALLEST_DELTA = np.float32(1e-15)


@jit
def softmax_cross_entropy(
    outputs: np.ndarray,
    labels: np.ndarray,
    rows: np.ndarray,
    smoothing: np.float32,
    shares: np.ndarray,
    deltas: np.ndarray,
) -> float:
    n_classes = outputs.shape[1]
    floor = smoothing / np.float32(n_classes)
    loss = 0.0
    for i, row in enumerate(rows):
        label = labels[row]
        largest = outputs[i, 0]
        for k in range(n_classes):
            largest = max(largest, outputs[i, k])
        expected_logit = (ONE - smoothing) * (outputs[i, label] - largest)
        total = ZERO
        for k in range(n_classes):
            expected_logit += floor * (outputs[i, k] - largest)
            outputs[i, k] = flushed(np.exp(outputs[i, k] - largest), _SMALLEST_DELTA)
            total += outputs[i, k]
        loss += shares[i] * (np.log(total) - expected_logit)
        for k in range(n_classes):
            outputs[i, k] /= total
            deltas[i, k] = shares[i] * (outputs[i, k] - floor)
        deltas[i, label] = shares[i] * (outputs[i, label] - (ONE - smoothing + floor))
    return loss


@jit
def sigmoid_cross_entropy(
    outputs: np.ndarray,
    targets: np.ndarray,
    smoothing: np.float32,
    shares: np.ndarray,
    deltas: np.ndarray,
) -> float:
    loss = 0.0
    for i in range(len(outputs)):
        share = shares[i] / np.float32(outputs.shape[1])
        for k in range(outputs.shape[1]):
            logit, target = outputs[i, k], (ONE - smoothing) * targets[i, k] + HALF * smoothing
            odds = flushed(np.exp(-abs(logit)), _SMALLEST_DELTA)
            loss += share * (max(logit, ZERO) - target * logit + np.log(ONE + odds))
            outputs[i, k] = (ONE if logit > ZERO else odds) / (ONE + odds)
            deltas[i, k] = share * (outputs[i, k] - target)
    return loss


@jit
def squared_error(
    outputs: np.ndarray, targets: np.ndarray, shares: np.ndarray, deltas: np.ndarray
) -> float:
    loss = 0.0
    for i in range(len(outputs)):
        share = shares[i] / np.float32(outputs.shape[1])
        total = ZERO
        for k in range(outputs.shape[1]):
            error = outputs[i, k] - targets[i, k]
            total += error * error
            deltas[i, k] = TWO * share * error
        loss += share * total
    return loss


@jit
def poisson_deviance(
    outputs: np.ndarray, targets: np.ndarray, shares: np.ndarray, deltas: np.ndarray
) -> float:
    """Half the deviance, where the outputs are the logarithms of the means."""
    loss = 0.0
    for i in range(len(outputs)):
        share = shares[i] / np.float32(outputs.shape[1])
        for k in range(outputs.shape[1]):
            target, mean = targets[i, k], flushed(np.exp(outputs[i, k]), _SMALLEST_DELTA)
            log_ratio = np.log(target) - outputs[i, k] if target > ZERO else ZERO
            loss += share * (target * log_ratio - target + mean)
            outputs[i, k] = mean
            deltas[i, k] = share * (mean - target)
    return loss
