"""The loop over mini-batches: forward, loss, backward, step."""

import numpy as np

from .._settings import Settings
from ._arguments import BATCHWISE, GAUSSIAN, POISSON, SIGMOID, SOFTMAX, Data, Model, Scratch
from ._jit import ONE, counting_jit, jit
from ._layers import (
    accumulate,
    activate,
    drop_at_random,
    drop_chosen,
    gather,
    multiply_by_normals,
    pass_gates,
    sum_rows,
)
from ._losses import poisson_deviance, sigmoid_cross_entropy, softmax_cross_entropy, squared_error
from ._masks import mask_key
from ._optimizers import adamw, cap_norms, sgd
from ._penalty import add_penalty, penalty_buffers
from ._products import PLAIN, TRANSPOSED, multiply, multiply_sparse


@counting_jit
def _matrices(memory: np.ndarray, heights: np.ndarray, widths: np.ndarray) -> list[np.ndarray]:
    """View consecutive stretches of `memory` as matrices."""
    matrices, start = [], 0
    for k in range(len(widths)):
        end = start + heights[k] * widths[k]
        matrices.append(memory[start:end].reshape((heights[k], widths[k])))
        start = end
    return matrices


@jit
def _batch_loss(
    data: Data,
    model: Model,
    settings: Settings,
    rows: np.ndarray,
    outputs: np.ndarray,
    targets: np.ndarray,
    shares: np.ndarray,
    deltas: np.ndarray,
) -> float:
    for i, row in enumerate(rows):
        shares[i] = (data.sample_weight[row] if len(data.sample_weight) else ONE) / len(rows)
    smoothing = np.float32(settings.label_smoothing)
    if model.loss == SOFTMAX:
        return softmax_cross_entropy(outputs, data.labels, rows, smoothing, shares, deltas)
    if not data.targets.size:
        gather(data, rows, targets)
    else:
        for i, row in enumerate(rows):
            for k in range(targets.shape[1]):
                targets[i, k] = data.targets[row, k]
    if model.loss == SIGMOID:
        return sigmoid_cross_entropy(outputs, targets, smoothing, shares, deltas)
    if model.loss == POISSON:
        return poisson_deviance(outputs, targets, shares, deltas)
    return squared_error(outputs, targets, shares, deltas)


@counting_jit
def updates(
    data: Data,
    model: Model,
    settings: Settings,
    scratch: Scratch,
    order: np.ndarray,
    bounds: np.ndarray,
    learning_rates: np.ndarray,
    first_step: int,
    losses: np.ndarray,
) -> None:
    """Take update k on the rows `order[bounds[k]:bounds[k + 1]]`, and note its loss."""
    widths, shares, blas = model.widths, scratch.shares, scratch.blas
    last = len(widths) - 2
    # A layer is one matrix, whose last row is the bias.
    layers = _matrices(model.parameters, widths + 1, widths[1:])
    gradients = _matrices(scratch.gradient, widths + 1, widths[1:])
    masks = _matrices(model.mask_factors, model.n_masks, widths[:-1])
    batch_heights = np.full(len(widths), scratch.batch_size)
    values = _matrices(scratch.values, batch_heights, widths)
    gates = _matrices(scratch.gates, batch_heights, widths)
    deltas = _matrices(scratch.deltas, batch_heights, widths)

    for update in range(len(learning_rates)):
        step, rows = first_step + update, order[bounds[update] : bounds[update + 1]]
        n = len(rows)

        gather(data, rows, values[0])
        for site in range(last + 1):
            x, gate, weight = values[site][:n], gates[site][:n], layers[site][:-1]
            if len(masks[site]):
                drop_chosen(masks[site], data.labels, rows, x, gate)
            if settings.dropout[site]:
                rate = settings.dropout[site]
                key = mask_key(model.seed, step, site, rate)
                if settings.noise == GAUSSIAN:
                    multiply_by_normals(rate, key, x, gate)
                elif settings.noise == BATCHWISE:
                    for i in range(n):
                        drop_at_random(rate, key, x[i : i + 1], gate[i : i + 1])
                else:
                    drop_at_random(rate, key, x, gate)
            z = values[site + 1][:n]
            if site == 0 and data.use_sparse_products:
                multiply_sparse(data, rows, x, PLAIN, weight, z)
            else:
                multiply(x, PLAIN, weight, PLAIN, z, blas)
            activate(model.activations[site], layers[site][-1], z, gates[site + 1][:n])

        # No gradient passes a gate at the outputs, so that buffer is free to hold the targets.
        outputs, targets, delta = values[-1][:n], gates[-1][:n], deltas[-1][:n]
        losses[update] = _batch_loss(data, model, settings, rows, outputs, targets, shares, delta)

        for site in range(last, -1, -1):
            x, weight, delta = values[site][:n], layers[site][:-1], deltas[site + 1][:n]
            weight_gradient, input_delta = gradients[site][:-1], deltas[site][:n]
            penalized = site == last and settings.penalty_lambda > 0
            if penalized:
                penalty = penalty_buffers(scratch.penalty, n, weight)
                strength = np.float32(settings.penalty_lambda)
                losses[update] += add_penalty(
                    model.loss, strength, x, weight, outputs, shares, delta, penalty, blas
                )
            sum_rows(delta, gradients[site][-1])
            if site == 0 and data.use_sparse_products:
                multiply_sparse(data, rows, x, TRANSPOSED, delta, weight_gradient)
            else:
                multiply(x, TRANSPOSED, delta, PLAIN, weight_gradient, blas)
            if penalized:
                accumulate(ONE, penalty.weight_gradient, weight_gradient)
            if site > 0:
                multiply(delta, PLAIN, weight, TRANSPOSED, input_delta, blas)
                if penalized:
                    accumulate(ONE, penalty.input_gradient, input_delta)
                pass_gates(gates[site][:n], input_delta)

        if settings.uses_adam:
            adamw(model, scratch.gradient, settings, learning_rates[update], step)
        else:
            sgd(model, scratch.gradient, settings, learning_rates[update])
        if settings.max_norm:
            for site in range(last + 1):
                cap_norms(layers[site][:-1], np.float32(settings.max_norm), gradients[site][-1])
