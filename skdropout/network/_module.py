"""A network as a plain torch module."""

from copy import deepcopy

import torch

from ._forward import ACTIVATIONS, Network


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
            module.append(deepcopy(ACTIVATIONS[activation].module))
    return module.eval()
