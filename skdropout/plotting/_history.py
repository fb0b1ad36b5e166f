"""What happened in each epoch of a fit."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import pandas as pd

from ._style import (
    add_legend,
    label_axes,
    line_style,
    make_axes,
    named_series,
    require_columns,
)

Histories: TypeAlias = pd.DataFrame | Mapping[Any, pd.DataFrame]


@dataclass(eq=False, repr=False)
class HistoryDisplay:
    """Training loss, and validation loss if there is one, per epoch.

    Training loss is taken with dropout on, so it can lie above validation loss.

    Parameters
    ----------
    history : DataFrame, or dict of label to DataFrame
        A fitted estimator's `history_`, or several.

    Attributes
    ----------
    figure_ : Figure
    ax_ : Axes

    Examples
    --------
    >>> import pandas as pd
    >>> history = pd.DataFrame({"epoch": [1, 2], "train_loss": [0.9, 0.5]})
    >>> HistoryDisplay(history).plot().ax_.get_ylabel()
    'Loss'
    """

    history: Histories

    def plot(self, ax: Any = None) -> Self:
        """Draw the display, and return it.

        Parameters
        ----------
        ax : Axes, default=None
            None makes a new figure.
        """
        histories = _checked(self.history, "train_loss", "Pass a fitted estimator's history_.")
        self.figure_, (self.ax_,) = make_axes(ax)
        lines = {}
        for index, (label, history) in enumerate(histories.items()):
            for column, side, dashes in [
                ("train_loss", "training", "-"),
                ("valid_loss", "validation", "--"),
            ]:
                if column in history:
                    style = line_style(index) | {"linestyle": dashes}
                    name = side if label == "" else f"{label}, {side}"
                    lines[name] = _draw_epochs(self.ax_, history, column, style)
        label_axes(self.ax_, "Epoch", "Loss")
        add_legend(self.ax_, lines)
        return self


@dataclass(eq=False, repr=False)
class MaskChangesDisplay:
    """How many entries of NSDropout's masks changed in each epoch.

    Parameters
    ----------
    history : DataFrame, or dict of label to DataFrame
        The `history_` of an estimator fitted with `nsdropout_p` above 0, or several.

    Attributes
    ----------
    figure_ : Figure
    ax_ : Axes

    Examples
    --------
    >>> import pandas as pd
    >>> history = pd.DataFrame({"epoch": [1, 2], "mask_changes": [12, 3]})
    >>> MaskChangesDisplay(history).plot().ax_.get_ylabel()
    'Mask entries changed'
    """

    history: Histories

    def plot(self, ax: Any = None) -> Self:
        """Draw the display, and return it.

        Parameters
        ----------
        ax : Axes, default=None
            None makes a new figure.
        """
        histories = _checked(self.history, "mask_changes", "Fit with nsdropout_p above 0.")
        self.figure_, (self.ax_,) = make_axes(ax)
        lines = {
            label: _draw_epochs(self.ax_, history, "mask_changes", line_style(index))
            for index, (label, history) in enumerate(histories.items())
        }
        self.ax_.locator_params(axis="y", integer=True)
        label_axes(self.ax_, "Epoch", "Mask entries changed")
        add_legend(self.ax_, lines)
        return self


def _checked(histories: Histories, column: str, cure: str) -> dict[Any, pd.DataFrame]:
    named = named_series(histories, "history")
    for history in named.values():
        require_columns(history, ["epoch", column], cure)
    return named


def _draw_epochs(ax: Any, history: pd.DataFrame, column: str, style: dict[str, Any]) -> Any:
    marker = "o" if len(history) == 1 else None  # A line through one point is invisible.
    ax.locator_params(axis="x", integer=True)
    return ax.plot(history["epoch"], history[column], marker=marker, **style)[0]
