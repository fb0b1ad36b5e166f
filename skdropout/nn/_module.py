"""A network as a plain torch module."""

import numpy as np
import torch

from ..network import ACTIVATIONS, Network


class KeepFeatures(torch.nn.Module):
    """Passes on the chosen columns, so that a thinned module takes the same rows as a whole one."""

    columns: torch.Tensor

    def __init__(self, columns: np.ndarray) -> None:
        super().__init__()
        self.register_buffer("columns", torch.tensor(columns))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x.index_select(-1, self.columns)


def to_module(network: Network) -> torch.nn.Sequential:
    """Copy a NumPy network into stock float32 torch layers, in evaluation mode."""
    module = torch.nn.Sequential()
    for weight, bias, activation in zip(*network.astype("float32"), strict=True):
        # On the meta device, initialization leaves torch's global generator alone.
        linear = torch.nn.Linear(len(weight), len(bias), device="meta")
        linear.weight = torch.nn.Parameter(torch.tensor(weight.T.copy()))
        linear.bias = torch.nn.Parameter(torch.tensor(bias))
        module.append(linear)
        if activation != "identity":
            module.append(getattr(torch.nn, ACTIVATIONS[activation].torch_layer)())
    return module.eval()
