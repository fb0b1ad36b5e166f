"""How much score a model loses when units are dropped at test time."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ._style import add_legend, label_axes, line_style, make_axes, named_series

_MAX_BINS = 40


@dataclass(eq=False, repr=False)
class CoadaptationDisplay:
    """Histograms of the drop in score over test-time dropout masks.

    A triangle on the axis marks each mean, which is the measure `coadaptation`.

    Parameters
    ----------
    score_drops : array-like, or dict of label to array-like
        The score without dropout minus the score with it, once per mask. An array of several
        models' drops is pooled.

    Attributes
    ----------
    figure_ : Figure
    ax_ : Axes

    Examples
    --------
    >>> CoadaptationDisplay([0.01, 0.02, 0.04]).plot().ax_.get_ylabel()
    'Share of masks'
    """

    score_drops: ArrayLike | Mapping[Any, ArrayLike]

    def plot(self, ax: Any = None) -> Self:
        """Draw the display, and return it.

        Parameters
        ----------
        ax : Axes, default=None
            None makes a new figure.
        """
        named = named_series(self.score_drops, "score_drops")
        samples = {label: np.asarray(drops, float).ravel() for label, drops in named.items()}
        for drops in samples.values():
            if drops.size == 0 or not np.isfinite(drops).all():
                raise ValueError(
                    f"score_drops holds {drops}, which has no histogram. "
                    "Pass at least one value, and no NaN or infinity."
                )
        edges = _bin_edges(np.concatenate(list(samples.values())))
        self.figure_, (self.ax_,) = make_axes(ax)
        outlines = {}
        for index, (label, drops) in enumerate(samples.items()):
            style = line_style(index)
            shares = np.histogram(drops, edges)[0] / len(drops)
            self.ax_.stairs(shares, edges, fill=True, color=style["color"], alpha=0.15)
            outlines[label] = self.ax_.stairs(shares, edges, linewidth=1.5, **style)
            self.ax_.plot(drops.mean(), 0, "^", color=style["color"], clip_on=False, zorder=3)
        label_axes(self.ax_, "Drop in score under test-time dropout", "Share of masks")
        add_legend(self.ax_, outlines)
        return self


def _bin_edges(drops: np.ndarray) -> np.ndarray:
    """Make each bin a whole number of the values' steps wide.

    Accuracy moves in steps of one row, and bins of any other width would draw a comb.
    """
    values = np.unique(drops.round(9))
    if len(values) == 1:
        return values[0] + np.array([-0.005, 0.005])
    step = np.diff(values).min()
    span = values[-1] - values[0] + step
    n_bins = np.clip(2 * np.sqrt(len(drops)), 1, _MAX_BINS)
    width = step * np.ceil(span / n_bins / step)
    return values[0] - step / 2 + width * np.arange(np.ceil(round(span / width, 6)) + 1)
