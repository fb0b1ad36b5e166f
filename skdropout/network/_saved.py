"""The saved form of a model: a dict of built-in values and plain arrays, with a version.

Its keys are fixed here, so `ModelState` can change without breaking a file. To change what is
saved, raise the version, add a step to `_MIGRATIONS`, and run `tests/estimators/saved/make.py`.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from ..data import Columns, FeatureScaling, Moments
from ._architecture import Architecture
from ._losses import LOSSES
from ._state import ModelState, Tuning

Record: TypeAlias = dict[str, Any]

FORMAT_VERSION = 2

# These are saved as the state's attributes of the same names.
_PLAIN_KEYS = (
    *("seed", "generator_state", "parameters", "moments", "dropout", "masks", "weight_decay"),
    *("shrinkage", "constant", "largest_batch", "n_updates", "n_rows_seen", "n_epochs_of_last_fit"),
    *("noise", "log_variances", "log_variance_moments"),
    *("history", "training_metrics", "callback_progress"),
)
# These attributes are None or a record, which is saved as a dict with the given keys.
_NESTED_KEYS: dict[str, tuple[Callable[..., Any], tuple[str, ...]]] = {
    "targets": (Moments, ("total_weight", "mean", "variance")),
    "scaling": (FeatureScaling, ("center", "scale", "low", "high")),
    "columns": (
        Columns,
        (
            "n_rows",
            "mean",
            "variance",
            "median",
            "density",
            "deviation",
            "lowest",
            "highest",
            "tails",
        ),
    ),
    "tuning": (Tuning, ("parameters", "n_rows", "n_updates")),
}


def to_record(state: ModelState) -> Record:
    widths, activation, loss, code_site = state.architecture
    architecture = {"widths": widths, "activation": activation, "code_site": code_site}
    record = {"format_version": FORMAT_VERSION, "architecture": architecture, "loss": loss.name}
    for name, (_, keys) in _NESTED_KEYS.items():
        part = getattr(state, name)
        record[name] = part and {key: getattr(part, key) for key in keys}
    return record | {key: getattr(state, key) for key in _PLAIN_KEYS}


def from_record(record: Record) -> ModelState:
    if (version := record["format_version"]) > FORMAT_VERSION:
        raise ValueError(
            f"This model was saved in format {version} by a newer skdropout, and the installed "
            f"one reads formats up to {FORMAT_VERSION}. Upgrade skdropout to load it."
        )
    for earlier in range(version, FORMAT_VERSION):
        record = _MIGRATIONS[earlier](record)
    return ModelState(
        architecture=Architecture(loss=LOSSES[record["loss"]], **record["architecture"]),
        **{name: record[name] and kind(**record[name]) for name, (kind, _) in _NESTED_KEYS.items()},
        **{key: record[key] for key in _PLAIN_KEYS},
    )


def _from_format_1(old: Record) -> Record:
    """Format 1 had no scaling, one kind of noise, no sizes, and its shrinkage in the tuning."""
    architecture, chosen = dict(old["architecture"]), old["tuning"]
    loss, n_sites = architecture.pop("task"), len(architecture["widths"]) - 1
    architecture["code_site"] = n_sites // 2 if loss == "reconstruction" else None
    shrinkage = round(1 - chosen.get("share_kept", 1.0), 9)
    tuning = chosen and {
        "parameters": {
            "weight_decay": chosen["weight_decay"],
            "epsilon": chosen["epsilon"],
            "output_shrinkage": shrinkage,
        },
        "n_rows": old["n_rows_seen"] // len(old["history"]["epoch"]),
        "n_updates": old["n_updates"],
    }
    return old | {
        "architecture": architecture,
        "loss": loss,
        "targets": {
            "total_weight": old["target_count"],
            "mean": old["target_mean"],
            "variance": old["target_variance"],
        },
        "noise": "bernoulli",
        "log_variances": np.zeros(0, np.float32),
        "log_variance_moments": np.zeros((len(old["moments"]), 0), np.float32),
        "callback_progress": {},
        "scaling": None,
        "columns": None,
        "shrinkage": shrinkage,
        "constant": chosen.get("constant", np.zeros(0)),
        "tuning": tuning or None,
        "largest_batch": old["n_rows_seen"] // old["n_updates"],
    }


# From each earlier version to the next.
_MIGRATIONS: dict[int, Callable[[Record], Record]] = {1: _from_format_1}
