"""The forward pass, written once for NumPy arrays and torch tensors."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

Array: TypeAlias = Any  # A NumPy array or a torch tensor.


class Activation(NamedTuple):
    in_place: Callable[[np.ndarray], np.ndarray]
    torch_layer: str
    slope_at_output: Callable[[np.ndarray], np.ndarray]

    def __call__(self, z: Array) -> Array:
        if isinstance(z, np.ndarray):
            return self.in_place(z)
        return z if self.torch_layer == "Identity" else getattr(z, self.torch_layer.lower())()


def _logistic_in_place(z: np.ndarray) -> np.ndarray:
    # NumPy vectorizes tanh, which makes this several times as fast as scipy's expit.
    z *= 0.5
    np.tanh(z, out=z)
    z += 1
    z *= 0.5
    return z


ACTIVATIONS = {
    "relu": Activation(lambda z: np.maximum(z, 0, out=z), "ReLU", lambda h: h > 0),
    "tanh": Activation(lambda z: np.tanh(z, out=z), "Tanh", lambda h: 1 - h * h),
    "logistic": Activation(_logistic_in_place, "Sigmoid", lambda h: h * (1 - h)),
    "identity": Activation(lambda z: z, "Identity", np.ones_like),
}


class Network(NamedTuple):
    """A stack of layers, each with weights of shape (inputs, outputs), biases and an activation."""

    weights: Sequence[Array]
    biases: Sequence[Array]
    activations: Sequence[str]

    def layers(self, start: int = 0, stop: int | None = None) -> "Network":
        """The part that leads from site `start` to site `stop`."""
        return Network(*(part[start:stop] for part in self))

    def astype(self, dtype: DTypeLike) -> "Network":
        return Network(
            [weight.astype(dtype, copy=False) for weight in self.weights],
            [bias.astype(dtype, copy=False) for bias in self.biases],
            self.activations,
        )

    def with_scaled_inputs(self, factors: dict[int, Any]) -> "Network":
        """The network that acts as if the units at each site were multiplied by its factors."""
        return self.with_scaled_weights(
            {s: np.reshape(f, (-1, 1)).astype(self.weights[s].dtype) for s, f in factors.items()}
        )

    def with_scaled_weights(self, factors: dict[int, Array]) -> "Network":
        """The network with the weights that leave each site multiplied by its factors."""
        weights = [w * factors[s] if s in factors else w for s, w in enumerate(self.weights)]
        return self._replace(weights=weights)

    def with_scaled_outputs(self, factor: Any, offset: Any) -> "Network":
        """The network whose outputs are this one's, times `factor`, plus `offset`."""
        weights, biases, activations = self
        last_weight, last_bias = weights[-1] * factor, biases[-1] * factor + offset
        return Network([*weights[:-1], last_weight], [*biases[:-1], last_bias], activations)

    @property
    def widest_layer(self) -> int:
        return max((len(bias) for bias in self.biases), default=1)


def forward(
    network: Network, x: Array, mask: Callable[[int, Array], Array] | None = None
) -> list[Array]:
    """Return the values at every site, features first, and last the outputs.

    `mask(site, values)` replaces a site's values before the layer that reads them.
    """
    sites = []
    for site, (weight, bias, activation) in enumerate(zip(*network, strict=True)):
        if mask is not None:
            x = mask(site, x)
        sites.append(x)
        x = ACTIVATIONS[activation](_affine(x, weight, bias))
    return [*sites, x]


def _affine(x: Array, weight: Array, bias: Array) -> Array:
    if not isinstance(bias, np.ndarray):
        return bias.addmm(x, weight)
    x = x @ weight
    x += bias
    return x


def check_outputs(outputs: np.ndarray, x: Array) -> np.ndarray:
    """Return a network's `outputs` on the rows `x`, unless they overflowed."""
    if not np.isfinite(outputs).all():
        raise ValueError(
            f"The network overflows {outputs.dtype} on features as large as {abs(x).max():g}. "
            "Scale them as the training rows were scaled, or fit with scale_features='auto'."
        )
    return outputs
