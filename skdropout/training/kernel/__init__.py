"""The compiled derivative of the forward pass: many updates in one call, without the GIL."""
# ruff: noqa: F401

from ._arguments import ACTIVATION_CODES, BATCHWISE, LOSS_CODES, Data, Model, Scratch, Subnetwork
from ._loading import run_updates
from ._masks import is_kept, mask_key, standard_normal
from ._products import LARGEST_TILED_PRODUCT
