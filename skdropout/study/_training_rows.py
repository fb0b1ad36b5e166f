"""Which of the rows passed to `fit` reached a gradient."""

from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from ..metrics import unwrap
from ._readings import Rows
from ._seeding import is_skorch_net, seeded_globals


def training_rows(model: Any, rows: Rows, fit_params: dict[str, Any], seed: int) -> Any:
    """Return their positions in `rows`, or None if the fitted model cannot tell."""
    found = unwrap(model)
    network = found.model
    can_tell = hasattr(network, "training_rows") or is_skorch_net(network)
    if not can_tell or any(map(_trains_on_other_rows, found.wrappers)):
        return None
    X = found.transform(rows[0])
    y = found.transform_targets(rows[1]) if len(rows) > 1 else None
    if is_skorch_net(network):
        with seeded_globals(network, seed):  # A split by a fraction draws from NumPy's generator.
            return getattr(network.get_split_datasets(X, y)[0], "indices", None)

    given = _arguments_received(found.wrappers, fit_params)
    # Only the presence of validation rows affects the split, so these stand in for them.
    validation = {} if given.get("X_val") is None else {"X_val": X, "y_val": y}
    weights, groups = given.get("sample_weight"), given.get("groups")
    return np.asarray(network.training_rows(X, y, weights, groups=groups, **validation))


def _trains_on_other_rows(wrapper: Any) -> bool:
    steps = wrapper.steps if isinstance(wrapper, Pipeline) else ()
    has_sampler = any(hasattr(step, "fit_resample") for _, step in steps)
    return has_sampler or isinstance(wrapper, FrozenEstimator)


def _arguments_received(wrappers: list[Any], fit_params: dict[str, Any]) -> dict[str, Any]:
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
            fit_params = fit_params | {"groups": None}
    return fit_params
