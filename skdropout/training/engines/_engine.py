"""What the loop asks of an engine, and which engine serves a fit."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from ...network import evaluate
from .._plan import Batches, Job

_COMPILED_NOISES = "bernoulli", "gaussian", "batchwise"


class Engine:
    """Takes updates on the state of its job, whose arrays it first replaces with its own."""

    history: Any  # A list with a dict per epoch, which the loop and any callbacks fill in.
    watches_epochs = False
    least_updates_per_call = 1

    def __init__(self, job: Job) -> None:
        self.state, self.data, self.plan, self.settings = job
        # Callbacks carry on only from the fit just before.
        self.earlier_progress, self.state.callback_progress = self.state.callback_progress, {}

    def take_updates(self, batches: Batches) -> tuple[np.ndarray, np.ndarray]:
        """Train on `batches`, numbered from `state.n_updates`. Return losses and learning rates.

        After a request to stop, the batch in hand is the last.
        """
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

    def end_epoch(self, *, judged: bool) -> None:
        """An epoch that is not `judged` cannot be the best."""

    @property
    def stop_requested(self) -> bool:
        return False

    def end_training(self) -> None:
        self.store_state()


MakeEngine: TypeAlias = Callable[[Job], Engine]


def choose_engine(name: str, device: Any, noise: str, callbacks: Sequence[Any] = ()) -> MakeEngine:
    """The engine of this `name`. Numba and torch are imported only here, as they are needed."""
    needs_torch = {
        f"{device=}": str(device).partition(":")[0] != "cpu",
        f"{noise=}": noise not in _COMPILED_NOISES,
        "skorch callbacks": bool(callbacks),
    }
    culprits = [what for what, is_so in needs_torch.items() if is_so]
    if name != "torch" and not culprits:
        from ._compiled import CompiledEngine

        return CompiledEngine
    if name == "compiled":
        raise ValueError(
            f"engine='compiled' cannot serve {' or '.join(culprits)}: it runs on the CPU, many "
            f"updates at a time, with a noise among {_COMPILED_NOISES}. Pass engine='auto' to "
            "train with torch where that is needed."
        )
    from ._skorch import SkorchEngine, check_device

    check_device(device)
    return partial(SkorchEngine, device=device, callbacks=callbacks)


def callbacks_need_validation(callbacks: Sequence[Any]) -> bool:
    """Whether a callback scores off the training set, or monitors a `valid_*` key or a function."""
    instances = [entry[1] if isinstance(entry, tuple | list) else entry for entry in callbacks]
    monitors = [getattr(each, name, "") for each in instances for name in ("monitor", "_monitor")]
    return any(not getattr(each, "on_train", True) for each in instances) or any(
        callable(monitor) or str(monitor).startswith("valid_") for monitor in monitors
    )
