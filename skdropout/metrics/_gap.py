"""The generalization gap."""

from typing import Any

import numpy as np

from ..network import Metric
from ._evaluation import Evaluation


def generalization_gap(
    estimator: Any, X: Any, y: Any = None, *, sample_weight: Any = None, metric: Metric = "score"
) -> float:
    """How much worse the model does on `(X, y)` than on the rows that it was trained on.

    `fit` records the training side on its final weights, with dropout, penalty and smoothing
    off. `metric` is the estimator's "score", its "loss", or for binary problems "roc_auc".
    """
    evaluation = Evaluation.of(estimator, X, y, sample_weight, metric)
    in_training = evaluation.state.training_metrics.get(metric, np.nan)
    if np.isnan(in_training):
        raise ValueError(
            f"The last fit recorded no training value for {metric=}: it has not finished, or its "
            "rows held one class only. Finish a fit on rows of both classes."
        )
    return evaluation.deterioration(in_training, evaluation.value())
