"""Rows of data, handed out in chunks so that memory stays bounded."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from ._moments import Moments
from ._scaling import FeatureScaling

Matrix: TypeAlias = Any  # A 2-D NumPy array or a CSR matrix.

_VALUES_IN_CACHE = 2**17
_MOST_VALUES = 2**22
_ROWS_FOR_FAST_PRODUCTS = 512


def to_dense(x: Matrix) -> np.ndarray:
    return x.toarray() if sparse.issparse(x) else x


class Chunk(NamedTuple):
    x: Matrix
    targets: np.ndarray
    sample_weight: np.ndarray
    rows: np.ndarray | slice


@dataclass(frozen=True)
class Examples:
    """Some or all of the rows of `X`, which is never copied whole.

    `targets` are class indices or a 2-D array; without them, a row is its own target.
    `targets` and `sample_weight` have an entry for every row of `X`, selected or not.
    """

    X: Matrix
    targets: np.ndarray | None = None
    sample_weight: np.ndarray | None = None
    rows: np.ndarray | None = None
    scaling: FeatureScaling | None = None  # Applied to rows as they are taken.
    limits_targets: bool = False  # If a row is its own target. Scores must show a far-out value.

    def __len__(self) -> int:
        return self.X.shape[0] if self.rows is None else len(self.rows)

    @property
    def dtype(self) -> type[np.floating]:
        """The precision in which a network reads these rows."""
        return np.float32 if self.X.dtype == np.float32 else np.float64

    @property
    def indices(self) -> np.ndarray:
        return np.arange(len(self)) if self.rows is None else self.rows

    def targets_and_weights(self) -> tuple[np.ndarray, np.ndarray]:
        assert self.targets is not None
        rows = slice(None) if self.rows is None else self.rows
        weights = np.ones(len(self)) if self.sample_weight is None else self.sample_weight[rows]
        return self.targets[rows], weights

    @cached_property
    def target_moments(self) -> tuple[np.ndarray, np.ndarray]:
        """Each target's weighted mean and variance."""
        if self.targets is None:
            parts: Iterable[Any] = ((c.x, c.sample_weight) for c in self.chunks(1, dense=True))
        else:
            parts = [self.targets_and_weights()]
        moments = None
        for targets, weights in parts:
            moments = Moments.of(targets, weights).pooled_with(moments)
        assert moments is not None
        return moments.mean, moments.variance

    def select(self, rows: np.ndarray) -> "Examples":
        return replace(self, rows=None if len(rows) == self.X.shape[0] else rows)

    def without_weightless_rows(self) -> "Examples":
        weights = self.sample_weight
        return self if weights is None else self.select(np.flatnonzero(weights))

    def for_training(self, scaling: FeatureScaling | None) -> "Examples":
        """These rows scaled and in float32. A dense float32 `X` is not copied."""
        X = self.X
        if sparse.issparse(X):
            X = X if scaling is None else scaling.apply(X.astype(self.dtype, copy=False))
            return replace(self, X=X.astype(np.float32, copy=False))
        if X.dtype == np.float32:
            return replace(self, scaling=scaling, limits_targets=True)
        # Batches gather rows, so the copy lays them out whole; frames come by column.
        X = np.empty(X.shape, np.float32)
        for chunk in Examples(self.X, scaling=scaling, limits_targets=True).chunks(1):
            X[chunk.rows] = chunk.x
        return replace(self, X=X)

    def take(self, rows: np.ndarray | slice, *, dense: bool = False) -> Chunk:
        raw = self.X[rows].astype(self.dtype, copy=False)
        if dense:
            raw = to_dense(raw)
        x = raw if self.scaling is None else self.scaling.apply(raw)
        if self.targets is not None:
            targets = self.targets[rows]
        elif self.scaling is None or self.limits_targets:
            targets = x
        else:
            targets = self.scaling.unlimited.apply(raw)
        weights = np.ones(x.shape[0]) if self.sample_weight is None else self.sample_weight[rows]
        return Chunk(x, targets, weights, rows)

    def chunks(self, values_per_row: int, *, dense: bool = False) -> Iterator[Chunk]:
        """Yield the rows in order, given how many values the caller derives from each at once."""
        if dense or not sparse.issparse(self.X):
            values_per_row = max(values_per_row, self.X.shape[1])
        size = max(_VALUES_IN_CACHE // values_per_row, _ROWS_FOR_FAST_PRODUCTS)
        size = max(1, min(size, _MOST_VALUES // values_per_row))
        for start in range(0, len(self), size):
            span = slice(start, start + size)
            yield self.take(span if self.rows is None else self.rows[span], dense=dense)
