"""Which of the rows that a model was given reached a gradient."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from .adapters import is_sampler, is_skorch_net, unwrap


def training_rows(
    estimator: Any, X: Any, y: Any, fit_params: Mapping[str, Any]
) -> np.ndarray | None:
    """Their positions in `X`, given the arguments of `fit`; None if the model cannot tell.

    skdropout's estimators can, and so can a skorch net whose `train_split` repeats.
    """
    found = unwrap(estimator)
    model = found.model
    can_tell = hasattr(model, "training_rows") or is_skorch_net(model)
    if not can_tell or any(map(_trains_on_other_rows, found.wrappers)):
        return None
    X, y = found.transform(X), found.transform_targets(y)
    if is_skorch_net(model):
        train, _ = model.get_split_datasets(X, y)
        return None if train is X else getattr(train, "indices", None)

    given = _arguments_received(found.wrappers, fit_params)
    # Only the presence of validation rows affects the split, so these stand in for them.
    validation = {} if given.get("X_val") is None else {"X_val": X, "y_val": y}
    weights, groups = given.get("sample_weight"), given.get("groups")
    return np.asarray(model.training_rows(X, y, weights, groups=groups, **validation))


def _trains_on_other_rows(wrapper: Any) -> bool:
    if isinstance(wrapper, Pipeline):
        return any(is_sampler(step) for _, step in wrapper.steps)
    # A threshold classifier may keep the model of one of its splits, or one fitted elsewhere.
    return isinstance(wrapper, FrozenEstimator) or getattr(wrapper, "refit", True) is False


def _arguments_received(wrappers: list[Any], fit_params: Mapping[str, Any]) -> Mapping[str, Any]:
    """Follow the arguments of `fit` through the wrappers, from the outside in."""
    if get_config()["enable_metadata_routing"]:
        return fit_params
    for wrapper in wrappers:
        if isinstance(wrapper, Pipeline):
            prefix = f"{wrapper.steps[-1][0]}__"
            fit_params = {
                name.removeprefix(prefix): value
                for name, value in fit_params.items()
                if name.startswith(prefix)
            }
        elif hasattr(wrapper, "best_estimator_"):  # A search keeps the groups for its splitter.
            fit_params = {**fit_params, "groups": None}
    return fit_params
