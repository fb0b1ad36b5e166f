"""Measures of how a network fares when units are dropped at test time."""

from typing import Any

import numpy as np

from ..network import Metric, Rates
from ._docs import with_shared_docs
from .adapters import METRIC, Sampling, deterioration, measurable


@with_shared_docs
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
    """The score lost in each pass with dropout on (Zhao, 2021, figure 6.2).

    Their mean is `metrics.coadaptation`, and `plotting.CoadaptationDisplay` draws them.

    Parameters
    ----------
    {estimator}
    {X}
    {y}
    {sample_weight}
    {metric}
    {test_time_dropout}
    {n_samples}
    {random_state}

    Returns
    -------
    ndarray of shape (n_samples,)

    Examples
    --------
    {fitted_model}
    >>> score_drops(model, X, y, n_samples=20).shape
    (20,)
    """
    METRIC.check("metric", metric)
    sampling = Sampling.of(dropout, n_samples, random_state)
    changes = measurable(estimator).changes_under_dropout(X, y, sample_weight, metric, sampling)
    return deterioration(changes, metric)


@with_shared_docs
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

    It is large when units are useful only together.

    Parameters
    ----------
    {estimator}
    {X}
    {y}
    {sample_weight}
    {metric}
    {test_time_dropout}
    {n_samples}
    {random_state}

    Returns
    -------
    float
        Positive if the model does worse under dropout.

    Examples
    --------
    {fitted_model}
    >>> coadaptation(model, X, y, dropout=0.8) > coadaptation(model, X, y, dropout=0.2)
    True
    """
    drops = score_drops(
        estimator,
        X,
        y,
        sample_weight=sample_weight,
        metric=metric,
        dropout=dropout,
        n_samples=n_samples,
        random_state=random_state,
    )
    return float(drops.mean())


@with_shared_docs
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

    Parameters
    ----------
    {estimator}
    {X}
    {y}
    {sample_weight}
    dropout : float or sequence of floats, default=None
        None means the noise and the rates of training, so a model trained without dropout gets 0.
        For a skorch net, that is its module's own dropout. A given rate always drops units.
    {n_samples}
    {random_state}

    Returns
    -------
    float

    Examples
    --------
    {fitted_model}
    >>> dropout_penalty(model, X[::2], y[::2]) > 0
    True
    """
    return coadaptation(
        estimator,
        X,
        y,
        sample_weight=sample_weight,
        metric="loss",
        dropout=dropout,
        n_samples=n_samples,
        random_state=random_state,
    )
