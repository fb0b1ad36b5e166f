"""Encoding text, categories and booleans: a 0/1 column for each common level."""

from collections import Counter
from collections.abc import Sequence
from math import isnan
from typing import NamedTuple

import numpy as np

from ._columns import Column, Distinct, Quantities
from ._values import as_level, is_in_local_format, meaning

NOWHERE = -1
_FEWEST_ROWS_OF_A_LEVEL, _MOST_LEVELS = 2, 256


class LevelEncoding(NamedTuple):
    """One column's outputs: its `levels`, then one for rare levels and one for gaps, if flagged."""

    column: int
    levels: np.ndarray
    flags_rare: bool
    flags_gaps: bool

    @property
    def width(self) -> int:
        return len(self.levels) + self.flags_rare + self.flags_gaps

    @property
    def sizes(self) -> list[float]:
        """Each level as a number, or NaN."""
        return [meaning(level)[1] for level in self.levels.tolist()]

    def names(self, input_names: Sequence[str]) -> list[str]:
        name = input_names[self.column]
        flags = [f"{name}:rare"] * self.flags_rare + [f"{name}:missing"] * self.flags_gaps
        return [f"{name}={level}" for level in self.levels] + flags

    def check_dtype(self, column: Column) -> None:
        """Numbers in place of words, such as a category's codes, would all pass as unseen."""
        if not isinstance(column, Quantities) or np.isnan(column.sizes).all():
            return
        if len(self.levels) and all(map(isnan, self.sizes)):
            raise ValueError(
                f"Column {column.name!r} holds text in training, such as "
                f"{str(self.levels[0])!r}, but now holds {column.kind}s. Pass the same labels."
            )

    def places(self, column: Distinct) -> np.ndarray:
        """The output that each row sets to 1, or NOWHERE."""
        known = {level: place for place, level in enumerate(self.levels.tolist())}
        places = [known.get(as_level(value)) for value in column.values]
        if None in places:
            rare = len(self.levels) if self.flags_rare else NOWHERE
            # Another dtype spells a level another way: "01" as 1, or True as 1.0 or "true".
            by_size = {size: place for place, size in enumerate(self.sizes) if not isnan(size)}
            places = [
                by_size.get(size, rare) if place is None else place
                for place, (_, size) in zip(places, column.meanings, strict=True)
            ]
        return column.by_row(places, self.width - 1 if self.flags_gaps else NOWHERE)


class LevelCounts:
    """How often each level of one column occurs in the training rows."""

    def __init__(self, column: Distinct, *, flags_gaps: bool) -> None:
        n_gaps, *counts = np.bincount(column.codes + 1).tolist()
        by_level: Counter[str] = Counter()
        for value, count in zip(column.values, counts, strict=True):
            by_level[as_level(value)] += count
        # Ties go by name, so that the order of rows and of codes does not matter.
        ranked = sorted(
            (-n, level) for level, n in by_level.items() if n >= _FEWEST_ROWS_OF_A_LEVEL
        )
        self.common = [level for _, level in ranked[:_MOST_LEVELS]]
        self.n_levels, self.flags_gaps = len(by_level), flags_gaps and n_gaps > 0
        n_outputs = len(self.common) + (self.n_levels > len(self.common)) + (n_gaps > 0)
        self.is_informative = n_outputs > 1
        if 2 * sum(by_level[level] for level in self.common) < by_level.total():
            _refuse_local_formats(column)

    def encoding(self, column: int, most_levels: int) -> LevelEncoding:
        levels = np.array(sorted(self.common[:most_levels]), dtype=str)
        return LevelEncoding(column, levels, self.n_levels > len(levels), self.flags_gaps)


def _refuse_local_formats(column: Distinct) -> None:
    """As levels, such numbers and dates would be lost among the rare ones without a word."""
    pairs = zip(column.values, column.meanings, strict=True)
    texts = [value for value, (kind, _) in pairs if kind == "text"]
    if texts and not column.is_categorical and all(map(is_in_local_format, texts)):
        raise ValueError(
            f"Column {column.name!r} holds numbers or dates as text in a local format, "
            f"such as {texts[0]!r}. Convert it, for example with pandas.to_datetime or "
            "the `decimal` and `thousands` of read_csv. If these are codes, make it categorical."
        )
