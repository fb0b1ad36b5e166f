"""The settings that follow the size of the data unless the user gives them."""

from ..network import Architecture

DEFAULT_EPOCHS = 60
LEAST_UPDATES, MOST_UPDATES = 600, 50_000


def default_batch_size(n_rows: int) -> int:
    return 64 if n_rows < 20_000 else 256


def default_updates(updates_per_epoch: int, architecture: Architecture) -> int:
    return min(max(DEFAULT_EPOCHS * updates_per_epoch, LEAST_UPDATES), MOST_UPDATES)


def default_weight_decay(n_rows: int, architecture: Architecture) -> float:
    return min(1.0, 300 / n_rows)
