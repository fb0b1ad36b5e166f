"""Checking class labels, and numbering them."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import column_or_1d

from ._examples import to_dense


def check_labels(y: Any, name: str = "y") -> np.ndarray:
    """`y` as a vector of labels, or a matrix of 0/1 indicators."""
    y = np.asarray(to_dense(y))
    if y.dtype.kind not in "biuU" and np.any(pd.isna(y)):
        raise ValueError(f"Input {name} contains NaN or another missing label. Drop those rows.")
    if y.dtype.kind == "O":
        y = pd.Series(y.ravel(), dtype=object).infer_objects().to_numpy().reshape(y.shape)
    if y.dtype.kind == "f" and np.isinf(y).any():
        raise ValueError(f"Input {name} contains infinity, which is no label. Drop those rows.")
    if y.ndim == 2 and y.shape[1] == 1:
        y = column_or_1d(y, warn=True)
    if fault := _fault_in(y):
        raise ValueError(
            f"Unknown label type: {name} {fault}. Pass one label per row, all whole numbers or all "
            "text, or a 0/1 matrix for multilabel. For quantities, use DropoutRegressor."
        )
    return y


def _fault_in(y: np.ndarray) -> str | None:
    kind = y.dtype.kind
    if y.ndim not in (1, 2) or y.size == 0:
        return f"has shape {y.shape}"
    if kind == "f" and (fractions := y[y != np.floor(y)]).size:
        return f"is continuous, with values such as {fractions[0]:g}"
    if y.ndim == 2:
        are_indicators = kind in "biuf" and y.min() >= 0 and y.max() <= 1
        return None if are_indicators else "is multiclass-multioutput, with values beyond 0 and 1"
    if kind == "O" and not all(issubclass(each, str) for each in set(map(type, y))):
        return f"holds objects of the types {sorted({type(label).__name__ for label in y})}"
    return None if kind in "biufUO" else f"holds values of type {y.dtype}"


def encode_labels(y: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Each label's position in `classes`, or -1; or else the indicators as floats."""
    if y.ndim == 2:
        return y.astype(np.float32)
    positions = {label: position for position, label in enumerate(classes.tolist())}
    labels = np.unique(y)
    found = np.array([positions.get(label, -1) for label in labels.tolist()])
    return found[labels.searchsorted(y)]
