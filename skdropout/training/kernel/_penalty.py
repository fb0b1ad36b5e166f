"""The closed-form dropout penalty of a batch, and its gradients.

With `h` the output layer's input and `H` the Hessian of a row's loss, a row's penalty is
sum_j h_j^2 c_j / 2, where the curvature c_j = w_j' H w_j.
"""

from typing import NamedTuple

import numpy as np

from ._arguments import SIGMOID, SOFTMAX, SQUARED_ERROR
from ._intrinsics import matrix
from ._jit import HALF, ONE, TWO, ZERO, inlined, jit
from ._layers import accumulate, sum_rows
from ._products import PLAIN, TRANSPOSED, multiply


class PenaltyBuffers(NamedTuple):
    """Shapes are in rows n, inputs J and outputs K."""

    input_gradient: np.ndarray  # (n, J): a result.
    weight_gradient: np.ndarray  # (J, K): a result.
    weighted_squares: np.ndarray  # (n, J): h^2 times the row's share of the penalty.
    means: np.ndarray  # (n, J): the mean of w_j under the row's probabilities.
    per_weight: np.ndarray  # (J, K)
    per_output: np.ndarray  # (n, K)
    diagonal: np.ndarray  # (n, K)


@jit
def penalty_buffers(memory: np.ndarray, n: int, n_inputs: int, n_outputs: int) -> PenaltyBuffers:
    """Carve up 3 n J + 2 J K + 2 n K floats."""
    weights_start = 3 * n * n_inputs
    outputs_start = weights_start + 2 * n_inputs * n_outputs
    return PenaltyBuffers(
        matrix(memory, 0, n, n_inputs),
        matrix(memory, weights_start, n_inputs, n_outputs),
        matrix(memory, n * n_inputs, n, n_inputs),
        matrix(memory, 2 * n * n_inputs, n, n_inputs),
        matrix(memory, weights_start + n_inputs * n_outputs, n_inputs, n_outputs),
        matrix(memory, outputs_start, n, n_outputs),
        matrix(memory, outputs_start + n * n_outputs, n, n_outputs),
    )


@jit
def add_penalty(
    loss: int,
    strength: np.float32,
    inputs: np.ndarray,
    weight: np.ndarray,
    predictions: np.ndarray,
    shares: np.ndarray,
    deltas: np.ndarray,
    buffers: PenaltyBuffers,
    blas: np.ndarray,
) -> float:
    """Return the penalty, add its gradient through H to `deltas`, and fill in the two results."""
    squares, curvature = buffers.weighted_squares, buffers.input_gradient
    for i in range(len(inputs)):
        share = strength * shares[i]
        for j in range(inputs.shape[1]):
            squares[i, j] = share * inputs[i, j] * inputs[i, j]

    if loss == SQUARED_ERROR:
        _constant_curvature(weight, buffers)
    elif loss == SOFTMAX:
        _softmax_curvature(weight, predictions, deltas, buffers, blas)
    else:
        _independent_curvature(loss, weight, predictions, deltas, buffers, blas)

    penalty = ZERO
    for i in range(len(inputs)):
        share = strength * shares[i]
        for j in range(inputs.shape[1]):
            penalty += squares[i, j] * curvature[i, j]
            curvature[i, j] *= share * inputs[i, j]  # It is now the gradient in h.
    return float(penalty) / 2


@inlined
def _constant_curvature(weight: np.ndarray, buffers: PenaltyBuffers) -> None:
    """Squared error, where H = 2 I / K for every row."""
    n_inputs, n_outputs = weight.shape
    hessian = TWO / np.float32(n_outputs)
    curvature, column_sums = buffers.input_gradient, buffers.means[:1]
    sum_rows(buffers.weighted_squares, column_sums)
    for j in range(n_inputs):
        squared_norm = ZERO
        for k in range(n_outputs):
            squared_norm += weight[j, k] * weight[j, k]
            buffers.weight_gradient[j, k] = hessian * column_sums[0, j] * weight[j, k]
        curvature[0, j] = hessian * squared_norm
    for i in range(1, len(curvature)):
        for j in range(n_inputs):
            curvature[i, j] = curvature[0, j]


@jit
def _diagonal_curvature(
    weight: np.ndarray, diagonal: np.ndarray, buffers: PenaltyBuffers, blas: np.ndarray
) -> None:
    """The terms of H = diag(`diagonal`). `per_output` gets twice the gradient in `diagonal`."""
    squares, squared_weight = buffers.weighted_squares, buffers.per_weight
    multiply(squares, TRANSPOSED, diagonal, PLAIN, buffers.weight_gradient, blas)
    flat, flat_squared = weight.flat, squared_weight.flat
    gradient = buffers.weight_gradient.flat
    for k in range(len(flat)):
        flat_squared[k] = flat[k] * flat[k]
        gradient[k] *= flat[k]
    multiply(diagonal, PLAIN, squared_weight, TRANSPOSED, buffers.input_gradient, blas)
    multiply(squares, PLAIN, squared_weight, PLAIN, buffers.per_output, blas)


@inlined
def _independent_curvature(
    loss: int,
    weight: np.ndarray,
    p: np.ndarray,
    deltas: np.ndarray,
    buffers: PenaltyBuffers,
    blas: np.ndarray,
) -> None:
    """H = diag(variance) / K, with variance p (1 - p) for sigmoids and the mean p for counts."""
    n_rows, n_outputs = p.shape
    for i in range(n_rows):
        for k in range(n_outputs):
            variance = p[i, k] * (ONE - p[i, k]) if loss == SIGMOID else p[i, k]
            buffers.diagonal[i, k] = variance / np.float32(n_outputs)
    _diagonal_curvature(weight, buffers.diagonal, buffers, blas)
    for i in range(n_rows):
        for k in range(n_outputs):
            half_log_slope = HALF - p[i, k] if loss == SIGMOID else HALF
            deltas[i, k] += buffers.per_output[i, k] * buffers.diagonal[i, k] * half_log_slope


@inlined
def _softmax_curvature(
    weight: np.ndarray, p: np.ndarray, deltas: np.ndarray, buffers: PenaltyBuffers, blas: np.ndarray
) -> None:
    """Softmax, where H = diag(p) - p p'."""
    _diagonal_curvature(weight, p, buffers, blas)

    multiply(p, PLAIN, weight, TRANSPOSED, buffers.means, blas)
    means, curvature = buffers.means.flat, buffers.input_gradient.flat
    squares = buffers.weighted_squares.flat
    for k in range(len(means)):
        curvature[k] -= means[k] * means[k]
        means[k] *= squares[k]
    multiply(buffers.means, TRANSPOSED, p, PLAIN, buffers.per_weight, blas)
    accumulate(-ONE, buffers.per_weight, buffers.weight_gradient)

    in_p = buffers.diagonal
    multiply(buffers.means, PLAIN, weight, PLAIN, in_p, blas)
    for i in range(len(p)):
        mean = ZERO
        for k in range(p.shape[1]):
            in_p[i, k] = HALF * buffers.per_output[i, k] - in_p[i, k]
            mean += p[i, k] * in_p[i, k]
        for k in range(p.shape[1]):
            deltas[i, k] += p[i, k] * (in_p[i, k] - mean)
