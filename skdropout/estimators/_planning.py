"""Resolving an estimator's parameters into the plan and the settings of one fit."""

import numpy as np

from ..network import ModelState
from ..training import Plan, Settings
from ._defaults import default_batch_size, default_updates
from ._parameters import Parameters

_SHARE_OF_UPDATES_THAT_CHOOSE_MASKS = 0.25
_PARTIAL_FITS_THAT_CHOOSE_MASKS = 5


def make_plan(given: Parameters, n_rows: int, earlier: ModelState | None, partial: bool) -> Plan:
    """The updates of a fit on `n_rows` training rows that carries on from `earlier`."""
    batch_size = default_batch_size(n_rows) if given.batch_size == "auto" else given.batch_size
    batch_size = min(int(batch_size), n_rows)
    per_epoch = -(-n_rows // batch_size)
    if partial:
        n_updates = per_epoch
        n_calls = earlier.n_epochs if earlier else 0
        masks_fixed_after = np.inf if n_calls < _PARTIAL_FITS_THAT_CHOOSE_MASKS else 0
    else:
        by_epochs = given.max_iter and int(given.max_iter) * per_epoch
        n_updates = int(given.max_steps or by_epochs or default_updates(per_epoch))
        in_all = n_updates + (earlier.n_updates if earlier else 0)
        masks_fixed_after = _SHARE_OF_UPDATES_THAT_CHOOSE_MASKS * in_all
    return Plan(
        n_rows=n_rows,
        batch_size=batch_size,
        n_updates=n_updates,
        learning_rate_init=float(given.learning_rate_init),
        schedule="constant" if partial else given.learning_rate,
        masks_fixed_after=masks_fixed_after,
    )


def make_settings(given: Parameters, nsdropout_p: np.ndarray) -> Settings:
    """Plain numbers for the engines. An "auto" decay is 0 unless tuning then replaces it."""
    return Settings(
        nsdropout_p=nsdropout_p,
        masks_per_class=getattr(given, "nsdropout_mode", "shared") == "per_class",
        penalty_lambda=float(given.penalty_lambda),
        weight_decay=0.0 if given.weight_decay == "auto" else float(given.weight_decay),
        max_norm=None if given.max_norm is None else float(given.max_norm),
        label_smoothing=float(getattr(given, "label_smoothing", 0)),
        solver=given.solver,
        momentum=float(given.momentum),
        beta_1=float(given.beta_1),
        beta_2=float(given.beta_2),
        epsilon=float(given.epsilon),
        early_stopping=given.early_stopping,
        n_iter_no_change=given.n_iter_no_change,
        tol=given.tol,
    )
