"""The loop over mini-batches: choose units, forward, loss, backward, step."""

import numpy as np

from .._settings import Settings
from ._arguments import BATCHWISE, GAUSSIAN, POISSON, SIGMOID, SOFTMAX, Data, Model, Scratch
from ._intrinsics import matrix
from ._jit import ONE, inlined
from ._layers import (
    accumulate,
    activate,
    gather,
    multiply_by_masks,
    multiply_by_noise,
    pass_gates,
    sum_rows,
    take_rows,
)
from ._losses import poisson_deviance, sigmoid_cross_entropy, softmax_cross_entropy, squared_error
from ._masks import mask_key
from ._optimizers import adamw, cap_norms, sgd
from ._penalty import add_penalty, penalty_buffers
from ._products import PLAIN, TRANSPOSED, multiply, multiply_by_transpose, multiply_sparse
from ._subnetwork import batch_mask, keep_units, locate_kept, spread_kept, take_kept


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
    extras: bool | None,
) -> None:
    """Take update k on the rows `order[bounds[k]:bounds[k + 1]]`, and note its loss.

    `extras` is None if the fit has no masks by batch or class, no penalty and no cap on norms.
    Numba then leaves that code out, and compiles in two thirds of the time.
    """
    for update in range(len(learning_rates)):
        step, rows = first_step + update, order[bounds[update] : bounds[update + 1]]
        if extras is not None:
            _choose_units(model, settings, scratch, step)
        _forward(data, model, settings, scratch, rows, step, extras)
        losses[update] = _loss(data, model, settings, scratch, rows)
        losses[update] += _backward(data, model, settings, scratch, rows, extras)
        if settings.uses_adam:
            adamw(model, scratch.gradient, settings, learning_rates[update], step)
        else:
            sgd(model, scratch.gradient, settings, learning_rates[update])
        if extras is not None and settings.max_norm:
            _cap_norms(model, np.float32(settings.max_norm), scratch)


@inlined
def _choose_units(model: Model, settings: Settings, scratch: Scratch, step: int) -> None:
    """Draw the masks that the whole batch shares, and leave out the units that they drop."""
    kept, starts = scratch.kept, scratch.site_starts
    for site in range(len(model.n_masks)):
        width, rate = model.widths[site], settings.dropout[site]
        if scratch.has_batch_mask[site]:
            factors = kept.factors[starts[site] : starts[site] + width]
            n_shared = width if model.n_masks[site] == 1 else 0
            shared = matrix(model.mask_factors, model.mask_starts[site], 1, n_shared)
            batch_rate = rate if settings.noise == BATCHWISE else 0.0
            batch_mask(shared, batch_rate, mask_key(model.seed, step, site, batch_rate), factors)
            if kept.is_copy and site > 0:
                kept.widths[site] = keep_units(factors, kept.units[starts[site] :])


@inlined
def _forward(
    data: Data,
    model: Model,
    settings: Settings,
    scratch: Scratch,
    rows: np.ndarray,
    step: int,
    extras: bool | None,
) -> None:
    kept, n = scratch.kept, len(rows)
    gather(data, rows, matrix(scratch.values, 0, n, kept.widths[0]))
    for site in range(len(model.n_masks)):
        n_in, n_out, start = kept.widths[site], kept.widths[site + 1], model.layer_starts[site]
        here, after = scratch.site_starts[site], scratch.site_starts[site + 1]
        x = matrix(scratch.values, scratch.batch_size * here, n, n_in)
        gates = matrix(scratch.gates, scratch.batch_size * here, n, n_in)
        if extras is not None and model.n_masks[site] > 1:
            masks = matrix(model.mask_factors, model.mask_starts[site], model.n_masks[site], n_in)
            multiply_by_masks(masks, data.labels, rows, x, gates)
        if extras is not None and scratch.has_batch_mask[site]:
            multiply_by_masks(matrix(kept.factors, here, 1, n_in), data.labels, rows, x, gates)
        rate = settings.dropout[site]
        if rate > 0 and settings.noise != BATCHWISE:
            positions = matrix(scratch.positions, 0, n, n_in)
            if extras is not None and kept.is_copy:
                locate_kept(model.widths[site], kept.units[here:], positions)
            key = mask_key(model.seed, step, site, rate)
            multiply_by_noise(settings.noise == GAUSSIAN, rate, key, positions, x, gates)

        if extras is not None and kept.is_copy:
            whole = matrix(model.parameters, start, model.widths[site] + 1, model.widths[site + 1])
            layer = matrix(kept.parameters, start, n_in + 1, n_out)
            take_kept(whole, kept.units[here:], kept.units[after:], layer)
        weight = matrix(kept.parameters, start, n_in, n_out)
        z = matrix(scratch.values, scratch.batch_size * after, n, n_out)
        if site == 0 and data.use_sparse_products:
            multiply_sparse(data, rows, x, PLAIN, weight, z)
        else:
            multiply(x, PLAIN, weight, PLAIN, z, scratch.blas)
        bias = matrix(kept.parameters, start + weight.size, 1, n_out)
        slopes = matrix(scratch.gates, scratch.batch_size * after, n, n_out)
        activate(model.activations[site], bias, z, slopes)


@inlined
def _loss(
    data: Data, model: Model, settings: Settings, scratch: Scratch, rows: np.ndarray
) -> float:
    n, n_outputs, shares = len(rows), model.widths[-1], scratch.shares
    start = scratch.batch_size * scratch.site_starts[-1]
    outputs = matrix(scratch.values, start, n, n_outputs)
    deltas = matrix(scratch.deltas, start, n, n_outputs)
    for i in range(n):
        shares[i] = (data.sample_weight[rows[i]] if len(data.sample_weight) else ONE) / n
    smoothing = np.float32(settings.label_smoothing)
    if model.loss == SOFTMAX:
        return softmax_cross_entropy(outputs, data.labels, rows, smoothing, shares, deltas)

    # No gradient passes a gate at the outputs, so that buffer is free to hold the targets.
    targets = matrix(scratch.gates, start, n, n_outputs)
    if data.targets.size:
        take_rows(data.targets, rows, data.scaling[:0], targets)
    else:
        gather(data, rows, targets)
    if model.loss == SIGMOID:
        return sigmoid_cross_entropy(outputs, targets, smoothing, shares, deltas)
    if model.loss == POISSON:
        return poisson_deviance(outputs, targets, shares, deltas)
    return squared_error(outputs, targets, shares, deltas)


@inlined
def _backward(
    data: Data,
    model: Model,
    settings: Settings,
    scratch: Scratch,
    rows: np.ndarray,
    extras: bool | None,
) -> float:
    """Fill in the gradient, and return the penalty."""
    kept, n, last, blas = scratch.kept, len(rows), len(model.n_masks) - 1, scratch.blas
    penalty = 0.0
    for site in range(last, -1, -1):
        n_in, n_out, start = kept.widths[site], kept.widths[site + 1], model.layer_starts[site]
        here, after = scratch.site_starts[site], scratch.site_starts[site + 1]
        x = matrix(scratch.values, scratch.batch_size * here, n, n_in)
        delta = matrix(scratch.deltas, scratch.batch_size * after, n, n_out)
        weight = matrix(kept.parameters, start, n_in, n_out)
        penalized = site == last and settings.penalty_lambda > 0
        if extras is not None and penalized:
            buffers = penalty_buffers(scratch.penalty, n, n_in, n_out)
            outputs = matrix(scratch.values, scratch.batch_size * after, n, n_out)
            strength = np.float32(settings.penalty_lambda)
            penalty = add_penalty(
                model.loss, strength, x, weight, outputs, scratch.shares, delta, buffers, blas
            )

        gradient = matrix(kept.gradient, start, n_in, n_out)
        sum_rows(delta, matrix(kept.gradient, start + weight.size, 1, n_out))
        if site == 0 and data.use_sparse_products:
            multiply_sparse(data, rows, x, TRANSPOSED, delta, gradient)
        else:
            multiply(x, TRANSPOSED, delta, PLAIN, gradient, blas)
        if extras is not None and penalized:
            accumulate(ONE, buffers.weight_gradient, gradient)
        if extras is not None and kept.is_copy:
            whole = matrix(scratch.gradient, start, model.widths[site] + 1, model.widths[site + 1])
            layer = matrix(kept.gradient, start, n_in + 1, n_out)
            has_moved = settings.noise == BATCHWISE
            spread_kept(layer, kept.units[here:], kept.units[after:], whole, has_moved)

        if site > 0:
            input_delta = matrix(scratch.deltas, scratch.batch_size * here, n, n_in)
            multiply_by_transpose(delta, weight, input_delta, scratch.transposed, blas)
            if extras is not None and penalized:
                accumulate(ONE, buffers.input_gradient, input_delta)
            pass_gates(matrix(scratch.gates, scratch.batch_size * here, n, n_in), input_delta)
    return penalty


@inlined
def _cap_norms(model: Model, max_norm: np.float32, scratch: Scratch) -> None:
    for site in range(len(model.n_masks)):
        n_in, n_out = model.widths[site], model.widths[site + 1]
        weight = matrix(model.parameters, model.layer_starts[site], n_in, n_out)
        cap_norms(weight, max_norm, scratch.deltas[:n_out])
