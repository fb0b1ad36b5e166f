"""Cross-validation folds that respect classes, groups and copied rows."""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np

from ..data import Examples, Partition, copies_as_groups, hold_out

Fold: TypeAlias = tuple[np.ndarray, np.ndarray]  # The rows kept for training, and those held out.


def make_folds(
    examples: Examples, partition: Partition, seed: int, *, n_parts: int, n_folds: int
) -> list[Fold]:
    """Kept and held-out rows for the first `n_folds` of `n_parts` disjoint parts.

    The last part has a row of each class, so it is never held out. An empty part gives no fold.
    """
    if partition.groups is None:
        partition = partition._replace(groups=copies_as_groups(examples))
    generator, left = np.random.default_rng(seed), examples.indices
    folds = []
    for n_parts_left in range(n_parts, n_parts - n_folds, -1):
        left, held = hold_out(left, 1 / n_parts_left, generator, partition)
        if len(held):
            folds.append((np.setdiff1d(examples.indices, held, assume_unique=True), held))
    return folds


def every_fold(examples: Examples, partition: Partition, seed: int, n_parts: int) -> list[Fold]:
    """Folds that hold out every row once, but for a class's rows where training would lose it."""
    n_parts = min(n_parts, len(examples))
    folds = make_folds(examples, partition, seed, n_parts=n_parts, n_folds=n_parts - 1)
    if not folds:
        return folds
    earlier = np.concatenate([held for _, held in folds])
    last = np.setdiff1d(examples.indices, earlier, assume_unique=True)
    strata, strata_are_classes, groups = partition
    if strata_are_classes:
        needed = last[~np.isin(strata[last], strata[earlier])]
        blocks = np.arange(len(strata)) if groups is None else groups
        last = last[~np.isin(blocks[last], blocks[needed])]
    kept = np.setdiff1d(examples.indices, last, assume_unique=True)
    return [*folds, (kept, last)] if len(last) else folds


def given_folds(
    splits: Iterable[tuple[Any, Any]], examples: Examples, *, has_labels: bool
) -> list[Fold]:
    """A splitter's folds, without weightless rows or held-out rows of a class not in training."""
    rows, folds = np.arange(examples.X.shape[0]), []
    for split in splits:
        kept, held = (np.intersect1d(rows[part], examples.indices) for part in split)
        if len(shared := np.intersect1d(kept, held, assume_unique=True)):
            raise ValueError(
                f"A split of cv has row {shared[0]} on both sides, so a network would be judged on "
                "its own training rows. Pass splits whose sides share no row."
            )
        if has_labels and (labels := examples.targets) is not None:
            held = held[np.isin(labels[held], labels[kept])]
        if len(kept) and len(held):
            folds.append((kept, held))
    if not folds:
        raise ValueError(
            "No split of cv holds out rows that its training side can predict: it has no splits, "
            "or parts whole classes. Pass a number of folds, or a shuffled splitter."
        )
    return folds
