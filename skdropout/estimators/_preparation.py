"""The first step of a fit: from parameters and checked rows to a job for the training loop."""

from typing import Any

import numpy as np

from .. import training
from ..data import Examples, Partition, check_memory, hold_out
from ..network import NOISES, Architecture, ModelState
from ..training import Plan, Settings, TrainingData
from ._parameters import Parameters

_SHARE_OF_UPDATES_THAT_CHOOSE_MASKS = 0.25
_PARTIAL_FITS_THAT_CHOOSE_MASKS = 5

# Weights, two moments and the gradient; copies while resuming; then the float64 predictor.
_BYTES_PER_PARAMETER = 40
_BYTES_PER_BATCH_VALUE = 16


def split(
    given: Parameters, train: Examples, validation: Examples | None, partition: Partition, seed: int
) -> TrainingData:
    """Hold out the rows that early stopping and NSDropout need."""
    generator, reference = np.random.default_rng(seed), None

    def take_share(rows: Examples, purpose: str, cure: str) -> tuple[Examples, Examples]:
        kept, held = hold_out(rows.indices, given.validation_fraction, generator, partition)
        if not len(held):
            raise ValueError(
                f"No row can be held out for {purpose} from {len(rows)} sample(s): training keeps "
                "at least one row, a row of every class, and groups whole. Provide more rows or "
                f"groups, or {cure}."
            )
        return rows.select(kept), rows.select(held)

    watched = given.early_stopping or training.callbacks_need_validation(given.callbacks or ())
    if watched and validation is None:
        train, validation = take_share(train, "validation", "pass X_val or early_stopping=False")
    if np.any(given.nsdropout_p):
        train, reference = take_share(train, "NSDropout's reference", "pass nsdropout_p=0")
    return TrainingData(train, reference, validation, partition)


def make_settings(given: Parameters, architecture: Architecture) -> Settings:
    """Plain numbers for the engines. "auto" is 0 unless tuning then replaces it."""
    values: dict[str, Any] = {
        name: 0.0 if (value := getattr(given, name, 0)) in (None, "auto") else float(value)
        for name, kind in Settings.__annotations__.items()
        if kind is float
    }
    dropout, noise = architecture.site_rates("dropout", given.dropout), NOISES[given.noise]
    if noise.learns_rates and not dropout.any():
        raise ValueError(
            f"noise={given.noise!r} has no rate to learn under dropout={given.dropout!r}: rates "
            "start from dropout, and a rate of 0 stays 0. Pass a rate such as dropout=0.2, or "
            "noise='bernoulli' to train without noise."
        )
    return Settings(
        dropout=dropout,
        noise=noise.code,
        nsdropout_p=architecture.site_rates("nsdropout_p", given.nsdropout_p),
        masks_per_class=getattr(given, "nsdropout_mode", None) == "per_class",
        uses_adam=given.solver == "adam",
        **values,
    )


def make_plan(given: Parameters, n_rows: int, earlier: ModelState | None, partial: bool) -> Plan:
    """The updates of a fit on `n_rows` training rows that carries on from `earlier`."""
    wanted = training.default_batch_size(n_rows) if given.batch_size == "auto" else given.batch_size
    batch_size = min(int(wanted), n_rows)
    per_epoch = -(-n_rows // batch_size)
    damping = 1.0
    if partial:
        n_updates = per_epoch
        n_calls = earlier.n_epochs if earlier else 0
        # Adam takes a full step on any batch, so a few rows would undo what many have taught.
        usual = earlier.largest_batch if earlier else batch_size
        usual = usual if given.batch_size == "auto" else min(usual, int(given.batch_size))
        damping = min(1.0, batch_size / usual)
        masks_fixed_after = np.inf if n_calls < _PARTIAL_FITS_THAT_CHOOSE_MASKS else 0
    else:
        by_epochs = given.max_iter and int(given.max_iter) * per_epoch
        n_updates = int(given.max_steps or by_epochs or training.default_updates(per_epoch))
        in_all = n_updates + (earlier.n_updates if earlier else 0)
        masks_fixed_after = _SHARE_OF_UPDATES_THAT_CHOOSE_MASKS * in_all
    return Plan(
        n_rows=n_rows,
        batch_size=batch_size,
        n_updates=n_updates,
        learning_rate_init=float(given.learning_rate_init),
        damping=damping,
        is_partial=partial,
        schedule="constant" if partial else given.learning_rate,
        masks_fixed_after=masks_fixed_after,
        patience=given.n_iter_no_change if given.early_stopping else None,
        tol=given.tol,
    )


def starting_state(
    architecture: Architecture,
    plan: Plan,
    settings: Settings,
    earlier: ModelState | None,
    seed: int,
) -> ModelState:
    """A new network, or the `earlier` one if training can carry on from it."""
    widths, batch_size = architecture.widths, plan.batch_size
    needs = {
        f"layers of widths {widths}": _BYTES_PER_PARAMETER * architecture.n_parameters,
        f"batches of {batch_size} rows": _BYTES_PER_BATCH_VALUE * batch_size * sum(widths),
    }
    check_memory("Training", needs, "Lower hidden_layer_sizes or batch_size.")
    n_moments = 2 if settings.uses_adam else 1
    if earlier is None:
        return ModelState.initial(architecture, n_moments, seed)
    if architecture != earlier.architecture:
        change = f"the network has changed from {earlier.architecture} to {architecture}"
    elif n_moments != len(earlier.moments):
        change = "the solver has changed, and its state does not carry over"
    else:
        return earlier
    raise ValueError(
        f"Training cannot resume: {change}. Restore the earlier parameters and kind of target, "
        "or start afresh with fit and warm_start=False."
    )
