"""The generalization gap."""

from statistics import fmean
from typing import Any

import numpy as np
from sklearn.calibration import CalibratedClassifierCV

from ..network import Metric
from ._docs import with_shared_docs
from ._recording import RecordTrainingScore
from .adapters import METRIC, Unwrapped, adapter_for, calibrated_members, deterioration, unwrap


@with_shared_docs
def generalization_gap(
    estimator: Any, X: Any, y: Any = None, *, sample_weight: Any = None, metric: Metric = "score"
) -> float:
    """How much worse the model does on `(X, y)` than on the rows that it was trained on.

    skdropout's estimators record the training side in `fit`, on their final weights, with dropout,
    penalty and smoothing off. Any other estimator needs `RecordTrainingScore` around it, and
    "score" then means that wrapper's `scoring`.

    Parameters
    ----------
    estimator : fitted estimator
        A skdropout estimator or a `RecordTrainingScore`, or a wrapper that ends in one.
    {X}
    {y}
    {sample_weight}
    {metric}

    Returns
    -------
    float
        Positive if the model does worse on `(X, y)`.

    Examples
    --------
    {fitted_model}
    >>> gap = generalization_gap(model, X[1::2], y[1::2])
    >>> abs(gap - (model.score(X[::2], y[::2]) - model.score(X[1::2], y[1::2]))) < 1e-9
    True
    """
    METRIC.check("metric", metric)
    return float(_gap(unwrap(estimator), X, y, sample_weight, metric))


def _gap(found: Unwrapped, X: Any, y: Any, sample_weight: Any, metric: Metric) -> float:
    recording = _up_to_recording(found)
    if not recording and isinstance(found.model, CalibratedClassifierCV):
        members = calibrated_members(found)
        return fmean(_gap(member, X, y, sample_weight, metric) for member in members)
    if recording and metric == "score":
        X, y = recording.transform(X), recording.transform_targets(y)
        return recording.model.training_score_ - recording.model.score(X, y, sample_weight)

    model = adapter_for(found)
    if recording:
        in_training = recording.model.training_metrics_.get(metric, np.nan)
    else:
        in_training = model.training_score(metric)
    on_test = model.score(X, y, sample_weight, metric)
    if np.isnan(in_training):
        raise ValueError(
            f"The last fit recorded no training value for {metric=}: it has not finished, or its "
            "rows held one class only. Finish a fit on rows of both classes."
        )
    return deterioration(on_test - in_training, metric)


def _up_to_recording(found: Unwrapped) -> Unwrapped | None:
    for depth, wrapper in enumerate(found.wrappers):
        if isinstance(wrapper, RecordTrainingScore):
            return Unwrapped(wrapper, found.wrappers[:depth])
    return None
