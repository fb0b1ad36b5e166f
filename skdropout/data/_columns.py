"""Describing each column of a table robustly, and choosing its scaling from that."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ._examples import Examples, Matrix
from ._moments import Moments
from ._scaling import FeatureScaling

_SAMPLED_VALUES, _FEWEST_SAMPLED_ROWS, _MOST_SAMPLED_ROWS = 2**19, 64, 8192
_TAIL_SHARE = 0.005
_WILD = 10  # In typical deviations.
_LIMIT = 4  # In standard deviations.
_TAIL_ROOM = 2  # A long tail that many rows attest to is signal, so its limit lies further out.


class Columns(NamedTuple):
    """Statistics with an entry per column, none of which a wild cell moves much."""

    n_rows: float
    mean: np.ndarray
    variance: np.ndarray
    median: np.ndarray
    density: np.ndarray  # The share of values that differ from the median.
    deviation: np.ndarray  # Their median distance from it: 1 for any 0/1 column, however rare.
    lowest: np.ndarray  # Quantiles, which leave out the most extreme rows.
    highest: np.ndarray
    tails: np.ndarray  # For each of those two, how much further out it is than if normal.

    @classmethod
    def of(cls, examples: Examples, earlier: "Columns | None" = None) -> "Columns":
        """Describe these rows, together with those that `earlier` describes."""
        sample = _sample(examples)
        if earlier is not None and earlier.n_rows > max(len(examples), _FEWEST_SAMPLED_ROWS):
            # A batch of a stream may be too small to show that a value is wild.
            reach = np.where(earlier.spread > 0, _WILD * earlier.spread, np.inf)
            limits = {"low": earlier.lowest - reach, "high": earlier.highest + reach}
            sample = replace(FeatureScaling.identity(len(reach)), **limits).apply(sample)
        new = cls._of_sparse(sample) if sparse.issparse(sample) else cls._of_dense(sample)
        if new.n_rows < len(examples) and (unseen := new.density == 0).any():
            new.deviation[unseen] = _largest_distances(examples, new.median)[unseen]
            new.variance[unseen] = new.deviation[unseen] ** 2 / len(examples)
        new = new._replace(n_rows=len(examples))
        return new if earlier is None else new._pooled_with(earlier)

    @classmethod
    def _of_sparse(cls, sample: Matrix) -> "Columns":
        """Most columns may be empty, and one of those stands for them all."""
        is_stored = np.bincount(sample.indices, minlength=sample.shape[1]) > 0
        stored = sample[:, is_stored].toarray()
        n_rows, *statistics = cls._of_dense(np.pad(stored, [(0, 0), (1, 0)]))
        places = is_stored * is_stored.cumsum()
        return cls(n_rows, *(values[..., places] for values in statistics))

    @classmethod
    def _of_dense(cls, sample: np.ndarray) -> "Columns":
        values = np.array(sample.T, order="C")
        values.sort()
        n_sampled, each = values.shape[1], np.arange(len(values))
        median = values[:, (n_sampled - 1) // 2].astype(float)
        distances = np.sort(np.abs(values - values[:, [(n_sampled - 1) // 2]]))
        n_different = np.count_nonzero(distances, axis=1)
        deviation = distances[each, n_sampled - 1 - n_different // 2].astype(float)
        n_in_tail = min(max(1, int(_TAIL_SHARE * n_sampled)), (n_sampled - 1) // 2)
        lowest, highest = values[:, [n_in_tail, -1 - n_in_tail]].T.astype(float)
        deciles = values[:, [n_sampled // 10, -1 - n_sampled // 10]].T
        tails = (np.abs([lowest, highest] - deciles) - np.abs(deciles - median)).clip(0)

        floor = np.minimum(lowest, median - _WILD * deviation)
        ceiling = np.maximum(highest, median + _WILD * deviation)
        _, mean, variance = Moments.of(values.T.clip(floor, ceiling), np.ones(n_sampled))
        density = n_different / n_sampled
        return cls(n_sampled, mean, variance, median, density, deviation, lowest, highest, tails)

    def _pooled_with(self, other: "Columns") -> "Columns":
        moments = Moments(*self[:3]).pooled_with(Moments(*other[:3]))
        share = self.n_rows / moments.total_weight
        ours, theirs = (np.maximum(c.n_rows * c.density, c.deviation > 0) for c in (self, other))
        deviating = ours / np.maximum(ours + theirs, 1)  # Our share of the values that deviate.
        return Columns(
            *moments,
            median=other.median + share * (self.median - other.median),
            density=other.density + share * (self.density - other.density),
            deviation=other.deviation + deviating * (self.deviation - other.deviation),
            lowest=np.minimum(self.lowest, other.lowest),
            highest=np.maximum(self.highest, other.highest),
            tails=other.tails + share * (self.tails - other.tails),
        )

    @property
    def spread(self) -> np.ndarray:
        """The standard deviation, or more for a rare column, which that would blow up."""
        return np.maximum(np.sqrt(self.variance), self.deviation)

    def scaling(self, *, always: bool, keep_zeros: bool) -> FeatureScaling:
        """Limits for any table, and centres and scales unless it is scaled already."""
        reach = np.maximum(_LIMIT * np.sqrt(self.variance), 2 * self.deviation)
        low = np.minimum(self.mean - reach, self.lowest - _TAIL_ROOM * self.tails[0])
        high = np.maximum(self.mean + reach, self.highest + _TAIL_ROOM * self.tails[1])
        if not always and self._are_scaled():
            ones = np.ones(len(low))
            return FeatureScaling(0 * ones, ones, np.minimum(low, -1), np.maximum(high, 1))
        center = np.where(keep_zeros & (self.median == 0), 0, self.mean)
        # A spread within the rounding error of the values is none.
        varies = self.spread > np.maximum(1e-14 * np.abs(self.mean), 1e-30)
        return FeatureScaling(center, np.where(varies, self.spread, 1), low, high)

    def _are_scaled(self) -> bool:
        """Whether every column is of about unit size, or is small for a reason."""
        sizes = np.sqrt(self.mean**2 + self.variance)
        spans = np.maximum(self.highest - self.lowest, self.deviation)
        in_unit_interval = self.lowest.min() >= 0 and self.highest.max() <= 1.01
        rows_have_unit_length = in_unit_interval and 0.5 < sizes @ sizes < 1.2  # As in TF-IDF.
        if (rows_have_unit_length and np.median(self.density) < 0.25) or self._are_components(
            sizes
        ):
            return True
        # A column that is mostly one value, like a pixel at the edge, may span little.
        widest, narrowest = (0.5, 0.05) if in_unit_interval else (0.9, 0.3)
        none_faint = (spans[self.density >= 0.25] >= narrowest).all()
        none_large = self.variance.max() <= 3**2 and np.abs(self.mean).max() <= 1.5
        return bool(none_large and none_faint and spans.max() >= widest)

    def _are_components(self, sizes: np.ndarray) -> bool:
        """Components shrink from first to last, and are centred but for an SVD's first."""
        first, noise = sizes[0], 1e-3 * sizes[0]
        if len(sizes) < 2 or not 0.02 <= first <= 10 or sizes[1] < 0.02 * first:
            return False
        shrink = np.mean(sizes[1:] <= 1.25 * sizes[:-1] + noise) >= 0.9
        centred = (np.abs(self.mean) <= 0.5 * sizes + noise)[1:].all() and abs(self.mean[0]) <= 1
        return bool(shrink and centred and np.median(sizes) < 0.8 * first and sizes.max() <= 10)


def _sample(examples: Examples) -> Matrix:
    rows, n_columns = examples.indices, examples.X.shape[1]
    size = min(max(_SAMPLED_VALUES // n_columns, _FEWEST_SAMPLED_ROWS), _MOST_SAMPLED_ROWS)
    if size < len(rows):
        rows = np.sort(np.random.default_rng(0).choice(rows, size, replace=False))
    return examples.X[rows].astype(examples.dtype, copy=False)


def _largest_distances(examples: Examples, origin: np.ndarray) -> np.ndarray:
    largest = np.zeros(len(origin))
    for x, *_ in examples.chunks(1):
        if sparse.issparse(x):
            np.maximum.at(largest, x.indices, np.abs(x.data - origin[x.indices]))
        else:
            largest = np.maximum.reduce([largest, x.max(axis=0) - origin, origin - x.min(axis=0)])
    return largest
