"""Carrying callbacks from one fit to the next, as plain numbers that a saved model can hold."""

from os import PathLike
from typing import Any

import joblib
import numpy as np
from skorch import NeuralNet
from skorch.callbacks import LRScheduler
from skorch.history import History

from .._plan import Plan

_NUMBER = int | float | np.number | np.bool_
_SCHEDULED = "lr", "momentum", "betas"


def signature(callbacks: Any) -> str:
    """A hash of the callbacks' classes and simple parameters. Other callbacks start afresh."""

    def described(value: Any) -> Any:
        is_simple = isinstance(value, _NUMBER | str | PathLike)
        return str(value) if is_simple else getattr(value, "__qualname__", None)

    entries = [entry if isinstance(entry, tuple) else (None, entry) for entry in callbacks]
    return joblib.hash(
        repr(
            [
                (name, described(type(cb)), [(k, described(v)) for k, v in cb.get_params().items()])
                for name, cb in entries
            ]
        )
    )


def progress_of(net: NeuralNet) -> dict[str, Any]:
    """What the net's callbacks have come to, apart from the history."""
    return {
        "attributes": {name: _numbers(vars(callback)) for name, callback in net.callbacks_},
        "frozen": [name for name, p in net.module_.named_parameters() if not p.requires_grad],
        "learning_rate_init": net.lr,
        "schedulers": {
            name: _numbers(vars(callback.lr_scheduler_), in_lists=True)
            for name, callback in net.callbacks_
            if isinstance(callback, LRScheduler)
        },
        "groups": [
            _numbers({key: group.get(key) for key in _SCHEDULED}, in_lists=True)
            for group in net.optimizer_.param_groups
        ],
    }


def begin_where_left(
    net: NeuralNet,
    progress: dict[str, Any],
    columns: dict[str, np.ndarray],
    plan: Plan,
    **arguments: Any,
) -> None:
    """Begin training as skorch does on a net that has been trained under these callbacks."""
    for name, parameter in net.module_.named_parameters():
        parameter.requires_grad_(name not in progress["frozen"])
    history = _last_epochs(columns, progress["n_epochs"])
    for name, callback in net.callbacks_:
        vars(callback).update(progress["attributes"][name])
        # A scheduler that skorch builds on a history takes one step twice, and loses its patience.
        net.history = History() if isinstance(callback, LRScheduler) else history
        callback.on_train_begin(net, **arguments)
    net.history = history

    # A warm start runs a whole schedule again, and so does a new learning rate.
    if plan.is_partial and progress["schedulers"] and progress["learning_rate_init"] == net.lr:
        for name, numbers in progress["schedulers"].items():
            vars(dict(net.callbacks_)[name].lr_scheduler_).update(numbers)
        for group in net.optimizer_.param_groups:
            group.update(progress["groups"][0])


def _last_epochs(columns: dict[str, np.ndarray], n_epochs: int) -> History:
    values = [column[-n_epochs:].tolist() for column in columns.values()]
    return History(
        {**dict(zip(columns, row, strict=True)), "epoch": epoch, "batches": [{}]}
        for epoch, row in enumerate(zip(*values, strict=True), 1)
    )


def _numbers(attributes: dict[str, Any], *, in_lists: bool = False) -> dict[str, Any]:
    """Only torch's own lists are kept, since a callback's could hold rows of data."""

    def is_kept(value: Any) -> bool:
        parts = value if in_lists and isinstance(value, list | tuple) else [value]
        return all(isinstance(part, _NUMBER) for part in parts)

    return {name: np.array(value).tolist() for name, value in attributes.items() if is_kept(value)}
