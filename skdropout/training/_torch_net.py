"""The torch engine: skorch's ordinary step, on any device and under any skorch callback."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
import torch
from sklearn.utils import ClassifierTags, Tags
from skorch.callbacks import Callback, LRScheduler
from skorch.dataset import Dataset
from skorch.utils import data_from_dataset
from torch.utils.data import Subset

from ..network import Examples, probabilities, row_losses
from ._net import TrainingNet
from ._plan import Batches
from ._torch_module import TrainableNetwork


def callbacks_need_validation(callbacks: Sequence[Any]) -> bool:
    """Whether a callback monitors a `valid_*` key or scores off the training set."""
    instances = [entry[1] if isinstance(entry, tuple | list) else entry for entry in callbacks]
    return any(
        str(getattr(callback, "monitor", "")).startswith("valid_")
        or not getattr(callback, "on_train", True)
        for callback in instances
    )


class _MarkBestLosses(Callback):
    """Adds `train_loss_best` and `valid_loss_best`, which skorch's Checkpoint looks for."""

    def initialize(self) -> Self:
        self.lowest_ = {"train_loss": np.inf, "valid_loss": np.inf}
        return self

    def on_epoch_end(self, net: TrainingNet, **_: Any) -> None:
        epoch = net.history[-1]
        for name, lowest in self.lowest_.items():
            if name in epoch:
                epoch[f"{name}_best"] = epoch[name] < lowest
                self.lowest_[name] = min(lowest, epoch[name])


class TorchNet(TrainingNet):
    """Takes each update with autograd and `torch.optim`.

    Callbacks see the problem as the network does: class indices, and standardized targets.
    """

    def get_default_callbacks(self) -> list[Any]:
        return [("best_losses", _MarkBestLosses())] if self.callbacks else []

    def initialize(self) -> Self:
        super().initialize()
        self.has_scheduler = any(isinstance(cb, LRScheduler) for _, cb in self.callbacks_)
        self.epoch_arguments = {
            "dataset_train": _dataset(self.data.train),
            "dataset_valid": _dataset(self.data.validation),
        }
        return self

    def initialize_module(self) -> Self:
        self.module_ = TrainableNetwork(self.state, self.settings)
        return self

    def initialize_criterion(self) -> Self:
        self.criterion_ = torch.nn.Module()  # The loss has no state, but Checkpoint saves this.
        return self

    def initialize_optimizer(self) -> Self:
        settings, parameters = self.settings, list(self.module_.parameters())
        shared: dict[str, Any] = {"lr": self.lr, "weight_decay": settings.weight_decay}
        optimizer: torch.optim.Optimizer
        if settings.solver == "adam":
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
        names = ["exp_avg", "exp_avg_sq"] if self.settings.solver == "adam" else ["momentum_buffer"]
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

    def on_epoch_begin(self, net: TrainingNet, **arguments: Any) -> None:
        super().on_epoch_begin(net, **arguments)
        self.rates_of_epoch: list[float] = []

    def learning_rates_used(self, batches: Batches) -> np.ndarray:
        return np.array(self.rates_of_epoch)

    def take_updates(self, batches: Batches) -> np.ndarray:
        losses = []
        for update, rate in enumerate(batches.rates.tolist()):
            [group] = self.optimizer_.param_groups
            if not self.has_scheduler:
                group["lr"] = rate
            self.rates_of_epoch.append(float(group["lr"]))
            rows = batches.order[batches.bounds[update] : batches.bounds[update + 1]]
            with torch.enable_grad():
                losses.append(self._run_batch(self.data.train, rows, self.state.n_updates + update))
        return np.array(losses)

    def validation_loss(self) -> float:
        examples = self.data.validation
        assert examples is not None
        total_loss = sum(
            self._run_batch(examples, rows, None) * len(rows) for rows in self._in_batches(examples)
        )
        weights = examples.weights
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
        x, targets, weights = self._tensors(examples, rows)
        batch = (x, targets)
        self.notify("on_batch_begin", batch=batch, training=training)
        if training:
            result = self.train_step(batch, weights=weights, step=step)
            self.module_.cap_norms()
        else:
            result = self.validation_step(batch, weights=weights)
        loss, prefix = result["loss"].item(), "train" if training else "valid"
        self.history.record_batch(f"{prefix}_loss", loss)
        self.history.record_batch(f"{prefix}_batch_size", len(rows))
        self.notify("on_batch_end", batch=batch, training=training, **result)
        return loss

    def train_step_single(self, batch: Any, weights: torch.Tensor, step: int) -> dict[str, Any]:
        outputs, losses = self.module_.train().training_pass(batch[0], batch[1], step)
        loss = (weights * losses).mean()
        loss.backward()
        return {"loss": loss, "y_pred": outputs.detach()}

    @torch.no_grad()
    def validation_step(self, batch: Any, weights: torch.Tensor) -> dict[str, Any]:
        outputs = self.module_.eval()(batch[0])
        losses = row_losses(self.state.architecture.task, outputs, batch[1])
        return {"loss": (weights * losses).mean(), "y_pred": outputs}

    # skorch's scoring callbacks treat the net as an estimator, through what follows.

    @torch.no_grad()
    def forward_iter(self, X: Any, **_: Any) -> Iterator[torch.Tensor]:
        examples = Examples(data_from_dataset(X)[0] if isinstance(X, Subset) else X)
        for rows in self._in_batches(examples):
            yield self.module_.eval()(self._tensors(examples, rows)[0])

    def _outputs(self, X: Any) -> np.ndarray:
        return torch.cat(list(self.forward_iter(X))).numpy(force=True)

    def predict_proba(self, X: Any) -> np.ndarray:
        return probabilities(self.state.architecture.task, self._outputs(X))

    def predict(self, X: Any) -> np.ndarray:
        outputs, task = self._outputs(X), self.state.architecture.task
        if task == "multiclass":
            return outputs.argmax(axis=1)
        return (outputs > 0).astype(int) if task == "multilabel" else outputs

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if self.state.architecture.task in ("multiclass", "multilabel"):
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
