"""Checks on features and sample weights, with errors that say what to do."""

import re
from collections.abc import Callable, Iterator
from copy import copy
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import check_array, validate_data

from ._examples import Examples, Matrix, to_dense

_LARGEST_FLOAT32 = float(np.finfo(np.float32).max)
_ENCODE = (
    "Put TableEncoder() before the network in a pipeline, or use DropoutClassifierCV or "
    "DropoutRegressorCV: they take text, categories, dates and gaps as they are."
)
_NUMERIC_TYPE = re.compile(r"u?int\d|float|bool", re.IGNORECASE)  # In pandas and in polars.


def check_features(estimator: BaseEstimator, X: Any, *, reset: bool) -> Matrix:
    """Return `X` as an array or CSR matrix of finite numbers, in the dtype that it came in."""
    has_names = hasattr(estimator, "feature_names_in_")
    # validate_data takes longer than a small prediction, so plain arrays go around it.
    is_plain = _is_array_of_numbers(X) and X.ndim == 2 and not has_names
    if is_plain and (reset or X.shape[1] == estimator.n_features_in_):
        if reset:
            estimator.n_features_in_ = X.shape[1]
        return _check_finite("X", X)
    options = {"accept_sparse": "csr", "ensure_all_finite": False}
    convert = partial(validate_data, estimator, reset=reset, **options)
    if is_polars(X):
        check_columns(estimator, X, reset=reset)
        convert = partial(check_array, estimator=estimator, input_name="X", **options)
    if not sparse.issparse(X):
        return _as_numbers("X", X, convert)
    _check_indices(X)
    return _with_one_entry_per_cell(_check_finite("X", convert(X)))


def check_columns(estimator: BaseEstimator, table: Any, *, reset: bool = False) -> None:
    """Compare the table's columns with those of training or, with `reset`, note them."""
    names = getattr(estimator, "feature_names_in_", None)
    if hasattr(table, "columns"):
        are_same = names is not None and np.asarray(table.columns).tolist() == names.tolist()
    else:
        are_same = names is None and table.shape[1] == getattr(estimator, "n_features_in_", None)
    if reset or not are_same:  # `validate_data` takes longer than encoding one row.
        # scikit-learn 1.7 cannot see the names of a polars 2 frame.
        header = pd.DataFrame(columns=table.columns) if is_polars(table) else table
        validate_data(estimator, header, reset=reset, skip_check_array=True)


def is_polars(X: Any) -> bool:
    return hasattr(X, "get_columns")


def _is_array_of_numbers(values: Any) -> bool:
    return type(values) is np.ndarray and values.dtype.kind in "biuf" and values.size > 0


def check_numbers(name: str, values: Any) -> np.ndarray:
    """Return `values` as a dense array of finite numbers, of one or two dimensions."""
    values = to_dense(values)
    if _is_array_of_numbers(values) and values.ndim in (1, 2):
        return _check_finite(name, values)
    options = {"input_name": name, "ensure_2d": False, "ensure_all_finite": False}
    return _as_numbers(name, values, partial(check_array, **options))


def _as_numbers(name: str, values: Any, convert: Callable[[Any], Matrix]) -> Matrix:
    cure = _ENCODE if name == "X" else "Convert it, or leave those rows out."
    for where, part in _doubtful_parts(values):
        try:
            if (column := np.asarray(part)).dtype.kind == "O":
                column.astype(np.float64)
            elif column.dtype.kind not in "biufc":
                raise ValueError(f"values of type {column.dtype}")
        except (TypeError, ValueError) as error:
            message = f"{name} holds something other than numbers{where} ({error}). {cure}"
            raise type(error)(message) from error
    matrix = convert(values)
    # check_array passes lists that mix numbers with None.
    matrix = matrix.astype(np.float64) if matrix.dtype.kind == "O" else matrix
    return _check_finite(name, matrix, getattr(values, "columns", None))


def _doubtful_parts(values: Any) -> Iterator[tuple[str, Any]]:
    """Yield each part of `values` that may not be numeric, with words that locate it."""
    if hasattr(values, "columns"):
        for index, (label, dtype) in enumerate(zip(values.columns, values.dtypes, strict=True)):
            if not _NUMERIC_TYPE.match(str(dtype)):
                yield f" in the column {label!r}", _safe_indexing(values, index, axis=1)
    else:
        yield "", values


def _check_finite(name: str, matrix: Matrix, labels: Any = None) -> Matrix:
    values = matrix.data if sparse.issparse(matrix) else matrix
    if values.dtype.kind != "f" or values.size == 0:
        return matrix
    largest = max(-float(values.min()), float(values.max()))
    if largest <= _LARGEST_FLOAT32:
        return matrix
    where = ""
    if labels is not None and values.ndim == 2:
        where = f" in the column {labels[int(np.abs(values).max(axis=0).argmax())]!r}"
    if np.isnan(largest):
        raise ValueError(
            f"Input {name} contains NaN or another missing value{where}, which a network cannot "
            f"use. {_ENCODE if name == 'X' else 'Drop those rows.'}"
        )
    raise ValueError(
        f"Input {name} contains infinity or a value too large for float32{where} (magnitude "
        f"{largest:g}). Replace infinities, and rescale large values."
    )


def _check_indices(X: Matrix) -> None:
    """SciPy's routines and the kernel trust a sparse matrix's indices, and crash on bad ones."""
    try:
        if X.format == "coo":
            sparse.coo_array((X.data, X.coords), X.shape)
        elif X.format in ("csr", "csc", "bsr"):
            copy(X).check_format()
    except ValueError as error:
        raise ValueError(f"X is a damaged sparse matrix: {error}. Build it afresh.") from error


def _with_one_entry_per_cell(X: Matrix) -> Matrix:
    if not X.has_canonical_format:
        X = X.astype(np.result_type(X.dtype, np.float32))
        X.sum_duplicates()
    return X


def check_length(name: str, values: np.ndarray, n_rows: int) -> None:
    if len(values) != n_rows:
        raise ValueError(
            f"Found input variables with inconsistent numbers of samples: {name} has "
            f"{len(values)} entries for {n_rows} rows. Pass one per row."
        )


def check_sample_weight(sample_weight: Any, n_rows: int) -> np.ndarray | None:
    if sample_weight is None:
        return None
    if np.isscalar(sample_weight):
        sample_weight = np.full(n_rows, sample_weight)
    weights = check_numbers("sample_weight", sample_weight).astype(np.float64, copy=False)
    if weights.ndim != 1:
        raise ValueError(f"sample_weight has shape {weights.shape}. Pass one number per row.")
    check_length("sample_weight", weights, n_rows)
    if weights.min() < 0:
        raise ValueError(
            f"sample_weight has the negative value {weights.min():g}, which would reward errors. "
            "Use 0 to leave a row out."
        )
    if not weights.any():
        raise ValueError("Every sample_weight is zero. Give at least one row a positive weight.")
    return weights


def assemble(X: Matrix, targets: np.ndarray | None, sample_weight: Any) -> Examples:
    """Put checked features and targets together with their weights."""
    if targets is not None:
        check_length("y", targets, X.shape[0])
    weights = check_sample_weight(sample_weight, X.shape[0])
    return Examples(X, targets, weights).without_weightless_rows()


def check_has_target(estimator: BaseEstimator, y: Any) -> None:
    if y is None:
        raise ValueError(
            f"{type(estimator).__name__} requires y to be passed, but the target y is None."
        )


def check_targets_match(
    examples: Examples, shape: tuple[int, ...], name: str, *, allow_new_classes: bool = False
) -> None:
    """Refuse targets on which a network with targets of this `shape` has no loss."""
    targets = examples.targets_and_weights()[0]
    if targets.shape[1:] != shape:
        raise ValueError(
            f"{name} has rows of shape {targets.shape[1:]}, but the model's targets have shape "
            f"{shape}. Pass the same outputs as in training."
        )
    if targets.ndim == 1 and targets.min() < 0 and not allow_new_classes:
        raise ValueError(
            f"{name} has a class that is not in the training rows, so its loss is undefined. "
            "Use stratified splits, or score by accuracy, which counts such rows as wrong."
        )
