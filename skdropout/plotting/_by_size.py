"""What the plots of a study share: the axis of sizes, the constant, and the legend's room."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from ._style import label_axes

PANEL_INCHES = (3.7, 2.8)
WARNING_COLOR = "#D55E00"
# For a legend inside a panel: anywhere but over the note at its foot.
INNER_LEGEND = {"loc": "best", "bbox_to_anchor": (0, 0.07, 1, 0.93), "fontsize": 9}
_CHARACTERS_PER_AXIS = 30


def count_columns(n_panels: int) -> int:
    """Choose a width that leaves few holes in the last row."""
    return {4: 2, 5: 3, 6: 3, 9: 3}.get(n_panels, min(n_panels, 4))


def legend_layout(labels: Collection[Any], n_panel_columns: int) -> tuple[int, float]:
    """Return how many labels fit side by side above the panels, and the height they take."""
    entry_inches = 0.7 + 0.085 * max(len(str(label)) for label in labels)
    n_columns = max(1, min(len(labels), int(n_panel_columns * PANEL_INCHES[0] / entry_inches)))
    return n_columns, 0.1 + 0.22 * -(-len(labels) // n_columns)


def label_sizes(ax: Any, sizes: Any, ylabel: str) -> None:
    """Make x a log axis marked at the sizes themselves, skipping labels that would collide."""
    sizes = np.unique(sizes)
    span = sizes[-1] / sizes[0]
    ticks = [int(sizes[-1])]
    for size in sizes[-2::-1]:
        width = len(f"{size:,} {ticks[0]:,}") / 2 + 1
        if ticks[0] / size >= span ** (width / _CHARACTERS_PER_AXIS):
            ticks.insert(0, int(size))
    margin = max(span**0.07, 1.05)
    ax.set_xscale("log")
    ax.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
    ax.set_xticks([], minor=True)
    ax.set_xlim(sizes[0] / margin, sizes[-1] * margin)
    label_axes(ax, "Training rows", ylabel)


def draw_constant(ax: Any, constant: pd.Series, means: list[pd.Series]) -> None:
    """Draw the best constant's score by size, and shade what is worse. Call it last.

    A constant far below every curve would flatten them, so it is only mentioned.
    """
    constant = constant[np.isfinite(constant)]
    if constant.empty:
        return
    low, high = ax.get_ylim()
    low -= 0.06 * (high - low)  # Room for the note.
    if constant.max() < low - (high - low) / 2:
        note, color = f"best constant: {constant.max():z.3g} or less, off the axis", "0.35"
    else:
        margin = 0.1 * (high - low)
        low, high = min(low, constant.max() - margin), max(high, constant.max() + margin)
        left, right = ax.get_xlim()
        x, y = [left, *constant.index, right], np.pad(constant.to_numpy(), 1, mode="edge")
        ax.plot(x, y, color="0.35", linestyle="--", linewidth=1, zorder=1)
        ax.fill_between(x, y, low, color=WARNING_COLOR, alpha=0.07, linewidth=0, zorder=0)
        is_beaten = any((mean - constant < 0).any() for mean in means)
        note, color = "shaded: worse than the best constant", WARNING_COLOR if is_beaten else "0.35"
    ax.set_ylim(low, high)
    ax.text(0.98, 0.02, note, transform=ax.transAxes, ha="right", va="bottom", size=8, color=color)
