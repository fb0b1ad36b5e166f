"""The settings that follow the size of the data unless the user gives them."""

from math import sqrt

_EPOCHS, _LEAST_UPDATES, _MOST_UPDATES = 80, 800, 40_000
_SMALLEST_BATCH, _LARGEST_BATCH = 64, 512


def even_batch_size(n_rows: int, about: int) -> int:
    """A size of up to `about` that leaves no short last batch, whose noise would be a full step."""
    if n_rows <= about:
        return n_rows
    return min(range(about, about // 2, -1), key=lambda size: max(-n_rows % size / size, 0.25))


def default_batch_size(n_rows: int) -> int:
    about = min(max(round(sqrt(n_rows)), _SMALLEST_BATCH), _LARGEST_BATCH)
    return even_batch_size(n_rows, about)


def default_updates(updates_per_epoch: int) -> int:
    return min(max(_EPOCHS * updates_per_epoch, _LEAST_UPDATES), _MOST_UPDATES)
