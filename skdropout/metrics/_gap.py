"""The generalization gap."""

from typing import Any

import numpy as np

from ..network import Metric
from ._protocol import METRIC, deterioration, measurable


def generalization_gap(
    estimator: Any, X: Any, y: Any = None, *, sample_weight: Any = None, metric: Metric = "score"
) -> float:
    """How much worse the model does on `(X, y)` than on the rows that it was trained on.

    `fit` records the training side on its final weights, with dropout, penalty and smoothing
    off. `metric` is the estimator's "score", its "loss", or for binary problems "roc_auc".
    """
    METRIC.check("metric", metric)
    model = measurable(estimator)
    on_test, in_training = model.score(X, y, sample_weight, metric), model.training_score(metric)
    if np.isnan(in_training):
        raise ValueError(
            f"The last fit recorded no training value for {metric=}: it has not finished, or its "
            "rows held one class only. Finish a fit on rows of both classes."
        )
    return deterioration(on_test - in_training, metric)
