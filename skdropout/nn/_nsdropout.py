"""Neuron-specific dropout as a layer for any torch module."""

import warnings
from typing import Any

import torch


class NSDropout(torch.nn.Module):
    """Removes the units or channels that `ChooseMasks` picks, in training and in prediction.

    All rows share one mask, so no label is needed to predict. The units that are kept are scaled
    by `width / kept`. Put the layer after an activation.

    Parameters
    ----------
    p : float, default=0.5
        The share of units to drop, in [0, 1). It is rounded up to whole units, and one is kept.
    dim : int, default=1
        The axis of the units. 1 suits linear layers and the channels of convolutions; pass -1
        for sequences of shape (rows, steps, units).

    Attributes
    ----------
    keep : Tensor of shape (width,)
        Which units are kept. It is part of the `state_dict`. It is empty until a mask is chosen,
        and till then the layer passes everything on.

    Examples
    --------
    >>> import torch
    >>> layer = NSDropout(0.5)
    >>> layer.keep = torch.tensor([True, False, False, True])
    >>> layer(torch.ones(1, 4))
    tensor([[2., 0., 0., 2.]])
    """

    keep: torch.Tensor

    def __init__(self, p: float = 0.5, *, dim: int = 1) -> None:
        super().__init__()
        self.p, self.dim = p, dim
        self.register_buffer("keep", torch.ones(0, dtype=torch.bool))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """Zero the dropped units, and scale up the rest.

        Parameters
        ----------
        x : Tensor
            With the units along `dim`.
        """
        width = len(self.keep)
        if not width:
            if self.p and self.training and torch.is_grad_enabled():
                warnings.warn(
                    f"{self} is training without a mask, so it drops nothing. Pass "
                    "callbacks=[skdropout.nn.ChooseMasks()] to the skorch net.",
                    stacklevel=1,
                )
            return x
        if x.shape[self.dim] != width:
            raise ValueError(
                f"{self} has a mask for {width} units, but got a tensor of shape {tuple(x.shape)}. "
                "Give each place in the module a layer of its own, with dim= its axis of units."
            )
        factors = self.keep.to(x.dtype) * width / self.keep.sum()
        return x * factors.reshape(-1, *[1] * (x.dim() - 1 - self.dim % x.dim()))

    def extra_repr(self) -> str:
        return f"p={self.p}, dim={self.dim}"

    def _load_from_state_dict(self, state_dict: Any, prefix: str, *args: Any) -> None:
        # A new layer does not know its width yet.
        self.keep = self.keep.new_ones(state_dict.get(f"{prefix}keep", self.keep).shape)
        super()._load_from_state_dict(state_dict, prefix, *args)
