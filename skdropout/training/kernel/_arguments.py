"""What the kernel is given. Every field has one fixed type, so it is compiled only once."""

from typing import NamedTuple

import numpy as np

RELU, TANH, LOGISTIC, IDENTITY = range(4)
ACTIVATION_CODES = {"relu": RELU, "tanh": TANH, "logistic": LOGISTIC, "identity": IDENTITY}

BERNOULLI, GAUSSIAN, BATCHWISE = range(3)  # The values of `Settings.noise` that the kernel serves.

SOFTMAX, SIGMOID, SQUARED_ERROR, POISSON = range(4)
LOSS_CODES = {
    "multiclass": SOFTMAX,
    "multilabel": SIGMOID,
    "regression": SQUARED_ERROR,
    "reconstruction": SQUARED_ERROR,
    "poisson": POISSON,
}


class Data(NamedTuple):
    """Features as flat `values`, by row or by column or, if `row_starts` has entries, as CSR."""

    values: np.ndarray
    column_stride: int  # 1 if the values are stored by row.
    row_starts: np.ndarray
    columns: np.ndarray
    use_sparse_products: bool
    scaling: np.ndarray  # Rows of each feature's low, high, centre and 1 / scale, or empty.
    labels: np.ndarray  # Empty unless the loss is softmax cross-entropy.
    targets: np.ndarray  # Empty if there are labels, or if each row is its own target.
    sample_weight: np.ndarray  # Empty if all are 1.


class Model(NamedTuple):
    loss: int
    seed: int
    widths: np.ndarray
    activations: np.ndarray
    layer_starts: np.ndarray
    parameters: np.ndarray  # A layer is one matrix, whose last row is the bias.
    first_moments: np.ndarray
    second_moments: np.ndarray  # Empty for SGD.
    n_masks: np.ndarray  # By site: none, one, or one per class.
    mask_starts: np.ndarray
    mask_factors: np.ndarray  # Those masks, end to end.


class Subnetwork(NamedTuple):
    """The units that an update trains. Unless it `is_copy`, they are all, in the model's memory."""

    is_copy: bool
    widths: np.ndarray
    units: np.ndarray  # From each site's start: the kept units, and then the site's whole width.
    factors: np.ndarray  # From each site's start: what its batch mask multiplies each unit by.
    parameters: np.ndarray
    gradient: np.ndarray


class Scratch(NamedTuple):
    """Working memory. A site's matrix in each buffer begins at `batch_size` times its start."""

    batch_size: int
    site_starts: np.ndarray  # The last is that of the outputs.
    has_batch_mask: np.ndarray  # By site: whether one mask serves all the rows of a batch.
    kept: Subnetwork
    gradient: np.ndarray
    values: np.ndarray
    gates: np.ndarray  # Mask times activation slope: what a gradient is multiplied by.
    deltas: np.ndarray  # The gradient in the pre-activations.
    positions: np.ndarray  # Of one site's values, for the hash that draws their noise.
    shares: np.ndarray  # Each row's share of the batch loss.
    transposed: np.ndarray  # Room for a layer, if its products are of middling size.
    penalty: np.ndarray
    blas: np.ndarray
