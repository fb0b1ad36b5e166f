"""Means and variances of columns, which add up part by part."""

from typing import NamedTuple

import numpy as np


class Moments(NamedTuple):
    total_weight: float
    mean: np.ndarray
    variance: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, sample_weight: np.ndarray) -> "Moments":
        shares = sample_weight / sample_weight.sum()
        # Measured from one of the rows, a constant column has a variance of exactly zero.
        origin = values[shares.argmax()].astype(np.float64)
        deviations = values - origin
        shift = shares @ deviations
        deviations -= shift
        variance = shares @ np.square(deviations, out=deviations)
        return cls(float(sample_weight.sum()), origin + shift, variance)

    def pooled_with(self, other: "Moments | None") -> "Moments":
        if other is None or not other.total_weight:
            return self
        total_weight = self.total_weight + other.total_weight
        share, distance = self.total_weight / total_weight, self.mean - other.mean
        variance = share * self.variance + (1 - share) * (other.variance + share * distance**2)
        return Moments(total_weight, self.mean - (1 - share) * distance, variance)

    @property
    def scale(self) -> np.ndarray:
        """The standard deviations, with 1 for a constant column."""
        return np.sqrt(np.where(self.variance > 0, self.variance, 1.0))
