"""The loss along one weight, and over a plane of two."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ._style import (
    add_legend,
    draw_band,
    label_axes,
    line_style,
    make_axes,
    named_series,
)


@dataclass(eq=False, repr=False)
class LossProfileDisplay:
    """The loss along one weight, with a band for its spread over dropout masks.

    Parameters
    ----------
    weights : array-like of shape (n_points,)
        The values that the weight takes.
    loss : array-like of shape (n_points,), or dict of label to such
        The expected loss at each value; for example one curve per dropout rate.
    spread : like `loss`, default=None
        The band's half-width. A curve that has none gets no band.
    fitted_weight : float, default=None
        Marked with a vertical line.
    xlabel : str, default="Weight"

    Attributes
    ----------
    figure_ : Figure
    ax_ : Axes

    Examples
    --------
    >>> LossProfileDisplay([-1, 0, 1], [4, 2, 3], fitted_weight=0.1).plot().ax_.get_xlabel()
    'Weight'
    """

    weights: ArrayLike
    loss: ArrayLike | Mapping[Any, ArrayLike]
    spread: ArrayLike | Mapping[Any, ArrayLike] | None = None
    _: KW_ONLY
    fitted_weight: float | None = None
    xlabel: str = "Weight"

    def plot(self, ax: Any = None) -> Self:
        """Draw the display, and return it.

        Parameters
        ----------
        ax : Axes, default=None
            None makes a new figure.
        """
        weights = np.ravel(self.weights)
        losses = _curves(self.loss, "loss", weights)
        spreads = {} if self.spread is None else _curves(self.spread, "spread", weights)
        if not spreads.keys() <= losses.keys():
            raise ValueError(
                f"spread has the labels {list(spreads)}, but loss has {list(losses)}. "
                "Pass two arrays, or two dicts with the same keys."
            )
        self.figure_, (self.ax_,) = make_axes(ax)
        lines = {
            label: draw_band(self.ax_, weights, loss, spreads.get(label, 0), line_style(index))
            for index, (label, loss) in enumerate(losses.items())
        }
        if self.fitted_weight is not None:
            lines.pop("", None)
            lines["fitted weight"] = self.ax_.axvline(self.fitted_weight, color="0.4", linewidth=1)
        label_axes(self.ax_, self.xlabel, "Loss")
        add_legend(self.ax_, lines)
        return self


@dataclass(eq=False, repr=False)
class LossSurfaceDisplay:
    """Contours of the loss over a plane of two weights.

    Parameters
    ----------
    x : array-like of shape (n_x,)
    y : array-like of shape (n_y,)
        The values that the two weights take.
    loss : array-like of shape (n_y, n_x), or dict of label to such
        `loss[i, j]` is the loss at `x[j]` and `y[i]`, as from `np.meshgrid(x, y)`. A dict gives
        a panel each, on one colour scale.
    fitted_weights : (float, float), default=None
        Marked with a cross.
    xlabel : str, default="First weight"
    ylabel : str, default="Second weight"

    Attributes
    ----------
    figure_ : Figure
    axes_ : ndarray of Axes, one per surface

    Examples
    --------
    >>> len(LossSurfaceDisplay([0, 1], [0, 1], [[1, 2], [2, 4]]).plot().axes_)
    1
    """

    x: ArrayLike
    y: ArrayLike
    loss: ArrayLike | Mapping[Any, ArrayLike]
    _: KW_ONLY
    fitted_weights: tuple[float, float] | None = None
    xlabel: str = "First weight"
    ylabel: str = "Second weight"

    def plot(self, ax: Any = None) -> Self:
        """Draw the display, and return it.

        Parameters
        ----------
        ax : array of Axes, default=None
            One per surface. None makes a new figure.
        """
        x, y = np.ravel(self.x), np.ravel(self.y)
        surfaces = {k: np.asarray(v, float) for k, v in named_series(self.loss, "loss").items()}
        for surface in surfaces.values():
            if surface.shape != (len(y), len(x)) or min(surface.shape) < 2:
                raise ValueError(
                    f"loss has shape {surface.shape}, but y and x have {len(y)} and {len(x)} "
                    "values. Pass a row per y and a column per x, and at least two of each."
                )
        n_columns = 2 if len(surfaces) == 4 else min(len(surfaces), 3)
        self.figure_, self.axes_ = make_axes(
            ax, len(surfaces), n_columns=n_columns, panel_inches=(4.2, 3.4)
        )
        scale = _colour_scale(np.array(list(surfaces.values())))
        for panel, (label, surface) in zip(self.axes_, surfaces.items(), strict=True):
            contours = panel.contourf(x, y, surface, cmap="viridis", **scale)
            if self.fitted_weights is not None:
                panel.plot(*self.fitted_weights, "X", color="white", markeredgecolor="black", ms=9)
            panel.set_title(str(label), parse_math=False)
            label_axes(panel, self.xlabel, self.ylabel, grid=False)
        self.figure_.colorbar(contours, ax=list(self.axes_), label="Loss", format="%.3g")
        return self


def _curves(values: Any, argument: str, weights: np.ndarray) -> dict[Any, np.ndarray]:
    curves = {k: np.asarray(v, float) for k, v in named_series(values, argument).items()}
    for curve in curves.values():
        if curve.shape != weights.shape:
            raise ValueError(
                f"{argument} has shape {curve.shape}, but there are {len(weights)} weights. "
                "Pass one value per weight."
            )
    return curves


def _colour_scale(losses: np.ndarray) -> dict[str, Any]:
    """Space colours by quantile, or steep walls would flatten the minima into one colour."""
    from matplotlib.colors import BoundaryNorm

    finite = losses[np.isfinite(losses)]
    if finite.size == 0 or np.ptp(finite) == 0:
        return {}
    levels = np.unique(np.quantile(finite, np.linspace(0, 1, 21) ** 1.5))
    return {"levels": levels, "norm": BoundaryNorm(levels, ncolors=256)}
