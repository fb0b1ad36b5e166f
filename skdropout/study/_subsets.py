"""Which rows each fit of a study trains and tests on."""

import copy
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import check_cv

from ..data import Partition, hold_out, stratified_order
from ._limits import MOST_SPLITS, check_count

_TEST_FRACTION = 0.2
_N_DEFAULT_SIZES = 6


@dataclass(frozen=True)
class Split:
    """A test set, and a pool of training rows whose prefixes are the training subsets."""

    pool: np.ndarray
    test: np.ndarray
    model_seed: int


def count_rows(data: Any) -> int:
    """Return the length of an array, a frame, a sparse matrix or a list."""
    return data.shape[0] if hasattr(data, "shape") else len(data)


def make_strata(y: Any, n_rows: int, *, classifying: bool) -> np.ndarray:
    """Number each row's class. Without one label per row, all rows share a stratum."""
    if classifying and np.ndim(y) > 0 and np.shape(y)[1:] in ((), (1,)):
        return _codes(y)
    return np.zeros(n_rows, dtype=np.intp)


def make_splits(cv: Any, X: Any, y: Any, groups: Any, strata: np.ndarray, seed: int) -> list[Split]:
    """Split the rows. A split depends on its position only, so a study can be extended."""
    if isinstance(cv, Integral):
        if cv < 1:
            raise ValueError(f"{cv=} gives no split. Pass the number of splits, as in cv=10.")
        check_count(int(cv), "splits", "cv")
        group_codes = None if groups is None else _codes(groups)
        pairs: Iterable[Any] = (
            _test_split(strata, group_codes, np.random.default_rng([seed, index, 0]))
            for index in range(int(cv))
        )
    else:
        if isinstance(cv, Iterator):  # It may be endless.
            cv = list(islice(cv, MOST_SPLITS + 1))
        splitter = copy.copy(check_cv(cv, y, classifier=bool(strata.any())))
        if hasattr(splitter, "get_n_splits"):
            check_count(splitter.get_n_splits(X, y, groups), "splits", "cv")
        if getattr(splitter, "random_state", seed) is None:
            splitter.random_state = seed
        pairs = splitter.split(X, y, groups)

    splits = []
    all_rows = np.arange(len(strata))
    for index, (train, test) in enumerate(pairs):
        if len(train) == 0 or len(test) == 0:
            raise ValueError(
                f"Split {index} has {len(train)} training and {len(test)} test rows, and a study "
                "needs both. Pass more rows, or another cv."
            )
        rng = np.random.default_rng([seed, index, 1])
        model_seed = int(rng.integers(2**30))
        train = all_rows[train]  # A splitter may yield lists or boolean masks.
        pool = train[stratified_order(strata[train], rng)]
        splits.append(Split(pool, all_rows[test], model_seed))
    if not splits:
        raise ValueError(f"{cv=} gives no split. If it is a generator, it is used up: pass a list.")
    return splits


def resolve_sizes(train_sizes: Any, splits: list[Split], strata: np.ndarray) -> list[int]:
    """Return increasing numbers of rows that every split can supply."""
    largest = min(len(split.pool) for split in splits)
    n_classes = int(strata.max()) + 1
    if n_classes > largest:
        raise ValueError(
            f"y has {n_classes} classes, but only {largest} rows are left for training. "
            "If y is a quantity, use a regressor; otherwise pass more rows."
        )
    if train_sizes is None:
        sizes = _default_sizes(n_classes, largest)
    elif np.ndim(train_sizes) == 1 and len(train_sizes) > 0:
        sizes = [_as_row_count(size, largest) for size in train_sizes]
    else:
        raise ValueError(
            f"{train_sizes=} is not a list of sizes. Pass numbers of rows, as in [100, 1000], "
            "or fractions, as in [0.1, 1.0]."
        )

    if max(sizes) > largest:
        raise ValueError(
            f"train_sizes asks for {max(sizes)} rows, but only {largest} are left once the test "
            f"rows are set aside. Use sizes up to {largest}, or 1.0 for all of them."
        )
    if min(sizes) < n_classes:
        need = f"one row of each of the {n_classes} classes" if n_classes > 1 else "a row"
        raise ValueError(
            f"A training size of {min(sizes)} is too small: a fit needs {need}. "
            f"Use train_sizes of at least {n_classes}."
        )
    return sorted(set(sizes))


def _codes(labels: Any) -> np.ndarray:
    return pd.factorize(np.asarray(labels).ravel(), use_na_sentinel=False)[0]


def _test_split(
    strata: np.ndarray, groups: np.ndarray | None, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Set a fifth of the rows aside. scikit-learn's splitters refuse a class of one row."""
    n_rows, n_test = len(strata), max(1, round(_TEST_FRACTION * len(strata)))
    every_class_fits = strata.max() < n_rows - n_test  # If not, `resolve_sizes` says so.
    partition = Partition(strata, every_class_fits, groups)
    train, test = hold_out(np.arange(n_rows), n_test / n_rows, rng, partition)
    if groups is not None and not len(test):
        raise ValueError(
            "No group can be held out for testing, since training keeps a group with each class. "
            "Pass at least two groups that share a class, or groups=None."
        )
    return train, test


def _default_sizes(n_classes: int, largest: int) -> list[int]:
    smallest = max(20, 2 * n_classes, largest // 100)
    if smallest > largest // 2:
        smallest = max(n_classes, largest // 2)
    spaced = np.geomspace(smallest, largest, _N_DEFAULT_SIZES)[:-1]
    rounded = (round(float(f"{size:.2g}")) for size in spaced)
    return [size for size in rounded if n_classes <= size < largest] + [largest]


def _as_row_count(size: Any, largest: int) -> int:
    if isinstance(size, Integral):
        return int(size)
    if isinstance(size, Real) and 0 < float(size) <= 1:
        return round(float(size) * largest)
    raise ValueError(
        f"train_sizes holds {size!r}, which is neither an integer nor a fraction in (0, 1]. "
        "For numbers of rows pass integers, as in np.geomspace(10, 1000, 5, dtype=int)."
    )
