"""A stand-in for a user's skorch net, on which measures can work without leaving a trace."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from threading import RLock
from typing import Any

import torch
from skorch import NeuralNet
from torch import Tensor, nn

from ....nn import with_rows_in_order

_GENERATOR_IN_USE = RLock()  # All threads share torch's generator.


def modules_of(net: NeuralNet) -> nn.ModuleDict:
    """By attribute, the net's initialized modules. Most nets have one, `module_`."""
    modules = {f"{name}_": getattr(net, f"{name}_") for name in net._modules}
    # What torch.compile has compiled does not show its layers.
    return nn.ModuleDict({name: getattr(m, "_orig_mod", m) for name, m in modules.items()})


@contextmanager
def twin_of(net: NeuralNet) -> Iterator[NeuralNet]:
    """A net in evaluation mode that shares only the memory of its weights with `net`.

    Every weight of the twin takes gradients, frozen or not. Within the context, torch's generators
    are seeded, and afterwards put back, since data loaders and dropout draw from them.
    """
    with _GENERATOR_IN_USE, torch.inference_mode(False):
        states = generator_states(net)
        seed_generators(net, 0)
        try:
            twin = with_rows_in_order(net)
            vars(twin).update(_copy(modules_of(net)))
            yield twin
        finally:
            _set_generator_states(net, states)


def seed_generators(net: NeuralNet, seed: int) -> None:
    seeded = [torch.Generator(device).manual_seed(seed) for device in _devices(net)]
    _set_generator_states(net, [generator.get_state() for generator in seeded])


def generator_states(net: NeuralNet) -> list[Tensor]:
    _, *others = _devices(net)
    return [torch.get_rng_state(), *(torch.get_device_module(d).get_rng_state(d) for d in others)]


def _set_generator_states(net: NeuralNet, states: list[Tensor]) -> None:
    torch.set_rng_state(states[0])
    for device, state in zip(_devices(net)[1:], states[1:], strict=True):
        torch.get_device_module(device).set_rng_state(state, device)


def _devices(net: NeuralNet) -> list[torch.device]:
    """The processor, and then any other device that holds weights."""
    others = {weight.device for weight in modules_of(net).parameters() if not weight.is_cpu}
    return [torch.device("cpu"), *sorted(others, key=str)]


def _copy(modules: nn.ModuleDict) -> Any:
    stand_ins: dict[int, Any] = {
        id(weight): nn.Parameter(weight.detach(), weight.is_floating_point())
        for weight in modules.parameters()
    }
    for layer in modules.modules():
        for value in vars(layer).values():
            if isinstance(value, Tensor) and not value.is_leaf:  # deepcopy refuses these.
                stand_ins[id(value)] = value.detach()
    return deepcopy(modules, stand_ins).eval()
