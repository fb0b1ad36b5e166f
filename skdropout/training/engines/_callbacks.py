"""Running users' skorch callbacks on copies, and telling their requests to stop from Ctrl-C."""

import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from threading import current_thread, main_thread
from typing import Any, Self

import numpy as np
from skorch import NeuralNet
from skorch.callbacks import (
    Callback,
    EarlyStopping,
    EpochScoring,
    GradientNormClipping,
    LoadInitState,
    LRScheduler,
)

_BATCH_HOOKS = "on_batch_begin", "on_grad_computed", "on_batch_end"


def working_copies(callbacks: Sequence[Any]) -> list[Any]:
    """skorch keeps a run's state on the callback itself, and parameters must not change."""
    copies = [(c[0], _copy(c[1])) if isinstance(c, tuple) else _copy(c) for c in callbacks]
    return [_MarkBest("train_loss"), _MarkBest("valid_loss"), *copies] if copies else []


def _copy(callback: Callback) -> Callback:
    callback = copy(callback)
    if isinstance(callback, LoadInitState):
        # A TrainEndCheckpoint knows its files only once it is initialized.
        callback.checkpoint = copy(callback.checkpoint).initialize()
    return callback


def reads_batch_losses(callback: Callback) -> bool:
    """Whether a callback may look at a batch's loss before the epoch ends."""
    if isinstance(callback, LRScheduler):
        return callback.step_every == "batch"
    return not isinstance(callback, EpochScoring | GradientNormClipping) and any(
        getattr(type(callback), hook) is not getattr(Callback, hook) for hook in _BATCH_HOOKS
    )


class _MarkBest(Callback):
    """Records whether a loss is the lowest so far, which is what skorch's Checkpoint monitors."""

    def __init__(self, name: str) -> None:
        self.name = name

    def initialize(self) -> Self:
        self.lowest_ = np.inf
        return self

    def on_epoch_end(self, net: NeuralNet, **_: Any) -> None:
        *earlier, epoch = net.history
        if self.name in epoch:
            if self.lowest_ == np.inf:  # LoadInitState may have brought a history.
                self.lowest_ = min((e.get(self.name, np.inf) for e in earlier), default=np.inf)
            epoch[f"{self.name}_best"] = epoch[self.name] < self.lowest_
            self.lowest_ = min(self.lowest_, epoch[self.name])


class Notifier:
    """Calls the callbacks. One asks to stop by raising KeyboardInterrupt, as Ctrl-C does too."""

    def __init__(self) -> None:
        self.stop_requested = self.ctrl_c_pressed = False
        self.judges_epoch = True

    def notify(self, net: NeuralNet, hook: str, **arguments: Any) -> None:
        for name, callback in net.callbacks_:
            if isinstance(callback, EarlyStopping) and not self.judges_epoch:
                continue
            try:
                getattr(callback, hook)(net, **arguments)
            except KeyboardInterrupt:
                if self.ctrl_c_pressed:
                    raise
                self.stop_requested = True
            except KeyError as error:
                if "was not found in history" not in str(error):
                    raise
                raise ValueError(
                    f"The callback {name} read a value that is not recorded: {error.args[0]} This "
                    f"epoch has {sorted(net.history[-1])}. For 'valid_loss', pass X_val and y_val, "
                    "or give the callback the attribute monitor='valid_loss'. For a score, put an "
                    "EpochScoring of that name before the callback."
                ) from error

    @contextmanager
    def listening_for_ctrl_c(self) -> Iterator[None]:
        previous = signal.getsignal(signal.SIGINT)
        if current_thread() is not main_thread() or not callable(previous):
            yield  # No signal raises an exception here.
            return

        def handler(*arguments: Any) -> None:
            self.ctrl_c_pressed = True
            previous(*arguments)
            self.ctrl_c_pressed = False

        try:
            signal.signal(signal.SIGINT, handler)
            yield
        finally:
            if signal.getsignal(signal.SIGINT) is handler:
                signal.signal(signal.SIGINT, previous)
