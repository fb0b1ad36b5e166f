"""Holding rows out of training: shuffled, seeded, stratified, and with groups kept whole."""

from math import ceil
from typing import Any

import numpy as np
import pandas as pd

from ..network import Examples
from ._inputs import check_length

N_TARGET_BINS = 5


def quantile_bins(target: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Each value's bin among the quantiles of `target[rows]`."""
    edges = np.quantile(target[rows], np.arange(1, N_TARGET_BINS) / N_TARGET_BINS)
    return np.searchsorted(edges, target)


def number_groups(groups: Any, n_rows: int) -> np.ndarray:
    labels = np.asarray(groups)
    if labels.ndim != 1:
        raise ValueError(f"groups has shape {labels.shape}. Pass one group label per row.")
    check_length("groups", labels, n_rows)
    numbers, _ = pd.factorize(labels)
    if numbers.min() < 0:
        raise ValueError("groups has a missing label. Give each such row a group of its own.")
    return numbers


def take_share(
    examples: Examples, purpose: str, cure: str, **how: Any
) -> tuple[Examples, Examples]:
    """Split `examples` as `hold_out` does, for a `purpose` that needs at least one row."""
    kept, held = hold_out(examples.indices, **how)
    if not len(held):
        raise ValueError(
            f"No row can be held out for {purpose} from {len(examples)} sample(s): training keeps "
            "at least one row, a row of every class, and groups whole. Provide more rows or "
            f"groups, or {cure}."
        )
    return examples.select(kept), examples.select(held)


def hold_out(
    rows: np.ndarray,
    fraction: float,
    generator: np.random.Generator,
    *,
    strata: np.ndarray,
    strata_are_classes: bool,
    groups: np.ndarray | None,
) -> tuple[np.ndarray, np.ndarray]:
    """Split `rows` into those kept and about `fraction` held out, which may be none.

    Every class keeps a row in training. `strata` and `groups` are indexed by row.
    """
    shuffled = generator.permutation(rows)
    row_strata = strata[shuffled]
    # A unit is what moves as one: a group, or else a row. It counts under its first row's stratum.
    if groups is None:
        units, unit_strata = np.arange(len(rows)), row_strata
    else:
        _, units = np.unique(groups[shuffled], return_inverse=True)
        units = generator.permutation(units.max() + 1)[units]
        unit_strata = row_strata[np.unique(units, return_index=True)[1]]

    # Spreading each stratum evenly over a queue makes every front part of the queue stratified.
    counts = np.bincount(unit_strata)
    ranks = np.empty(len(unit_strata))
    ranks[np.argsort(unit_strata, kind="stable")] = np.arange(len(unit_strata))
    ranks -= (counts.cumsum() - counts)[unit_strata]
    queue = np.argsort((ranks + 0.5) / counts[unit_strata], kind="stable")

    # A group larger than the whole share goes last, so that it cannot starve training.
    sizes, wanted = np.bincount(units), ceil(round(fraction * len(rows), 9))
    queue = queue[np.argsort(np.maximum(sizes[queue], wanted), kind="stable")]

    # Of the units that hold a class, the last in the queue is never held out.
    places = np.argsort(queue)[units]
    classes = row_strata if strata_are_classes else np.zeros_like(row_strata)
    last_places = np.full(classes.max() + 1, -1)
    np.maximum.at(last_places, classes, places)
    queue = np.delete(queue, last_places[last_places >= 0])

    n_units = np.abs(sizes[queue].cumsum() - wanted).argmin() + 1 if len(queue) else 0
    is_held = np.zeros(len(unit_strata), dtype=bool)
    is_held[queue[:n_units]] = True
    return np.sort(shuffled[~is_held[units]]), np.sort(shuffled[is_held[units]])
