"""Readings against training size."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from ._style import (
    add_legend,
    draw_band,
    label_axes,
    line_style,
    make_axes,
    require_columns,
)

_PANEL_INCHES = (3.7, 2.8)
_TITLES = {
    "generalization_gap": "Generalization gap",
    "weight_norm": "Weight norm",
    "sharpness": "Sharpness",
    "sensitivity": "Sensitivity",
    "coadaptation": "Co-adaptation",
    "dropout_penalty": "Dropout penalty",
    "fit_time": "Fit time (s)",
    "n_updates": "Updates",
}


@dataclass(eq=False, repr=False)
class StudyDisplay:
    """A panel per reading against training size, with a line per candidate.

    Lines are means over the splits, and bands are one standard deviation either side. Bands
    that overlap do not mean that there is no difference: `Study.compare` pairs the splits.

    Parameters
    ----------
    results : DataFrame
        A row per fit, with `candidate`, `train_size` and the readings, as in `Study.results_`.
    columns : str or list of str, default="test_score"
        The readings to draw.
    score_name : str, default="score"
        What to call `train_score` and `test_score`.

    Attributes
    ----------
    figure_ : Figure
    axes_ : ndarray of Axes, one per column
    """

    results: pd.DataFrame
    columns: str | Sequence[str] = "test_score"
    _: KW_ONLY
    score_name: str = "score"

    def plot(self, ax: Any = None) -> Self:
        """Draw on the given axes, one per column, or on a new figure."""
        columns = [self.columns] if isinstance(self.columns, str) else list(self.columns)
        if not columns:
            raise ValueError("columns is empty. Name a reading to draw, such as 'test_score'.")
        require_columns(self.results, ["candidate", "train_size", *columns], "Choose among those.")
        curves = {
            label: fits.groupby("train_size")[columns].agg(["mean", "std"])
            for label, fits in self.results.groupby("candidate", sort=False)
        }
        n_columns = {4: 2, 7: 4, 8: 4}.get(len(columns), min(len(columns), 3))
        legend_columns, legend_inches = _legend_layout(list(curves), n_columns)
        self.figure_, self.axes_ = make_axes(
            ax,
            len(columns),
            n_columns=n_columns,
            panel_inches=_PANEL_INCHES,
            margin_inches=legend_inches,
        )

        lines = {}
        ticks = _size_ticks(np.unique(self.results["train_size"]))
        for panel, column in zip(self.axes_, columns, strict=True):
            for index, (label, curve) in enumerate(curves.items()):
                mean, spread = curve[column, "mean"], curve[column, "std"]
                style = line_style(index, markers=True)
                lines[label] = draw_band(panel, curve.index, mean, spread, style)
            panel.set_xscale("log")
            panel.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
            panel.set_xticks([], minor=True)
            label_axes(panel, "Training rows", self._title(column))

        if ax is None:
            add_legend(self.figure_, lines, loc="outside upper center", ncols=legend_columns)
        else:
            add_legend(self.axes_[0], lines)
        return self

    def _title(self, column: str) -> str:
        side, _, name = column.partition("_")
        if side in ("train", "test"):
            name = self.score_name if name == "score" else name
            return f"{'Training' if side == 'train' else 'Test'} {name}"
        return _TITLES.get(column, column)


def _size_ticks(sizes: np.ndarray) -> list[int]:
    """Mark the sizes themselves, skipping those whose labels would collide."""
    least_ratio = (sizes[-1] / sizes[0]) ** (1 / 6.5)
    ticks = [int(sizes[-1])]
    for size in sizes[-2::-1]:
        if ticks[-1] / size >= least_ratio:
            ticks.append(int(size))
    return ticks[::-1]


def _legend_layout(labels: list[Any], n_panel_columns: int) -> tuple[int, float]:
    """Return how many labels fit side by side above the panels, and the height they take."""
    entry_inches = 0.7 + 0.085 * max(len(str(label)) for label in labels)
    n_columns = max(1, min(len(labels), int(n_panel_columns * _PANEL_INCHES[0] / entry_inches)))
    return n_columns, 0.1 + 0.22 * -(-len(labels) // n_columns)
