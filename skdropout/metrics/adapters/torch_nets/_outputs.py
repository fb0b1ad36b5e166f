"""Reading a skorch net's outputs as logits or predictions, whichever convention it follows."""

from typing import Any, NamedTuple

import numpy as np
import torch
from sklearn.base import ClassifierMixin, RegressorMixin
from skorch import NeuralNet, NeuralNetClassifier
from torch import Tensor, nn

from ....data import check_has_target, check_labels, check_numbers, encode_labels
from ....network import LOSSES, Loss

_REGRESSION_CRITERIA = (nn.MSELoss, nn.L1Loss, nn.SmoothL1Loss, nn.HuberLoss)
_SMALLEST_PROBABILITY = 1e-30  # Its reciprocal, in the logarithm's gradient, still fits float32.


class Outputs(NamedTuple):
    """`values` has a row of logits or predictions for each row of the batch."""

    values: Tensor
    loss: Loss
    row_shape: tuple[int, ...]  # Of a row's part of `predict_proba`, or of a regressor's `predict`.


def read_outputs(net: NeuralNet, batch: Any, n_rows: int) -> Outputs:
    """Run the net. The loss is the plain one of its task, whatever it was trained with."""
    raw = net.infer(batch)
    raw = raw[0] if isinstance(raw, tuple) else raw
    raw = raw[None] if n_rows == 1 and (raw.dim() == 0 or len(raw) != 1) else raw  # Squeezed.
    if not torch.isfinite(raw).all():
        raise ValueError(
            "The net's outputs are not finite on these rows. Check X for NaN and for infinities, "
            "and that training did not diverge."
        )
    criterion = getattr(net, "criterion_", None)
    criterion = getattr(criterion, "_orig_mod", criterion)
    if isinstance(criterion, nn.PoissonNLLLoss):
        log_means = (raw if criterion.log_input else _log(raw)).reshape(n_rows, -1)
        return Outputs(log_means, LOSSES["poisson"], tuple(raw.shape[1:]))
    regresses = isinstance(net, RegressorMixin) or isinstance(criterion, _REGRESSION_CRITERIA)
    if regresses and not isinstance(net, ClassifierMixin):
        raw = net.predict_nonlinearity(raw) if callable(net.predict_nonlinearity) else raw
        return Outputs(raw.reshape(n_rows, -1), LOSSES["regression"], tuple(raw.shape[1:]))
    if raw.dim() > 2:
        raise ValueError(
            f"The net's outputs have shape {tuple(raw.shape)}, but the measures take a classifier "
            "with one label, or one set of labels, per row. Measure a module that gives those."
        )
    logits, loss = _logits(net, criterion, raw.reshape(n_rows, -1))
    return Outputs(logits, loss, tuple(logits.shape[1:]))


def _logits(net: NeuralNet, criterion: Any, raw: Tensor) -> tuple[Tensor, Loss]:
    one_label = LOSSES["multiclass"]
    if isinstance(criterion, nn.BCEWithLogitsLoss | nn.BCELoss):
        if isinstance(criterion, nn.BCELoss):
            raw = _log(raw) - _log(1 - raw)
        if raw.shape[1] > 1:
            return raw, LOSSES["multilabel"]
        return nn.functional.pad(raw, (1, 0)), one_label
    # NeuralNetClassifier takes the logarithm for NLLLoss; other nets leave that to the module.
    gives_logs = isinstance(criterion, nn.NLLLoss) and not isinstance(net, NeuralNetClassifier)
    if isinstance(criterion, nn.CrossEntropyLoss) or gives_logs:
        return raw, one_label
    if not isinstance(net, ClassifierMixin):
        raise TypeError(
            f"The criterion {type(criterion).__name__} does not tell whether this net classifies. "
            "Wrap the module in NeuralNetClassifier or NeuralNetRegressor. To follow the fit of a "
            "skdropout estimator, use scikit-learn's ScoringMonitor, and not a skorch callback."
        )
    if callable(net.predict_nonlinearity):
        raw = net.predict_nonlinearity(raw.squeeze(1))
    if raw.min() < 0 or (raw.sum(dim=1) - 1).abs().max() > 0.01:
        raise ValueError(
            f"The net's predict_proba gives values that are not probabilities. Under the criterion "
            f"{type(criterion).__name__}, end the module in a softmax or pass "
            "predict_nonlinearity=. For logits, pass criterion=torch.nn.CrossEntropyLoss."
        )
    return _log(raw), one_label


def _log(values: Tensor) -> Tensor:
    return values.clamp(min=_SMALLEST_PROBABILITY).log()


def encode_targets(net: NeuralNet, y: Any, loss: Loss, n_outputs: int) -> np.ndarray:
    """`y` as the outputs are compared with it. skorch's labels are the classes' positions."""
    check_has_target(net, y)
    y = y.cpu().numpy() if isinstance(y, Tensor) else np.asarray(y)
    columns = y.reshape(len(y), -1)
    if not loss.has_labels:
        return check_numbers("y", columns).astype(np.float64)
    labels = check_labels(columns[:, 0] if columns.shape[1] == 1 else y)
    if (positions := encode_labels(labels, np.arange(n_outputs))).min() < 0:
        raise ValueError(
            f"y holds the label {labels[positions < 0].tolist()[0]!r}, but skorch's labels are "
            f"the outputs' positions, here from 0 to {n_outputs - 1}. Pass those, as in training."
        )
    return positions
