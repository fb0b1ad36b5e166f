"""Reading columns, so that nothing else depends on the library or the dtype that held them."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.validation import check_array

from ..data import is_polars
from ._values import Kind, meaning

_SECOND, _FIRST = np.timedelta64(1, "s"), np.zeros(1, np.int64)


@dataclass
class Quantities:
    """A column whose dtype says that it holds numbers, dates or durations. A gap is NaN."""

    name: Any
    kind: Kind
    sizes: np.ndarray

    def distinct(self) -> "Distinct":
        codes, sizes = pd.factorize(self.sizes)
        if self.kind != "number":
            sizes = pd.to_timedelta(sizes, unit="s")
            sizes = sizes + pd.Timestamp(0) if self.kind == "date" else sizes
        return Distinct(self.name, sizes.tolist(), codes)


@dataclass
class Distinct:
    """Any other column, as its distinct values and each row's place among them. A gap is -1."""

    name: Any
    values: list[Any]
    codes: np.ndarray
    is_categorical: bool = False

    def distinct(self) -> "Distinct":
        return self

    @cached_property
    def meanings(self) -> list[tuple[Kind, float]]:
        return [meaning(value) for value in self.values]

    def by_row(self, by_value: Any, gap: float) -> np.ndarray:
        return np.array([*by_value, gap])[self.codes]

    def keeping(self, is_kept: list[bool]) -> "Distinct":
        """The column with a gap in place of each other value."""
        places = np.where(is_kept, np.cumsum(is_kept, dtype=np.int64) - 1, -1)
        values = list(compress(self.values, is_kept))
        return replace(self, values=values, codes=self.by_row(places, -1))


Column = Quantities | Distinct


def as_table(X: Any) -> Any:
    """`X` as a frame or a two-dimensional array, with at least one row and one column."""
    if sparse.issparse(X):
        raise TypeError(
            "TableEncoder takes dense tables, but X is sparse. The estimators take a sparse matrix "
            "as it is, with no encoder."
        )
    if isinstance(X, dict) or hasattr(type(X), "collect"):
        cure = "pandas.DataFrame(X)" if isinstance(X, dict) else "X.collect()"
        raise TypeError(f"X is a {type(X).__name__}, which is not a table yet. Pass {cure}.")
    if isinstance(X, np.ma.MaskedArray):
        X = np.where(np.ma.getmaskarray(X), np.array(None), X.data)
    if hasattr(X, "column_names"):  # As an array, an Arrow table would lose its names and types.
        X = X.to_pandas()
    if not (isinstance(X, pd.DataFrame) or is_polars(X)):
        # NumPy would turn a list's numbers and gaps into text if it held any.
        rows = np.array(X, dtype=object) if isinstance(X, list | tuple) else X
        return check_array(rows, dtype=None, ensure_all_finite=False, input_name="X")
    if 0 in X.shape:
        raise ValueError(f"X has shape {X.shape}. Pass at least one row and one column.")
    return X


def take_rows(table: Any, rows: slice | np.ndarray) -> Any:
    return table.iloc[rows] if isinstance(table, pd.DataFrame) else table[rows]


def read_columns(table: Any) -> list[Column]:
    """The columns of what `as_table` returns. Plain numbers are not copied."""
    if isinstance(table, pd.DataFrame):
        return [_from_pandas(name, series) for name, series in table.items()]
    if is_polars(table):
        return [_from_polars(series) for series in table.get_columns()]
    return [_from_array(position, values) for position, values in enumerate(table.T)]


def read_for_transform(table: Any) -> list[Column]:
    """`read_columns`, but a lone row goes by its values: a Series for each would be far slower."""
    if not (isinstance(table, pd.DataFrame) and len(table) == 1):
        return read_columns(table)
    [values] = table.to_numpy(object).tolist()
    return list(map(_from_value, table.columns.tolist(), values))


def _from_value(name: Any, value: Any) -> Column:
    if type(value) in (float, int):
        return Quantities(name, "number", np.array([float(value)]))
    if type(value) is str and value.strip():
        return Distinct(name, [value], _FIRST)
    return _factorized(name, np.fromiter([value], object))


def _from_polars(series: Any) -> Column:
    if type(series.dtype).__name__ in ("Categorical", "Enum"):
        return _factorized(series.name, series.to_numpy(), is_categorical=True)
    if series.dtype.is_nested():
        raise _holds_containers(series.name)
    series = series.cast(float) if series.dtype.is_numeric() else series
    return _from_array(series.name, series.to_numpy())


def _from_pandas(name: Any, series: pd.Series) -> Column:
    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        return _from_array(name, series.values)
    if dtype.kind in "iuf":
        return _from_array(name, series.to_numpy(np.float64, na_value=np.nan))
    if dtype.kind == "M":
        return _from_array(name, pd.DatetimeIndex(series).to_numpy("datetime64[us]"))
    is_categorical = dtype.name.startswith(("category", "dictionary"))
    return _factorized(name, series.array, is_categorical=is_categorical)


def _from_array(name: Any, values: np.ndarray) -> Column:
    match values.dtype.kind:
        case "i" | "u" | "f":
            return Quantities(name, "number", values)
        case "M":
            return Quantities(name, "date", (values - np.datetime64(0, "s")) / _SECOND)
        case "m":
            return Quantities(name, "duration", values / _SECOND)
        case "c":
            raise ValueError(
                f"Complex data not supported, as in column {name!r}. Pass its real and imaginary "
                "parts as two columns."
            )
    return _factorized(name, values)


def _factorized(name: Any, values: Any, *, is_categorical: bool = False) -> Distinct:
    try:
        codes, distinct = (
            pd.factorize(values) if isinstance(values, np.ndarray) else values.factorize()
        )
    except (TypeError, NotImplementedError) as error:
        raise _holds_containers(name) from error
    column = Distinct(name, distinct.tolist(), codes, is_categorical)
    is_filled = [not isinstance(value, str) or bool(value.strip()) for value in column.values]
    return column if all(is_filled) else column.keeping(is_filled)


def _holds_containers(name: Any) -> TypeError:
    return TypeError(
        f"Column {name!r} holds lists, dicts or other containers, but each cell of the argument "
        "must be a string, a number, a date or a gap. Spread them over several columns."
    )
