"""Backward passes for all of a network's outputs at once."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from ..network import ACTIVATIONS, Matrix, Network, Task


def squared_norms(rows: Matrix) -> np.ndarray:
    """The sum of squares of everything that each row holds."""
    if sparse.issparse(rows):
        return np.asarray(rows.multiply(rows).sum(axis=1), dtype=np.float64).ravel()
    flat = rows.reshape(len(rows), -1)
    return np.vecdot(flat, flat).astype(np.float64)


def compressed(matrix: np.ndarray) -> np.ndarray:
    """A matrix with no more rows than columns that gives every vector the same length."""
    return np.linalg.qr(matrix, mode="r") if len(matrix) > matrix.shape[1] else matrix


class Backward:
    """Carries one direction per output back through a network, for each row of a chunk.

    Direction k is output k's unit vector, less the probabilities under a softmax, times a scale.
    Only sums of squares over the directions are meaningful: squared error treats all outputs
    alike, so there they are replaced by fewer that give the same sums.
    """

    def __init__(self, network: Network, task: Task) -> None:
        self.network, self.task = network, task
        self.directions = network.weights[-1].T
        if task in ("regression", "reconstruction"):
            self.directions = compressed(self.directions)
        self.directions = np.ascontiguousarray(self.directions)
        hidden_width = max((len(bias) for bias in network.biases[:-1]), default=0)
        widest_gradient = max(hidden_width, self.directions.shape[1])
        self.values_per_row = max(len(self.directions) * widest_gradient, network.widest_layer)

    def gradients(
        self, sites: list[Matrix], p: np.ndarray | None, scales: np.ndarray, *, stop: int
    ) -> Iterator[np.ndarray]:
        """Yield the gradients before the activation of each site, from the last down to `stop`.

        Each has shape (rows, directions, width), and is valid until the next is asked for.
        """
        last = len(sites) - 1
        if last < stop:
            return
        n_rows = sites[0].shape[0]
        gradients = np.empty((n_rows, *self.directions.shape), self.directions.dtype)
        means = (p @ self.directions)[:, None] if self.task == "multiclass" else 0
        np.subtract(self.directions, means, out=gradients)
        gradients *= scales[:, :, None]
        for site in range(last, stop - 1, -1):
            if site < last:
                flat = gradients.reshape(-1, gradients.shape[2]) @ self.network.weights[site].T
                gradients = flat.reshape(n_rows, len(self.directions), -1)
            if site > 0:
                slopes = ACTIVATIONS[self.network.activations[site - 1]].slope_at_output(
                    sites[site]
                )
                gradients *= slopes.astype(gradients.dtype, copy=False)[:, None]
            yield gradients
