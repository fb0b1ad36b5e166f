"""What weight_decay="auto" does: suit the regularization to the data, by cross-validation.

No fixed decay serves both a clean table and a small noisy one: a strength that calibrates the
second erases the signal in the first. So short trial fits on the training rows choose it.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from math import ceil, sqrt

import numpy as np
from tqdm.auto import tqdm

from ..network import Examples, ModelState, Task, forward, row_losses
from ..training import DivergenceError, Plan, Settings, TrainingData, TrainingNet
from ._copies import copies_as_groups
from ._defaults import even_batch_size
from ._splitting import hold_out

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
_SHARES_KEPT = np.array([1, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1])


@dataclass(frozen=True)
class Tuning:
    """What the trials chose. A model's state keeps it, for fits that resume."""

    weight_decay: float
    epsilon: float
    share_kept: float
    constant: np.ndarray

    def applied_to(self, settings: Settings) -> Settings:
        return replace(settings, weight_decay=self.weight_decay, epsilon=self.epsilon)

    def shrink_outputs(self, state: ModelState, *, undo: bool = False) -> None:
        if self.share_kept < 1:
            factor = 1 / self.share_kept if undo else self.share_kept
            weights, biases, _ = state.unmasked_network()
            weights[-1][...] *= factor
            biases[-1][...] = self.constant + factor * (biases[-1] - self.constant)


def tune(
    state: ModelState,
    data: TrainingData,
    plan: Plan,
    settings: Settings,
    *,
    strata: np.ndarray,
    groups: np.ndarray | None,
    make_net: Callable[[ModelState, TrainingData, Plan, Settings], TrainingNet],
    verbose: int,
) -> Tuning | None:
    """Climb the ladder of decays while the held-out loss falls. None means no decay."""
    architecture, train = state.architecture, data.train
    if groups is None:
        groups = copies_as_groups(train)
    folds = _folds(train, architecture.task, strata, groups, state.seed)
    if not folds or len(train) < _FEWEST_ROWS_TO_JUDGE_BY:
        return None
    most = _MOST_DECAY_PER_UPDATE / plan.learning_rate_init
    middle = min(_MIDDLE_DECAY / sqrt(len(train)), most)
    # As in Platt scaling: getting a few rows right is no ground for being sure of the next.
    smoothing = 2 / (sum(len(held) for _, held in folds) + 2)
    bar = tqdm(desc="Choosing the weight decay", unit=" trials", leave=False) if verbose else None
    # A loss that is averaged over several outputs has smaller gradients.
    n_averaged = 1 if architecture.task == "multiclass" else architecture.widths[-1]

    def settings_at(rung: int | None) -> Settings:
        if rung is None:
            return settings
        decay = min(middle * _RUNG_RATIO**rung, most)
        epsilon = _EPSILON_PER_DECAY * decay / sqrt(n_averaged)
        if settings.solver == "sgd":
            return replace(settings, weight_decay=decay * epsilon)
        return replace(settings, weight_decay=decay, epsilon=settings.epsilon + epsilon)

    @cache
    def losses_at(rung: int | None, *, shortened: bool = True) -> np.ndarray:
        """The held-out loss at each of the shares kept."""
        losses = np.zeros(len(_SHARES_KEPT))
        for kept, held in folds:
            trial = ModelState.initial(architecture, len(state.moments), state.dropout, state.seed)
            trial_data = data._replace(train=kept, validation=None)
            trial_plan = _trial_plan(plan, len(kept), shortened)
            try:
                make_net(trial, trial_data, trial_plan, settings_at(rung)).run()
            except DivergenceError:
                return losses + np.inf
            losses += _shrunk_losses(trial, held, _best_constant(kept, trial), smoothing)
            if bar is not None:
                bar.update()
        return losses

    best = 0
    for step in (1, -1):
        while abs(best + step) <= _RUNGS_EACH_WAY and (
            losses_at(best + step).min() < losses_at(best).min()
        ):
            best += step
    losses = losses_at(best)
    # Where a hard pattern hides behind a plateau, the climb finds only ways to predict a constant.
    # That has to beat clearly a trial without decay, given the time to leave the plateau.
    if losses.min() < (1 - _LEAST_GAIN) * losses[-1]:
        loss_to_beat = losses_at(None)[0]
    else:
        loss_to_beat = (1 - _LEAST_GAIN) * losses_at(None, shortened=False)[0]
    if bar is not None:
        bar.close()
    if losses.min() >= loss_to_beat:
        return None
    chosen, share_kept = settings_at(best), float(_SHARES_KEPT[losses.argmin()])
    return Tuning(chosen.weight_decay, chosen.epsilon, share_kept, _best_constant(train, state))


def _folds(
    train: Examples, task: Task, strata: np.ndarray, groups: np.ndarray | None, seed: int
) -> list[tuple[Examples, Examples]]:
    """Pairs of kept and held-out rows. The last part, which has a row of each class, stays in."""
    generator, left = np.random.default_rng(seed), train.indices
    n_folds = min(_N_PARTS - 1, ceil(_N_PARTS * _ENOUGH_HELD_OUT_ROWS / len(train)))
    folds = []
    for n_parts_left in range(_N_PARTS, _N_PARTS - n_folds, -1):
        left, held = hold_out(
            left,
            1 / n_parts_left,
            generator,
            strata=strata,
            strata_are_classes=task == "multiclass",
            groups=groups,
        )
        if len(held):
            kept = np.setdiff1d(train.indices, held, assume_unique=True)
            folds.append((train.select(kept), train.select(held)))
    return folds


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


def _best_constant(examples: Examples, state: ModelState) -> np.ndarray:
    """The outputs that suit these rows best without a look at their features."""
    targets, weights = examples.targets_and_weights()
    half_row = weights.mean() / 2  # Keeps the logits of absent classes finite.
    if state.architecture.task == "multiclass":
        log_counts = np.log(np.bincount(targets, weights, state.architecture.widths[-1]) + half_row)
        return log_counts - log_counts.mean()
    totals = weights @ targets
    if state.architecture.task == "multilabel":
        return np.log((totals + half_row) / (weights.sum() - totals + half_row))
    return totals / weights.sum()


def _shrunk_losses(
    state: ModelState, examples: Examples, constant: np.ndarray, smoothing: float
) -> np.ndarray:
    network, task = state.masked_network(), state.architecture.task
    losses = np.zeros(len(_SHARES_KEPT))
    for chunk in examples.chunks(network.widest_layer):
        departures = forward(network, chunk.x)[-1] - constant
        losses += [
            chunk.weights
            @ row_losses(task, constant + share * departures, chunk.targets, smoothing)
            for share in _SHARES_KEPT
        ]
    return losses
