"""Readings against training size."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from ._by_size import (
    INNER_LEGEND,
    PANEL_INCHES,
    count_columns,
    draw_constant,
    label_sizes,
    legend_layout,
)
from ._facets import MOST_BANDS, Facets, make_facets, one_facet
from ._style import add_legend, draw_band, line_style, make_axes, require_columns

_TITLES = {
    "generalization_gap": "Gap in {score}\n(training minus test rows)",
    "constant_score": "Test {score}\nof the best constant",
    "weight_norm": "Weight norm",
    "sharpness": "Sharpness\n(training rows)",
    "sensitivity": "Sensitivity\n(test rows)",
    "coadaptation": "Co-adaptation\n(test rows)",
    "dropout_penalty": "Dropout penalty\n(training rows)",
    "fit_time": "Fit time (s)",
    "n_updates": "Updates",
    "weight_decay": "Weight decay",
}


@dataclass(eq=False, repr=False)
class StudyDisplay:
    """A panel per reading against training size, with a line per candidate.

    Lines are means over the splits. Up to four lines have bands of one standard deviation either
    side. Bands can overlap where the paired difference is clear: see `ComparisonDisplay`.

    Parameters
    ----------
    results : DataFrame
        A row per fit, with `candidate`, `train_size` and the readings, as in `Study.results_`.
    columns : str or list of str, default="test_score"
        The readings to draw.
    score_name : str, default="score"
        What to call `train_score` and `test_score`.
    color_by : str, default=None
        The parameter that colour follows, or "estimator" for the names in a dict of estimators.
        Each combination of the other settings then has its own panels. None does so for more
        than four candidates that differ in several settings, and picks `dropout` or else the
        setting with the most values.

    Attributes
    ----------
    figure_ : Figure
        The figure drawn on.
    axes_ : ndarray of Axes
        One per column, or with facets all those of the first column, then of the second.

    Examples
    --------
    >>> import pandas as pd
    >>> results = pd.DataFrame({"candidate": "a", "train_size": [10, 99], "test_score": [0.6, 0.8]})
    >>> StudyDisplay(results, score_name="accuracy").plot().axes_[0].get_ylabel()
    'Test accuracy'
    """

    results: pd.DataFrame
    columns: str | Sequence[str] = "test_score"
    _: KW_ONLY
    score_name: str = "score"
    color_by: str | None = None

    def plot(self, ax: Any = None) -> Self:
        """Draw the display, and return it.

        Parameters
        ----------
        ax : array of Axes, default=None
            One per column, or one per column and facet. None makes a new figure.
        """
        columns = [self.columns] if isinstance(self.columns, str) else list(self.columns)
        if not columns:
            raise ValueError("columns is empty. Name a reading to draw, such as 'test_score'.")
        require_columns(self.results, ["candidate", "train_size", *columns], "Choose among those.")
        if self.color_by is None and ax is not None and np.size(ax) == len(columns):
            facets = one_facet(self.results)
        else:
            facets = make_facets(self.results, self.color_by)
        entries = list(dict.fromkeys(entry for facet in facets.values() for entry in facet))
        styles = {e: line_style(i, markers=True, among=len(entries)) for i, e in enumerate(entries)}

        # Up to four facets make a row, so that each reading is compared along one.
        n_panels = len(columns) * len(facets)
        n_columns = len(facets) if 2 <= len(facets) <= 4 else count_columns(n_panels)
        legend_columns, legend_inches = legend_layout(entries, n_columns)
        self.figure_, self.axes_ = make_axes(
            ax,
            n_panels,
            n_columns=n_columns,
            panel_inches=PANEL_INCHES,
            margin_inches=legend_inches,
        )
        lines: dict[str, Any] = {}
        for panels, column in zip(self.axes_.reshape(len(columns), -1), columns, strict=True):
            lines |= self._draw_reading(panels, column, facets, styles)
        if ax is None:
            add_legend(self.figure_, lines, loc="outside upper center", ncols=legend_columns)
        else:
            add_legend(self.axes_[0], lines, **INNER_LEGEND)
        return self

    def _draw_reading(
        self, panels: np.ndarray, column: str, facets: Facets, styles: dict[str, Any]
    ) -> dict[str, Any]:
        """Draw one reading in each facet's panel, on one scale, and return the lines."""
        curves = self.results.groupby(["candidate", "train_size"])[column].agg(["mean", "std"])
        lines = {}
        for panel, (title, facet) in zip(panels, facets.items(), strict=True):
            for entry, label in facet.items():
                curve = curves.loc[label]
                spread = curve["std"] if len(facet) <= MOST_BANDS else 0
                lines[entry] = draw_band(panel, curve.index, curve["mean"], spread, styles[entry])
            label_sizes(panel, self.results["train_size"], self._title(column))
            if title:
                panel.set_title(title, size=10, parse_math=False)
        lows, highs = zip(*(panel.get_ylim() for panel in panels), strict=True)
        for panel, facet in zip(panels, facets.values(), strict=True):
            if len(panels) > 1:
                panel.set_ylim(min(lows), max(highs))
            if column == "test_score" and "constant_score" in self.results:
                constant = self.results.groupby("train_size")["constant_score"].mean()
                draw_constant(panel, constant, [curves.loc[c, "mean"] for c in facet.values()])
        return lines

    def _title(self, column: str) -> str:
        side, _, name = column.partition("_")
        if side in ("train", "test"):
            name = self.score_name if name == "score" else name
            return f"{'Training' if side == 'train' else 'Test'} {name}"
        return _TITLES[column].format(score=self.score_name) if column in _TITLES else column
