"""Choosing, from out-of-fold outputs, how much each candidate counts and how sure it may be."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar

from ..data import Examples
from ..network import Loss

_N_PICKS = 30
_SHARPENING, _SHARED_FACTOR = (1.0, 3.0), (0.1, 1.5)
_SMALLEST_PROBABILITY = np.finfo(np.float64).tiny


class Blend(NamedTuple):
    """By candidate: its weight, each held-out row's loss, and a change to make to its outputs."""

    weights: np.ndarray
    row_losses: np.ndarray
    factors: np.ndarray
    offset: np.ndarray | float  # Added after the factor.


def outputs_for(loss: Loss, predictions: np.ndarray) -> np.ndarray:
    """Outputs that predict these probabilities or targets, so that `loss` can judge an average."""
    if not loss.classifies:
        return predictions
    logits = np.log(np.maximum(predictions, _SMALLEST_PROBABILITY))
    if not loss.has_labels:
        logits -= np.log(np.maximum(1 - predictions, _SMALLEST_PROBABILITY))
    return logits


def blend(loss: Loss, outputs: Sequence[np.ndarray], held: Examples, *, may_shrink: bool) -> Blend:
    """Weigh the candidates that gave these `outputs` on the rows `held`."""
    # NumPy reduces a few long columns far faster than many short rows.
    outputs = [np.asfortranarray(each, np.float64) for each in outputs]
    if loss.classifies:
        return _blend_classifiers(loss, outputs, held)
    targets, weights = held.targets_and_weights()
    means, variances = held.target_moments
    errors = np.array([each - targets for each in [*outputs, means]])
    errors /= np.sqrt(np.where(variances > 0, variances, 1))
    row_losses = np.square(errors[:-1]).mean(axis=2)
    # The mean competes too. Its share shrinks the others, which is what a weak signal needs.
    shares = _greedy_weights(errors if may_shrink else errors[:-1], weights)[: len(outputs)]
    factor = round(shares.sum(), 9)
    shares = shares / factor if factor else np.eye(len(outputs))[np.argmin(row_losses @ weights)]
    return Blend(shares, row_losses, np.full(len(outputs), factor), (1 - factor) * means)


def _blend_classifiers(loss: Loss, outputs: list[np.ndarray], held: Examples) -> Blend:
    targets, weights = held.targets_and_weights()
    n_outputs = outputs[0].shape[1]
    # As in Platt scaling: getting a few rows right is no ground for being sure of the next.
    smoothing = 2 / (len(held) + 2)

    def best_factor(logits_at: Callable[[float], np.ndarray], bounds: tuple[float, float]) -> float:
        def total_loss(factor: float) -> float:
            return float(weights @ loss.value(logits_at(factor), targets, smoothing))

        return float(minimize_scalar(total_loss, bounds=bounds, options={"xatol": 0.02}).x)

    # Label smoothing and decay leave a network too timid. One that is too sure is left alone,
    # since averaging will soften it.
    sharpening = np.array([best_factor(each.__mul__, _SHARPENING) for each in outputs])
    outputs = [factor * each for factor, each in zip(sharpening, outputs, strict=True)]
    indicators = np.equal.outer(targets, np.arange(n_outputs)) if loss.has_labels else targets
    # Squared error makes a far steadier choice than log loss does.
    errors = np.array([loss.predictions(each) - indicators for each in outputs])
    shares = _greedy_weights(errors, weights)
    constant = loss.best_constant(held, n_outputs)

    def blended(factor: float) -> np.ndarray:
        parts = (
            shares[k] * loss.predictions(factor * outputs[k] + (1 - factor) * constant)
            for k in np.flatnonzero(shares)
        )
        return outputs_for(loss, sum(parts, np.zeros(())))

    shared = best_factor(blended, _SHARED_FACTOR)
    row_losses = np.array([loss.value(each, targets) for each in outputs])
    return Blend(shares, row_losses, shared * sharpening, (1 - shared) * constant)


def _greedy_weights(errors: np.ndarray, sample_weight: np.ndarray) -> np.ndarray:
    """Again and again, add the candidate that most lowers the average's squared error.

    This is the ensemble selection of Caruana and others (2004), with replacement.
    """
    weighted = (errors * np.sqrt(sample_weight)[:, None]).reshape(len(errors), -1)
    products, counts = weighted @ weighted.T, np.zeros(len(errors))
    for _ in range(_N_PICKS):
        counts[np.argmin(2 * products @ counts + products.diagonal())] += 1
    return counts / _N_PICKS
