"""Conformal prediction intervals, whose widths follow a model of each row's error.

That model predicts the root of the absolute error, which heavy tails sway little.
"""

from typing import NamedTuple

import numpy as np

_MOST_QUANTILES = 2000
_LEAST_SHARE_OF_MEAN_ROOT = 0.25


class Calibration(NamedTuple):
    """For one output: how far to trust the predicted roots, and the errors' sizes against them."""

    mean_root: float
    trust: float
    coverages: np.ndarray
    ratios: np.ndarray

    def spreads(self, roots: np.ndarray) -> np.ndarray:
        trusted = self.mean_root + self.trust * (roots - self.mean_root)
        return np.maximum(trusted, _LEAST_SHARE_OF_MEAN_ROOT * self.mean_root) ** 2

    def half_widths(self, roots: np.ndarray, coverage: float) -> np.ndarray:
        """They are infinite if too few rows were held out to vouch for this `coverage`."""
        place = np.searchsorted(self.coverages, coverage - 1e-12)
        if place == len(self.ratios):
            return np.full(len(roots), np.inf)
        return self.ratios[place] * self.spreads(roots)


def calibrate(errors: np.ndarray, roots: np.ndarray, sample_weight: np.ndarray) -> Calibration:
    """Learn from out-of-fold absolute `errors`, and out-of-fold predictions of their `roots`."""
    shares = sample_weight / sample_weight.sum()
    mean_root, departures = float(shares @ np.sqrt(errors)), roots - shares @ roots
    variance, covariance = shares @ departures**2, shares @ (departures * np.sqrt(errors))
    # Where the model of the errors knows nothing, the widths become constant.
    trust = float(np.clip(covariance / variance, 0, 1)) if variance > 0 else 0.0
    calibration = Calibration(mean_root, trust, np.empty(0), np.empty(0))

    ratios = errors / calibration.spreads(roots) if mean_root else errors
    order = np.argsort(ratios)
    # The new row counts as one more, whose error may be the largest.
    coverages = shares[order].cumsum() * len(order) / (len(order) + 1)
    kept = np.unique(np.linspace(0, len(order) - 1, _MOST_QUANTILES).round().astype(int))
    return calibration._replace(coverages=coverages[kept], ratios=ratios[order[kept]])
