"""Scoring and collecting repeated passes of a network over some rows, whoever computes them."""

from collections.abc import Callable, Iterable
from math import prod
from typing import Any, TypeAlias

import numpy as np

from ...data import Chunk, Examples, check_memory
from ...network import Loss, Metric, Tally

_MOST_STORED_MARGINS = 2**22

# Given a number of passes, yields (some passes, chunk, their outputs), with the chunks in order.
Passes: TypeAlias = Callable[[int], Iterable[tuple[slice, Chunk, np.ndarray]]]


def check_metric_applies(metric: Metric, examples: Examples, *, is_binary: bool) -> None:
    if metric == "roc_auc" and not (is_binary and np.ptp(examples.targets_and_weights()[0])):
        raise ValueError(
            f"{metric=} needs a binary classifier and rows of both its classes. "
            "Use stratified splits, or metric='score' or 'loss'."
        )


def score_passes(
    passes: Passes, n_passes: int, loss: Loss, examples: Examples, metric: Metric
) -> np.ndarray:
    """The metric in each pass."""
    # Only the AUC keeps a number per row, so only it has to take its passes in rounds.
    at_once = max(1, _MOST_STORED_MARGINS // len(examples)) if metric == "roc_auc" else n_passes
    values: list[float] = []
    while n_left := min(at_once, n_passes - len(values)):
        tally = Tally(loss, examples, [metric], n_left)
        for block, chunk, outputs in passes(n_left):
            tally.add(chunk, outputs, block)
        values.extend(tally.values(metric))
    return np.array(values)


def room_for_samples(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    needs = {f"samples of shape {shape}": prod(shape) * np.dtype(dtype).itemsize}
    check_memory("Sampling", needs, "Lower n_samples, or pass the rows a part at a time.")
    return np.empty(shape, dtype)
