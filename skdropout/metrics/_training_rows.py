"""Which of the rows that a model was given reached a gradient."""

from collections.abc import Mapping
from inspect import signature
from typing import Any

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline

from ..estimators import BaseDropoutEstimator
from .adapters import Recorder, is_sampler, is_skorch_net, unwrap


def training_rows(
    estimator: Any, X: Any, y: Any, fit_params: Mapping[str, Any]
) -> np.ndarray | None:
    """Their positions in `X`, given the arguments of `fit`; None if all did, or if it is unknown.

    It is known for skdropout's estimators, and for skorch nets whose `train_split` repeats, unless
    a sampler or another wrapper's own split comes first.
    """
    found = unwrap(estimator)
    model = found.model
    if not all(map(_passes_rows_on, found.wrappers)):
        return None
    if isinstance(model, BaseDropoutEstimator):
        accepted = signature(model.training_rows).parameters
        given = {name.rpartition("__")[2]: value for name, value in fit_params.items()}
        given = {name: value for name, value in given.items() if name in accepted}
        return model.training_rows(found.transform(X), found.transform_targets(y), **given)
    if is_skorch_net(model) and model.train_split:
        y = None if y is None else np.asarray(found.transform_targets(y))
        train, _ = model.get_split_datasets(found.transform(X), y)
        return np.sort(train.indices) if hasattr(train, "indices") else None
    return None


def _passes_rows_on(wrapper: Any) -> bool:
    if isinstance(wrapper, Pipeline):
        return not any(is_sampler(step) for _, step in wrapper.steps)
    return isinstance(wrapper, TransformedTargetRegressor | Recorder) or hasattr(
        wrapper, "best_estimator_"
    )
