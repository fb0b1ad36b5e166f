"""Turning skorch's history, a dictionary per epoch, into columns of numbers."""

from itertools import chain
from numbers import Real
from typing import Any

import numpy as np

_SKORCH_BOOKKEEPING = {"batches", "train_batch_count", "valid_batch_count"}


def extended_history(
    earlier: dict[str, np.ndarray], epochs: list[dict[str, Any]]
) -> dict[str, np.ndarray]:
    """Append `epochs` to the columns of earlier fits. A value that an epoch lacks is NaN."""
    n_earlier = len(earlier.get("epoch", ()))
    columns = {}
    for name in dict.fromkeys(chain(["epoch"], earlier, *epochs)):
        if name in _SKORCH_BOOKKEEPING:
            continue
        values = [epoch.get(name, np.nan) for epoch in epochs]
        # Callbacks may record anything, but a saved model holds only numbers.
        if not all(issubclass(kind, Real | np.bool_) for kind in set(map(type, values))):
            values = [np.nan] * len(epochs)
        columns[name] = np.array(values)
        if n_earlier:
            before = earlier[name] if name in earlier else np.full(n_earlier, np.nan)
            columns[name] = np.concatenate([before, columns[name]])
    columns["epoch"] = np.arange(1, n_earlier + len(epochs) + 1)
    return columns
