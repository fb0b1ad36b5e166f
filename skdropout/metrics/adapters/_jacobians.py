"""Backward passes for all of a network's outputs at once."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from ...data import Examples, Matrix
from ...network import ACTIVATIONS, Loss, Network, forward

_NARROWING_THAT_REPAYS_QR = 8
_VALUES_IN_CACHE, _VECTORS_FOR_FAST_PRODUCTS = 2**16, 256


def hessian_traces(network: Network, loss: Loss, examples: Examples) -> np.ndarray:
    """The trace of each layer's block of the mean loss's Gauss-Newton matrix."""
    backward, traces, total_weight = Backward(network, loss), np.zeros(len(network.weights)), 0.0
    for chunk in examples.chunks(network.widest_layer):
        *sites, outputs = forward(network, chunk.x)
        # In float32, 1 - p would be lost for confident rows.
        diagonal, centre = loss.hessian(outputs.astype(np.float64))
        output_trace = (diagonal if centre is None else diagonal - centre**2).sum(axis=1)
        # Weighted by the diagonal, the directions' outer products sum to the loss's Hessian.
        curvatures = diagonal.flat[0] if loss.is_quadratic else diagonal
        layer_traces = [
            *backward.squares(sites, centre, curvatures, range(1, len(sites))),
            output_trace,
        ]
        for layer, (inputs, trace) in enumerate(zip(sites, layer_traces, strict=True)):
            traces[layer] += chunk.sample_weight @ (squared_norms(inputs) * trace)
        total_weight += chunk.sample_weight.sum()
    return traces / total_weight


def mean_jacobian_norm(network: Network, loss: Loss, examples: Examples) -> float:
    """The mean over rows of the Frobenius norm of the predictions' Jacobian in the features."""
    first, *later = network.weights
    backward = Backward(network._replace(weights=[compressed(first), *later]), loss)
    total, total_weight = 0.0, 0.0
    for chunk in examples.chunks(network.widest_layer):
        *sites, outputs = forward(network, chunk.x)
        outputs = outputs.astype(np.float64)
        centre, slopes = loss.hessian(outputs).centre, loss.slopes(outputs)
        [squares] = backward.squares(sites, centre, slopes**2, range(1))
        total += chunk.sample_weight @ np.sqrt(squares)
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
        n_vectors = max(_VALUES_IN_CACHE // widest_gradient, _VECTORS_FOR_FAST_PRODUCTS)
        self.rows_at_once = max(1, n_vectors // len(self.directions))

    def squares(
        self, sites: list[Matrix], centre: np.ndarray | None, factors: Any, wanted: range
    ) -> np.ndarray:
        """By wanted site and row, the sum over directions of factor times squared gradient."""
        n_rows = sites[0].shape[0]
        squares = np.empty((len(wanted), n_rows))
        for start in range(0, n_rows, self.rows_at_once):
            rows = slice(start, min(start + self.rows_at_once, n_rows))
            its_factors = factors[rows] if np.ndim(factors) else factors
            for site, gradients in self._gradients(sites, centre, rows, stop=wanted.start):
                if site in wanted:
                    squares[site - wanted.start, rows] = (
                        its_factors * squared_norms(gradients)
                    ).sum(axis=1)
        return self.scale**2 * squares

    def _gradients(
        self, sites: list[Matrix], centre: np.ndarray | None, rows: slice, *, stop: int
    ) -> Iterator[tuple[int, np.ndarray]]:
        """Yield each site, from the last down to `stop`, with the gradients before its activation.

        They have shape (rows, directions, width).
        """
        weights, _, activations = self.network
        last = len(sites) - 1
        for site in range(last, stop - 1, -1):
            if site == last:
                gradients = self._at_last_site(rows, centre)
            else:
                n_rows, n_directions, width = gradients.shape
                if self.loss.is_quadratic and n_directions >= _NARROWING_THAT_REPAYS_QR * width:
                    gradients = compressed(gradients)
                flat = gradients.reshape(-1, width) @ weights[site].T
                gradients = flat.reshape(n_rows, -1, flat.shape[1])
            if site > 0:
                slopes = ACTIVATIONS[activations[site - 1]].slope_at_output(sites[site][rows])
                gradients *= slopes.astype(gradients.dtype, copy=False)[:, None]
            yield site, gradients

    def _at_last_site(self, rows: slice, centre: np.ndarray | None) -> np.ndarray:
        directions, n_rows = self.directions, rows.stop - rows.start
        if centre is None:
            return np.tile(directions, (n_rows, 1, 1))
        means, likeliest = centre[rows] @ directions, centre[rows].argmax(axis=1)
        gradients = directions - means.astype(directions.dtype)[:, None]
        # The likeliest class's direction may all but equal the mean, so it needs float64.
        gradients[np.arange(n_rows), likeliest] = directions[likeliest] - means
        return gradients
