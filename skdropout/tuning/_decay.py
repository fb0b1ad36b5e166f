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
    Settings,
    default_updates,
    even_batch_size,
)
from ._folds import make_folds

_N_PARTS = 5
_FEWEST_ROWS_TO_JUDGE_BY, _ENOUGH_HELD_OUT_ROWS = 10, 240
_CLEAR_GAIN = 0.01
_WORST_MISS = 3  # How much worse than a constant a row can count, in the constant's mean loss.

# The candidates are rungs of a ladder around _MIDDLE_DECAY / sqrt(rows + _EXTRA_ROWS). Without the
# extra rows, a tiny table would start at a decay that leaves only a constant.
_MIDDLE_DECAY, _EXTRA_ROWS, _RUNG_RATIO, _RUNGS_EACH_WAY = 30.0, 40, 1.8, 4
_MOST_DECAY_PER_UPDATE = 0.25

# A trial takes fewer, larger steps, and so settles about where the real fit will.
_TRIAL_LENGTH, _TRIAL_SPEED = 0.25, 3.5

# Adam inflates the faint gradients of noise features to full steps. An epsilon that grows with
# the decay stops that, and makes the decay act as an L2 penalty of decay * epsilon.
_EPSILON_PER_DECAY = 0.003

# A deep network under an L2 penalty stays overconfident until it collapses, so the trials also
# choose how far to shrink its outputs towards the best constant.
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
    """Choose the decay, and the `shrinkage` unless it is given."""
    shrinkages = _SHRINKAGES if shrinkage is None else np.array([shrinkage])
    with tqdm(desc="Choosing the decay", unit=" trials", leave=False, disable=not verbose) as bar:
        trials = _Trials(job, make_engine, bar)
        rung, shrinkage = _climb(trials, shrinkages) if trials.folds else (None, shrinkages[0])
    chosen = trials.settings_at(rung)
    parameters = {
        "weight_decay": chosen.weight_decay,
        "epsilon": chosen.epsilon,
        "output_shrinkage": float(shrinkage),
    }
    return Tuning(parameters, len(job.data.train), job.state.n_updates + job.plan.n_updates)


def _climb(trials: "_Trials", shrinkages: np.ndarray) -> tuple[int | None, float]:
    """The best rung, where None means no decay, and its best shrinkage."""

    @cache
    def losses_at(rung: int) -> np.ndarray:
        return trials.losses(rung, np.append(shrinkages, 1))  # The last is the constant's.

    def loss_at(rung: int) -> float:
        return losses_at(rung)[:-1].min()

    # Outputs that gain from shrinking have overfitted, so more decay is then the likelier way.
    best, first_step = 0, 1 if losses_at(0)[:-1].argmin() else -1
    for step in (first_step, -first_step):
        while abs(best + step) <= _RUNGS_EACH_WAY and loss_at(best + step) < loss_at(best):
            best += step
        if best:
            break

    loss_to_beat = np.inf
    if not loss_at(best) < (1 - _CLEAR_GAIN) * losses_at(best)[-1]:
        # The best candidate barely beats a constant, perhaps because short trials never left a
        # plateau. It has to beat clearly a full-length run without decay.
        loss_to_beat = (1 - _CLEAR_GAIN) * trials.losses(None, shrinkages[:1], in_full=True)[0]
    elif best == -_RUNGS_EACH_WAY:
        loss_to_beat = trials.losses(None, shrinkages[:1])[0]
    if loss_at(best) >= loss_to_beat:
        return None, shrinkages[0]
    return best, shrinkages[losses_at(best)[:-1].argmin()]


class _Trials:
    """Fresh, short fits on folds of a job's training rows. There are no folds on too few rows."""

    def __init__(self, job: Job, make_engine: MakeEngine, bar: tqdm) -> None:
        state, (train, *_, partition), plan, _ = job
        self.job, self.make_engine, self.bar = job, make_engine, bar
        self.initial = ModelState.initial(state.architecture, len(state.moments), state.seed)
        self.n_updates = state.n_updates + plan.n_updates
        if plan.patience:  # The budget is then only a ceiling, which may be far away.
            self.n_updates = min(self.n_updates, default_updates(plan.updates_per_epoch))

        self.n_distinct_rows = len(train)
        if partition.groups is None and (copies := copies_as_groups(train)) is not None:
            partition = partition._replace(groups=copies)
            self.n_distinct_rows = len(np.unique(copies[train.indices]))
        n_folds = min(_N_PARTS - 1, ceil(_N_PARTS * _ENOUGH_HELD_OUT_ROWS / self.n_distinct_rows))
        if self.n_distinct_rows < _FEWEST_ROWS_TO_JUDGE_BY:
            n_folds = 0
        folds = make_folds(train, partition, state.seed, n_parts=_N_PARTS, n_folds=n_folds)
        self.folds = [(train.select(kept), train.select(held)) for kept, held in folds]

    def settings_at(self, rung: int | None) -> Settings:
        state, _, plan, settings = self.job
        if rung is None:
            return settings
        most = _MOST_DECAY_PER_UPDATE / plan.learning_rate_init
        middle = min(_MIDDLE_DECAY / sqrt(self.n_distinct_rows + _EXTRA_ROWS), most)
        decay = min(middle * _RUNG_RATIO**rung, most)
        # A loss that is averaged over several outputs has smaller gradients.
        n_averaged = 1 if state.architecture.loss.has_labels else state.architecture.widths[-1]
        epsilon = _EPSILON_PER_DECAY * decay / sqrt(n_averaged)
        if not settings.uses_adam:
            return settings._replace(weight_decay=decay * epsilon)
        return settings._replace(weight_decay=decay, epsilon=settings.epsilon + epsilon)

    def losses(
        self, rung: int | None, shrinkages: np.ndarray, *, in_full: bool = False
    ) -> np.ndarray:
        """The total held-out loss at each shrinkage."""
        totals = np.zeros(len(shrinkages))
        for kept, held in self.folds:
            try:
                fitted = Loop(self._job_on(kept, rung, in_full), self.make_engine).run()
            except DivergenceError:
                return totals + np.inf
            totals += self._held_out_losses(fitted, kept, held, shrinkages)
            self.bar.update()
        return np.nan_to_num(totals, nan=np.inf, posinf=np.inf)

    def _job_on(self, kept: Examples, rung: int | None, in_full: bool) -> Job:
        length, speed = (1, 1) if in_full else (_TRIAL_LENGTH, _TRIAL_SPEED)
        plan = replace(
            self.job.plan,
            n_rows=len(kept),
            batch_size=even_batch_size(len(kept), self.job.plan.batch_size),
            n_updates=ceil(length * self.n_updates),
            learning_rate_init=speed * self.job.plan.learning_rate_init,
            masks_fixed_after=length * self.job.plan.masks_fixed_after,
        )
        data = self.job.data._replace(train=kept, validation=None)
        return Job(self.initial, data, plan, self.settings_at(rung))

    @np.errstate(over="ignore", invalid="ignore")
    def _held_out_losses(
        self, fitted: ModelState, kept: Examples, held: Examples, shrinkages: np.ndarray
    ) -> np.ndarray:
        network, loss = fitted.masked_network(), fitted.architecture.loss
        constant = loss.best_constant(kept, fitted.architecture.widths[-1])
        # As in Platt scaling: getting a few rows right is no ground for being sure of the next.
        smoothing = 2 / (sum(len(rows) for _, rows in self.folds) + 2)
        totals = np.zeros(len(shrinkages))
        for x, targets, sample_weight, _ in held.chunks(network.widest_layer):
            departures = forward(network, x)[-1] - constant
            outputs = [constant + share * departures for share in (0, *(1 - shrinkages))]
            of_constant, *values = (loss.value(each, targets, smoothing) for each in outputs)
            # One wild prediction must not outweigh all the other rows. In a classifier it cannot.
            cap = np.inf if loss.classifies else of_constant + _WORST_MISS * of_constant.mean()
            totals += np.minimum(values, cap) @ sample_weight
        return totals
