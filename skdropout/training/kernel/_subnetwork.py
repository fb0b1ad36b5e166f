"""Skipping the arithmetic of units that a mask drops for a whole batch.

An update copies the weights between kept units into smaller matrices, runs the batch through
those, and spreads their gradient back out. The optimizer then steps every parameter, since those
of dropped units still have momentum and decay.
"""

import numpy as np

from ._jit import ZERO, jit
from ._masks import is_kept


@jit
def batch_mask(
    chosen: np.ndarray, rate: float, key: tuple[int, int, int], factors: np.ndarray
) -> None:
    """Set each unit's factor from NSDropout's `chosen` ones, if any, and batchwise dropout."""
    scale = np.float32(1 / (1 - rate))
    for unit in range(len(factors)):
        factor = scale if is_kept(unit, key) else ZERO
        factors[unit] = factor * chosen[0, unit] if chosen.size else factor


@jit
def keep_units(factors: np.ndarray, units: np.ndarray) -> int:
    """List the units whose factor is not zero, move their factors up, and count them."""
    count = 0
    for unit in range(len(factors)):  # Without a branch, which would be mispredicted.
        units[count], factors[count] = unit, factors[unit]
        count += factors[unit] != ZERO
    count = max(count, 1)  # BLAS takes no empty matrix, so a last unit stays, with factor zero.
    units[count] = len(factors)  # The row of the next layer's bias.
    return count


@jit
def take_kept(whole: np.ndarray, rows: np.ndarray, columns: np.ndarray, kept: np.ndarray) -> None:
    for i in range(len(kept)):
        row = rows[i]
        for j in range(kept.shape[1]):
            kept[i, j] = whole[row, columns[j]]


@jit
def spread_kept(
    kept: np.ndarray, rows: np.ndarray, columns: np.ndarray, whole: np.ndarray, has_moved: bool
) -> None:
    """Undo `take_kept`. The rest of `whole` is zero already, unless the mask `has_moved`."""
    i = 0
    for row in range(len(whole)):  # A row at a time, so that each is in the cache only once.
        for j in range(whole.shape[1] if has_moved else 0):
            whole[row, j] = ZERO
        if row == rows[i]:
            for j in range(kept.shape[1]):
                whole[row, columns[j]] = kept[i, j]
            i += 1


@jit
def locate_kept(width: int, units: np.ndarray, positions: np.ndarray) -> None:
    """Note where each kept value would be in a batch of the whole `width`, which sets its noise."""
    for i in range(len(positions)):
        for j in range(positions.shape[1]):
            positions[i, j] = i * width + units[j]
