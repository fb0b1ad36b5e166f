"""Scores and losses that add up chunk by chunk."""

from collections.abc import Collection
from typing import Literal, TypeAlias

import numpy as np

from ._architecture import Task
from ._examples import Chunk, Examples, to_dense
from ._forward import Network, forward
from ._losses import row_losses

Metric: TypeAlias = Literal["score", "loss", "roc_auc"]


class Tally:
    """The running `metrics` of a network's outputs; "score" is the estimator's `score`."""

    def __init__(self, task: Task, examples: Examples, metrics: Collection[Metric]) -> None:
        self.task, self.examples, self.metrics = task, examples, metrics
        self.total_weight = 0.0
        self.correct = 0.0
        self.cross_entropy = 0.0
        self.squared_errors = np.zeros(1)
        self.margins: list[np.ndarray] = []

    def add(self, chunk: Chunk, outputs: np.ndarray) -> None:
        weights = chunk.weights
        self.total_weight += weights.sum()
        if self.task in ("regression", "reconstruction"):
            errors = np.square(outputs - to_dense(chunk.targets), dtype=np.float64)
            self.squared_errors = self.squared_errors + weights @ errors
            return
        if "score" in self.metrics and self.task == "multiclass":
            self.correct += weights @ (outputs.argmax(axis=1) == chunk.targets)
        elif "score" in self.metrics:
            self.correct += weights @ ((outputs > 0) == chunk.targets).all(axis=1)
        if "loss" in self.metrics:
            self.cross_entropy += weights @ row_losses(self.task, outputs, chunk.targets)
        if "roc_auc" in self.metrics:
            self.margins.append(outputs[:, 1] - outputs[:, 0])

    def value(self, metric: Metric) -> float:
        return float(getattr(self, metric)())

    def loss(self, output_scale: np.ndarray | float = 1.0) -> float:
        total = self.cross_entropy + np.mean(self.squared_errors * output_scale**2)
        return float(total / self.total_weight)

    def score(self) -> float:
        if self.task == "reconstruction":
            return -self.loss()
        if self.task != "regression":
            return self.correct / self.total_weight
        spread = self.examples.target_moments[1] * self.total_weight
        # As in r2_score, a constant target scores 1 if it is hit exactly, and otherwise 0.
        unexplained = (self.squared_errors > 0).astype(float)
        np.divide(self.squared_errors, spread, out=unexplained, where=spread > 0)
        return float(1 - unexplained.mean())

    def roc_auc(self) -> float:
        """The weighted share of positive-negative pairs in the right order; NaN if none exist."""
        labels, weights = self.examples.targets_and_weights()
        _, ranks = np.unique(np.concatenate(self.margins), return_inverse=True)
        positives = np.bincount(ranks, weights * (labels == 1))
        negatives = np.bincount(ranks, weights * (labels == 0))
        pairs = positives.sum() * negatives.sum()
        return positives @ (negatives.cumsum() - negatives / 2) / pairs if pairs else np.nan


def tally(network: Network, task: Task, examples: Examples, metrics: Collection[Metric]) -> Tally:
    """Run `network` over `examples` and total the `metrics`."""
    totals = Tally(task, examples, metrics)
    for chunk in examples.chunks(network.widest_layer):
        totals.add(chunk, forward(network, chunk.x)[-1])
    return totals
