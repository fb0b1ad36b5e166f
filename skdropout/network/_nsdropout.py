"""Choosing the units that neuron-specific dropout (Shunk, 2022) drops."""

from math import ceil
from typing import TypeAlias

import numpy as np

from ..data import Examples
from ._forward import Network, forward

Masks: TypeAlias = dict[int, np.ndarray]  # By site, the units kept: shape (n_masks, width).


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
    for site in np.flatnonzero(rates).tolist():
        sides = (
            _activity(network, site, masks, rows, strata, n_strata) for rows in (train, reference)
        )
        masks[site] = units_to_keep(*sides, rate=rates[site], per_class=n_class_masks is not None)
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


def _activity(
    network: Network, site: int, masks: Masks, examples: Examples, strata: np.ndarray, n_strata: int
) -> Activity:
    """Total the activations at `site`, behind the masks chosen so far."""
    factors = {earlier: mask_factors(keep) for earlier, keep in masks.items()}
    shared = {earlier: rows for earlier, rows in factors.items() if len(rows) == 1}
    by_class = {earlier: rows for earlier, rows in factors.items() if len(rows) > 1}
    before = network.layers(stop=site).with_scaled_inputs(shared)

    activity = Activity(n_strata, len(network.weights[site]))
    for chunk in examples.chunks(before.widest_layer, dense=site == 0 or 0 in by_class):
        labels = strata[chunk.rows]

        def mask(earlier: int, values: np.ndarray, labels: np.ndarray = labels) -> np.ndarray:
            return values * by_class[earlier][labels] if earlier in by_class else values

        activity.add(forward(before, chunk.x, mask)[-1], labels, chunk.sample_weight)
    return activity
