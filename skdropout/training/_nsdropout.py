"""Choosing the units that neuron-specific dropout (Shunk, 2022) drops."""

from math import ceil
from typing import NamedTuple

import numpy as np

from ..network import Examples, Masks, Network, forward, mask_factors
from ._plan import TrainingData


class _Activity(NamedTuple):
    sums: np.ndarray  # Of each unit's weighted activations, by stratum.
    weights: np.ndarray  # Of each stratum, as a column.
    ever_active: np.ndarray


def n_dropped(rate: float, width: int) -> int:
    # Rounding first keeps 0.07 * 100, which is just over 7, from dropping 8.
    return min(ceil(round(rate * width, 9)), width - 1)


def masks_suit(masks: Masks, rates: np.ndarray, n_class_masks: int | None) -> bool:
    """Whether `masks` could have been chosen under these settings."""
    return list(masks) == np.flatnonzero(rates).tolist() and all(
        len(keep) == (n_class_masks or 1)
        and np.count_nonzero(~keep[0]) == n_dropped(rates[site], keep.shape[1])
        for site, keep in masks.items()
    )


def choose_masks(
    network: Network, data: TrainingData, rates: np.ndarray, n_class_masks: int | None
) -> Masks:
    """Drop the units whose mean activations differ most between training and reference rows.

    There is one mask per class if `n_class_masks` is given, and otherwise one for all rows.
    """
    assert data.reference is not None
    assert data.strata is not None
    n_strata = n_class_masks or int(data.strata.max()) + 1
    masks: Masks = {}
    for site in np.flatnonzero(rates).tolist():
        train, reference = (
            _activity(network, site, masks, examples, data.strata, n_strata)
            for examples in (data.train, data.reference)
        )
        deviations = _deviations(train, reference, per_class=n_class_masks is not None)
        if n_class_masks is None:
            # A dead unit deviates by nothing, so a plain ranking would keep only the dead.
            deviations[:, ~train.ever_active] = np.inf
        ranking = np.argsort(-deviations, axis=1, kind="stable")
        masks[site] = np.ones(deviations.shape, dtype=bool)
        dropped = ranking[:, : n_dropped(rates[site], deviations.shape[1])]
        np.put_along_axis(masks[site], dropped, False, axis=1)
    return masks


def _deviations(train: _Activity, reference: _Activity, *, per_class: bool) -> np.ndarray:
    """Each unit's deviation, in one row or in a row per class."""
    seen = ((train.weights > 0) & (reference.weights > 0)).ravel()
    if seen.any():
        means = [side.sums[seen] / side.weights[seen] for side in (train, reference)]
    else:  # Whole groups can leave the two sides without a stratum in common.
        means = [side.sums.sum(axis=0)[None] / side.weights.sum() for side in (train, reference)]
    by_stratum = np.abs(means[0] - means[1])
    shared = by_stratum.mean(axis=0, keepdims=True)
    if not per_class:
        return shared
    deviations = np.repeat(shared, len(seen), axis=0)  # For classes without reference rows.
    deviations[seen] = by_stratum
    return deviations


def _activity(
    network: Network, site: int, masks: Masks, examples: Examples, strata: np.ndarray, n_strata: int
) -> _Activity:
    """Total the activations at `site`, behind the masks chosen so far."""
    factors = {earlier: mask_factors(keep) for earlier, keep in masks.items()}
    shared = {earlier: rows for earlier, rows in factors.items() if len(rows) == 1}
    by_class = {earlier: rows for earlier, rows in factors.items() if len(rows) > 1}
    before = network.layers(stop=site).with_scaled_inputs(shared)

    width = len(network.weights[site])
    sums, weights = np.zeros((n_strata, width)), np.zeros(n_strata)
    ever_active = np.zeros(width, dtype=bool)
    for chunk in examples.chunks(before.widest_layer, dense=site == 0 or 0 in by_class):
        labels = strata[chunk.rows]

        def mask(earlier: int, values: np.ndarray, labels: np.ndarray = labels) -> np.ndarray:
            return values * by_class[earlier][labels] if earlier in by_class else values

        activations = forward(before, chunk.x, mask)[-1]
        sums += _membership(labels, chunk.weights, n_strata) @ activations
        weights += np.bincount(labels, chunk.weights, n_strata)
        if not ever_active.all():
            ever_active |= activations.any(axis=0)
    return _Activity(sums, weights[:, None], ever_active)


def _membership(labels: np.ndarray, weights: np.ndarray, n_strata: int) -> np.ndarray:
    """The matrix that sums weighted rows by stratum."""
    membership = np.zeros((n_strata, len(labels)), dtype=np.float32)
    membership[labels, np.arange(len(labels))] = weights
    return membership
