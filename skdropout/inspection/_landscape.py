"""The expected loss under dropout as one or two weights vary (Zhao, 2021, section 5.2)."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from itertools import product
from numbers import Integral
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ..data import Examples, fraction
from ..metrics import DenseAdapter, Sampling, dense_network, with_shared_docs
from ..network import Network, Rates
from ..plotting import LossProfileDisplay, LossSurfaceDisplay

Position: TypeAlias = tuple[int, int, int]  # (layer, i, j) stands for coefs_[layer][i, j].

_N_PROFILE_VALUES, _N_SURFACE_VALUES = 41, 15


class LossProfile(NamedTuple):
    """What `loss_profile` found.

    Attributes
    ----------
    values : ndarray of shape (n_values,)
        The values that the weight took.
    loss, spread : ndarray of shape (n_values,)
        At each, the mean loss over the passes, and its standard deviation.
    fitted_weight : float
        The weight's own value.

    Examples
    --------
    >>> import numpy as np
    >>> values = np.linspace(-1, 1, 9)
    >>> display = LossProfile(values, values**2, np.full(9, 0.1), fitted_weight=0.0).plot()
    """

    values: np.ndarray
    loss: np.ndarray
    spread: np.ndarray
    fitted_weight: float

    def plot(self, ax: Any = None) -> LossProfileDisplay:
        """Draw it, and return the display.

        Parameters
        ----------
        ax : Axes, default=None
            None makes a new figure.
        """
        return LossProfileDisplay(
            self.values, self.loss, self.spread, fitted_weight=self.fitted_weight
        ).plot(ax)


class LossSurface(NamedTuple):
    """What `loss_surface` found.

    Attributes
    ----------
    x, y : ndarray
        The values that the first and the second weight took.
    loss : ndarray of shape (len(y), len(x))
        `loss[i, j]` is the mean over the passes, with the two weights at `x[j]` and `y[i]`.
    fitted_weights : (float, float)
        The weights' own values.

    Examples
    --------
    >>> import numpy as np
    >>> x = np.linspace(-1, 1, 9)
    >>> display = LossSurface(x, x, np.add.outer(x**2, x**2), fitted_weights=(0.0, 0.0)).plot()
    """

    x: np.ndarray
    y: np.ndarray
    loss: np.ndarray
    fitted_weights: tuple[float, float]

    def plot(self, ax: Any = None) -> LossSurfaceDisplay:
        """Draw it, and return the display.

        Parameters
        ----------
        ax : Axes, default=None
            None makes a new figure.
        """
        display = LossSurfaceDisplay(self.x, self.y, self.loss, fitted_weights=self.fitted_weights)
        return display.plot(ax)


@with_shared_docs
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
    {dense_estimator}
    X, y : array-like
        The rows to take the loss on; the thesis uses the training rows.
    weight : (layer, i, j)
        The weight `coefs_[layer][i, j]`, in the units that the network reads: if the estimator
        scales its features, the first layer's weights are those of the scaled features.
    values : array-like of shape (n_values,), default=None
        None is 41 values around zero, out to three times the layer's largest weight.
    {sample_weight}
    dropout : float or sequence of floats, default=None
        None means the noise and the rates of training. A given rate drops units; 0 drops none.
    n_samples : int, default=100
        Passes over the rows per value. In a pass each row has its own masks, as in training, so
        the spread shrinks with more rows. All values share the masks, so the curve is smooth.
    {random_state}

    Returns
    -------
    LossProfile

    Examples
    --------
    {fitted_model}
    >>> loss_profile(model, X, y, weight=(0, 2, 0), n_samples=5).loss.shape
    (41,)
    """
    model, sampling = dense_network(estimator), Sampling.of(dropout, n_samples, random_state)
    examples = model.examples(X, y, sample_weight, "loss")
    axis = _Axis.of(model.network(examples.dtype), weight, values, _N_PROFILE_VALUES)
    losses = _sampled_losses(model, examples, [axis], sampling)
    spread = (losses - losses[:, :1]).std(axis=-1)  # Exactly 0 without dropout.
    return LossProfile(axis.values, losses.mean(axis=-1), spread, axis.fitted)


@with_shared_docs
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

    Parameters
    ----------
    {dense_estimator}
    X, y : array-like
        The rows to take the loss on.
    weights : pair of (layer, i, j)
        Each names a weight, as in `loss_profile`.
    values : pair of array-likes, default=(None, None)
        The values of each. None is 15 around zero, out to three times the layer's largest weight.
    {sample_weight}
    dropout : float or sequence of floats, default=None
        None means the noise and the rates of training. A given rate drops units; 0 drops none.
    n_samples : int, default=20
        Passes over the rows at every point of the grid. All points share the masks.
    {random_state}

    Returns
    -------
    LossSurface

    Examples
    --------
    {fitted_model}
    >>> loss_surface(model, X, y, weights=[(0, 2, 0), (0, 3, 0)], n_samples=2).loss.shape
    (15, 15)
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

    Parameters
    ----------
    function : callable
        Takes two arrays of one shape.
    x, y : array-like
        They are broadcast together.
    dropout : float
        The chance that each is set to zero. Otherwise it is divided by `1 - dropout`.

    Returns
    -------
    ndarray

    Examples
    --------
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
