"""Backward passes for all of a network's outputs at once."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from ..network import ACTIVATIONS, Matrix, Network, Task, probabilities

_NARROWING_THAT_REPAYS_COMPRESSION = 8


def squared_norms(vectors: Matrix) -> np.ndarray:
    """The sums of squares along the last axis."""
    if sparse.issparse(vectors):
        return np.asarray(vectors.multiply(vectors).sum(axis=1), dtype=np.float64).ravel()
    return np.vecdot(vectors, vectors).astype(np.float64)


def compressed(matrices: np.ndarray) -> np.ndarray:
    """Matrices with no more rows than columns that give every vector the same length."""
    n_rows, n_columns = matrices.shape[-2:]
    return np.asarray(np.linalg.qr(matrices, mode="r")) if n_rows > n_columns else matrices


class Backward:
    """Carries one direction per output back through a network, for each row of a chunk.

    Direction k is output k's unit vector, less the probabilities under a softmax. Squared error
    treats all outputs alike, so there they are replaced by fewer with the same sums of squares.
    """

    def __init__(self, network: Network, task: Task) -> None:
        self.network, self.task = network, task
        self.is_classifier = task in ("multiclass", "multilabel")
        # The output weights carry the targets' scale, whose square may not fit in float32.
        self.scale = float(np.abs(network.weights[-1]).max()) or 1.0
        directions = network.weights[-1].T / self.scale
        self.directions = np.ascontiguousarray(
            directions if self.is_classifier else compressed(directions)
        )
        hidden_width = max((len(bias) for bias in network.biases[:-1]), default=0)
        widest_gradient = max(hidden_width, self.directions.shape[1])
        self.values_per_row = max(len(self.directions) * widest_gradient, network.widest_layer)

    def probabilities(self, outputs: np.ndarray) -> np.ndarray | None:
        """A classifier's probabilities. In float32, 1 - p would be lost for confident rows."""
        return probabilities(self.task, outputs.astype(np.float64)) if self.is_classifier else None

    def weighted_squares(self, gradients: np.ndarray, weights: np.ndarray | float) -> np.ndarray:
        """For each row, the sum over the directions of weight times squared length."""
        return self.scale**2 * (weights * squared_norms(gradients)).sum(axis=1)

    def gradients(
        self, sites: list[Matrix], p: np.ndarray | None, *, stop: int
    ) -> Iterator[np.ndarray]:
        """Yield the gradients before the activation of each site, from the last down to `stop`.

        Each has shape (rows, directions, width), and is meant for `weighted_squares`.
        """
        weights, _, activations = self.network
        last = len(sites) - 1
        for site in range(last, stop - 1, -1):
            if site == last:
                gradients = self._at_last_site(sites[0].shape[0], p)
            else:
                n_rows, n_directions, width = gradients.shape
                if p is None and n_directions >= _NARROWING_THAT_REPAYS_COMPRESSION * width:
                    gradients = compressed(gradients)
                flat = gradients.reshape(-1, width) @ weights[site].T
                gradients = flat.reshape(n_rows, -1, flat.shape[1])
            if site > 0:
                slopes = ACTIVATIONS[activations[site - 1]].slope_at_output(sites[site])
                gradients *= slopes.astype(gradients.dtype, copy=False)[:, None]
            yield gradients

    def _at_last_site(self, n_rows: int, p: np.ndarray | None) -> np.ndarray:
        directions = self.directions
        if p is None or self.task == "multilabel":
            return np.tile(directions, (n_rows, 1, 1))
        means, likeliest = p @ directions, p.argmax(axis=1)
        gradients = directions - means.astype(directions.dtype)[:, None]
        # The likeliest class's direction may all but equal the mean, so it needs float64.
        gradients[np.arange(n_rows), likeliest] = directions[likeliest] - means
        return gradients
