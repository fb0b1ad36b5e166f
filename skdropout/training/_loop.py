"""The training loop that both engines share."""

from dataclasses import replace
from typing import Any

import numpy as np
from tqdm.auto import tqdm

from ..network import NOISES, ModelState, choose_masks, masks_suit
from ._history import extended_history
from ._plan import Batches, Job, new_generator
from ._stopping import BestEpoch
from .engines import MakeEngine

# The engine returns to Python, where Ctrl-C is heard, after about this many multiplications.
_MULTIPLICATIONS_PER_SLICE = 10**9
# An update costs more than its rows' products: there is the optimizer, and each row's overhead.
_OPTIMIZER_COST_IN_ROWS = 16
_LEAST_COST_OF_A_ROW = 4000


class DivergenceError(ValueError):
    """The loss or the weights are no longer finite."""


class Loop:
    """Shuffles, schedules, chooses masks, stops early and keeps the history of one fit.

    An `observer` hears `begin_epoch()`, and `end_epoch(loop)`, which returns whether to stop.
    """

    def __init__(self, job: Job, make_engine: MakeEngine, observer: Any = None) -> None:
        state, self.data, self.plan, settings = job
        self.settings = settings
        self.n_class_masks = state.architecture.widths[-1] if settings.masks_per_class else None
        self.state = state.with_noise(list(NOISES)[settings.noise], settings.dropout)
        self.state.weight_decay = settings.weight_decay
        if not masks_suit(state.masks, settings.nsdropout_p, self.n_class_masks):
            self.state.masks = {}  # An earlier fit chose them at other rates.
        self.engine, self.observer = make_engine(job._replace(state=self.state)), observer
        self.first_step = self.state.n_updates  # A callback may have loaded another fit's.
        self.generator = new_generator(state.generator_state)
        self.best_epoch = BestEpoch(self.plan.patience or 0, self.plan.tol)

    def run(self, verbose: int = 0) -> ModelState:
        """Train, and return the new state."""
        progress = tqdm(total=self.plan.n_updates, unit=" updates", disable=not verbose)
        stop = False
        # Overflow is reported once, as divergence, and not as a stream of NumPy warnings.
        with progress as bar, np.errstate(over="ignore", invalid="ignore"):
            while self.n_done < self.plan.n_updates and not stop:
                self._run_epochs(bar)
                stop = self._end_epoch()
        self.engine.end_training()
        self.check_finite(self.state.parameters, self.state.moments)
        self.best_epoch.restore(self.state)
        return self._with_progress(self.state)

    @property
    def n_done(self) -> int:
        return self.state.n_updates - self.first_step

    def snapshot(self) -> ModelState:
        """A copy of the model as it stands in mid-training."""
        self.engine.store_state()
        parameters, moments = self.state.parameters.copy(), self.state.moments.copy()
        return self._with_progress(replace(self.state, parameters=parameters, moments=moments))

    def check_finite(self, *values: np.ndarray | float) -> None:
        if not all(np.isfinite(value).all() for value in values):
            raise DivergenceError(
                f"Training diverged within {self.n_done} updates: the loss or the weights are no "
                f"longer finite. Lower learning_rate_init={self.plan.learning_rate_init!r}, and "
                "leave scale_features on unless the features are scaled."
            )

    def _with_progress(self, state: ModelState) -> ModelState:
        return replace(
            state,
            history=extended_history(state.history, self.engine.history),
            n_epochs_of_last_fit=len(self.engine.history),
            generator_state=dict(self.generator.bit_generator.state),
        )

    def _run_epochs(self, bar: tqdm) -> None:
        """Run one epoch, or as many as fill a slice if nothing needs to happen between them."""
        plan, state = self.plan, self.state
        row_cost = max(state.architecture.n_parameters, _LEAST_COST_OF_A_ROW)
        update_cost = row_cost * (plan.batch_size + _OPTIMIZER_COST_IN_ROWS)
        slice_size = max(
            self.engine.least_updates_per_call, _MULTIPLICATIONS_PER_SLICE // update_cost
        )

        self.engine.begin_epoch()
        if self.observer:
            self.observer.begin_epoch()
        choosing = self._masks_are_due()
        mask_changes = self._choose_masks() if choosing else 0
        watched = self.observer or self.engine.watches_epochs or self.data.validation is not None
        n_epochs = 1 if choosing or watched else max(1, slice_size // plan.updates_per_epoch)

        batches = plan.batches(self.data.train.indices, self.n_done, n_epochs, self.generator)
        slices = []
        for start in range(0, len(batches.learning_rates), slice_size):
            slices.append(self.engine.take_updates(batches.part(start, start + slice_size)))
            losses, _ = slices[-1]
            state.n_updates += len(losses)
            self.check_finite(losses)
            if not bar.disable:
                bar.set_postfix(loss=losses.mean(), refresh=False)
                bar.update(len(losses))
            if self.engine.stop_requested:
                batches = batches.part(0, start + len(losses))
                break
        state.n_rows_seen += int(batches.bounds[-1])
        self._record_epochs(batches, np.concatenate(slices, axis=1), mask_changes)

    def _record_epochs(self, batches: Batches, by_update: np.ndarray, mask_changes: int) -> None:
        (losses, learning_rates), sizes = by_update, np.diff(batches.bounds)
        starts = np.arange(0, len(losses), self.plan.updates_per_epoch)
        ends = np.append(starts[1:], len(losses))
        mean_losses = np.add.reduceat(losses * sizes, starts) / np.add.reduceat(sizes, starts)
        constant = {"mask_changes": mask_changes} if self.state.masks else {}
        first, *later = (
            {"n_updates": n_updates, "learning_rate": rate, "train_loss": loss, **constant}
            for n_updates, rate, loss in zip(
                (self.state.n_updates - len(losses) + ends).tolist(),
                learning_rates[starts].tolist(),
                mean_losses.tolist(),
                strict=True,
            )
        )
        self.engine.history[-1].update(first)
        self.engine.history.extend(later)

    def _end_epoch(self) -> bool:
        """Judge the epoch, and say whether to stop."""
        # Losses under shared masks that are still changing say nothing about the final network.
        judged, stop = self.settings.masks_per_class or not self._masks_are_due(), False
        if self.data.validation is not None:
            loss = self.engine.validation_loss()
            self.check_finite(loss)
            self.engine.history[-1]["valid_loss"] = loss
            if self.plan.patience and judged:
                self.engine.store_state()
                self.best_epoch.observe(loss, self.state)
                stop = self.best_epoch.out_of_patience
        self.engine.end_epoch(judged=judged)
        stop |= self.engine.stop_requested
        return bool(self.observer and self.observer.end_epoch(self)) or stop

    def _masks_are_due(self) -> bool:
        if self.data.reference is None:
            return False
        still_open = self.state.n_updates < self.plan.masks_fixed_after
        return self.settings.masks_per_class or still_open or not self.state.masks

    def _choose_masks(self) -> int:
        """Choose the masks for the next epoch, and count the entries that changed."""
        self.engine.store_state()
        (train, reference, _, partition), before = self.data, self.state.masks
        assert reference is not None
        network, rates = self.state.unmasked_network(), self.settings.nsdropout_p
        masks = choose_masks(network, train, reference, partition.strata, rates, self.n_class_masks)
        self.state.masks = masks
        self.engine.load_masks()
        return sum(int((keep != masks[site]).sum()) for site, keep in before.items())
