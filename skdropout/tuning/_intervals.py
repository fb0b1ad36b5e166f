"""Conformal prediction intervals, whose widths follow a model of each row's error.

That model predicts the root of the absolute error, which heavy tails sway little.
"""

from typing import NamedTuple

import numpy as np

_MOST_QUANTILES, _USUAL_COVERAGE = 2000, 0.9
_TRUSTS = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0)  # With none, the width is constant.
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
    mean_root = float(shares @ np.sqrt(errors))
    options = [_calibration(errors, roots, shares, mean_root, trust) for trust in _TRUSTS]
    coverage = min(_USUAL_COVERAGE, options[0].coverages[-1])
    half_widths = np.array([option.half_widths(roots, coverage) for option in options])
    # Of the options that are no wider than a constant, take the best by the interval score.
    mean_widths = half_widths @ shares
    scores = mean_widths + np.maximum(errors - half_widths, 0) @ shares / (1 - coverage)
    return options[np.where(mean_widths <= mean_widths[0], scores, np.inf).argmin()]


def _calibration(
    errors: np.ndarray, roots: np.ndarray, shares: np.ndarray, mean_root: float, trust: float
) -> Calibration:
    calibration = Calibration(mean_root, trust, np.empty(0), np.empty(0))
    ratios = errors / calibration.spreads(roots) if mean_root else errors
    order = np.argsort(ratios)
    # The new row counts as one more, whose error may be the largest. Uneven weights make the
    # others count as fewer: their effective number is 1 / sum(shares²).
    coverages = shares[order].cumsum() / (1 + shares @ shares)
    kept = np.unique(np.linspace(0, len(order) - 1, _MOST_QUANTILES).round().astype(int))
    return calibration._replace(coverages=coverages[kept], ratios=ratios[order[kept]])
