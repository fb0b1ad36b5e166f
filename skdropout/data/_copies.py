"""Finding the repeated rows that oversampling and bootstraps leave in a table."""

import numpy as np
from scipy import sparse

from ._examples import Examples, Matrix

_MOST_SHUFFLED_ROWS = 3000


def copies_as_groups(examples: Examples) -> np.ndarray | None:
    """For each row of `X`, a group that only its copies share; None if there are no copies.

    Equal rows are not copies if their targets differ, or if the features are so coarse that rows
    repeat by chance. New rows will then repeat old ones too, so it is fair to test on them.
    """
    rows = examples.indices
    hashes = np.concatenate([_row_hashes(chunk.x) for chunk in examples.chunks(1)])
    if not _n_repeats(hashes):
        return None
    _, equals, counts = np.unique(hashes, return_inverse=True, return_counts=True)
    targets = examples.targets_and_weights()[0].reshape(len(rows), -1)
    with_targets = hashes + _row_hashes(targets)
    _, twins, n_twins = np.unique(with_targets, return_inverse=True, return_counts=True)
    is_copy = (n_twins[twins] > 1) & (n_twins[twins] == counts[equals])
    if not is_copy.any() or _repeat_by_chance(examples):
        return None
    groups = np.arange(examples.X.shape[0]) + len(rows)
    groups[rows[is_copy]] = equals[is_copy]
    return groups


def _repeat_by_chance(examples: Examples) -> bool:
    """Whether rows still repeat, about as often, once each column is shuffled on its own."""
    generator = np.random.default_rng(0)
    sample = np.sort(generator.permutation(examples.indices)[:_MOST_SHUFFLED_ROWS])
    hashes = [
        (_row_hashes(x), _row_hashes(generator.permuted(x, axis=0)))
        for x, *_ in examples.select(sample).chunks(1, dense=True)
    ]
    as_given, shuffled = map(_n_repeats, np.concatenate(hashes, axis=1))
    return 2 * shuffled > as_given


def _n_repeats(hashes: np.ndarray) -> int:
    return int((np.diff(np.sort(hashes)) == 0).sum())


def _row_hashes(x: Matrix) -> np.ndarray:
    """Integer arithmetic on the bits is exact, so equal rows get equal hashes."""
    x = x.astype(np.float32, copy=False)
    multipliers = np.random.default_rng(x.shape[1]).integers(
        2**64, size=x.shape[1], dtype=np.uint64
    )
    if sparse.issparse(x):
        return (
            sparse.csr_array((x.data.view(np.uint32), x.indices, x.indptr), x.shape) @ multipliers
        )
    return x.view(np.uint32) @ multipliers
