"""The training loop that both engines share."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np
from skorch import NeuralNet
from skorch.callbacks import EarlyStopping
from tqdm.auto import tqdm

from ..network import Masks, ModelState, tally
from ._history import extended_history
from ._nsdropout import choose_masks, masks_suit
from ._plan import Batches, Plan, Settings, TrainingData, new_generator
from ._stopping import BestEpoch

# A slice of updates returns to Python, where Ctrl-C is heard, after about this many
# multiplications. The other two figures are what an update costs beyond its rows' products.
_MULTIPLICATIONS_PER_SLICE = 10**9
_OPTIMIZER_COST_IN_ROWS = 16
_LEAST_COST_OF_A_ROW = 4000


class DivergenceError(ValueError):
    """The loss or the weights are no longer finite."""


class TrainingNet(NeuralNet):
    """A skorch net that lives for one fit, which it carries out on `state` in place.

    It shuffles, schedules, chooses masks, stops early and keeps the history. An engine is a
    subclass that takes the updates.
    """

    def __init__(
        self,
        state: ModelState,
        data: TrainingData,
        plan: Plan,
        settings: Settings,
        *,
        callbacks: Sequence[Any] = (),
        device: Any = "cpu",
        verbose: int = 0,
    ) -> None:
        super().__init__(
            module=None,
            criterion=None,
            lr=plan.learning_rate_init,
            max_epochs=plan.n_epochs,
            batch_size=plan.batch_size,
            train_split=None,
            callbacks=list(callbacks),
            device=device,
            verbose=verbose,
        )
        self.state, self.data, self.plan, self.settings = state, data, plan, settings
        self.first_step = state.n_updates
        self.generator = new_generator(state.generator_state)
        self.best_epoch = BestEpoch(settings.n_iter_no_change, settings.tol)
        self.epoch_arguments: dict[str, Any] = {}
        self.stop_requested = False
        self.n_class_masks = state.architecture.widths[-1] if settings.masks_per_class else None
        if not masks_suit(state.masks, settings.nsdropout_p, self.n_class_masks):
            state.masks = {}  # An earlier fit chose them at other rates.

    def take_updates(self, batches: Batches) -> np.ndarray:
        """Train on `batches`, numbering them from `state.n_updates`, and return their losses."""
        raise NotImplementedError

    def load_masks(self) -> None:
        """Let the engine know that `state.masks` has changed."""
        raise NotImplementedError

    def store_state(self) -> None:
        """Bring `state` up to date, if the engine works on a copy."""

    def learning_rates_used(self, batches: Batches) -> np.ndarray:
        return batches.rates

    def validation_loss(self) -> float:
        assert self.data.validation is not None
        network, task = self.state.masked_network(), self.state.architecture.task
        return tally(network, task, self.data.validation, ["loss"]).loss()

    def get_default_callbacks(self) -> list[Any]:
        return []  # skorch's would cost more than a small fit does.

    def run(self) -> None:
        """Train. Unlike skorch's `fit`, this lets Ctrl-C through."""
        self.initialize()
        self.notify("on_train_begin", X=self.data.train.X, y=self.data.train.targets)
        progress = (
            tqdm(total=self.plan.n_updates, unit=" updates") if self.verbose else nullcontext()
        )
        # Overflow is reported once, as divergence, and not as a stream of NumPy warnings.
        with progress as bar, np.errstate(over="ignore", invalid="ignore"):
            while self.n_done < self.plan.n_updates and not self.stop_requested:
                self._run_epochs(bar)
        self.notify("on_train_end", X=self.data.train.X, y=self.data.train.targets)

        self.store_state()
        self.check_finite(self.state.parameters, self.state.moments)
        self.best_epoch.restore(self.state)
        self._record_progress(self.state)

    @property
    def n_done(self) -> int:
        return self.state.n_updates - self.first_step

    def snapshot(self) -> ModelState:
        """A copy of the model as it stands in mid-training."""
        self.store_state()
        state = self.state.copy()
        self._record_progress(state)
        return state

    def check_finite(self, *values: np.ndarray | float) -> None:
        if not all(np.isfinite(value).all() for value in values):
            raise DivergenceError(
                f"Training diverged within {self.n_done} updates: the loss or the weights are no "
                "longer finite. Scale the features, for example with StandardScaler in a "
                f"pipeline, or lower learning_rate_init={self.plan.learning_rate_init!r}."
            )

    def _record_progress(self, state: ModelState) -> None:
        state.history = extended_history(state.history, self.history)
        state.weight_decay = self.settings.weight_decay
        state.n_epochs_of_last_fit = len(self.history)
        state.generator_state = dict(self.generator.bit_generator.state)

    def _run_epochs(self, bar: tqdm | None) -> None:
        """Run one epoch, or as many as fill a slice if nothing needs to happen between them."""
        plan, state = self.plan, self.state
        row_cost = max(state.architecture.n_parameters, _LEAST_COST_OF_A_ROW)
        update_cost = row_cost * (plan.batch_size + _OPTIMIZER_COST_IN_ROWS)
        slice_size = max(1, _MULTIPLICATIONS_PER_SLICE // update_cost)

        self.notify("on_epoch_begin", **self.epoch_arguments)
        choosing = self._masks_are_due()
        mask_changes = self._choose_masks() if choosing else 0
        watched = choosing or self.callbacks_ or self.data.validation is not None
        n_epochs = 1 if watched else max(1, slice_size // plan.updates_per_epoch)

        batches = plan.batches(self.data.train.indices, self.n_done, n_epochs, self.generator)
        losses = []
        for start in range(0, len(batches.rates), slice_size):
            losses.append(self.take_updates(batches.part(start, start + slice_size)))
            state.n_updates += len(losses[-1])
            self.check_finite(losses[-1])
            if bar is not None:
                bar.set_postfix(loss=losses[-1].mean(), refresh=False)
                bar.update(len(losses[-1]))
        state.n_rows_seen += int(batches.bounds[-1])
        self._record_epochs(batches, np.concatenate(losses), mask_changes)
        self._end_epoch()

    def _record_epochs(self, batches: Batches, losses: np.ndarray, mask_changes: int) -> None:
        sizes = np.diff(batches.bounds)
        starts = np.arange(0, len(losses), self.plan.updates_per_epoch)
        ends = np.append(starts[1:], len(losses))
        mean_losses = np.add.reduceat(losses * sizes, starts) / np.add.reduceat(sizes, starts)
        constant = {"mask_changes": mask_changes} if self.state.masks else {}
        first, *later = (
            {"n_updates": n_updates, "learning_rate": rate, "train_loss": loss, **constant}
            for n_updates, rate, loss in zip(
                (self.state.n_updates - len(losses) + ends).tolist(),
                self.learning_rates_used(batches)[starts].tolist(),
                mean_losses.tolist(),
                strict=True,
            )
        )
        self.history[-1].update(first)
        self.history.extend(later)

    def _end_epoch(self) -> None:
        # Losses under shared masks that are still changing say nothing about the final network.
        judged = self.settings.masks_per_class or not self._masks_are_due()
        if self.data.validation is not None:
            loss = self.validation_loss()
            self.check_finite(loss)
            self.history.record("valid_loss", loss)
            if self.settings.early_stopping and judged:
                self.store_state()
                self.best_epoch.observe(loss, self.state)
                self.stop_requested = self.best_epoch.out_of_patience

        for _, callback in self.callbacks_:
            stops_early = isinstance(callback, EarlyStopping)
            try:
                if judged or not stops_early:
                    callback.on_epoch_end(self, **self.epoch_arguments)
            except KeyboardInterrupt:  # Which is also how skorch's EarlyStopping asks to stop.
                if not (stops_early and callback.misses_ == callback.patience):
                    raise
                self.stop_requested = True

    def _masks_are_due(self) -> bool:
        if self.data.reference is None:
            return False
        still_open = self.state.n_updates < self.plan.masks_fixed_after
        return self.settings.masks_per_class or still_open or not self.state.masks

    def _choose_masks(self) -> int:
        """Choose the masks for the next epoch, and count the entries that changed."""
        self.store_state()
        before: Masks = self.state.masks
        self.state.masks = choose_masks(
            self.state.unmasked_network(), self.data, self.settings.nsdropout_p, self.n_class_masks
        )
        self.load_masks()
        return sum(int((keep != self.state.masks[site]).sum()) for site, keep in before.items())
