"""Scores and losses that add up chunk by chunk."""

from collections.abc import Collection
from typing import Literal, TypeAlias

import numpy as np

from ..data import Chunk, Examples, to_dense
from ._forward import Network, forward
from ._losses import Loss

Metric: TypeAlias = Literal["score", "loss", "roc_auc"]


class Tally:
    """The running `metrics` of a network's outputs; "score" is the estimator's `score`."""

    def __init__(self, loss: Loss, examples: Examples, metrics: Collection[Metric]) -> None:
        self.loss, self.examples, self.metrics = loss, examples, metrics
        self.total_weight = self.total_loss = 0.0
        self.total_errors = np.zeros(1)
        self.margins: list[np.ndarray] = []

    def add(self, chunk: Chunk, outputs: np.ndarray) -> None:
        weights, targets = chunk.sample_weight, to_dense(chunk.targets)
        self.total_weight += weights.sum()
        if "score" in self.metrics:
            self.total_errors = self.total_errors + weights @ self.loss.errors(outputs, targets)
        if "loss" in self.metrics:  # A squared error may not fit in float32.
            self.total_loss += weights @ self.loss.value(np.asarray(outputs, np.float64), targets)
        if "roc_auc" in self.metrics:
            self.margins.append(outputs[:, 1] - outputs[:, 0])

    def value(self, metric: Metric) -> float:
        if metric == "score":
            return self.loss.score(self.total_errors / self.total_weight, self.examples)
        return float(self.total_loss / self.total_weight if metric == "loss" else self._roc_auc())

    def _roc_auc(self) -> float:
        """The weighted share of positive-negative pairs in the right order; NaN if none exist."""
        labels, weights = self.examples.targets_and_weights()
        _, ranks = np.unique(np.concatenate(self.margins), return_inverse=True)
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
