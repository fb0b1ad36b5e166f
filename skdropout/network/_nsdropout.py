"""Choosing the units that neuron-specific dropout (Shunk, 2022) drops."""

from collections.abc import Iterator
from functools import partial
from math import ceil
from typing import TypeAlias

import numpy as np

from ..data import Examples
from ._forward import Network, forward

Masks: TypeAlias = dict[int, np.ndarray]  # By site, the units kept: shape (n_masks, width).

_MOST_STORED_VALUES = 2**23


class Activity:
    """Running totals of a site's activations, by stratum."""

    def __init__(self, n_strata: int, width: int) -> None:
        self.sums, self.total_weights = np.zeros((n_strata, width)), np.zeros((n_strata, 1))
        self.ever_active = np.zeros(width, dtype=bool)

    def add(self, activations: np.ndarray, strata: np.ndarray, sample_weight: np.ndarray) -> None:
        membership = np.zeros((len(self.sums), len(strata)), dtype=np.float32)
        membership[strata, np.arange(len(strata))] = sample_weight
        self.sums += membership @ activations
        self.total_weights[:, 0] += np.bincount(strata, sample_weight, len(self.sums))
        if not self.ever_active.all():
            self.ever_active |= activations.any(axis=0)


def mask_factors(keep: np.ndarray) -> np.ndarray:
    """What NSDropout multiplies each unit by: 0, or width / kept."""
    return (keep * (keep.shape[1] / keep.sum(axis=1, keepdims=True))).astype(np.float32)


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
    network: Network,
    train: Examples,
    reference: Examples,
    strata: np.ndarray,
    rates: np.ndarray,
    n_class_masks: int | None,
) -> Masks:
    """Choose site by site: a mask per class if `n_class_masks` is given, or else one for all."""
    n_strata = n_class_masks or int(strata.max()) + 1
    masks: Masks = {}
    sites = np.flatnonzero(rates).tolist()
    sides = [
        _activities(network, sites, masks, rows, strata, n_strata) for rows in (train, reference)
    ]
    for site in sites:
        masks[site] = units_to_keep(
            *map(next, sides), rate=rates[site], per_class=n_class_masks is not None
        )
    return masks


def units_to_keep(
    train: Activity, reference: Activity, *, rate: float, per_class: bool = False
) -> np.ndarray:
    """Drop the units whose mean activations differ most between training and reference rows."""
    deviations = _deviations(train, reference, per_class=per_class)
    if not per_class:
        # A dead unit deviates by nothing, so a plain ranking would keep only the dead.
        deviations[:, ~train.ever_active] = np.inf
    ranks = np.argsort(-deviations, axis=1, kind="stable").argsort(axis=1)
    return ranks >= n_dropped(rate, ranks.shape[1])


def _deviations(train: Activity, reference: Activity, *, per_class: bool) -> np.ndarray:
    """Each unit's deviation, in one row or in a row per class."""
    seen = ((train.total_weights > 0) & (reference.total_weights > 0)).ravel()
    if seen.any():
        means = [side.sums[seen] / side.total_weights[seen] for side in (train, reference)]
    else:  # Whole groups can leave the two sides without a stratum in common.
        means = [
            side.sums.sum(axis=0)[None] / side.total_weights.sum() for side in (train, reference)
        ]
    by_stratum = np.abs(means[0] - means[1])
    shared = by_stratum.mean(axis=0, keepdims=True)
    if not per_class:
        return shared
    deviations = np.repeat(shared, len(seen), axis=0)  # For classes without reference rows.
    deviations[seen] = by_stratum
    return deviations


def _activities(
    network: Network,
    sites: list[int],
    masks: Masks,
    examples: Examples,
    strata: np.ndarray,
    n_strata: int,
) -> Iterator[Activity]:
    """Total the activations at each site in turn, behind the `masks` chosen by then.

    Activations that are few enough are stored, and the next site's are computed from them.
    """
    start, stored, widest = 0, None, network.layers(stop=sites[-1]).widest_layer
    for site in sites:
        factors = {at - start: mask_factors(keep) for at, keep in masks.items() if at >= start}
        shared = {at: rows for at, rows in factors.items() if len(rows) == 1}
        by_class = {at: rows for at, rows in factors.items() if len(rows) > 1}
        before = network.layers(start, site)
        chunks = stored or examples.chunks(widest, dense=site == 0 or 0 in by_class)
        if stored and 0 in shared:  # The dropped units need no arithmetic.
            kept = np.flatnonzero(shared[0])
            before = before._replace(weights=[before.weights[0][kept], *before.weights[1:]])
            chunks = [chunk._replace(x=chunk.x.take(kept, axis=1)) for chunk in stored]
            shared[0] = shared[0][:, kept]
        before = before.with_scaled_inputs(shared)

        width, computed = len(network.weights[site]), []
        activity = Activity(n_strata, width)
        stores = 0 < site < sites[-1] and len(examples) * width <= _MOST_STORED_VALUES
        for chunk in chunks:
            labels = strata[chunk.rows]
            values = forward(before, chunk.x, partial(_mask_by_class, by_class, labels))[-1]
            activity.add(values, labels, chunk.sample_weight)
            if stores:
                computed.append(chunk._replace(x=values, targets=labels))
        if stores:
            start, stored = site, computed
        yield activity


def _mask_by_class(
    factors: dict[int, np.ndarray], labels: np.ndarray, site: int, values: np.ndarray
) -> np.ndarray:
    return values * factors[site][labels] if site in factors else values
