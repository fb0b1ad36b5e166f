"""Sums of squared gradients over a network's outputs: exact for few outputs, else estimated."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ._gradients import Gradients

_FEWEST_PROBES = 16
# This makes an error of 2% one of four standard errors.
_RELATIVE_STANDARD_ERROR = 0.005


class Directions(NamedTuple):
    """For each row, direction k is `lengths[k]` times output k's unit vector less `centre`."""

    lengths: np.ndarray | float
    centre: np.ndarray | None

    def combine(self, coefficients: np.ndarray) -> np.ndarray:
        combined = self.lengths * coefficients
        if self.centre is not None:
            combined -= self.centre * combined.sum(axis=1, keepdims=True)
        return combined


class Probes:
    """Estimates the sum over directions from `n_probes` random mixes of them; None is exact."""

    def __init__(self, n_probes: int | None) -> None:
        self.n_probes, self.generator = n_probes, np.random.default_rng(0)

    def sums(self, gradients: Gradients, directions: Directions) -> np.ndarray:
        """Shape (n_estimates, n_rows, n_parts): from all the probes, then leaving out each one."""
        shape = gradients.outputs.shape
        if self.n_probes is None:
            units = (np.eye(1, shape[1], k).repeat(shape[0], axis=0) for k in range(shape[1]))
            return np.array([sum(gradients.squares(directions.combine(unit)) for unit in units)])
        # Signs of their own for each row make the rows' errors cancel (Hutchinson, 1990).
        signs = (self.generator.choice([-1.0, 1.0], shape) for _ in range(self.n_probes))
        squares = np.stack([gradients.squares(directions.combine(each)) for each in signs])
        total = squares.sum(axis=0)
        return np.concatenate([[total / self.n_probes], (total - squares) / (self.n_probes - 1)])


def estimate(measure: Callable[[Probes], np.ndarray], n_outputs: int) -> float:
    """Take `measure` with ever more probes, until it is precise or the exact sum is as cheap."""
    n_probes = _FEWEST_PROBES
    while 2 * n_probes < n_outputs:
        values = measure(Probes(n_probes))
        with_all, leaving_one_out = values[0], values[1:]
        standard_error = np.sqrt((n_probes - 1) * leaving_one_out.var())
        if standard_error <= _RELATIVE_STANDARD_ERROR * with_all:
            # The root of an estimate is too low on average; the jackknife takes that out.
            return float(with_all + (n_probes - 1) * (with_all - leaving_one_out.mean()))
        n_probes *= 4
    return float(measure(Probes(None))[0])
