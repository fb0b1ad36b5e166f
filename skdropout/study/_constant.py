"""The score of ignoring the features: the bar that every candidate should clear."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier, DummyRegressor

from ._readings import Rows


def constant_score(
    scorer: Callable[..., float], train: Rows, test: Rows, *, classifying: bool
) -> float:
    """Score on the test rows the constant that does best on the training rows.

    It is NaN if the scorer cannot judge a constant, as one that reads a network's weights cannot.
    """
    with warnings.catch_warnings(action="ignore"):  # Precision, for one, is undefined for some.
        try:
            constants = [model.fit(*train) for model in _constants(train[1], classifying)]
            best = max(constants, key=lambda model: scorer(model, *train))
            return float(scorer(best, *test))
        except Exception:
            return np.nan


def _constants(y: Any, classifying: bool) -> list[Any]:
    if not classifying:  # The best under squared and under absolute error.
        return [DummyRegressor(strategy="mean"), DummyRegressor(strategy="median")]
    base_rates = DummyClassifier(strategy="prior")
    if np.ndim(y) > 1 or len(classes := np.unique(y)) != 2:
        return [base_rates]
    # Under F1 or recall, it is best to always predict the positive class, however rare.
    return [base_rates, *(DummyClassifier(strategy="constant", constant=[c]) for c in classes)]
