"""What the displays share: figures, colours, and text that is drawn as it was typed."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

# Okabe and Ito's palette for colour-blind readers, without its faint yellow.
_COLORS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000")
_MARKERS = "os^DvPX"
_LINES = ("-", "--", ":", "-.")
_PANEL_INCHES = (5.0, 3.4)


def make_axes(
    ax: Any,
    n_panels: int = 1,
    *,
    n_columns: int = 1,
    panel_inches: tuple[float, float] = _PANEL_INCHES,
    margin_inches: float = 0.0,
) -> tuple[Any, np.ndarray]:
    """Return a figure and a flat array of panels: the user's, or new ones."""
    if ax is not None:
        axes = np.ravel(ax)
        if len(axes) != n_panels:
            raise ValueError(
                f"ax holds {len(axes)} axes, but this display has {n_panels} panels. "
                f"Pass {n_panels}, or ax=None for a new figure."
            )
        return axes[0].figure, axes
    try:
        import matplotlib.pyplot as plt
    except ImportError as error:
        raise ImportError(
            "Plots need matplotlib, which is not installed. Run: pip install matplotlib"
        ) from error
    n_rows = -(-n_panels // n_columns)
    width, height = panel_inches
    size = (width * n_columns, height * n_rows + margin_inches)
    figure = plt.figure(figsize=size, layout="constrained")
    return figure, np.array([figure.add_subplot(n_rows, n_columns, i + 1) for i in range(n_panels)])


def line_style(index: int, *, markers: bool = False, among: int = 1) -> dict[str, Any]:
    """Style a series so that it differs from its neighbours by more than colour."""
    lap, position = divmod(index, len(_COLORS))
    if among > len(_COLORS):  # Too many to tell apart by hue, so the shade shows their order.
        from matplotlib import colormaps

        color = colormaps["viridis"](0.92 * index / (among - 1))
        return {"color": color, "marker": _MARKERS[position], "markersize": 4}
    if markers:
        marks = {"marker": _MARKERS[position], "markersize": 4}
        return {"color": _COLORS[position], "linestyle": _LINES[lap % len(_LINES)], **marks}
    return {"color": _COLORS[position], "linestyle": _LINES[index % len(_LINES)]}


def draw_band(ax: Any, x: Any, mean: Any, spread: Any, style: dict[str, Any]) -> Any:
    """Draw a line with a band of plus and minus `spread`, and return the line."""
    ax.fill_between(x, mean - spread, mean + spread, color=style["color"], alpha=0.15, linewidth=0)
    if len(x) == 1:  # A band over one point has no width.
        ax.vlines(x, mean - spread, mean + spread, color=style["color"], alpha=0.15, linewidth=12)
    return ax.plot(x, mean, **style)[0]


def label_axes(ax: Any, xlabel: str, ylabel: str, *, grid: bool = True) -> None:
    """Name the axes, without reading dollar signs as mathematics."""
    ax.set_xlabel(xlabel, parse_math=False)
    ax.set_ylabel(ylabel, parse_math=False)
    if grid:
        ax.grid(alpha=0.25)
        ax.spines[["top", "right"]].set_visible(False)


def add_legend(owner: Any, handles: Mapping[Any, Any], **options: Any) -> None:
    """Add a legend to axes or a figure, unless its only series has no name."""
    if list(handles) == [""]:
        return
    # Labels are set afterwards, because matplotlib hides those that start with an underscore.
    blanks = ["-"] * len(handles)
    legend = owner.legend(
        list(handles.values()), blanks, edgecolor="none", framealpha=0.9, **options
    )
    legend.get_title().set_parse_math(False)
    for text, label in zip(legend.get_texts(), handles, strict=True):
        text.set(text=str(label), parse_math=False)


def named_series(values: Any, argument: str) -> dict[Any, Any]:
    """Accept one series, or a dict of them by label."""
    if not isinstance(values, Mapping):
        return {"": values}
    if not values:
        raise ValueError(f"{argument} is empty, so there is nothing to draw. Pass a series.")
    return dict(values)


def require_columns(table: pd.DataFrame, columns: Iterable[str], cure: str) -> None:
    """Refuse a table that lacks a column, before any figure is made."""
    if missing := [name for name in columns if name not in table]:
        raise ValueError(f"The table has no column {missing}, only {list(table)}. {cure}")
