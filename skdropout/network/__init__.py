"""What the model is: layers, forward pass, losses, scores and the record of a fit."""

from ._architecture import Architecture, Rates, Task
from ._examples import Chunk, Examples, Matrix, to_dense
from ._forward import ACTIVATIONS, Network, forward
from ._losses import closed_form_penalty, log_probabilities, probabilities, row_losses
from ._module import to_module
from ._sampling import sample_outputs
from ._scores import Metric, Tally, tally
from ._state import FORMAT_VERSION, Masks, ModelState, mask_factors

__all__ = [
    "ACTIVATIONS",
    "FORMAT_VERSION",
    "Architecture",
    "Chunk",
    "Examples",
    "Masks",
    "Matrix",
    "Metric",
    "ModelState",
    "Network",
    "Rates",
    "Tally",
    "Task",
    "closed_form_penalty",
    "forward",
    "log_probabilities",
    "mask_factors",
    "probabilities",
    "row_losses",
    "sample_outputs",
    "tally",
    "to_dense",
    "to_module",
]
