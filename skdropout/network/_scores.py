"""Scores and losses that add up chunk by chunk."""

from collections.abc import Collection
from typing import Literal, TypeAlias

import numpy as np

from ..data import Chunk, Examples, to_dense
from ._forward import Network, forward
from ._losses import Loss

Metric: TypeAlias = Literal["score", "loss", "roc_auc"]


class Tally:
    """The running `metrics` of a network's outputs; "score" is the estimator's `score`.

    It can follow several passes over the same rows, and then takes outputs a block at a time.
    """

    def __init__(
        self, loss: Loss, examples: Examples, metrics: Collection[Metric], n_passes: int = 1
    ) -> None:
        self.loss, self.examples, self.metrics = loss, examples, metrics
        self.total_weights, self.total_losses = np.zeros(n_passes), np.zeros(n_passes)
        self.total_errors = np.zeros((n_passes, 0))
        self.margins: list[list[np.ndarray]] = [[] for _ in range(n_passes)]

    def add(self, chunk: Chunk, outputs: np.ndarray, passes: slice = slice(1)) -> None:
        """`outputs` has shape (rows, units), or (passes, rows, units)."""
        weights, targets = chunk.sample_weight, to_dense(chunk.targets)
        outputs = outputs.reshape(-1, outputs.shape[-1])
        shape = (len(outputs) // len(weights), len(weights))
        if shape[0] > 1:
            targets = np.concatenate([targets] * shape[0])
        self.total_weights[passes] += weights.sum()
        if "score" in self.metrics:
            errors = weights @ self.loss.errors(outputs, targets).reshape(*shape, -1)
            if not self.total_errors.size:
                self.total_errors = np.zeros((len(self.total_weights), errors.shape[1]))
            self.total_errors[passes] += errors
        if "loss" in self.metrics:
            # A squared error may not fit in float32. Sums over few classes are faster by column.
            wide = np.asarray(outputs, np.float64, order="F" if self.loss.has_labels else "C")
            self.total_losses[passes] += self.loss.value(wide, targets).reshape(shape) @ weights
        if "roc_auc" in self.metrics:
            margins = (outputs[:, 1] - outputs[:, 0]).reshape(shape)
            for so_far, more in zip(self.margins[passes], margins, strict=True):
                so_far.append(more)

    def value(self, metric: Metric) -> float:
        return float(self.values(metric)[0])

    def values(self, metric: Metric) -> np.ndarray:
        """The metric in each pass."""
        if metric == "loss":
            return self.total_losses / self.total_weights
        if metric == "roc_auc":
            return np.array([self._roc_auc(np.concatenate(margins)) for margins in self.margins])
        mean_errors = self.total_errors / self.total_weights[:, None]
        return np.array([self.loss.score(errors, self.examples) for errors in mean_errors])

    def _roc_auc(self, margins: np.ndarray) -> float:
        """The weighted share of positive-negative pairs in the right order; NaN if none exist."""
        labels, weights = self.examples.targets_and_weights()
        _, ranks = np.unique(margins, return_inverse=True)
        positives = np.bincount(ranks, weights * (labels == 1))
        negatives = np.bincount(ranks, weights * (labels == 0))
        pairs = positives.sum() * negatives.sum()
        return positives @ (negatives.cumsum() - negatives / 2) / pairs if pairs else np.nan


def evaluate(network: Network, loss: Loss, examples: Examples, metric: Metric) -> float:
    """Run `network` over `examples`, and return the `metric`."""
    tally = Tally(loss, examples, [metric])
    for chunk in examples.chunks(network.widest_layer):
        tally.add(chunk, forward(network, chunk.x)[-1])
    return tally.value(metric)
