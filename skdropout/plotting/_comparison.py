"""Paired differences and their verdicts against training size."""

from dataclasses import KW_ONLY, dataclass
from textwrap import fill
from typing import Any, Self

import pandas as pd

from ._by_size import (
    INNER_LEGEND,
    PANEL_INCHES,
    WARNING_COLOR,
    count_columns,
    draw_constant,
    label_sizes,
)
from ._style import add_legend, make_axes, require_columns

_VERDICT_STYLES = {
    "helps": {"color": "#009E73", "marker": "^"},
    "unclear": {"color": "0.5", "marker": "o"},
    "hurts": {"color": WARNING_COLOR, "marker": "v"},
}
_COLUMNS = ["candidate", "baseline", "train_size", "difference", "ci_low", "ci_high", "verdict"]
_TITLE_WIDTH = 42


@dataclass(eq=False, repr=False)
class ComparisonDisplay:
    """A panel per candidate: its gain over the baseline, the 95% interval and the verdict.

    Parameters
    ----------
    comparison : DataFrame
        What `Study.compare` returns. An extra column `constant`, the best constant's gain over
        the baseline, is drawn as a dashed line.
    score_name : str, default="score"
        What to call the score.

    Attributes
    ----------
    figure_ : Figure
        The figure drawn on.
    axes_ : ndarray of Axes
        One per candidate, all on one scale.

    Examples
    --------
    >>> import pandas as pd
    >>> row = {"candidate": "b", "baseline": "a", "train_size": 100, "difference": 0.02}
    >>> row |= {"ci_low": 0.01, "ci_high": 0.03, "verdict": "helps"}
    >>> ComparisonDisplay(pd.DataFrame([row])).plot().axes_[0].get_title()
    'b'
    """

    comparison: pd.DataFrame
    _: KW_ONLY
    score_name: str = "score"

    def plot(self, ax: Any = None) -> Self:
        """Draw the display, and return it.

        Parameters
        ----------
        ax : array of Axes, default=None
            One per candidate. None makes a new figure.
        """
        require_columns(self.comparison, _COLUMNS, "Pass the result of Study.compare.")
        if self.comparison.empty:
            raise ValueError(
                "The comparison is empty, so there is nothing to draw. Study at least two "
                "candidates, or two sizes."
            )
        tables = dict(list(self.comparison.groupby("candidate", sort=False)))
        width, height = PANEL_INCHES
        self.figure_, self.axes_ = make_axes(
            ax,
            len(tables),
            n_columns=count_columns(len(tables)),
            panel_inches=(width, height + 0.3),
            margin_inches=0.55,
        )
        titles, heading = _titles(self.comparison)
        marks = {}
        for panel, (label, table) in zip(self.axes_, tables.items(), strict=True):
            panel.axhline(0, color="black", linewidth=0.8)
            panel.plot(table["train_size"], table["difference"], color="0.75", linewidth=1)
            for verdict, style in _VERDICT_STYLES.items():
                marks[verdict] = _draw_intervals(panel, table[table["verdict"] == verdict], style)
            label_sizes(panel, self.comparison["train_size"], f"Gain in test {self.score_name}")
            panel.set_title(titles[label], size=10, parse_math=False)

        lows, highs = zip(*(panel.get_ylim() for panel in self.axes_), strict=True)
        for panel, table in zip(self.axes_, tables.values(), strict=True):
            panel.set_ylim(min(lows), max(highs))
            if "constant" in table:
                by_size = table.set_index("train_size")
                draw_constant(panel, by_size["constant"], [by_size["difference"]])
        if ax is None:
            heading = fill(heading, _TITLE_WIDTH * count_columns(len(tables)))
            add_legend(self.figure_, marks, title=heading, loc="outside upper center", ncols=3)
        else:
            heading = fill(heading, _TITLE_WIDTH)
            add_legend(self.axes_[-1], marks, title=heading, ncols=3, **INNER_LEGEND)
        return self


def _draw_intervals(ax: Any, rows: pd.DataFrame, style: dict[str, Any]) -> Any:
    ax.vlines(rows["train_size"], rows["ci_low"], rows["ci_high"], color=style["color"], lw=2)
    return ax.plot(rows["train_size"], rows["difference"], linestyle="", markersize=7, **style)[0]


def _titles(comparison: pd.DataFrame) -> tuple[dict[Any, str], str]:
    """Title each candidate's panel, and the legend. A shared baseline is named only once."""
    baselines = comparison.groupby("candidate", sort=False)["baseline"].first()
    titles = {label: fill(str(label), _TITLE_WIDTH) for label in baselines.index}
    if pd.api.types.is_integer_dtype(baselines):
        return titles, "95% intervals against the previous size"
    if baselines.nunique() == 1:
        return titles, f"95% intervals against {baselines.iloc[0]}"
    for label, baseline in baselines.items():
        titles[label] += "\n" + fill(f"against {baseline}", _TITLE_WIDTH)
    return titles, "95% intervals"
