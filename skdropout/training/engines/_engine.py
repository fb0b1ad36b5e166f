"""What the loop asks of an engine, and which engine serves a fit."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from ...network import evaluate
from .._plan import Batches, Job


class Engine:
    """Takes updates on the state of its job, whose arrays it first replaces with its own."""

    history: Any  # A list with a dict per epoch, which the loop and any callbacks fill in.
    watches_epochs = False

    def __init__(self, job: Job) -> None:
        self.state, self.data, self.plan, self.settings = job

    def take_updates(self, batches: Batches) -> tuple[np.ndarray, np.ndarray]:
        """Train on `batches`, numbered from `state.n_updates`. Return losses and learning rates."""
        raise NotImplementedError

    def load_masks(self) -> None:
        """Take note that `state.masks` has changed."""
        raise NotImplementedError

    def store_state(self) -> None:
        """Bring `state` up to date, if the engine works on a copy."""

    def validation_loss(self) -> float:
        assert self.data.validation is not None
        network, loss = self.state.masked_network(), self.state.architecture.loss
        return evaluate(network, loss, self.data.validation, "loss")

    def begin_epoch(self) -> None:
        self.history.append({})

    def end_epoch(self, *, judged: bool) -> bool:
        """Whether a callback asks to stop. An epoch that is not `judged` cannot be the best."""
        return False

    def end_training(self) -> None:
        self.store_state()


MakeEngine: TypeAlias = Callable[[Job], Engine]


def choose_engine(name: str, device: Any, callbacks: Sequence[Any] = ()) -> MakeEngine:
    """The engine of this `name`. Numba and torch are imported only here, as they are needed."""
    on_cpu = str(device).partition(":")[0] == "cpu"
    if name != "torch" and on_cpu and not callbacks:
        from ._compiled import CompiledEngine

        return CompiledEngine
    if name == "compiled":
        culprit = "skorch callbacks" if on_cpu else f"{device=}"
        raise ValueError(
            f"engine='compiled' cannot serve {culprit}: it runs on the CPU, many updates at a "
            "time. Pass engine='auto' to train with torch where that is needed."
        )
    from ._skorch import SkorchEngine, check_device

    check_device(device)
    return partial(SkorchEngine, device=device, callbacks=callbacks)


def callbacks_need_validation(callbacks: Sequence[Any]) -> bool:
    """Whether a callback monitors a `valid_*` key or scores off the training set."""
    instances = [entry[1] if isinstance(entry, tuple | list) else entry for entry in callbacks]
    return any(
        str(getattr(callback, "monitor", "")).startswith("valid_")
        or not getattr(callback, "on_train", True)
        for callback in instances
    )
