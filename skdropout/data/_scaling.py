"""The map from the user's features to those that a network reads."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse


@dataclass(frozen=True, eq=False)
class FeatureScaling:
    """Column j is clipped to `low[j]` and `high[j]`, less `center[j]`, over `scale[j]`."""

    center: np.ndarray
    scale: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def identity(cls, n_columns: int) -> "FeatureScaling":
        endless = np.full(n_columns, np.inf)
        return cls(np.zeros(n_columns), np.ones(n_columns), -endless, endless)

    @cached_property
    def unlimited(self) -> "FeatureScaling":
        endless = np.full_like(self.scale, np.inf)
        return FeatureScaling(self.center, self.scale, -endless, endless)

    def apply(self, x: Any) -> Any:
        """Scale a copy of float rows, in their own precision. CSR rows stay sparse."""
        if not sparse.issparse(x):
            return self._scaled(x, slice(None))
        at_zero = self._scaled(np.zeros(x.shape[1], x.dtype), slice(None))
        values = self._scaled(x.data, x.indices) - at_zero[x.indices]
        scaled = sparse.csr_array((values, x.indices, x.indptr), x.shape)
        if at_zero.any():  # In these columns, a cell that is not stored gets a value too.
            ones = sparse.csr_array(np.ones((x.shape[0], 1), x.dtype))
            scaled = scaled + ones @ sparse.csr_array(at_zero[None])
        return scaled

    def _scaled(self, values: np.ndarray, columns: np.ndarray | slice) -> np.ndarray:
        center, factor, low, high = self._in_precision[values.dtype == np.float32]
        scaled = np.maximum(values, low[columns])
        np.minimum(scaled, high[columns], out=scaled)
        if self._moves_values:
            scaled -= center[columns]
            scaled *= factor[columns]
        return scaled

    @cached_property
    def _in_precision(self) -> tuple[np.ndarray, np.ndarray]:
        """The four vectors in float64, then in float32."""
        vectors = np.array([self.center, 1 / self.scale, self.low, self.high])
        largest = np.finfo(np.float32).max
        return vectors, vectors.clip(-largest, largest).astype(np.float32)

    @cached_property
    def _moves_values(self) -> bool:
        return bool(self.center.any() or (self.scale != 1).any())
