"""One protocol for what the measures need of a model, and an adapter for each kind of model."""
# ruff: noqa: F401

from ._choice import (
    adapter_for,
    calibrated_members,
    dense_network,
    is_measurable,
    is_skorch_net,
    is_torch_dataset,
    measurable,
    own_network,
)
from ._dense import DenseAdapter
from ._nesting import Recorder, Unwrapped, is_sampler, template_in, unwrap
from ._protocol import METRIC, N_SAMPLES, Sampling, deterioration
