"""The autoencoder."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags

from ..data import Chunk, Examples, check_numbers, check_sample_weight, to_dense
from ..network import LOSSES, Architecture, Loss
from ._base import BaseDropoutEstimator, FitArguments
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

    hidden_layer_sizes: Sequence[int] | int = field(default=(256, 8), kw_only=False)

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
        return self._apply(codes, self._unscaled, start=code_site)

    def predict(self, X: Any) -> np.ndarray:
        """Each row's reconstruction. `X` must be dense, as the result is."""
        X = self._features(X)
        if sparse.issparse(X):
            raise TypeError(
                f"predict would turn sparse X into a dense array of shape {X.shape}. Pass "
                "X.toarray() if that fits in memory. transform and score_samples take sparse rows."
            )
        return self._apply(X, self._unscaled)

    def score_samples(self, X: Any) -> np.ndarray:
        """Each row's negated mean squared error in scaled units: the lower, the more unusual."""

        def scores(outputs: np.ndarray, chunk: Chunk) -> np.ndarray:
            # The squared error of a wild float32 row does not fit in float32.
            return -self._fitted.architecture.loss.value(
                outputs.astype(np.float64), to_dense(chunk.targets)
            )

        return self._apply(self._features(X), scores, scores_rows=True)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The mean of `score_samples`.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
        y : None
            Ignored.
        sample_weight : array-like of shape (n_rows,), default=None

        Returns
        -------
        float
        """
        scores = self.score_samples(X)
        return float(np.average(scores, weights=check_sample_weight(sample_weight, len(scores))))

    @property
    def _n_features_out(self) -> int:
        architecture = self._fitted.architecture
        assert architecture.code_site is not None
        return architecture.widths[architecture.code_site]

    def _unscaled(self, outputs: np.ndarray, chunk: Chunk) -> np.ndarray:
        if (scaling := self._fitted.scaling) is None:
            return outputs
        return (outputs * scaling.scale + scaling.center).astype(outputs.dtype, copy=False)

    def _fit(self, given: FitArguments) -> Self:
        super()._fit(given)
        # A pipeline passes its last step's targets to every step, so other shapes are no mistake.
        X, y = given[:2]
        if y is not None and y is not X and _differ_only_in_values(X, y):
            warnings.warn(
                "y has the shape of X but was ignored: an autoencoder rebuilds X itself. To map "
                "noisy rows to clean ones, use DropoutRegressor. For a denoising autoencoder, fit "
                "on the clean rows with dropout on the features, as in dropout=(0.2, 0, 0, 0).",
                stacklevel=3,
            )
        return self

    def _learn_targets(self, y: Any, classes: Any, resumed: bool) -> tuple[Loss, None]:
        return LOSSES["reconstruction"], None

    def _encode(self, y: Any) -> None:
        return None

    def _architecture(self, hidden: list[int], examples: Examples, loss: Loss) -> Architecture:
        n_features = examples.X.shape[1]
        widths = (n_features, *hidden, *reversed(hidden[:-1]), n_features)
        return Architecture(widths, self.activation, loss, code_site=len(hidden))


def _differ_only_in_values(X: Any, y: Any) -> bool:
    X, y = (values if sparse.issparse(values) else np.asarray(values) for values in (X, y))
    return X.shape == y.shape and (y != X).sum() > 0
