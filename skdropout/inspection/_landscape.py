"""The expected loss under dropout as one or two weights vary (Zhao, 2021, section 5.2)."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from itertools import product
from numbers import Integral
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ..data import Examples, fraction
from ..metrics import DenseAdapter, Sampling, dense_network
from ..network import Network, Rates
from ..plotting import LossProfileDisplay, LossSurfaceDisplay

Position: TypeAlias = tuple[int, int, int]  # (layer, i, j) stands for coefs_[layer][i, j].

_N_PROFILE_VALUES, _N_SURFACE_VALUES = 41, 15


class LossProfile(NamedTuple):
    """At each of a weight's `values`, the mean `loss` over the masks and its standard deviation."""

    values: np.ndarray
    loss: np.ndarray
    spread: np.ndarray
    fitted_weight: float

    def plot(self, ax: Any = None) -> LossProfileDisplay:
        """Draw on the given axes, or on a new figure."""
        return LossProfileDisplay(
            self.values, self.loss, self.spread, fitted_weight=self.fitted_weight
        ).plot(ax)


class LossSurface(NamedTuple):
    """`loss[i, j]` is the mean over the masks, with the two weights at `x[j]` and `y[i]`."""

    x: np.ndarray
    y: np.ndarray
    loss: np.ndarray
    fitted_weights: tuple[float, float]

    def plot(self, ax: Any = None) -> LossSurfaceDisplay:
        """Draw on the given axes, or on a new figure."""
        display = LossSurfaceDisplay(self.x, self.y, self.loss, fitted_weights=self.fitted_weights)
        return display.plot(ax)


def loss_profile(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    weight: Position,
    values: ArrayLike | None = None,
    sample_weight: Any = None,
    dropout: Rates | None = None,
    n_samples: int = 100,
    random_state: Any = 0,
) -> LossProfile:
    """The loss under dropout as one weight varies and the others stay as fitted.

    Parameters
    ----------
    estimator : fitted estimator
    X, y : array-like
        The rows to take the loss on; the thesis uses the training rows.
    weight : (layer, i, j)
        The weight `coefs_[layer][i, j]`.
    values : array-like of shape (n_values,), default=None
        None is 41 values around zero, out to three times the layer's largest weight.
    sample_weight : array-like of shape (n_rows,), default=None
    dropout : float or sequence of floats, default=None
        None means the rates of training, and 0 gives the plain loss.
    n_samples : int, default=100
        Passes over the rows per value. In a pass each row has its own masks, as in training, so
        the spread shrinks with more rows. All values share the masks, so the curve is smooth.
    random_state : int or RandomState, default=0
    """
    model, sampling = dense_network(estimator), Sampling.of(dropout, n_samples, random_state)
    examples = model.examples(X, y, sample_weight, "loss")
    axis = _Axis.of(model.network(examples.dtype), weight, values, _N_PROFILE_VALUES)
    losses = _sampled_losses(model, examples, [axis], sampling)
    spread = (losses - losses[:, :1]).std(axis=-1)  # Exactly 0 without dropout.
    return LossProfile(axis.values, losses.mean(axis=-1), spread, axis.fitted)


def loss_surface(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    weights: tuple[Position, Position],
    values: tuple[ArrayLike | None, ArrayLike | None] = (None, None),
    sample_weight: Any = None,
    dropout: Rates | None = None,
    n_samples: int = 20,
    random_state: Any = 0,
) -> LossSurface:
    """The loss under dropout over the plane of two weights.

    The parameters are those of `loss_profile`, but `weights` and `values` are pairs, and None
    stands for 15 values. Every point of the grid costs `n_samples` passes over the rows.
    """
    if not all(np.iterable(pair) and len(pair) == 2 for pair in (weights, values)):
        raise ValueError(
            f"{weights=} and {values=} must each be a pair, one per axis, as in "
            "weights=[(0, 0, 0), (0, 1, 0)], values=[np.linspace(-1, 1, 15)] * 2."
        )
    model, sampling = dense_network(estimator), Sampling.of(dropout, n_samples, random_state)
    examples = model.examples(X, y, sample_weight, "loss")
    first, second = (
        _Axis.of(model.network(examples.dtype), weight, its_values, _N_SURFACE_VALUES)
        for weight, its_values in zip(weights, values, strict=True)
    )
    if first.position == second.position:
        raise ValueError(
            f"{weights=} names one weight twice. Name two, or use loss_profile for one."
        )
    losses = _sampled_losses(model, examples, [second, first], sampling)
    return LossSurface(
        first.values, second.values, losses.mean(axis=-1), (first.fitted, second.fitted)
    )


def expected_under_dropout(
    function: Callable[[np.ndarray, np.ndarray], ArrayLike],
    x: ArrayLike,
    y: ArrayLike,
    *,
    dropout: float,
) -> np.ndarray:
    """The exact mean of `function(x, y)` when each argument is dropped (Zhao's equation 5.2).

    `x` and `y` are broadcast together, and `function` takes two arrays of that shape.

    >>> expected_under_dropout(lambda x, y: (x + y) ** 2, [1, 2], 1, dropout=0.5)
    array([ 6., 14.])
    """
    fraction(0.5).check("dropout", dropout)
    x, y = np.broadcast_arrays(np.asarray(x, float), np.asarray(y, float))
    outcomes = [(1 - dropout, 1 / (1 - dropout)), (dropout, 0.0)]
    total = np.zeros(x.shape)
    for (x_chance, x_factor), (y_chance, y_factor) in product(outcomes, repeat=2):
        if chance := x_chance * y_chance:  # Without dropout, `function` need not exist at zero.
            total += chance * np.asarray(function(x * x_factor, y * y_factor))
    return total


class _Axis(NamedTuple):
    """A weight, and the values that it is to take."""

    position: tuple[int, ...]
    values: np.ndarray
    fitted: float

    @classmethod
    def of(cls, network: Network, position: Any, values: Any, n_values: int) -> "_Axis":
        shapes = [weight.shape for weight in network.weights]
        if not _is_position(position, shapes):
            raise ValueError(
                f"{position!r} is not the position of a weight. Pass (layer, i, j) for "
                f"coefs_[layer][i, j], counting from 0; the layers have the shapes {shapes}."
            )
        layer, i, j = position
        if values is None:
            values = np.linspace(-3, 3, n_values) * np.abs(network.weights[layer]).max()
        values = np.array(values, float)
        if values.ndim != 1 or values.size == 0 or not np.isfinite(values).all():
            raise ValueError(
                f"{values=} is not a list of finite numbers for the weight to take. "
                "Pass, for example, np.linspace(-1.5, 1.5, 31)."
            )
        return cls((layer, i, j), values, float(network.weights[layer][i, j]))


def _is_position(position: Any, shapes: list[tuple[int, int]]) -> bool:
    indices = list(position) if np.iterable(position) else []
    if len(indices) != 3 or not all(isinstance(index, Integral) for index in indices):
        return False
    layer, i, j = indices
    return 0 <= layer < len(shapes) and 0 <= i < shapes[layer][0] and 0 <= j < shapes[layer][1]


def _sampled_losses(
    model: DenseAdapter, examples: Examples, axes: Sequence[_Axis], sampling: Sampling
) -> np.ndarray:
    """The loss at each point of the axes' grid and, last, in each pass. Points share the masks."""
    network = deepcopy(model.network(examples.dtype))
    losses = np.empty([*(len(axis.values) for axis in axes), sampling.n_samples])
    for point in np.ndindex(losses.shape[:-1]):
        for ((layer, i, j), values, _), index in zip(axes, point, strict=True):
            network.weights[layer][i, j] = values[index]
        losses[point] = model.scores_under_dropout(network, examples, "loss", sampling)
    return losses
