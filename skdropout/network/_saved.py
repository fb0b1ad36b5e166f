"""The saved form of a model: a dict of built-in values and plain arrays, with a version.

Its keys are fixed here, so `ModelState` can change without breaking a file. To change what is
saved, raise the version, add a step to `_MIGRATIONS`, and run `tests/estimators/saved/make.py`.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

from ..data import Moments
from ._architecture import Architecture
from ._losses import LOSSES
from ._state import ModelState

Record: TypeAlias = dict[str, Any]

FORMAT_VERSION = 1

# From each earlier version to the next.
_MIGRATIONS: dict[int, Callable[[Record], Record]] = {}

# These are saved as the state's attributes of the same names.
_PLAIN_KEYS = (
    *("seed", "generator_state", "parameters", "moments", "dropout", "masks", "weight_decay"),
    *("tuning", "n_updates", "n_rows_seen", "n_epochs_of_last_fit", "history", "training_metrics"),
)
_TARGET_KEYS = ("target_count", "target_mean", "target_variance")


def to_record(state: ModelState) -> Record:
    widths, activation, loss, _ = state.architecture
    return {
        "format_version": FORMAT_VERSION,
        "architecture": {"widths": widths, "activation": activation, "task": loss.name},
        **dict(zip(_TARGET_KEYS, state.targets, strict=True)),
        **{key: getattr(state, key) for key in _PLAIN_KEYS},
    }


def from_record(record: Record) -> ModelState:
    if (version := record["format_version"]) > FORMAT_VERSION:
        raise ValueError(
            f"This model was saved in format {version} by a newer skdropout, and the installed "
            f"one reads formats up to {FORMAT_VERSION}. Upgrade skdropout to load it."
        )
    for earlier in range(version, FORMAT_VERSION):
        record = _MIGRATIONS[earlier](record)
    widths, activation, task = map(record["architecture"].get, ("widths", "activation", "task"))
    code_site = (len(widths) - 1) // 2 if task == "reconstruction" else None
    return ModelState(
        architecture=Architecture(widths, activation, LOSSES[task], code_site),
        targets=Moments(*(record[key] for key in _TARGET_KEYS)),
        **{key: record[key] for key in _PLAIN_KEYS},
    )
