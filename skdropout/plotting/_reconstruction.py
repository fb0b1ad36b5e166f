"""Images beside what autoencoders make of them."""

import math
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ._style import make_axes, named_series

_MAX_IMAGES = 32


@dataclass(eq=False, repr=False)
class ReconstructionDisplay:
    """A row of images, and under it a row of reconstructions per model.

    All share the originals' scale. Each reconstruction is captioned with its mean squared error.

    Parameters
    ----------
    originals : array-like of shape (n_images, n_features)
    reconstructions : array-like of the same shape, or dict of label to such
    image_shape : (height, width) or (height, width, 3), default=None
        None means square and grey.

    Attributes
    ----------
    figure_ : Figure
    axes_ : ndarray of Axes, of shape (1 + n_models, n_images)

    Examples
    --------
    >>> images = [[0, 1, 1, 0], [1, 0, 0, 1], [1, 1, 0, 0]]
    >>> ReconstructionDisplay(images, images).plot().axes_.shape
    (2, 3)
    """

    originals: ArrayLike
    reconstructions: ArrayLike | Mapping[Any, ArrayLike]
    _: KW_ONLY
    image_shape: tuple[int, ...] | None = None

    def plot(self, ax: Any = None) -> Self:
        """Draw the display, and return it.

        Parameters
        ----------
        ax : array of Axes, default=None
            A grid of the shape of `axes_`. None makes a new figure.
        """
        originals = np.asarray(self.originals, float)
        shape = self._checked_shape(originals)
        rows = [("Original", originals)]
        for label, values in named_series(self.reconstructions, "reconstructions").items():
            images = np.asarray(values, float)
            if images.shape != originals.shape:
                raise ValueError(
                    f"reconstructions has shape {images.shape}, but originals has "
                    f"{originals.shape}. Pass the model's predict(originals)."
                )
            rows.append((str(label) or "Reconstruction", images))

        n_images = len(originals)
        self.figure_, axes = make_axes(
            ax, len(rows) * n_images, n_columns=n_images, panel_inches=(1.0, 1.15)
        )
        if ax is None:  # Room for the rows' labels.
            label_inches = 0.2 + 0.085 * max(len(label) for label, _ in rows)
            self.figure_.set_figwidth(self.figure_.get_figwidth() + label_inches)
        self.axes_ = axes.reshape(len(rows), n_images)
        low, span = originals.min(), np.ptp(originals) or 1.0
        for row, (panels, (label, images)) in enumerate(zip(self.axes_, rows, strict=True)):
            for panel, image, original in zip(panels, images, originals, strict=True):
                shade = np.clip((image - low) / span, 0, 1).reshape(shape)
                panel.imshow(shade, cmap="gray_r", vmin=0, vmax=1, interpolation="nearest")
                panel.set(xticks=[], yticks=[])
                if row > 0:
                    panel.set_xlabel(f"{np.mean((image - original) ** 2):.3g}", fontsize="small")
            panels[0].set_ylabel(label, rotation=0, ha="right", va="center", parse_math=False)
        return self

    def _checked_shape(self, originals: np.ndarray) -> tuple[int, ...]:
        if originals.ndim != 2 or not 1 <= len(originals) <= _MAX_IMAGES:
            raise ValueError(
                f"originals has shape {originals.shape}, but a figure shows 1 to {_MAX_IMAGES} "
                "images, each a flat row. Pass a few rows, as in X[:8]."
            )
        n_features = originals.shape[1]
        shape = tuple(self.image_shape or (math.isqrt(n_features),) * 2)
        if math.prod(shape) != n_features or len(shape) < 2 or shape[2:] not in ((), (3,)):
            raise ValueError(
                f"Rows of {n_features} features are not images of shape {shape}. "
                "Pass image_shape=(height, width), or (height, width, 3) for colour."
            )
        return shape
