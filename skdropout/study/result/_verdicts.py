"""Paired comparisons of test scores, with intervals that allow for overlapping splits."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

_COLUMNS = [
    *("candidate", "baseline", "train_size"),
    *("difference", "ci_low", "ci_high", "n_splits", "verdict"),
]


class PairedScores:
    """A column of a study's test scores, lined up by split."""

    def __init__(self, results: pd.DataFrame, column: str, n_rows: int, *, grouped: bool) -> None:
        self.labels = list(results["candidate"].unique())
        self.sizes = sorted(results["train_size"].unique())
        scores = results.pivot(index="split", columns=["candidate", "train_size"], values=column)
        cells = pd.MultiIndex.from_product([self.labels, self.sizes])
        self._scores = dict(zip(cells, scores.reindex(columns=cells).to_numpy().T, strict=True))
        self._n_rows = n_rows
        self._grouped = grouped
        self._n_test = results["test_size"].mean()

    def by_split(self, label: str, size: int) -> np.ndarray:
        """Return a candidate's score in each split, with NaN where the fit failed."""
        return self._scores[label, size]

    def against(self, baselines: dict[str, str]) -> pd.DataFrame:
        """Compare each of the candidates with its baseline, at each size."""
        rows = [
            (label, baseline, size, *self._judge((label, size), (baseline, size)))
            for label, baseline in baselines.items()
            for size in self.sizes
        ]
        return pd.DataFrame(rows, columns=_COLUMNS)

    def between_sizes(self) -> pd.DataFrame:
        """Compare each candidate at each size with itself at the size before."""
        rows = [
            (label, smaller, size, *self._judge((label, size), (label, smaller)))
            for label in self.labels
            for smaller, size in pairwise(self.sizes)
        ]
        return pd.DataFrame(rows, columns=_COLUMNS)

    def _judge(self, cell: tuple[str, int], reference: tuple[str, int]) -> tuple[Any, ...]:
        scores, reference_scores = self._scores[cell], self._scores[reference]
        complete = np.isfinite(scores) & np.isfinite(reference_scores)
        differences = scores[complete] - reference_scores[complete]
        mean = differences.mean() if len(differences) else np.nan
        half_width = self.half_width(differences, train_size=cell[1])
        low, high = mean - half_width, mean + half_width
        verdict = "helps" if low > 0 else "hurts" if high < 0 else "unclear"
        return mean, low, high, len(differences), verdict

    def half_width(self, differences: np.ndarray, train_size: int) -> float:
        """Return half of a 95% interval for the mean of a value per split.

        The splits reuse rows, so their differences agree more than independent ones would. The
        second term, for shared test rows, is adapted from Nadeau and Bengio (2003), and is theirs
        only at the full training size. The third is empirical, for shared training rows. With
        groups it is larger and ignores the size, since even a small subset draws on most of the
        training groups.
        """
        n_splits = len(differences)
        if n_splits < 2:
            return np.nan
        shared_test = self._n_test / (self._n_rows - self._n_test)
        shared_training = 0.5 if self._grouped else (train_size / (2 * self._n_rows)) ** 2
        inflation = 1 / n_splits + shared_test + shared_training
        return stats.t.ppf(0.975, n_splits - 1) * differences.std(ddof=1) * np.sqrt(inflation)
