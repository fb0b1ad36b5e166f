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
    """Features as flat `values`, found through strides or, if `row_starts` has entries, as CSR."""

    values: np.ndarray
    row_stride: int
    column_stride: int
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
    parameters: np.ndarray
    first_moments: np.ndarray
    second_moments: np.ndarray  # Empty for SGD.
    n_masks: np.ndarray  # By site: none, one, or one per class.
    mask_factors: np.ndarray  # Those masks, end to end.


class Scratch(NamedTuple):
    """Working memory. The buffers hold a matrix of `batch_size` rows for each width in turn."""

    batch_size: int
    gradient: np.ndarray
    values: np.ndarray
    gates: np.ndarray  # Mask times activation slope: what a gradient is multiplied by.
    deltas: np.ndarray  # The gradient in the pre-activations.
    shares: np.ndarray  # Each row's share of the batch loss.
    penalty: np.ndarray
    blas: np.ndarray
