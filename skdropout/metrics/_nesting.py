"""Finding the network inside pipelines, searches and target transformers."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted


def _nesting(estimator: Any) -> Iterator[Any]:
    """Yield `estimator`, then each fitted estimator that it wraps, from the outside in."""
    yield estimator
    if isinstance(estimator, FrozenEstimator):
        yield from _nesting(estimator.estimator)
    elif isinstance(estimator, Pipeline):
        yield from _nesting(estimator[-1])
    elif isinstance(estimator, TransformedTargetRegressor):
        check_is_fitted(estimator)
        yield from _nesting(estimator.regressor_)
    elif hasattr(estimator, "best_estimator_"):
        yield from _nesting(estimator.best_estimator_)


class Unwrapped(NamedTuple):
    """A fitted model, and the wrappers around it from the outside in."""

    model: Any
    wrappers: list[Any]

    def transform(self, X: Any) -> Any:
        """The features as they reach the model."""
        for wrapper in self.wrappers:
            for _, step in wrapper.steps[:-1] if isinstance(wrapper, Pipeline) else ():
                if step is not None and step != "passthrough":
                    X = step.transform(X)
        return X

    def transform_targets(self, y: Any) -> Any:
        for transformer in self.target_transformers if y is not None else ():
            y = transformer.transform(np.asarray(y).reshape(len(y), -1))
        return y

    def in_outer_units(self, predictions: np.ndarray) -> np.ndarray:
        """Undo the target transformers on predictions of shape (n_rows, n_outputs)."""
        for transformer in reversed(self.target_transformers):
            predictions = np.asarray(transformer.inverse_transform(predictions))
        return predictions

    @property
    def target_transformers(self) -> list[Any]:
        return [w.transformer_ for w in self.wrappers if isinstance(w, TransformedTargetRegressor)]


def unwrap(estimator: Any) -> Unwrapped:
    """Find the innermost model of a fitted pipeline, search or target transformer."""
    *wrappers, model = _nesting(estimator)
    return Unwrapped(model, wrappers)
