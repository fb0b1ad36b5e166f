"""Applying masks and noise to a site's values, and to the gates of their gradients."""

import numpy as np

from ._jit import ONE, ZERO, jit
from ._masks import is_kept, standard_normal


@jit
def multiply_by_masks(
    masks: np.ndarray, labels: np.ndarray, rows: np.ndarray, values: np.ndarray, gates: np.ndarray
) -> None:
    """Apply the one row of factors in `masks` to every row, or else the one of each row's class."""
    for i in range(len(values)):
        mask = np.uintp(labels[rows[i]] if len(masks) > 1 else 0)
        for j in range(values.shape[1]):
            values[i, j] *= masks[mask, j]
            gates[i, j] *= masks[mask, j]


@jit
def multiply_by_noise(
    is_gaussian: bool,
    rate: float,
    key: tuple[int, int, int],
    positions: np.ndarray,
    values: np.ndarray,
    gates: np.ndarray,
) -> None:
    """Apply a draw of its own to each value."""
    scale, deviation = np.float32(1 / (1 - rate)), np.float32(np.sqrt(rate / (1 - rate)))
    flat_values, flat_gates, flat_positions = values.flat, gates.flat, positions.flat
    for k in range(len(flat_values)):
        if is_gaussian:
            factor = ONE + deviation * standard_normal(flat_positions[k], key)
        else:
            factor = scale if is_kept(flat_positions[k], key) else ZERO
        flat_values[k] *= factor
        flat_gates[k] *= factor
