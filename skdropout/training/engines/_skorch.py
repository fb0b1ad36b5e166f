"""The torch engine: skorch's ordinary step, on any device and under any skorch callback."""

from collections.abc import Iterator, Sequence
from copy import copy
from typing import Any, Self

import numpy as np
import torch
from sklearn.utils import ClassifierTags, Tags
from skorch import NeuralNet
from skorch.callbacks import Callback, EarlyStopping, LRScheduler
from skorch.dataset import Dataset
from skorch.utils import data_from_dataset
from torch.utils.data import Subset

from ...data import Examples
from .._plan import Batches, Job
from ._engine import Engine
from ._torch_module import TrainableNetwork


def check_device(device: Any) -> None:
    try:
        torch.zeros(1, device=device).item()
    except Exception as error:  # Each backend has its own way to say that it is absent.
        raise ValueError(
            f"{device=} is not available: {error}. Pass device='cpu', or install a build of "
            "torch that supports the device."
        ) from error


class _MarkBestLosses(Callback):
    """Adds `train_loss_best` and `valid_loss_best`, which skorch's Checkpoint looks for."""

    def initialize(self) -> Self:
        self.lowest_ = {"train_loss": np.inf, "valid_loss": np.inf}
        return self

    def on_epoch_end(self, net: NeuralNet, **_: Any) -> None:
        epoch = net.history[-1]
        for name, lowest in self.lowest_.items():
            if name in epoch:
                epoch[f"{name}_best"] = epoch[name] < lowest
                self.lowest_[name] = min(lowest, epoch[name])


class SkorchEngine(NeuralNet, Engine):
    """A skorch net that lives for one fit, and takes each update with autograd and `torch.optim`.

    Callbacks see the problem as the network does: class indices, and standardized targets.
    """

    def __init__(self, job: Job, *, device: Any, callbacks: Sequence[Any]) -> None:
        Engine.__init__(self, job)
        state, data = self.state, self.data
        state.parameters, state.moments = np.array(state.parameters), np.array(state.moments)
        NeuralNet.__init__(
            self,
            module=TrainableNetwork(state, self.settings),
            criterion=torch.nn.Module(),  # The loss has no state, but Checkpoint saves this.
            lr=self.plan.learning_rate_init,
            max_epochs=self.plan.n_epochs,
            batch_size=self.plan.batch_size,
            train_split=None,
            # skorch keeps a run's state on the callback itself, and parameters must not change.
            callbacks=[(c[0], copy(c[1])) if isinstance(c, tuple) else copy(c) for c in callbacks],
            device=device,
            verbose=0,
        )
        self.initialize()
        self.watches_epochs = bool(callbacks)
        self.has_scheduler = any(isinstance(cb, LRScheduler) for _, cb in self.callbacks_)
        self.datasets = {
            "dataset_train": _dataset(data.train),
            "dataset_valid": _dataset(data.validation),
        }
        self.notify("on_train_begin", X=data.train.X, y=data.train.targets)

    def get_default_callbacks(self) -> list[Any]:
        return [("best_losses", _MarkBestLosses())] if self.callbacks else []

    def initialize_optimizer(self) -> Self:
        settings, parameters = self.settings, list(self.module_.parameters())
        shared: dict[str, Any] = {"lr": self.lr, "weight_decay": settings.weight_decay}
        optimizer: torch.optim.Optimizer
        if settings.uses_adam:
            betas = (settings.beta_1, settings.beta_2)
            optimizer = torch.optim.AdamW(parameters, betas=betas, eps=settings.epsilon, **shared)
            for parameter in parameters:
                optimizer.state[parameter]["step"] = torch.tensor(float(self.state.n_updates))
        else:
            optimizer = torch.optim.SGD(parameters, momentum=settings.momentum, **shared)
        self.optimizer_ = optimizer
        for parameter, name, moment in self._moments():
            optimizer.state[parameter][name] = torch.tensor(moment, device=self.device)
        return self

    def _moments(self) -> Iterator[tuple[torch.nn.Parameter, str, np.ndarray]]:
        """Pair each moment in `state` with its parameter and its name in torch's optimizer."""
        names = ["exp_avg", "exp_avg_sq"] if self.settings.uses_adam else ["momentum_buffer"]
        for name, flat in zip(names, self.state.moments, strict=True):
            for parameter, moment in self.module_.paired_with(flat):
                yield parameter, name, moment

    def load_masks(self) -> None:
        self.module_.load_masks(self.state.masks)

    def store_state(self) -> None:
        for parameter, stored in self.module_.paired_with(self.state.parameters):
            stored[...] = parameter.numpy(force=True)
        for parameter, name, stored in self._moments():
            stored[...] = self.optimizer_.state[parameter][name].numpy(force=True)
        if self.state.masks:  # A callback may have restored an earlier epoch's.
            self.state.masks = self.module_.masks()

    def begin_epoch(self) -> None:
        self.notify("on_epoch_begin", **self.datasets)

    def end_epoch(self, *, judged: bool) -> bool:
        stop = False
        for _, callback in self.callbacks_:
            stops_early = isinstance(callback, EarlyStopping)
            try:
                if judged or not stops_early:
                    callback.on_epoch_end(self, **self.datasets)
            except KeyboardInterrupt:  # Which is also how skorch's EarlyStopping asks to stop.
                if not (stops_early and callback.misses_ == callback.patience):
                    raise
                stop = True
        return stop

    def end_training(self) -> None:
        self.notify("on_train_end", X=self.data.train.X, y=self.data.train.targets)
        self.store_state()

    def take_updates(self, batches: Batches) -> tuple[np.ndarray, np.ndarray]:
        losses, learning_rates = [], []
        for update, learning_rate in enumerate(batches.learning_rates.tolist()):
            [group] = self.optimizer_.param_groups
            if not self.has_scheduler:
                group["lr"] = learning_rate
            learning_rates.append(float(group["lr"]))
            rows = batches.order[batches.bounds[update] : batches.bounds[update + 1]]
            with torch.enable_grad():
                losses.append(self._run_batch(self.data.train, rows, self.state.n_updates + update))
        return np.array(losses), np.array(learning_rates)

    def validation_loss(self) -> float:
        examples = self.data.validation
        assert examples is not None
        total_loss = sum(
            self._run_batch(examples, rows, None) * len(rows) for rows in self._in_batches(examples)
        )
        weights = examples.sample_weight
        return total_loss / (
            len(examples) if weights is None else float(weights[examples.indices].sum())
        )

    def _in_batches(self, examples: Examples) -> list[np.ndarray]:
        return np.split(examples.indices, range(self.batch_size, len(examples), self.batch_size))

    def _tensors(self, examples: Examples, rows: np.ndarray) -> list[torch.Tensor]:
        return [
            torch.as_tensor(
                array, dtype=torch.int64 if array.dtype.kind == "i" else torch.float32
            ).to(self.device)
            for array in examples.take(rows, dense=True)[:3]
        ]

    def _run_batch(self, examples: Examples, rows: np.ndarray, step: int | None) -> float:
        """Train on `rows` as update number `step`, or validate on them if that is None."""
        training = step is not None
        x, targets, sample_weight = self._tensors(examples, rows)
        batch = (x, targets)
        self.notify("on_batch_begin", batch=batch, training=training)
        if training:
            result = self.train_step(batch, sample_weight=sample_weight, step=step)
            self.module_.cap_norms()
        else:
            result = self.validation_step(batch, sample_weight=sample_weight)
        loss, prefix = result["loss"].item(), "train" if training else "valid"
        self.history.record_batch(f"{prefix}_loss", loss)
        self.history.record_batch(f"{prefix}_batch_size", len(rows))
        self.notify("on_batch_end", batch=batch, training=training, **result)
        return loss

    def train_step_single(
        self, batch: Any, sample_weight: torch.Tensor, step: int
    ) -> dict[str, Any]:
        outputs, losses = self.module_.train().training_pass(batch[0], batch[1], step)
        loss = (sample_weight * losses).mean()
        loss.backward()
        return {"loss": loss, "y_pred": outputs.detach()}

    @torch.no_grad()
    def validation_step(self, batch: Any, sample_weight: torch.Tensor) -> dict[str, Any]:
        outputs = self.module_.eval()(batch[0])
        losses = self.state.architecture.loss.value(outputs, batch[1])
        return {"loss": (sample_weight * losses).mean(), "y_pred": outputs}

    # skorch's scoring callbacks treat the net as an estimator, through what follows.

    @torch.no_grad()
    def forward_iter(self, X: Any, **_: Any) -> Iterator[torch.Tensor]:
        examples = Examples(data_from_dataset(X)[0] if isinstance(X, Subset) else X)
        for rows in self._in_batches(examples):
            yield self.module_.eval()(self._tensors(examples, rows)[0])

    def _outputs(self, X: Any) -> np.ndarray:
        return torch.cat(list(self.forward_iter(X))).numpy(force=True)

    def predict_proba(self, X: Any) -> np.ndarray:
        return self.state.architecture.loss.predictions(self._outputs(X))

    def predict(self, X: Any) -> np.ndarray:
        return self.state.architecture.loss.decisions(self._outputs(X))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if self.state.architecture.loss.classifies:
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        return tags

    @property
    def classes_(self) -> np.ndarray:
        return np.arange(self.state.architecture.widths[-1])


def _dataset(examples: Examples | None) -> Subset | None:
    if examples is None:
        return None
    targets = examples.X if examples.targets is None else examples.targets
    return Subset(Dataset(examples.X, targets), examples.indices)  # type: ignore[arg-type]
