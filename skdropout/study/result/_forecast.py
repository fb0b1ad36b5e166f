"""Extending a learning curve beyond the sizes that were fitted.

The curve is `a - b / rows**0.4`, fitted mostly to the largest sizes. Fitting the exponent too
lets the steep start of a curve dictate an early plateau. The constants were chosen on tables that
the backtest, examples/studies/forecasts.py, does not use.
"""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import get_scorer_names

from ._verdicts import PairedScores

_EXPONENT = 0.4
_WEIGHT_POWER = 3  # Half the rows, an eighth of the weight.
_DOUBT = 0.75  # The curve's shape may be wrong by this share of the gain that it promises.
_FURTHEST = 8  # Times the largest size: as far as the backtest goes.
_SMALLEST_USED = 1 / 20
_NEIGHBOUR_RANGE = (0.2, 0.8)
_UNBOUNDED_SCORES = ("mutual_info_score", "positive_likelihood_ratio")


def forecast(scores: PairedScores, train_sizes: Any, score_name: str) -> pd.DataFrame:
    """Tabulate each candidate's expected score and its interval at each of `train_sizes`."""
    fitted = np.array(scores.sizes)
    wanted = _checked_sizes(train_sizes, fitted)
    largest, used = fitted[-1], fitted[fitted >= _SMALLEST_USED * fitted[-1]]
    rows = []
    for label in scores.labels:
        curves = np.array([scores.by_split(label, size) for size in used])
        levels, slopes = _fit_curves(used / largest, curves[:, np.isfinite(curves).all(axis=0)])
        ceiling = _ceiling(score_name, curves)
        for size in wanted:
            gains = slopes * _progress(size / largest)
            level, gain = (levels.mean(), gains.mean()) if len(gains) else (np.nan, np.nan)
            half_width = np.hypot(scores.half_width(levels + gains, largest), _DOUBT * gain)
            # A falling curve is far more often luck than a trend.
            steps = max(gain, 0) + np.array([0, -half_width, half_width])
            rows.append((label, size, *(_approach(ceiling, level, step) for step in steps)))
    return pd.DataFrame(rows, columns=["candidate", "train_size", "score", "ci_low", "ci_high"])


def _progress(ratio: Any) -> Any:
    """The share of the remaining gain that `ratio` times as many rows bring."""
    return 1 - ratio**-_EXPONENT


def _fit_curves(ratios: np.ndarray, curves: np.ndarray) -> np.ndarray:
    """Return, by split, the score at the largest size and the gain that endless rows would add."""
    design = np.column_stack([np.ones(len(ratios)), _progress(ratios)])
    root_weights = np.sqrt(ratios**_WEIGHT_POWER)[:, None]
    return np.linalg.pinv(root_weights * design) @ (root_weights * curves)


def _approach(ceiling: float, level: float, step: float) -> float:
    """Add `step` to `level`, damped so that it only nears the ceiling."""
    room = ceiling - level
    if step > 0 and 0 < room < np.inf:
        step = -room * np.expm1(-step / room)
    return np.minimum(level + step, ceiling)


def _ceiling(score_name: str, seen: np.ndarray) -> float:
    """The best possible value of one of scikit-learn's scores. Of any other it is unknown."""
    if score_name not in get_scorer_names() or score_name in _UNBOUNDED_SCORES:
        return np.inf
    ceiling = 0.0 if score_name.startswith("neg_") else 1.0
    return np.inf if (seen > ceiling).any() else ceiling


def _checked_sizes(train_sizes: Any, fitted: np.ndarray) -> list[int]:
    largest = int(fitted[-1])
    low, high = (round(share * largest) for share in _NEIGHBOUR_RANGE)
    if not ((low <= fitted[:-1]) & (fitted[:-1] <= high)).any():
        raise ValueError(
            f"The study's sizes, {fitted.tolist()}, do not show how fast the score still rises at "
            f"{largest:,} rows. Run it again with a size from {low:,} to {high:,} as well."
        )
    sizes = np.ravel(train_sizes).tolist()
    if not sizes or not all(isinstance(size, Integral) for size in sizes):
        raise ValueError(
            f"{train_sizes=} is not a list of numbers of rows. Pass integers, as in "
            f"[{2 * largest}, {4 * largest}]."
        )
    if outside := [size for size in sizes if not largest < size <= _FURTHEST * largest]:
        raise ValueError(
            f"Cannot forecast {outside[0]:,} rows. Forecasts are tested from the largest size "
            f"fitted, {largest:,}, to {_FURTHEST} times that, so pass sizes from {largest + 1:,} "
            f"to {_FURTHEST * largest:,}. summary() has the scores at the sizes fitted."
        )
    return sorted(set(sizes))
