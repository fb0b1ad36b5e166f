"""How much a network relies on particular features."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np

from ..metrics import METRIC, dense_network, unwrap, with_shared_docs
from ..network import Metric, evaluate


@with_shared_docs
def score_without_features(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    features: int | str | Iterable[int | str],
    sample_weight: Any = None,
    metric: Metric = "score",
) -> float:
    """The score of the sub-network that ignores some features (Zhao, 2021, section 3.2).

    Their weights are cut and nothing is refitted, which is the same as holding them at zero, or
    at their means if a StandardScaler or the estimator has centred them.

    Parameters
    ----------
    {dense_estimator}
    X, y : array-like
        With all the features.
    features : int, str or list of them
        Positions or names among the features *as they reach the network*: in a pipeline, those
        of `pipeline[:-1].get_feature_names_out()`.
    {sample_weight}
    {metric}

    Returns
    -------
    float

    Examples
    --------
    The petals tell the species apart.

    {fitted_model}
    >>> score_without_features(model, X, y, features=[2, 3]) < model.score(X, y)
    True
    """
    METRIC.check("metric", metric)
    model = dense_network(estimator)
    examples = model.examples(X, y, sample_weight, metric)
    is_list = isinstance(features, Iterable) and not isinstance(features, str)
    kept = np.ones(examples.X.shape[1])
    for feature in features if is_list else [features]:  # type: ignore[union-attr]
        kept[_position(estimator, feature, len(kept))] = 0
    network = model.network(examples.dtype).with_scaled_inputs({0: kept})
    return evaluate(network, model.loss, examples, metric)


def _position(estimator: Any, feature: Any, n_features: int) -> int:
    if isinstance(feature, str):
        if feature not in (names := _feature_names(estimator)):
            raise ValueError(
                f"features holds {feature!r}, but the names that reach the network are {names}. "
                "Pass one of those, or a position."
            )
        return names.index(feature)
    is_integer = isinstance(feature, Integral) and not isinstance(feature, bool)
    if not (is_integer and -n_features <= feature < n_features):
        raise ValueError(
            f"features holds {feature!r}, which is not a position among the {n_features} features "
            "that reach the network. Pass positions or names; for a mask, np.flatnonzero(mask)."
        )
    return feature


def _feature_names(estimator: Any) -> list[str]:
    found = unwrap(estimator)
    if hasattr(found.model, "feature_names_in_"):
        return list(found.model.feature_names_in_)
    names = None
    for transformer in found.transformers:
        names = transformer.get_feature_names_out(names)
    return [] if names is None else list(names)
