"""Backward passes for all of a network's outputs at once."""

from collections import deque
from collections.abc import Iterator

import numpy as np
from scipy import sparse

from ...data import Examples, Matrix
from ...network import ACTIVATIONS, Loss, Network, forward

_NARROWING_THAT_REPAYS_QR = 8


def hessian_traces(network: Network, loss: Loss, examples: Examples) -> np.ndarray:
    """The trace of each layer's block of the mean loss's Gauss-Newton matrix."""
    backward, traces, total_weight = Backward(network, loss), np.zeros(len(network.weights)), 0.0
    for chunk in examples.chunks(backward.values_per_row):
        *sites, outputs = forward(network, chunk.x)
        # In float32, 1 - p would be lost for confident rows.
        diagonal, centre = loss.hessian(outputs.astype(np.float64))
        output_trace = (diagonal if centre is None else diagonal - centre**2).sum(axis=1)
        # Weighted by the diagonal, the directions' outer products sum to the loss's Hessian.
        curvatures = diagonal.flat[0] if loss.is_quadratic else diagonal
        hidden = backward.gradients(sites, centre, stop=1)
        hidden_traces = [backward.weighted_squares(gradients, curvatures) for gradients in hidden]
        layer_traces = [*reversed(hidden_traces), output_trace]
        for layer, (inputs, trace) in enumerate(zip(sites, layer_traces, strict=True)):
            traces[layer] += chunk.sample_weight @ (squared_norms(inputs) * trace)
        total_weight += chunk.sample_weight.sum()
    return traces / total_weight


def mean_jacobian_norm(network: Network, loss: Loss, examples: Examples) -> float:
    """The mean over rows of the Frobenius norm of the predictions' Jacobian in the features."""
    first, *later = network.weights
    backward = Backward(network._replace(weights=[compressed(first), *later]), loss)
    total, total_weight = 0.0, 0.0
    for chunk in examples.chunks(backward.values_per_row):
        *sites, outputs = forward(network, chunk.x)
        outputs = outputs.astype(np.float64)
        centre, slopes = loss.hessian(outputs).centre, loss.slopes(outputs)
        [jacobians] = deque(backward.gradients(sites, centre, stop=0), maxlen=1)
        total += chunk.sample_weight @ np.sqrt(backward.weighted_squares(jacobians, slopes**2))
        total_weight += chunk.sample_weight.sum()
    return float(total / total_weight)


def squared_norms(vectors: Matrix) -> np.ndarray:
    """The sums of squares along the last axis."""
    if sparse.issparse(vectors):
        return np.asarray(vectors.multiply(vectors).sum(axis=1), dtype=np.float64).ravel()
    return np.vecdot(vectors, vectors).astype(np.float64)


def compressed(matrices: np.ndarray) -> np.ndarray:
    """R of a QR decomposition of tall matrices, since |Rv| = |Av|."""
    n_rows, n_columns = matrices.shape[-2:]
    return np.asarray(np.linalg.qr(matrices, mode="r")) if n_rows > n_columns else matrices


class Backward:
    """Carries one direction per output back through a network, for each row of a chunk.

    Direction k is output k's unit vector, less the probabilities under a softmax. Squared error
    treats all outputs alike, so there they are replaced by fewer with the same sums of squares.
    """

    def __init__(self, network: Network, loss: Loss) -> None:
        self.network, self.loss = network, loss
        # The output weights carry the targets' scale, whose square may not fit in float32.
        self.scale = float(np.abs(network.weights[-1]).max()) or 1.0
        directions = network.weights[-1].T / self.scale
        self.directions = np.ascontiguousarray(
            compressed(directions) if loss.is_quadratic else directions
        )
        hidden_width = max((len(bias) for bias in network.biases[:-1]), default=0)
        widest_gradient = max(hidden_width, self.directions.shape[1])
        self.values_per_row = max(len(self.directions) * widest_gradient, network.widest_layer)

    def weighted_squares(self, gradients: np.ndarray, factors: np.ndarray | float) -> np.ndarray:
        """For each row, the sum over the directions of factor times squared length."""
        return self.scale**2 * (factors * squared_norms(gradients)).sum(axis=1)

    def gradients(
        self, sites: list[Matrix], centre: np.ndarray | None, *, stop: int
    ) -> Iterator[np.ndarray]:
        """Yield the gradients before the activation of each site, from the last down to `stop`.

        Each has shape (rows, directions, width), and is meant for `weighted_squares`.
        """
        weights, _, activations = self.network
        last = len(sites) - 1
        for site in range(last, stop - 1, -1):
            if site == last:
                gradients = self._at_last_site(sites[0].shape[0], centre)
            else:
                n_rows, n_directions, width = gradients.shape
                if self.loss.is_quadratic and n_directions >= _NARROWING_THAT_REPAYS_QR * width:
                    gradients = compressed(gradients)
                flat = gradients.reshape(-1, width) @ weights[site].T
                gradients = flat.reshape(n_rows, -1, flat.shape[1])
            if site > 0:
                slopes = ACTIVATIONS[activations[site - 1]].slope_at_output(sites[site])
                gradients *= slopes.astype(gradients.dtype, copy=False)[:, None]
            yield gradients

    def _at_last_site(self, n_rows: int, centre: np.ndarray | None) -> np.ndarray:
        directions = self.directions
        if centre is None:
            return np.tile(directions, (n_rows, 1, 1))
        means, likeliest = centre @ directions, centre.argmax(axis=1)
        gradients = directions - means.astype(directions.dtype)[:, None]
        # The likeliest class's direction may all but equal the mean, so it needs float64.
        gradients[np.arange(n_rows), likeliest] = directions[likeliest] - means
        return gradients
