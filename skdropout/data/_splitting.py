"""Holding rows out of training: shuffled, seeded, stratified, and with groups kept whole."""

from math import ceil
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ._features import check_length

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


def stratified_order(strata: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    """Shuffle so that each prefix has the strata in proportion, and one row of each first."""
    shuffled = generator.permutation(len(strata))
    places = _even_places(strata[shuffled])
    places[np.unique(strata[shuffled], return_index=True)[1]] = 0
    return shuffled[np.lexsort((generator.random(len(strata)), places))]


def _even_places(strata: np.ndarray) -> np.ndarray:
    """Space each stratum evenly over (0, 1). Sorted by place, any prefix is stratified."""
    counts = np.bincount(strata)
    ranks = np.empty(len(strata))
    ranks[np.argsort(strata, kind="stable")] = np.arange(len(strata))
    return (ranks - (counts.cumsum() - counts)[strata] + 0.5) / counts[strata]


class Partition(NamedTuple):
    """What a split must respect. Both arrays have an entry for every row of the table."""

    strata: np.ndarray
    strata_are_classes: bool
    groups: np.ndarray | None


def hold_out(
    rows: np.ndarray, fraction: float, generator: np.random.Generator, partition: Partition
) -> tuple[np.ndarray, np.ndarray]:
    """Split `rows` into those kept and about `fraction` held out, which may be none."""
    strata, strata_are_classes, groups = partition
    shuffled = generator.permutation(rows)
    row_strata = strata[shuffled]
    # A block moves as one: a group, or else a row. It counts under its first row's stratum.
    if groups is None:
        blocks, block_strata = np.arange(len(rows)), row_strata
    else:
        _, blocks = np.unique(groups[shuffled], return_inverse=True)
        blocks = generator.permutation(blocks.max() + 1)[blocks]
        block_strata = row_strata[np.unique(blocks, return_index=True)[1]]

    queue = np.argsort(_even_places(block_strata), kind="stable")

    # A group larger than the whole share goes last, so that it cannot starve training.
    sizes, wanted = np.bincount(blocks), ceil(round(fraction * len(rows), 9))
    queue = queue[np.argsort(np.maximum(sizes[queue], wanted), kind="stable")]

    # Keep at least one row or group of each class in training.
    places = np.argsort(queue)[blocks]
    classes = row_strata if strata_are_classes else np.zeros_like(row_strata)
    last_places = np.full(classes.max() + 1, -1)
    np.maximum.at(last_places, classes, places)
    queue = np.delete(queue, last_places[last_places >= 0])

    n_blocks = np.abs(sizes[queue].cumsum() - wanted).argmin() + 1 if len(queue) else 0
    is_held = np.zeros(len(block_strata), dtype=bool)
    is_held[queue[:n_blocks]] = True
    return np.sort(shuffled[~is_held[blocks]]), np.sort(shuffled[is_held[blocks]])
