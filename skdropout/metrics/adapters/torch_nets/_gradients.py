"""Each row's own gradients, in a module's weights or in its inputs, one direction at a time."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.func import vjp, vmap
from torch.nn import functional
from torch.utils._pytree import tree_map_only

from ._layers import LayerCall, OnEachLayer

_MOST_GRADIENT_VALUES = 2**22

Forward = Callable[[Any], Tensor]  # From a batch to outputs of shape (n_rows, n_outputs).


def to_float64(tensor: Tensor) -> np.ndarray:
    return tensor.detach().cpu().double().numpy()


def row_squares(tensor: Tensor, n_rows: int) -> Tensor:
    return torch.linalg.vector_norm(tensor.reshape(n_rows, -1), dim=1) ** 2


class Gradients:
    """A forward pass over a batch, kept so that many directions can be carried back through it."""

    outputs: Tensor
    sources: list[Tensor]

    def squares(self, directions: np.ndarray) -> np.ndarray:
        """Each row's squared gradient of `direction · outputs`, in shape (n_rows, n_parts)."""
        # A confident row's direction is so short that its square would vanish in float32.
        lengths = np.linalg.norm(directions, axis=1, keepdims=True)
        units = torch.from_numpy(directions / np.where(lengths > 0, lengths, 1)).to(self.outputs)
        gradients = torch.autograd.grad(
            self.outputs, self.sources, units, retain_graph=True, materialize_grads=True
        )
        with torch.no_grad():
            return lengths**2 * to_float64(torch.stack(self._parts(gradients), dim=1))

    def _parts(self, gradients: tuple[Tensor, ...]) -> list[Tensor]:
        raise NotImplementedError


class InputGradients(Gradients):
    """Gradients in all the floating-point inputs, as one part."""

    def __init__(self, forward: Forward, batch: Any) -> None:
        self.sources = []
        self.outputs = forward(tree_map_only(Tensor, self._watch, batch))
        if not self.sources:
            raise TypeError(
                "sensitivity is a derivative in the inputs, but X holds no floating-point values. "
                "Pass float features, or use the other measures."
            )

    def _watch(self, inputs: Tensor) -> Tensor:
        if not inputs.is_floating_point():
            return inputs
        self.sources.append(inputs.detach().requires_grad_())
        return self.sources[-1]

    def _parts(self, gradients: tuple[Tensor, ...]) -> list[Tensor]:
        squares = [row_squares(gradient, len(self.outputs)) for gradient in gradients]
        return [torch.stack(squares).sum(dim=0)]


class WeightGradients(Gradients):
    """Gradients in the weights of the linear and convolutional layers, with a part per weight.

    Unless the batch is a single row, each layer's inputs must have the rows on their first axis.
    """

    def __init__(self, forward: Forward, batch: Any) -> None:
        self.sources = []
        # By a key that is the same in every batch: each call, with its place among the sources.
        self.uses: dict[Hashable, list[tuple[int, LayerCall]]] = defaultdict(list)
        with OnEachLayer(self._watch):
            self.outputs = forward(batch)

    def weight_norms(self) -> dict[Hashable, float]:
        return {key: calls[0][1].weight.norm().item() for key, calls in self.uses.items()}

    def _watch(self, call: LayerCall) -> Tensor:
        if not call.weight.requires_grad:  # A fixed filter is not a weight.
            return call.run()
        place = len(self.sources)
        self.uses[call.weight if call.weight.is_leaf else place].append((place, call))
        self.sources.append(call.run())
        return self.sources[-1].clone()  # An activation may change it in place.

    def _parts(self, gradients: tuple[Tensor, ...]) -> list[Tensor]:
        return [
            _weight_squares(
                [call for _, call in uses],
                [gradients[place] for place, _ in uses],
                len(self.outputs),
            )
            for uses in self.uses.values()
        ]


def _weight_squares(calls: list[LayerCall], gradients: list[Tensor], n_rows: int) -> Tensor:
    """Each row's squared gradient in the weight that `calls` share, from those in the outputs."""
    inputs, weight = [call.inputs for call in calls], calls[0].weight.detach()
    is_linear = calls[0].function is functional.linear
    if is_linear and sum(x.numel() for x in inputs) == n_rows * weight.shape[-1]:
        # With one vector a row, the gradient is an outer product, whose norm factors.
        return row_squares(inputs[0], n_rows) * row_squares(gradients[0], n_rows)

    def of_one_row(inputs: list[Tensor], gradients: list[Tensor]) -> Tensor:
        def outputs(weight: Tensor) -> list[Tensor]:
            pairs = zip(calls, inputs, strict=True)
            return [call.run(inputs=x, weight=weight, bias=None) for call, x in pairs]

        [gradient] = vjp(outputs, weight)[1](gradients)
        return gradient.square().sum()

    by_row = tree_map_only(
        Tensor, lambda t: t[None] if n_rows == 1 else t[:, None], (inputs, gradients)
    )
    return vmap(of_one_row, chunk_size=max(1, _MOST_GRADIENT_VALUES // weight.numel()))(*by_row)
