"""A network as a plain torch module."""

import numpy as np
import torch

from ..data import FeatureScaling
from ..network import ACTIVATIONS, Network


class KeepFeatures(torch.nn.Module):
    """Passes on the chosen columns, so that a thinned module takes the same rows as a whole one."""

    columns: torch.Tensor

    def __init__(self, columns: np.ndarray) -> None:
        super().__init__()
        self.register_buffer("columns", torch.tensor(columns))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x.index_select(-1, self.columns)


class ScaleFeatures(torch.nn.Module):
    """Limits, centres and scales each column, as the estimator does before its first layer."""

    center: torch.Tensor
    scale: torch.Tensor
    low: torch.Tensor
    high: torch.Tensor

    def __init__(self, scaling: FeatureScaling) -> None:
        super().__init__()
        for name in ("center", "scale", "low", "high"):
            self.register_buffer(name, torch.tensor(getattr(scaling, name), dtype=torch.float32))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return (x.clamp(self.low, self.high) - self.center) / self.scale


def to_module(network: Network, scaling: FeatureScaling | None = None) -> torch.nn.Sequential:
    """Copy a NumPy network into float32 torch layers, in evaluation mode."""
    module = torch.nn.Sequential()
    if scaling is not None:
        module.append(ScaleFeatures(scaling))
    for weight, bias, activation in zip(*network.astype("float32"), strict=True):
        # On the meta device, initialization leaves torch's global generator alone.
        linear = torch.nn.Linear(len(weight), len(bias), device="meta")
        linear.weight = torch.nn.Parameter(torch.tensor(weight.T.copy()))
        linear.bias = torch.nn.Parameter(torch.tensor(bias))
        module.append(linear)
        if activation != "identity":
            module.append(getattr(torch.nn, ACTIVATIONS[activation].torch_layer)())
    return module.eval()
