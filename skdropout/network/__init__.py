"""What the model is: layers, forward pass, losses, noise, and the record of a fit."""
# ruff: noqa: F401

from ._architecture import Architecture, Rates
from ._forward import ACTIVATIONS, Network, check_outputs, forward
from ._losses import LOSSES, CrossEntropy, Loss
from ._noise import NOISES, Noise, noise_variance
from ._nsdropout import (
    Activity,
    Masks,
    choose_masks,
    mask_factors,
    masks_suit,
    n_dropped,
    units_to_keep,
)
from ._sampling import SiteRates, sample_outputs
from ._saved import FORMAT_VERSION, from_record, to_record
from ._scores import Metric, Tally, evaluate
from ._state import ModelState, Tuning
