"""Deciding in `fit` what each column holds, and holding later tables to that."""

from collections import Counter
from math import isnan, nan

import numpy as np

from ._columns import Column, Distinct, Quantities
from ._values import is_padded_code

TEXT, MIXED, EMPTY = "text", "mixed", "empty"


def kind_of(column: Column) -> str:
    """One of "number", "date", "duration", "text", "mixed" (numbers and text) and "empty"."""
    if isinstance(column, Quantities):
        return EMPTY if np.isnan(column.sizes).all() else column.kind
    counts = Counter(kind for kind, _ in column.meanings if kind != "gap")
    if not column.values:
        return EMPTY
    if column.is_categorical or not counts:
        return TEXT
    kind, count = counts.most_common(1)[0]
    if 2 * count <= counts.total() or kind == TEXT or any(map(is_padded_code, column.values)):
        return TEXT
    if len(counts) == 1:
        return kind
    if kind == "number":
        return MIXED
    raise _unexpected(column, kind)


def sizes_of(column: Column, kind: str) -> np.ndarray:
    """The values of a column that is not text, as numbers. A mixed column's text is NaN."""
    expected = "number" if kind == MIXED else kind
    if isinstance(column, Quantities):
        if column.kind != expected and not np.isnan(column.sizes).all():
            raise _unexpected(column.distinct(), expected)
        return column.sizes
    if kind == MIXED:
        return column.by_row([s if k == expected else nan for k, s in column.meanings], nan)
    if not all(_fits(*meaning, expected) for meaning in column.meanings):
        raise _unexpected(column, expected)
    return column.by_row([size for _, size in column.meanings], nan)


def text_of(column: Column, kind: str) -> Distinct:
    """The values of a text column, or those of a mixed one with its numbers as gaps."""
    distinct = column.distinct()
    if kind == TEXT:
        return distinct
    return distinct.keeping([k not in ("number", "gap") for k, _ in distinct.meanings])


def _fits(kind: str, size: float, expected: str) -> bool:
    is_truth_value = kind == TEXT and not isnan(size)
    return kind in (expected, "gap") or (is_truth_value and expected == "number")


def _unexpected(column: Distinct, expected: str) -> ValueError:
    pairs = zip(column.values, column.meanings, strict=True)
    value = next(value for value, meaning in pairs if not _fits(*meaning, expected))
    return ValueError(
        f"Column {column.name!r} holds {expected}s in training, but has the value {value!r}. "
        f"Convert it to a {expected}, or replace it with None to mark a gap."
    )
