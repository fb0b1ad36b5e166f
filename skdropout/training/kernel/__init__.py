"""The compiled derivative of the forward pass: many updates in one call, without the GIL."""

from ._arguments import ACTIVATION_CODES, TASK_CODES, Data, Model, Rules, Scratch
from ._loading import run_updates
from ._products import LARGEST_TILED_PRODUCT

__all__ = [
    "ACTIVATION_CODES",
    "LARGEST_TILED_PRODUCT",
    "TASK_CODES",
    "Data",
    "Model",
    "Rules",
    "Scratch",
    "run_updates",
]
