"""Measures of how a network fares when units are dropped at test time."""

from typing import Any

import numpy as np

from ..estimators import count, seed_from
from ..network import Metric, Rates, Tally, sample_outputs
from ._evaluation import Evaluation

_MOST_STORED_MARGINS = 2**22


def deteriorations_under_dropout(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    sample_weight: Any,
    metric: Metric,
    dropout: Rates | None,
    n_samples: int,
    random_state: Any,
) -> np.ndarray:
    """How much worse the metric gets in each of `n_samples` passes with dropout on."""
    count(100).check("n_samples", n_samples)
    evaluation = Evaluation.of(estimator, X, y, sample_weight, metric)
    state, examples, _ = evaluation
    rates = state.rates(dropout)
    if not rates.any():
        return np.zeros(n_samples)

    generator = np.random.default_rng(seed_from(random_state))
    # Only the AUC keeps a number per row, so only it has to take its samples in rounds.
    at_once = max(1, _MOST_STORED_MARGINS // len(examples)) if metric == "roc_auc" else n_samples
    values: list[float] = []
    while n_left := min(at_once, n_samples - len(values)):
        tallies = [Tally(state.architecture.task, examples, [metric]) for _ in range(n_left)]
        samples = sample_outputs(evaluation.network, examples, rates, n_left, generator)
        for sample, chunk, outputs in samples:
            tallies[sample].add(chunk, outputs)
        values += [totals.value(metric) for totals in tallies]
    return evaluation.deterioration(evaluation.value(), np.array(values))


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
    drops = deteriorations_under_dropout(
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
