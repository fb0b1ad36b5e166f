"""The linear and convolutional layers of any torch module, found by watching it run."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.overrides import TorchFunctionMode

_LAYER_FUNCTIONS = {
    functional.linear,
    functional.conv1d,
    functional.conv2d,
    functional.conv3d,
    functional.conv_transpose1d,
    functional.conv_transpose2d,
    functional.conv_transpose3d,
}
_LAYERS = (nn.Linear, nn.modules.conv._ConvNd)
# Like biases, these belong to no layer's weights, whatever their shape.
_LEFT_OUT = (nn.Embedding, nn.EmbeddingBag, nn.LayerNorm, nn.RMSNorm)


class LayerCall(NamedTuple):
    """A linear map or a convolution that is about to run."""

    function: Callable[..., Tensor]
    inputs: Tensor
    weight: Tensor
    bias: Tensor | None
    options: tuple[Any, ...]
    named_options: dict[str, Any]

    def run(self, **changes: Tensor | None) -> Tensor:
        function, inputs, weight, bias, options, named_options = self._replace(**changes)  # type: ignore[arg-type]
        return function(inputs, weight, bias, *options, **named_options)


class OnEachLayer(TorchFunctionMode):
    """Within this context, `handler` computes each linear map and convolution in this thread.

    Unlike hooks, this sees functional calls, and the weights that parametrizations produce.
    """

    def __init__(self, handler: Callable[[LayerCall], Tensor]) -> None:
        super().__init__()
        self.handler = handler

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        def handle(
            input: Tensor, weight: Tensor, bias: Any = None, *rest: Any, **named: Any
        ) -> Any:
            return self.handler(LayerCall(func, input, weight, bias, rest, named))

        return (handle if func in _LAYER_FUNCTIONS else func)(*args, **(kwargs or {}))


def weight_matrices(module: nn.Module, path: str = "") -> dict[Tensor, str]:
    """Each weight matrix and kernel in `module`, with words that name it in an error."""
    if isinstance(module, _LEFT_OUT):
        return {}
    own: dict[str, Tensor] = dict(module.named_parameters(recurse=False))
    if isinstance(module, _LAYERS):  # Pruning or a parametrization may derive it from others.
        own = {"weight": module.weight}
    found = {
        weight: f"{path}{name}, in a layer of type {type(module).__name__}"
        for name, weight in own.items()
        if weight.dim() > 1
    }
    for name, child in module.named_children():
        if not (name == "parametrizations" and isinstance(module, _LAYERS)):
            found |= weight_matrices(child, f"{path}{name}.")
    return found


def check_weights_are_in_layers(module: nn.Module, forward: Callable[[], Tensor]) -> None:
    """Refuse weights that reach the outputs other than through a linear or convolutional layer."""
    with OnEachLayer(lambda call: call.run(weight=call.weight.detach())):
        outputs = forward()
    names = {w: name for w, name in weight_matrices(module).items() if w.requires_grad}
    if not names:
        raise TypeError("sharpness needs weights, and this net has none. Pass one that has.")
    outputs.requires_grad_()  # It has no graph at all if no layer has a bias.
    gradients = torch.autograd.grad(outputs.sum(), list(names), allow_unused=True)
    for name, gradient in zip(names.values(), gradients, strict=True):
        if gradient is not None:
            raise TypeError(
                f"sharpness cannot measure {name}: it covers the weights of linear and "
                "convolutional layers, and this one is used in another way. Use the other "
                "measures, which take any layer."
            )


def check_rows_are_independent(module: nn.Module) -> None:
    for path, layer in module.named_modules():
        if isinstance(layer, nn.modules.batchnorm._BatchNorm) and layer.running_mean is None:
            raise TypeError(
                f"{path}, a {type(layer).__name__}, keeps no running statistics, so no row has "
                "gradients of its own to measure. Train it with track_running_stats=True."
            )
