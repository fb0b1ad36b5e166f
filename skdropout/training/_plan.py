"""What a fit is to do: its data, its settings, and the batches of its updates."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..data import Examples, Partition
from ..network import ModelState
from ._settings import Settings

# Each maps the share of the updates already taken to a multiple of the initial rate.
SCHEDULES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "constant": np.ones_like,
    "cosine": lambda progress: (1 + np.cos(np.pi * progress)) / 2,
}


def new_generator(state: dict[str, Any]) -> np.random.Generator:
    """The generator that carries on from a saved `bit_generator.state`."""
    bit_generator = np.random.SFC64(0)
    bit_generator.state = state  # type: ignore[assignment]
    return np.random.Generator(bit_generator)


class TrainingData(NamedTuple):
    """Only `train` reaches a gradient. `reference` steers masks; `validation` judges epochs."""

    train: Examples
    reference: Examples | None
    validation: Examples | None
    partition: Partition  # Of the table that `train` and `reference` select from.


class Batches(NamedTuple):
    """Update k takes the rows `order[bounds[k]:bounds[k + 1]]` at `learning_rates[k]`."""

    order: np.ndarray
    bounds: np.ndarray
    learning_rates: np.ndarray

    def part(self, start: int, stop: int) -> "Batches":
        return Batches(self.order, self.bounds[start : stop + 1], self.learning_rates[start:stop])


@dataclass(frozen=True, kw_only=True)
class Plan:
    """The updates of one fit. `masks_fixed_after` counts those of earlier fits too."""

    n_rows: int
    batch_size: int
    n_updates: int
    learning_rate_init: float
    damping: float  # A factor on every learning rate, whatever schedules it.
    is_partial: bool
    schedule: str
    masks_fixed_after: float
    patience: int | None  # None: no early stopping.
    tol: float

    @property
    def updates_per_epoch(self) -> int:
        return -(-self.n_rows // self.batch_size)

    @property
    def n_epochs(self) -> int:
        return -(-self.n_updates // self.updates_per_epoch)

    def batches(
        self, rows: np.ndarray, n_done: int, n_epochs: int, generator: np.random.Generator
    ) -> Batches:
        """Shuffle `rows` for each of the next `n_epochs`, or as many as the plan has left."""
        n_updates = min(n_epochs * self.updates_per_epoch, self.n_updates - n_done)
        order = np.tile(rows, (-(-n_updates // self.updates_per_epoch), 1))
        generator.permuted(order, axis=1, out=order)
        epoch, batch = np.divmod(np.arange(n_updates + 1), self.updates_per_epoch)
        progress = np.arange(n_done, n_done + n_updates) / self.n_updates
        return Batches(
            order.ravel(),
            epoch * self.n_rows + batch * self.batch_size,
            self.learning_rate_init * self.damping * SCHEDULES[self.schedule](progress),
        )


class Job(NamedTuple):
    """All that one run of the loop needs. `state` is where it starts, and is left as it is."""

    state: ModelState
    data: TrainingData
    plan: Plan
    settings: Settings
