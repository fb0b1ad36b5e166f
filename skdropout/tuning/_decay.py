"""What weight_decay="auto" does: suit the regularization to the data, by cross-validation.

No fixed decay serves both a clean table and a small noisy one: a strength that calibrates the
second erases the signal in the first. So short trial fits on the training rows choose it.
"""

from dataclasses import replace
from functools import cache
from math import ceil, sqrt

import numpy as np
from tqdm.auto import tqdm

from ..data import Examples, copies_as_groups
from ..network import ModelState, Tuning, forward
from ..training import (
    DivergenceError,
    Job,
    Loop,
    MakeEngine,
    Plan,
    Settings,
    default_updates,
    even_batch_size,
)
from ._folds import make_folds

_N_PARTS = 5
_FEWEST_ROWS_TO_JUDGE_BY, _ENOUGH_HELD_OUT_ROWS = 10, 240
_LEAST_GAIN = 0.01

# The candidates are rungs of a ladder around _MIDDLE_DECAY / sqrt(rows).
_MIDDLE_DECAY, _RUNG_RATIO, _RUNGS_EACH_WAY = 30.0, 1.8, 4
_MOST_DECAY_PER_UPDATE = 0.25

# A trial takes fewer, larger steps, and so settles about where the real fit will.
_TRIAL_LENGTH, _TRIAL_SPEED = 0.25, 3.5

# Adam inflates the faint gradients of noise features to full steps. An epsilon that grows with
# the decay stops that, and makes the decay act as an L2 penalty of decay * epsilon.
_EPSILON_PER_DECAY = 0.003

# A deep network under an L2 penalty stays overconfident until it collapses, so the trials also
# choose how much of its outputs' distance from the best constant to keep.
_SHRINKAGES = np.arange(10) / 10


def is_outgrown(job: Job) -> bool:
    """Whether a fit needs trials of its own, or can keep what an earlier one chose.

    Trials on fewer rows than before would judge those alone, and not what the model already knows.
    """
    if (earlier := job.state.tuning) is None:
        return True
    n_rows, n_updates = len(job.data.train), job.state.n_updates + job.plan.n_updates
    return n_rows >= earlier.n_rows and n_rows * n_updates > 2 * earlier.n_rows * earlier.n_updates


def tune(job: Job, make_engine: MakeEngine, shrinkage: float | None, verbose: int) -> Tuning:
    """Climb the ladder of decays while the held-out loss falls. Choose any unset `shrinkage`."""
    state, data, plan, settings = job
    architecture, train, loss = state.architecture, data.train, state.architecture.loss
    shrinkages = _SHRINKAGES if shrinkage is None else np.array([shrinkage])
    n_updates = state.n_updates + plan.n_updates

    def outcome(chosen: Settings, shrinkage: float) -> Tuning:
        parameters = {"weight_decay": chosen.weight_decay, "epsilon": chosen.epsilon}
        return Tuning(parameters | {"output_shrinkage": float(shrinkage)}, len(train), n_updates)

    partition, n_distinct = data.partition, len(train)
    if partition.groups is None and (copies := copies_as_groups(train)) is not None:
        partition = partition._replace(groups=copies)
        n_distinct = len(np.unique(copies[train.indices]))
    n_folds = min(_N_PARTS - 1, ceil(_N_PARTS * _ENOUGH_HELD_OUT_ROWS / n_distinct))
    folds = make_folds(train, partition, state.seed, n_parts=_N_PARTS, n_folds=n_folds)
    if not folds or n_distinct < _FEWEST_ROWS_TO_JUDGE_BY:
        return outcome(settings, shrinkages[0])
    if plan.patience:  # The budget is then a ceiling, which may be far away.
        plan = replace(plan, n_updates=min(n_updates, default_updates(plan.updates_per_epoch)))
    else:
        plan = replace(plan, n_updates=n_updates)
    job = job._replace(state=ModelState.initial(architecture, len(state.moments), state.seed))
    most = _MOST_DECAY_PER_UPDATE / plan.learning_rate_init
    middle = min(_MIDDLE_DECAY / sqrt(n_distinct), most)
    # As in Platt scaling: getting a few rows right is no ground for being sure of the next.
    smoothing = 2 / (sum(len(held) for _, held in folds) + 2)
    bar = tqdm(desc="Choosing the weight decay", unit=" trials", leave=False, disable=not verbose)
    # A loss that is averaged over several outputs has smaller gradients.
    n_outputs = architecture.widths[-1]
    n_averaged = 1 if loss.has_labels else n_outputs

    def settings_at(rung: int | None) -> Settings:
        if rung is None:
            return settings
        decay = min(middle * _RUNG_RATIO**rung, most)
        epsilon = _EPSILON_PER_DECAY * decay / sqrt(n_averaged)
        if not settings.uses_adam:
            return settings._replace(weight_decay=decay * epsilon)
        return settings._replace(weight_decay=decay, epsilon=settings.epsilon + epsilon)

    @cache
    def losses_at(rung: int | None, *, shortened: bool = True) -> np.ndarray:
        """The held-out loss at each shrinkage."""
        losses = np.zeros(len(shrinkages))
        for kept, held in folds:
            trial_data = data._replace(train=train.select(kept), validation=None)
            trial = job._replace(data=trial_data, plan=_trial_plan(plan, len(kept), shortened))
            try:
                fitted = Loop(trial._replace(settings=settings_at(rung)), make_engine).run()
            except DivergenceError:
                return losses + np.inf
            constant = loss.best_constant(trial_data.train, n_outputs)
            losses += _shrunk_losses(fitted, train.select(held), constant, shrinkages, smoothing)
            bar.update()
        return losses

    best = 0
    for step in (1, -1):
        while abs(best + step) <= _RUNGS_EACH_WAY and (
            losses_at(best + step).min() < losses_at(best).min()
        ):
            best += step
    losses = losses_at(best)
    # If the best candidate barely beats a constant, compare it with a full-length run without
    # decay: short trials may never have left a plateau.
    if losses.min() < (1 - _LEAST_GAIN) * losses[-1]:
        loss_to_beat = losses_at(None)[0]
    else:
        loss_to_beat = (1 - _LEAST_GAIN) * losses_at(None, shortened=False)[0]
    bar.close()
    if losses.min() >= loss_to_beat:
        return outcome(settings, shrinkages[0])
    return outcome(settings_at(best), shrinkages[losses.argmin()])


def _trial_plan(plan: Plan, n_rows: int, shortened: bool) -> Plan:
    length, speed = (_TRIAL_LENGTH, _TRIAL_SPEED) if shortened else (1, 1)
    return replace(
        plan,
        n_rows=n_rows,
        batch_size=even_batch_size(n_rows, plan.batch_size),
        n_updates=ceil(length * plan.n_updates),
        learning_rate_init=speed * plan.learning_rate_init,
        masks_fixed_after=length * plan.masks_fixed_after,
    )


def _shrunk_losses(
    state: ModelState,
    examples: Examples,
    constant: np.ndarray,
    shrinkages: np.ndarray,
    smoothing: float,
) -> np.ndarray:
    network, loss = state.masked_network(), state.architecture.loss
    losses = np.zeros(len(shrinkages))
    for chunk in examples.chunks(network.widest_layer):
        departures = forward(network, chunk.x)[-1] - constant
        losses += [
            chunk.sample_weight
            @ loss.value(constant + share * departures, chunk.targets, smoothing)
            for share in 1 - shrinkages
        ]
    return losses
