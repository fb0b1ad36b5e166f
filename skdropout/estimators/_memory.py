"""Refusing work that cannot be held in memory, before the operating system has to."""

import psutil

from ..network import Architecture

_BYTES_PER_FLOAT = 4
# Weights, two moments and the gradient; copies while resuming; then the float64 predictor.
_FLOATS_PER_PARAMETER = 10
_FLOATS_PER_BATCH_VALUE = 4
_NOT_WORTH_CHECKING = 2**26
_GIB = 2**30


def check_memory(work: str, needs: dict[str, int], cure: str) -> None:
    """Refuse `work` if its `needs`, in bytes by purpose, exceed the memory that is available."""
    total = sum(needs.values())
    if total < _NOT_WORTH_CHECKING or total <= (available := psutil.virtual_memory().available):
        return
    parts = " and ".join(f"{size / _GIB:,.1f} GiB for {purpose}" for purpose, size in needs.items())
    raise MemoryError(
        f"{work} needs about {total / _GIB:,.1f} GiB of memory and {available / _GIB:,.1f} GiB is "
        f"available: {parts}. {cure}"
    )


def check_training_memory(architecture: Architecture, batch_size: int) -> None:
    widths = architecture.widths
    floats = {
        f"layers of widths {widths}": _FLOATS_PER_PARAMETER * architecture.n_parameters,
        f"batches of {batch_size} rows": _FLOATS_PER_BATCH_VALUE * batch_size * sum(widths),
    }
    needs = {purpose: _BYTES_PER_FLOAT * count for purpose, count in floats.items()}
    check_memory("Training", needs, "Lower hidden_layer_sizes or batch_size.")
