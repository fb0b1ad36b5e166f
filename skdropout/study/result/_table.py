"""A study's table, kept to values that any release can load."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd


def plain_value(value: Any) -> Any:
    """Return numbers, text, None and tuples of them as built-in values, and the rest as text."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return tuple(plain_value(item) for item in value)
    if value is None or type(value) in (bool, int, float, str):
        return value
    return " ".join(str(getattr(value, "__name__", value)).split())


def make_table(columns: Mapping[str, list[Any]]) -> pd.DataFrame:
    """Build `results_` from lists, keeping a parameter of None apart from a missing one."""
    return pd.DataFrame(
        {
            name: pd.Series(values, dtype=object) if None in values else values
            for name, values in columns.items()
        }
    )
