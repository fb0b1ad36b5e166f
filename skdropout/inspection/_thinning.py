"""A torch module without the units that NSDropout dropped."""

from typing import Any

import numpy as np
import torch

from ..estimators import unwrap
from ..network import to_module


class KeepFeatures(torch.nn.Module):
    """Passes on the chosen columns, so that a thinned module takes the same rows as a whole one."""

    columns: torch.Tensor

    def __init__(self, columns: np.ndarray) -> None:
        super().__init__()
        self.register_buffer("columns", torch.tensor(columns))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x.index_select(-1, self.columns)


def thinned_module(estimator: Any) -> torch.nn.Sequential:
    """A smaller `module_` with the same outputs: the units that shared NSDropout dropped are gone.

    Like `module_`, it is the network alone, without a pipeline's other steps. It holds stock torch
    layers, and if NSDropout dropped features, a first one that picks out the rest.
    """
    state = unwrap(estimator).state
    if any(len(keep) > 1 for keep in state.masks.values()):
        raise ValueError(
            "This model has a mask per class and predicts with their average, so the units that "
            "one class drops are still in use. Fit it with nsdropout_mode='shared' to thin it."
        )
    network = state.predictor()
    weights, biases = list(network.weights), list(network.biases)
    for site, [keep] in state.masks.items():
        weights[site] = weights[site][keep]
        if site > 0:
            weights[site - 1], biases[site - 1] = weights[site - 1][:, keep], biases[site - 1][keep]
    module = to_module(network._replace(weights=weights, biases=biases))
    if 0 in state.masks:
        module.insert(0, KeepFeatures(np.flatnonzero(state.masks[0])))
    return module.eval()
