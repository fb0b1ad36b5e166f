"""Cross-validation folds that respect classes, groups and copied rows."""

import numpy as np

from ..data import Examples, Partition, copies_as_groups, hold_out


def make_folds(
    examples: Examples, partition: Partition, seed: int, *, n_parts: int, n_folds: int
) -> list[tuple[np.ndarray, np.ndarray]]:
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
