"""The torch engine: skorch's ordinary step, on any device and under any skorch callback."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from skorch.callbacks import LRScheduler

from .._plan import Batches, Job
from ._callback_progress import begin_where_left, progress_of, signature
from ._callbacks import reads_batch_losses, working_copies
from ._engine import Engine
from ._skorch_net import Net, Rows
from ._torch_batches import DeviceRows
from ._torch_module import TrainableNetwork


def check_device(device: Any) -> None:
    try:
        torch.zeros(1, device=device).item()
    except Exception as error:  # Each backend has its own way to say that it is absent.
        raise ValueError(
            f"{device=} is not available: {error}. Pass device='cpu', or install a build of "
            "torch that supports the device."
        ) from error


class SkorchEngine(Engine):
    """Takes each update with autograd and `torch.optim`, in a skorch net that lives for one fit."""

    # Ctrl-C is heard at every step, and each call ends by waiting for the device.
    least_updates_per_call = 256

    def __init__(self, job: Job, *, device: Any, callbacks: Sequence[Any]) -> None:
        super().__init__(job)
        state, (train, _, validation, _) = self.state, self.data
        state.parameters, state.moments = np.array(state.parameters), np.array(state.moments)
        self.device = torch.device(device)
        self.train_rows = DeviceRows(train, self.device)
        self.validation_rows = None if validation is None else DeviceRows(validation, self.device)
        self.datasets = {
            "dataset_train": Rows(train),
            "dataset_valid": validation and Rows(validation),
        }
        self.net = self._new_net(callbacks)
        self._load_moments()
        self.watches_epochs = bool(callbacks)
        self.has_scheduler = any(isinstance(cb, LRScheduler) for _, cb in self.net.callbacks_)
        self.waits_for_losses = any(reads_batch_losses(cb) for _, cb in self.net.callbacks_)
        self.signature = signature(callbacks)
        self._begin_training()

    def _new_net(self, callbacks: Sequence[Any]) -> Net:
        settings, module = self.settings, TrainableNetwork(self.state, self.settings, self.device)
        options: dict[str, Any] = {"fused": True, "weight_decay": settings.weight_decay}
        if settings.uses_adam:
            options |= {"betas": (settings.beta_1, settings.beta_2), "eps": settings.epsilon}
        else:
            options |= {"momentum": settings.momentum}
        if module.noise.learns_rates:
            # A tuned epsilon is part of the decay, and would drown the rates' small gradients.
            options |= {"param_groups": [("log_variances", {"weight_decay": 0.0, "eps": 1e-8})]}
        net = Net(
            module,
            criterion=torch.nn.Module(),  # The loss has no state, but Checkpoint saves this.
            optimizer=torch.optim.AdamW if settings.uses_adam else torch.optim.SGD,
            **{f"optimizer__{name}": value for name, value in options.items()},
            lr=self.plan.learning_rate_init,
            max_epochs=self.plan.n_epochs,
            batch_size=self.plan.batch_size,
            train_split=None,
            callbacks=working_copies(callbacks),
            device=self.device,
            verbose=0,
        )
        net.scaling_ = self.state.scaling
        return net.initialize()

    def _begin_training(self) -> None:
        state, net, rows = self.state, self.net, Rows(self.data.train)
        self.whole_data = {"X": rows, "y": None if self.data.train.targets is None else rows.y}
        self.history, self.n_earlier_epochs = [], 0
        if self.earlier_progress.get("signature") == self.signature:
            self.n_earlier_epochs = self.earlier_progress["n_epochs"]
            begin_where_left(
                net, self.earlier_progress, state.history, self.plan, **self.whole_data
            )
            return
        net.notify("on_train_begin", **self.whole_data)
        # LoadInitState may have brought the epochs and the masks of another fit.
        if net.history:
            self.history, state.n_updates = list(net.history), net.history[-1]["n_updates"]
        if not all(keep.all() for keep in net.module_.masks().values()):
            state.masks = net.module_.masks()

    def _moments(self) -> Iterator[tuple[torch.nn.Parameter, str, np.ndarray]]:
        """Pair each moment in `state` with its parameter and its name in torch's optimizer."""
        names = ["exp_avg", "exp_avg_sq"] if self.settings.uses_adam else ["momentum_buffer"]
        moments = zip(names, self.state.moments, self.state.log_variance_moments, strict=True)
        for name, *vectors in moments:
            for parameter, moment in self.net.module_.paired_with(*vectors):
                yield parameter, name, moment

    def _load_moments(self) -> None:
        for parameter, name, moment in self._moments():
            its_state = self.net.optimizer_.state[parameter]
            its_state[name] = torch.tensor(moment, device=self.device)
            if self.settings.uses_adam:
                its_state["step"] = parameter.new_tensor(self.state.n_updates)

    def load_masks(self) -> None:
        self.net.module_.load_masks(self.state.masks)

    def store_state(self) -> None:
        state, net = self.state, self.net
        # Snapshots and the best epoch share these, so they are replaced and not overwritten.
        state.log_variances = state.log_variances.copy()
        state.log_variance_moments = state.log_variance_moments.copy()
        for parameter, stored in net.module_.paired_with(state.parameters, state.log_variances):
            stored[...] = parameter.numpy(force=True)
        for parameter, name, stored in self._moments():
            stored[...] = net.optimizer_.state[parameter][name].numpy(force=True)
        if state.masks:  # A callback may have restored an earlier epoch's.
            state.masks = net.module_.masks()

    @property
    def stop_requested(self) -> bool:
        return self.net.notifier_.stop_requested

    def begin_epoch(self) -> None:
        with self.net.notifier_.listening_for_ctrl_c():
            self.net.notify("on_epoch_begin", **self.datasets)
        self.history.append(self.net.history[-1])

    def end_epoch(self, *, judged: bool) -> None:
        notifier = self.net.notifier_
        notifier.judges_epoch = judged
        with notifier.listening_for_ctrl_c():
            self.net.notify("on_epoch_end", **self.datasets)

    def end_training(self) -> None:
        # Loading the best checkpoint winds the optimizer back, but the schedule goes on.
        progress = progress_of(self.net)
        self.net.notify("on_train_end", **self.whole_data)
        self.store_state()
        if self.net.callbacks_:
            n_epochs = self.n_earlier_epochs + len(self.history)
            progress |= {"signature": self.signature, "n_epochs": n_epochs}
            self.state.callback_progress = progress

    def take_updates(self, batches: Batches) -> tuple[np.ndarray, np.ndarray]:
        net, state, plan = self.net, self.state, self.plan
        steps = torch.arange(len(batches.learning_rates), device=self.device) + state.n_updates
        noises = net.module_.noise_for(steps, plan.batch_size)
        widths, _, loss, _ = state.architecture
        n_terms = plan.n_rows * (1 if loss.has_labels else widths[-1])
        planned, learning_rates = iter(batches.learning_rates.tolist()), []

        def update(batch: Any, sample_weight: torch.Tensor) -> dict[str, Any]:
            groups = net.optimizer_.param_groups
            scheduled = float(groups[0]["lr"])
            rate = scheduled * plan.damping if self.has_scheduler else next(planned)
            learning_rates.append(rate)
            for group in groups:
                group["lr"] = rate
            result = net.train_step(
                batch, sample_weight=sample_weight, noise=next(noises), n_terms=n_terms
            )
            net.module_.apply_caps()
            for group in groups if self.has_scheduler else ():
                group["lr"] = scheduled
            return result

        with torch.enable_grad():
            rows = self.train_rows.batches(batches.order, batches.bounds)
            return self._run_batches(rows, update, training=True), np.array(learning_rates)

    def validation_loss(self) -> float:
        assert self.validation_rows is not None
        examples = self.validation_rows.examples
        bounds = np.append(np.arange(0, len(examples), self.plan.batch_size), len(examples))
        rows = self.validation_rows.batches(examples.indices, bounds)
        losses = self._run_batches(rows, self.net.validation_step, training=False)
        weights = examples.sample_weight
        total_weight = len(examples) if weights is None else weights[examples.indices].sum()
        return float(losses @ np.diff(bounds) / total_weight)

    def _run_batches(
        self,
        rows: Iterator[tuple[torch.Tensor, ...]],
        step: Callable[[Any, torch.Tensor], dict[str, Any]],
        *,
        training: bool,
    ) -> np.ndarray:
        """Return each batch's loss. Reading one waits for the device, so that is left to last."""
        net, losses, records = self.net, [], []
        prefix = "train" if training else "valid"
        with net.notifier_.listening_for_ctrl_c():
            for x, targets, sample_weight in rows:
                net.notify("on_batch_begin", batch=(x, targets), training=training)
                records.append(self.history[-1]["batches"][-1])
                result = step((x, targets), sample_weight)
                losses.append(result["loss"])
                records[-1][f"{prefix}_batch_size"] = x.shape[0]
                if self.waits_for_losses:
                    records[-1][f"{prefix}_loss"] = result["loss"].item()
                net.notify("on_batch_end", batch=(x, targets), training=training, **result)
                if training and self.stop_requested:
                    break
        values = torch.stack(losses).tolist()
        for record, value in zip(records, values, strict=True):
            record[f"{prefix}_loss"] = value
        return np.array(values)
