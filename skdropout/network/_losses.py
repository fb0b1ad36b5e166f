"""Each row's loss and closed-form dropout penalty, for NumPy arrays and torch tensors."""

from typing import Any

import numpy as np
import torch

from ._architecture import Task
from ._forward import Array


def _library(array: Array) -> Any:
    return torch if isinstance(array, torch.Tensor) else np


def log_probabilities(task: Task, logits: Array) -> Array:
    """Log-softmax for one label per row, and log-sigmoid for several."""
    xp = _library(logits)
    if task == "multilabel":
        return -xp.logaddexp(-logits, xp.zeros_like(logits))
    shifted = logits - xp.amax(logits, axis=1, keepdims=True)
    return shifted - xp.log(xp.exp(shifted).sum(axis=1, keepdims=True))


def probabilities(task: Task, logits: Array) -> Array:
    return _library(logits).exp(log_probabilities(task, logits))


def row_losses(task: Task, outputs: Array, targets: Array, smoothing: float = 0.0) -> Array:
    """Cross-entropy, or squared error averaged over the outputs."""
    if task == "multiclass":
        log_p = log_probabilities(task, outputs)
        of_label = log_p[np.arange(len(log_p)), targets]
        return -(1 - smoothing) * of_label - smoothing * log_p.mean(axis=1)
    if task == "multilabel":
        smoothed = (1 - smoothing) * targets + smoothing / 2
        return ((1 - smoothed) * outputs - log_probabilities(task, outputs)).mean(axis=1)
    return ((outputs - targets) ** 2).mean(axis=1)


def closed_form_penalty(task: Task, inputs: Array, weight: Array, outputs: Array) -> Array:
    """Each row's sum over the output layer's inputs j of h_j^2 w_j' H w_j / 2.

    H is the Hessian of the row's loss in the outputs (Wager, Wang and Liang, 2013).
    """
    if task == "multiclass":
        p = probabilities(task, outputs)
        curvature = p @ (weight**2).T - (p @ weight.T) ** 2
    elif task == "multilabel":
        p = probabilities(task, outputs)
        curvature = (p * (1 - p)) @ (weight**2).T / weight.shape[1]
    else:
        curvature = 2 * (weight**2).mean(axis=1)
    return (inputs**2 * curvature).sum(axis=1) / 2
