"""Refusing a fit that cannot be held in memory, before the operating system has to."""

import psutil

from ..network import Architecture

_BYTES_PER_FLOAT = 4
# Weights, two moments and the gradient; copies while resuming; then the float64 predictor.
_FLOATS_PER_PARAMETER = 10
_FLOATS_PER_BATCH_VALUE = 4
_NOT_WORTH_CHECKING = 2**26


def check_memory(architecture: Architecture, batch_size: int) -> None:
    for_network = _BYTES_PER_FLOAT * _FLOATS_PER_PARAMETER * architecture.n_parameters
    for_batch = _BYTES_PER_FLOAT * _FLOATS_PER_BATCH_VALUE * batch_size * sum(architecture.widths)
    if for_network + for_batch < _NOT_WORTH_CHECKING:
        return
    available = psutil.virtual_memory().available
    if for_network + for_batch > available:
        raise MemoryError(
            f"Training needs about {(for_network + for_batch) / 2**30:,.1f} GiB of memory and "
            f"{available / 2**30:,.1f} GiB is available: {for_network / 2**30:,.1f} GiB for layers "
            f"of widths {architecture.widths} and {for_batch / 2**30:,.1f} GiB for batches of "
            f"{batch_size} rows. Lower hidden_layer_sizes or batch_size."
        )
