"""The transformer."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ..data import check_columns, number
from ._columns import Column, as_table, read_columns, read_for_transform, take_rows
from ._kinds import TEXT, sizes_of, text_of
from ._levels import NOWHERE, LevelEncoding
from ._numbers import NumberEncoding
from ._survey import Survey

FORMAT_VERSION = 2
WHOLE_NUMBER = number(lambda value: value >= 0, "an integer from 0 up", Integral)

_CELLS_AT_A_TIME = 2**16


class TableEncoder(TransformerMixin, BaseEstimator):
    """Turn a raw table into float32 features for a network.

    It takes an array, or a pandas or polars frame, and never looks at the target.

    - A number gives a standardized column, softly limited to ±4, and a ramp for each quantile bin:
      the piecewise-linear encoding of Gorishniy, Rubachev and Babenko (2022).
    - Dates, times and durations count as numbers, and so does text that spells plain numbers or
      ISO 8601 dates.
    - Other text, categories and booleans are one-hot. Rare and unseen levels share a column.
    - A gap is filled with the median, and flagged in a column of its own if training had gaps.
    - A constant column, an empty one and one of text IDs give nothing.

    Parameters
    ----------
    n_bins : int, default=16
        The most ramps that a number gets; 0 leaves them out. They help a network to learn steps
        and wiggles. Very wide or very long tables get fewer, so that the output stays bounded.

    Attributes
    ----------
    kinds_ : ndarray of shape (n_features_in_,)
        How each column is read: as "number", "date", "duration", "text", "mixed" (numbers with
        some text among them) or "empty".
    numbers_ : NumberEncoding
        The arrays that encode the numbers, dates and durations, whose outputs come first.
    levels_ : list of LevelEncoding
        The levels of each text or mixed column, in the order of their outputs.
    n_features_in_ : int
        The number of columns in training.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if all were strings.

    Examples
    --------
    >>> import pandas as pd
    >>> frame = pd.DataFrame({"age": [21, 35, None, 60], "town": ["Ely", "Rye", "Ely", "Looe"]})
    >>> TableEncoder(n_bins=2).fit(frame).get_feature_names_out().tolist()
    ['age', 'age:missing', 'age:bin_0', 'age:bin_1', 'town=Ely', 'town:rare']
    """

    __module__ = "skdropout"  # Saved files name the class by its public path.

    def __init__(self, n_bins: int = 16) -> None:
        self.n_bins = n_bins

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn each column's kind, scale, bins and levels. `y` is ignored."""
        self._read_and_learn(X)
        return self

    def transform(self, X: Any) -> np.ndarray:
        """The features, of shape (n_rows, n_features_out). They are always finite."""
        if not hasattr(self, "kinds_"):  # Asking first saves building the tags.
            check_is_fitted(self)
        table = as_table(X)
        check_columns(self, table)
        return self._encode(read_for_transform(table), len(table))

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        """`fit` and then `transform`, reading the table once."""
        return self._encode(*self._read_and_learn(X))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The outputs' names, such as "age", "age:bin_0", "age:missing" and "town=Ely".

        Parameters
        ----------
        input_features : array-like of str, default=None
            The columns' names. None takes those of training, or else "x0", "x1" and so on.
        """
        check_is_fitted(self)
        given = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        names = self.numbers_.names(given)
        names += [name for encoding in self.levels_ for name in encoding.names(given)]
        return np.array(names or ["constant"], dtype=object)

    def _read_and_learn(self, X: Any) -> tuple[list[Column], int]:
        WHOLE_NUMBER.check("n_bins", self.n_bins)
        table = as_table(X)
        columns = read_columns(table)
        self._learn(table, Survey(columns, len(table)))
        return columns, len(table)

    def _learn(self, table: Any, survey: Survey) -> None:
        check_columns(self, table, reset=True)
        self.numbers_, self.levels_ = survey.encodings(self.n_bins)
        self.kinds_ = np.array(survey.kinds)

    def _encode(self, columns: list[Column], n_rows: int) -> np.ndarray:
        kinds, start = self.kinds_.tolist(), self.numbers_.width
        width = start + sum(encoding.width for encoding in self.levels_)
        out = np.zeros((n_rows, max(width, 1)), np.float32)  # A network needs at least one input.
        if sizes := [sizes_of(columns[j], kinds[j]) for j in self.numbers_.columns.tolist()]:
            step = max(_CELLS_AT_A_TIME // start, 64)
            for first in range(0, n_rows, step):
                rows = slice(first, first + step)
                x = np.array([values[rows] for values in sizes], np.float64).T.copy()
                self.numbers_.write(x, out[rows, :start])
        for encoding in self.levels_:
            column, kind = columns[encoding.column], kinds[encoding.column]
            if kind == TEXT:
                encoding.check_dtype(column)
            places = encoding.places(text_of(column, kind))
            placed = np.nonzero(places != NOWHERE)[0]
            out[placed, start + places[placed]] = 1
            start += encoding.width
        return out

    def __getstate__(self) -> dict[str, Any]:
        attributes = {**super().__getstate__(), "format_version": FORMAT_VERSION}
        if "kinds_" in attributes:
            attributes["numbers_"] = self.numbers_._asdict()
            attributes["levels_"] = [encoding._asdict() for encoding in self.levels_]
        return attributes

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        attributes = dict(attributes)
        if (version := attributes.pop("format_version")) > FORMAT_VERSION:
            raise ValueError(
                f"This encoder was saved in format {version}, which is newer than the installed "
                f"skdropout's {FORMAT_VERSION}. Upgrade skdropout to load it."
            )
        if "kinds_" in attributes:
            attributes["numbers_"] = NumberEncoding(**attributes["numbers_"])
            attributes["levels_"] = [LevelEncoding(**fields) for fields in attributes["levels_"]]
        super().__setstate__(attributes)


def encode_together(encoders: Sequence[TableEncoder], table: Any) -> list[np.ndarray]:
    """What each of several encoders makes of a checked table, which is read only once."""
    columns = read_for_transform(table)
    return [encoder._encode(columns, len(table)) for encoder in encoders]


class Encodings(dict[int, tuple[TableEncoder, np.ndarray]]):
    """By `n_bins`, an encoder that has learned from `rows` and its features for all of `table`.

    Each is made when it is first asked for, and the table is read only once.
    """

    def __init__(self, table: Any, rows: np.ndarray | None) -> None:
        self.table, self.columns = table, read_columns(table)
        if rows is None:
            self.survey = Survey(self.columns, len(table))
        else:
            self.survey = Survey(read_columns(take_rows(table, rows)), len(table))

    def __missing__(self, n_bins: int) -> tuple[TableEncoder, np.ndarray]:
        encoder = TableEncoder(n_bins)
        encoder._learn(self.table, self.survey)
        return self.setdefault(n_bins, (encoder, encoder._encode(self.columns, len(self.table))))
