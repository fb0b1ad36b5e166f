"""Measures of how a network fares when units are dropped at test time."""

from typing import Any

import numpy as np

from ..network import Metric, Passes, Rates
from ._protocol import METRIC, deterioration, measurable


def score_drops(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    sample_weight: Any = None,
    metric: Metric = "score",
    dropout: Rates | None = 0.5,
    n_samples: int = 100,
    random_state: Any = 0,
) -> np.ndarray:
    """The score lost in each of `n_samples` passes with dropout on (Zhao, 2021, figure 6.2).

    Their mean is `metrics.coadaptation`, whose parameters these are, and
    `plotting.CoadaptationDisplay` draws them. In a pass each row has its own masks.
    """
    METRIC.check("metric", metric)
    passes = Passes.of(dropout, n_samples, random_state)
    changes = measurable(estimator).changes_under_dropout(X, y, sample_weight, metric, passes)
    return deterioration(changes, metric)


def coadaptation(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    sample_weight: Any = None,
    metric: Metric = "score",
    dropout: Rates | None = 0.5,
    n_samples: int = 100,
    random_state: Any = 0,
) -> float:
    """The score, minus the mean score with units dropped at random (Zhao, 2021, section 6.1).

    It is large when units are useful only together. `metric` is as in `generalization_gap`;
    with "loss", the measure is the rise in loss.
    """
    options: Any = {"dropout": dropout, "n_samples": n_samples, "random_state": random_state}
    drops = score_drops(estimator, X, y, sample_weight=sample_weight, metric=metric, **options)
    return float(drops.mean())


def dropout_penalty(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    sample_weight: Any = None,
    dropout: Rates | None = None,
    n_samples: int = 100,
    random_state: Any = 0,
) -> float:
    """The mean loss under dropout, minus the loss without (Zhao, 2021, section 4.1).

    `dropout=None` means the rates of training, so a model trained without dropout gets 0.
    """
    model, passes = measurable(estimator), Passes.of(dropout, n_samples, random_state)
    return float(model.changes_under_dropout(X, y, sample_weight, "loss", passes).mean())


def sample_predictions(
    estimator: Any,
    X: Any,
    *,
    n_samples: int = 100,
    dropout: Rates | None = None,
    random_state: Any = None,
) -> np.ndarray:
    """Predict repeatedly with dropout left on (Gal and Ghahramani, 2016).

    The spread of the samples is the model's uncertainty about its own weights. It leaves out
    the noise in the targets, so it is far narrower than a prediction interval.

    Parameters
    ----------
    estimator : fitted estimator
        A skdropout estimator, or a pipeline, search or target transformer that ends in one.
    X : array-like of shape (n_rows, n_features)
    n_samples : int, default=100
    dropout : float or sequence of floats, default=None
        The rates to sample at. None means those that the model was trained with.
    random_state : int or RandomState, default=None

    Returns
    -------
    ndarray of shape (n_samples, n_rows, ...)
        Each sample is shaped as `predict_proba` of a classifier, or else as `predict`.
    """
    return measurable(estimator).sample_predictions(X, Passes.of(dropout, n_samples, random_state))
