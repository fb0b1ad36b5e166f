"""The skorch callback that chooses the masks of a module's NSDropout layers."""

from contextlib import ExitStack
from math import ceil
from typing import Any

import numpy as np
import torch
from sklearn.base import ClassifierMixin
from skorch import NeuralNet
from skorch.callbacks import Callback
from skorch.dataset import unpack_data

from ..data import count, fraction, quantile_bins
from ..network import Activity, n_dropped, units_to_keep
from ._loading import with_rows_in_order
from ._nsdropout import NSDropout


class ChooseMasks(Callback):
    """Chooses the masks of the net's `NSDropout` layers, as the estimators choose shared masks.

    Before each of the first epochs, it goes through the layers in the order in which they run.
    Each drops the units whose mean activation differs most between the training rows and the rows
    that the net's `train_split` holds out. Means are taken by class, or by quantile of a single
    regression target. A channel's activation is its mean over positions.

    The held-out rows steer the masks, so judge the net on other rows. The history gains
    "mask_changes", the number of units whose state changed before each epoch.

    Parameters
    ----------
    n_epochs : int, default=None
        After this many epochs the masks stay fixed, so that the net can settle. None is a quarter
        of the net's `max_epochs`, rounded up.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from skorch import NeuralNetClassifier
    >>> from torch.nn import Linear, Sequential, Softmax, Tanh
    >>> from skdropout.nn import NSDropout
    >>> X, y = load_iris(return_X_y=True)
    >>> module = Sequential(Linear(4, 20), Tanh(), NSDropout(0.25), Linear(20, 3), Softmax(1))
    >>> net = NeuralNetClassifier(module, callbacks=[ChooseMasks()], max_epochs=2, verbose=0)
    >>> int(net.fit(X.astype("float32"), y).module_[2].keep.sum())
    15
    """

    def __init__(self, n_epochs: int | None = None) -> None:
        self.n_epochs = n_epochs

    def on_epoch_begin(
        self, net: NeuralNet, dataset_train: Any = None, dataset_valid: Any = None, **_: Any
    ) -> None:
        """Choose the masks, unless they are fixed by now.

        Parameters
        ----------
        net : NeuralNet
        dataset_train, dataset_valid : Dataset
        **_ : dict
            Ignored.
        """
        count(5).or_else(None, "for a quarter of max_epochs").check("n_epochs", self.n_epochs)
        layers = _layers(net)
        is_early = len(net.history) <= (self.n_epochs or ceil(net.max_epochs / 4))
        n_changes = 0
        if is_early or not all(map(_has_suitable_mask, layers)):
            if dataset_valid is None:
                raise ValueError(
                    f"ChooseMasks needs held-out rows, but train_split={net.train_split!r} gives "
                    "none. Leave train_split at its default, or pass ValidSplit(0.2)."
                )
            n_changes = _choose(with_rows_in_order(net), layers, [dataset_train, dataset_valid])
        net.history.record("mask_changes", n_changes)


def _layers(net: NeuralNet) -> list[NSDropout]:
    layers = [layer for layer in net.module_.modules() if isinstance(layer, NSDropout)]
    if not layers:
        raise ValueError(
            f"ChooseMasks found no NSDropout layer in {type(net.module_).__name__}. Add "
            "skdropout.nn.NSDropout(p) after an activation."
        )
    for layer in layers:
        fraction(0.5).check("p", layer.p)
    return layers


def _has_suitable_mask(layer: NSDropout) -> bool:
    keep = layer.keep.cpu().numpy()
    return len(keep) > 0 and np.count_nonzero(~keep) == n_dropped(layer.p, len(keep))


def _choose(net: NeuralNet, layers: list[NSDropout], sides: list[Any]) -> int:
    """Give each layer that runs a new mask, and count the changes."""
    strata = _strata(net, sides)
    n_strata, n_changes = max(side.max() for side in strata) + 1, 0
    first_batch = next(iter(net.get_iterator(sides[0])))
    for layer in dict.fromkeys(layer for layer, _ in _inputs(net, layers, first_batch)):
        train, reference = (
            _activity(net, layer, dataset, its_strata, n_strata)
            for dataset, its_strata in zip(sides, strata, strict=True)
        )
        [keep] = torch.from_numpy(units_to_keep(train, reference, rate=layer.p)).to(layer.keep)
        n_changes += int((keep != layer.keep).sum()) if len(layer.keep) else 0
        layer.keep = keep
    return n_changes


def _strata(net: NeuralNet, sides: list[Any]) -> list[np.ndarray]:
    """For the training rows and the held-out rows, each row's class or quantile bin."""
    parts = [
        torch.cat([unpack_data(batch)[1] for batch in net.get_iterator(side)]) for side in sides
    ]
    targets, n_train = torch.cat(parts).cpu().numpy(), len(parts[0])
    if targets.size > len(targets):
        strata = np.zeros(len(targets), dtype=int)
    elif isinstance(net, ClassifierMixin) or targets.dtype.kind != "f":
        strata = np.unique(targets.ravel(), return_inverse=True)[1]
    else:
        strata = quantile_bins(targets.ravel(), np.arange(len(targets)))
    return np.split(strata, [n_train])


def _activity(
    net: NeuralNet, layer: NSDropout, dataset: Any, strata: np.ndarray, n_strata: int
) -> Activity:
    activity, start = None, 0
    for batch in net.get_iterator(dataset):
        rows = slice(start, start := start + len(unpack_data(batch)[1]))
        for _, inputs in _inputs(net, [layer], batch):
            by_unit = inputs.movedim(layer.dim, -1)
            means = by_unit.reshape(len(inputs), -1, by_unit.shape[-1]).float().mean(dim=1)
            activity = activity or Activity(n_strata, means.shape[1])
            activity.add(means.cpu().numpy(), strata[rows], np.ones(len(means)))
    assert activity is not None
    return activity


def _inputs(
    net: NeuralNet, layers: list[NSDropout], batch: Any
) -> list[tuple[NSDropout, torch.Tensor]]:
    """Run the net in evaluation mode, and return what the layers receive, in order."""
    seen = []
    with ExitStack() as hooks:
        for layer in layers:
            hook = layer.register_forward_pre_hook(
                lambda m, args: seen.append((m, args[0].clone()))
            )
            hooks.enter_context(hook)
        net.evaluation_step(batch)
    return seen
