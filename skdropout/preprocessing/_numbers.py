"""Encoding numbers: a scaled and softly limited copy of each, a flag for gaps, and ramps."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

SOFT_LIMIT = 4.0
_TAIL = 0.01  # The share of rows at each end that cannot sway the scale.
_MOST_ROWS_TO_CENTRE_RAMPS_BY = 4096


class NumberEncoding(NamedTuple):
    """`flagged` and `ramp_sources` are places in `columns`, which are places in the table."""

    columns: np.ndarray
    fills: np.ndarray
    centres: np.ndarray
    scales: np.ndarray
    flagged: np.ndarray
    ramp_sources: np.ndarray
    ramp_starts: np.ndarray
    ramp_slopes: np.ndarray
    ramp_heights: np.ndarray
    ramp_means: np.ndarray

    @classmethod
    def learn(cls, columns: dict[int, "Summary"], n_bins: int) -> "NumberEncoding":
        summaries = list(columns.values())
        ramps = [summary.ramps(n_bins) for summary in summaries]
        return cls(
            np.array(list(columns), dtype=np.int64),
            np.array([summary.fill for summary in summaries]),
            np.array([summary.centre for summary in summaries]),
            np.array([summary.scale for summary in summaries]),
            np.flatnonzero([summary.has_gaps for summary in summaries]),
            np.repeat(np.arange(len(ramps)), [each.shape[1] for each in ramps]),
            *np.hstack([np.empty((4, 0)), *ramps]),
        )

    @property
    def width(self) -> int:
        return len(self.columns) + len(self.flagged) + len(self.ramp_sources)

    def names(self, input_names: Sequence[str]) -> list[str]:
        own = [input_names[column] for column in self.columns]
        sources = self.ramp_sources
        bins = np.arange(len(sources)) - np.searchsorted(sources, sources)
        return [
            *own,
            *(f"{own[source]}:missing" for source in self.flagged),
            *(f"{own[source]}:bin_{k}" for source, k in zip(sources, bins, strict=True)),
        ]

    def write(self, x: np.ndarray, out: np.ndarray) -> None:
        """Encode the float64 rows `x`, which hold `columns` and are overwritten."""
        first_flag, first_ramp = len(self.columns), len(self.columns) + len(self.flagged)
        gaps = np.isnan(x)
        out[:, first_flag:first_ramp] = gaps[:, self.flagged]
        np.copyto(x, self.fills, where=gaps)
        with np.errstate(over="ignore"):
            ramps = x.take(self.ramp_sources, axis=1)
            ramps -= self.ramp_starts
            ramps *= self.ramp_slopes
            x -= self.centres
            x /= self.scales
        np.minimum(np.maximum(ramps, 0, out=ramps), self.ramp_heights, out=ramps)
        np.subtract(ramps, self.ramp_means, out=out[:, first_ramp:])
        x.clip(-1e9, 1e9, out=x)  # Infinity would give NaN.
        out[:, :first_flag] = x / np.sqrt(1 + x * x / SOFT_LIMIT**2)


class Summary:
    """What the encoding needs to know of one column of training rows."""

    def __init__(self, values: np.ndarray) -> None:
        ordered = np.sort(values[np.isfinite(values)]).astype(np.float64, copy=False)
        ordered = ordered if len(ordered) else np.zeros(1)
        self.has_gaps = bool(np.isnan(values).any())
        self.fill = ordered[len(ordered) // 2]
        self.centre, self.scale = _centre_and_scale(ordered)
        self.is_informative = self.has_gaps or bool(values.min() < values.max())
        # Evenly spaced order statistics stand for the column, so that it need not be kept.
        self.sample = _evenly_spaced(ordered, _MOST_ROWS_TO_CENTRE_RAMPS_BY)
        self.distinct = np.unique(self.sample)

    def edges(self, n_bins: int) -> np.ndarray:
        """Empty if there would be one bin, whose ramp would repeat the scaled column."""
        edges = self.distinct if n_bins > 1 else self.distinct[:0]
        if len(edges) > n_bins + 1:
            edges = np.unique(_evenly_spaced(self.sample, n_bins + 1))
        return edges if len(edges) > 2 else edges[:0]

    def ramps(self, n_bins: int) -> np.ndarray:
        """Rows of starts, slopes, heights and means, with a column for each ramp."""
        edges = self.edges(n_bins)
        starts, widths = edges[:-1], np.maximum(np.diff(edges), 1e-300)
        # With this height a column's ramps together vary about as much as its scaled copy.
        heights = np.full(len(starts), 2 / np.sqrt(max(len(starts), 1)))
        # The rows above a bin have climbed its whole ramp, and those inside it a part.
        inside = self.sample[: np.searchsorted(self.sample, edges[-1]) if len(edges) else 0]
        bins = np.searchsorted(starts, inside, side="right") - 1
        parts = np.bincount(bins, (inside - starts[bins]) / widths[bins], len(starts))
        climbed = 1 + (parts - np.searchsorted(self.sample, edges[1:])) / len(self.sample)
        return np.array([starts, heights / widths, heights, heights * climbed])


def _evenly_spaced(ordered: np.ndarray, count: int) -> np.ndarray:
    if len(ordered) <= count:
        return ordered
    return ordered[np.linspace(0, len(ordered) - 1, count).round().astype(np.int64)]


def _centre_and_scale(ordered: np.ndarray) -> tuple[float, float]:
    """The mean and standard deviation, with the tails pulled in unless nothing else varies."""
    n_pulled = min(int(np.ceil(_TAIL * len(ordered))), (len(ordered) - 1) // 2)
    low, high = ordered[n_pulled], ordered[-1 - n_pulled]
    if low == high:
        low, high = ordered[0], ordered[-1]
    if low == high:
        return low, 1e300  # Nothing was learned about other finite values, so they change nothing.
    unit = max(abs(low), abs(high))  # Squares must neither overflow nor vanish.
    pulled = ordered.clip(low, high) / unit
    return unit * pulled.mean(), unit * pulled.std()
