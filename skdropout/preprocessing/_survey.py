"""One look at the training rows, from which encodings with any number of bins follow."""

from ._columns import Column
from ._kinds import EMPTY, MIXED, TEXT, kind_of, sizes_of, text_of
from ._levels import LevelCounts, LevelEncoding
from ._numbers import NumberEncoding, Summary

# Ramps and levels together get at most this many columns, and this many cells (1 GB).
_MOST_COLUMNS, _MOST_CELLS = 1024, 2**28
_LEVELS_ALWAYS_ALLOWED = 8


class Survey:
    """Each column's kind and, by place, the statistics of those that say anything."""

    def __init__(self, columns: list[Column], n_rows: int) -> None:
        self.kinds, self.n_rows = [kind_of(column) for column in columns], n_rows
        self.summaries: dict[int, Summary] = {}
        self.counts: dict[int, LevelCounts] = {}
        for place, (column, kind) in enumerate(zip(columns, self.kinds, strict=True)):
            if kind not in (TEXT, EMPTY):
                summary = Summary(sizes_of(column, kind))
                if summary.is_informative:
                    self.summaries[place] = summary
            if kind in (TEXT, MIXED):
                counts = LevelCounts(text_of(column, kind), flags_gaps=kind == TEXT)
                if counts.is_informative:
                    self.counts[place] = counts

    def encodings(self, n_bins: int) -> tuple[NumberEncoding, list[LevelEncoding]]:
        wanted = [len(summary.edges(n_bins)[1:]) for summary in self.summaries.values()]
        wanted += [len(counts.common) for counts in self.counts.values()]
        share = _largest_share(wanted, min(_MOST_COLUMNS, _MOST_CELLS // self.n_rows))
        most_levels = max(share, _LEVELS_ALWAYS_ALLOWED)
        return NumberEncoding.learn(self.summaries, min(n_bins, share)), [
            counts.encoding(place, most_levels) for place, counts in self.counts.items()
        ]


def _largest_share(wanted: list[int], total: int) -> int:
    """The largest cap on each of `wanted` that keeps their sum within `total`."""
    for n_served, want in enumerate(sorted(wanted)):
        if want > (share := total // (len(wanted) - n_served)):
            return share
        total -= want
    return _MOST_COLUMNS
