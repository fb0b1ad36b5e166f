"""What a single cell means, whatever type holds it."""

import re
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from math import nan
from numbers import Real
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

Kind: TypeAlias = Literal["number", "date", "duration", "text", "gap"]

_GAP_MARKS = {"", "?", "na", "n/a", "nan", "nat", "none", "null", "<na>", "#n/a"}
_TRUTH_VALUES = {"false": 0.0, "true": 1.0}
_NUMERAL = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)")
_ISO_DATE, _ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d"), re.compile(r"\d\d?:\d\d")
_ZERO_PADDED = re.compile(r"0\d+")
# Such as 1,234 or $5 or 12% or 01/02/2024, whose value depends on the writer's conventions.
_LOCAL_FORMAT = re.compile(
    r"[-+]?[$€£¥]?\s?[-+]?\d+(\.\d+|(\.\d{3})*(,\d+)+(\.\d+)?)?\s?[%€]?"
    r"|\d\d?[/.-]\d\d?[/.-](\d\d){1,2}( .*)?"
    r"|(\d{4}/\d\d?/\d\d?|\d\d?[ -][A-Za-z]{3,9}[ -]\d{4}|[A-Za-z]{3,9} \d\d?, \d{4})( .*)?"
)


def meaning(value: Any) -> tuple[Kind, float]:
    """The kind of a value and its size: in seconds for dates and durations, and NaN for text.

    Truth values are text, of size 0 or 1, so that they match columns that hold them as numbers.
    """
    if isinstance(value, str):
        return _meaning_of_text(value.strip())
    if isinstance(value, bool | np.bool_):
        return "text", float(value)
    if isinstance(value, timedelta | np.timedelta64):
        return "duration", pd.Timedelta(value).total_seconds()
    if isinstance(value, Real | Decimal):
        return "number", float(value)
    if isinstance(value, pd.Period):
        value = value.start_time
    if isinstance(value, date | np.datetime64):
        return "date", pd.Timestamp(value).timestamp()
    if isinstance(value, time):
        on_first_day = datetime.combine(date(1970, 1, 1), value, UTC)
        return "duration", on_first_day.timestamp()
    return "text", nan


def _meaning_of_text(text: str) -> tuple[Kind, float]:
    lowered = text.lower()
    if lowered in _GAP_MARKS:
        return "gap", nan
    if _NUMERAL.fullmatch(lowered):
        return "number", float(text)
    try:
        if _ISO_DATE.match(text):
            return meaning(datetime.fromisoformat(text))
        if _ISO_TIME.match(text):
            return meaning(time.fromisoformat(text if text[2] == ":" else f"0{text}"))
    except ValueError:
        pass  # It only began like a date or a time.
    return "text", _TRUTH_VALUES.get(lowered, nan)


def as_level(value: Any) -> str:
    """The name of a value as a category. A gap turns integers into floats, so 1.0 is "1"."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def is_padded_code(value: Any) -> bool:
    return isinstance(value, str) and bool(_ZERO_PADDED.fullmatch(value))


def is_in_local_format(value: Any) -> bool:
    return isinstance(value, str) and bool(_LOCAL_FORMAT.fullmatch(value.strip()))
