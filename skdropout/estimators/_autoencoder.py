"""The autoencoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags

from ..data import Examples, Matrix, check_numbers, check_sample_weight, to_dense
from ..network import LOSSES, Architecture, Loss
from ._base import BaseDropoutEstimator
from ._documentation import document


@document
@dataclass(kw_only=True, eq=False, repr=False)
class DropoutAutoencoder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseDropoutEstimator):
    """A network with dropout that squeezes each row through a short code and rebuilds it.

    `hidden_layer_sizes` is the encoder down to the code, and the decoder mirrors it. The code
    and the output are linear.

    {parameters}

    {attributes}

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> X = load_digits().data / 16
    >>> model = DropoutAutoencoder(hidden_layer_sizes=(32, 4), random_state=0).fit(X)
    >>> model.transform(X).shape, model.predict(X).shape
    ((1797, 4), (1797, 64))
    """

    hidden_layer_sizes: Sequence[int] | int = (256, 8)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def transform(self, X: Any) -> np.ndarray:
        """Each row's code."""
        code_site = self._fitted.architecture.code_site
        return self._apply(self._features(X), stop=code_site)

    def inverse_transform(self, X: Any) -> np.ndarray:
        """The row that each code stands for."""
        code_site, width = self._fitted.architecture.code_site, self._n_features_out
        assert code_site is not None
        codes = check_numbers("X", X)
        if codes.ndim != 2 or codes.shape[1] != width:
            raise ValueError(
                f"X has shape {codes.shape}, but codes have shape (n_rows, {width}). "
                "Pass what transform returns."
            )
        return self._apply(codes, start=code_site)

    def predict(self, X: Any) -> np.ndarray:
        """Each row's reconstruction. `X` must be dense, as the result is."""
        X = self._features(X)
        if sparse.issparse(X):
            raise TypeError(
                f"predict would turn sparse X into a dense array of shape {X.shape}. Pass "
                "X.toarray() if that fits in memory. transform and score_samples take sparse rows."
            )
        return self._apply(X)

    def score_samples(self, X: Any) -> np.ndarray:
        """Each row's negated mean squared error: the lower, the more unusual the row."""

        def scores(outputs: np.ndarray, x: Matrix) -> np.ndarray:
            # The squared error of a wild float32 row does not fit in float32.
            return -self._fitted.architecture.loss.value(outputs.astype(np.float64), to_dense(x))

        return self._apply(self._features(X), scores)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The mean of `score_samples`. `y` is ignored."""
        scores = self.score_samples(X)
        return float(np.average(scores, weights=check_sample_weight(sample_weight, len(scores))))

    @property
    def _n_features_out(self) -> int:
        architecture = self._fitted.architecture
        assert architecture.code_site is not None
        return architecture.widths[architecture.code_site]

    def _learn_targets(self, y: Any, classes: Any, resumed: bool) -> tuple[Loss, None]:
        return LOSSES["reconstruction"], None

    def _encode(self, y: Any) -> None:
        return None

    def _architecture(self, hidden: list[int], examples: Examples, loss: Loss) -> Architecture:
        n_features = examples.X.shape[1]
        widths = (n_features, *hidden, *reversed(hidden[:-1]), n_features)
        return Architecture(widths, self.activation, loss, code_site=len(hidden))
