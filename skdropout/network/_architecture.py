"""A network's shape: its sites, where rates apply, and how its parameters are laid out."""

from collections.abc import Sequence
from itertools import pairwise
from numbers import Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ._forward import Array, Network
from ._losses import Loss

Rates: TypeAlias = float | Sequence[float]


class Architecture(NamedTuple):
    """`widths` runs from the features to the outputs; all but the last are sites."""

    widths: tuple[int, ...]
    activation: str
    loss: Loss
    code_site: int | None = None  # An autoencoder's.

    @property
    def n_sites(self) -> int:
        return len(self.widths) - 1

    @property
    def n_parameters(self) -> int:
        return sum((n_in + 1) * n_out for n_in, n_out in pairwise(self.widths))

    @property
    def is_binary(self) -> bool:
        return self.loss.has_labels and self.widths[-1] == 2

    @property
    def activations(self) -> list[str]:
        linear = (self.code_site, self.n_sites)
        return [
            "identity" if site in linear else self.activation for site in range(1, self.n_sites + 1)
        ]

    def unflatten(self, parameters: Array) -> Network:
        """View a vector that holds each layer's weights, then its biases, as a network."""
        weights, biases, start = [], [], 0
        for n_in, n_out in pairwise(self.widths):
            split = start + n_in * n_out
            weights.append(parameters[start:split].reshape(n_in, n_out))
            biases.append(parameters[split : split + n_out])
            start = split + n_out
        return Network(weights, biases, self.activations)

    def initial_parameters(self, generator: np.random.Generator) -> np.ndarray:
        """Draw parameters as `torch.nn.Linear` does: uniform within 1 / sqrt(inputs)."""
        parameters = generator.random(self.n_parameters, dtype=np.float32)
        parameters -= 0.5
        network = self.unflatten(parameters)
        for weight, bias in zip(network.weights, network.biases, strict=True):
            span = 2 / len(weight) ** 0.5
            weight *= span
            bias *= span
        return parameters

    def site_rates(self, name: str, rates: Any) -> np.ndarray:
        """Check the value of the parameter `name` and expand it to one rate per site."""
        given = list(rates) if np.iterable(rates) and not isinstance(rates, str) else [rates]
        if not all(isinstance(rate, Real) and 0 <= float(rate) < 1 for rate in given):
            raise ValueError(
                f"{name}={rates!r} is not a rate in [0, 1) or a sequence of such rates: it is the "
                f"share of units to drop. To drop 20% of the hidden units, pass {name}=0.2."
            )
        if not np.iterable(rates):
            hidden = [site for site in range(1, self.n_sites) if site != self.code_site]
            expanded = np.zeros(self.n_sites)
            expanded[hidden or [0]] = rates
            return expanded
        if len(given) != self.n_sites:
            raise ValueError(
                f"{name}={rates!r} has {len(given)} rates, but the network has {self.n_sites} "
                f"sites, of widths {self.widths[:-1]}. Give one rate per site, the features "
                "first, or a single number for all hidden layers."
            )
        return np.array(given, dtype=float)
