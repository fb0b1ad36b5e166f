"""Finding the network inside pipelines, searches and target transformers."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from ..network import Examples, ModelState
from ._base import BaseDropoutEstimator
from ._inputs import assemble, check_targets_match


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


def final_estimator(estimator: Any) -> Any:
    """The innermost estimator of a fitted pipeline, search or target transformer."""
    *_, innermost = _nesting(estimator)
    return innermost


class Unwrapped(NamedTuple):
    """A fitted dropout estimator, and the wrappers around it from the outside in."""

    model: BaseDropoutEstimator
    wrappers: list[Any]

    @property
    def state(self) -> ModelState:
        return self.model._fitted

    def features(self, X: Any, sample_weight: Any = None) -> Examples:
        """The rows as they reach the network, without targets."""
        return assemble(self.model._features(self._transform(X)), None, sample_weight)

    def examples(self, X: Any, y: Any, sample_weight: Any = None, *, for_loss: bool) -> Examples:
        """The rows and targets as they reach the network. A loss needs every class to be known."""
        for transformer in self.target_transformers if y is not None else ():
            y = transformer.transform(np.asarray(y).reshape(len(y), -1))
        examples = self.model._examples(self._transform(X), y, sample_weight)
        architecture = self.state.architecture
        if architecture.task != "reconstruction":
            shape = () if architecture.task == "multiclass" else architecture.widths[-1:]
            check_targets_match(examples, shape, "y", allow_new_classes=not for_loss)
        return examples

    def in_outer_units(self, predictions: np.ndarray) -> np.ndarray:
        """Undo the target transformers on predictions of shape (n_rows, n_outputs)."""
        for transformer in reversed(self.target_transformers):
            predictions = np.asarray(transformer.inverse_transform(predictions))
        return predictions

    def _transform(self, X: Any) -> Any:
        for wrapper in self.wrappers:
            for _, step in wrapper.steps[:-1] if isinstance(wrapper, Pipeline) else ():
                if step is not None and step != "passthrough":
                    X = step.transform(X)
        return X

    @property
    def target_transformers(self) -> list[Any]:
        return [w.transformer_ for w in self.wrappers if isinstance(w, TransformedTargetRegressor)]


def unwrap(estimator: Any) -> Unwrapped:
    """Find the fitted dropout estimator that `estimator` is or ends in."""
    *wrappers, model = _nesting(estimator)
    if not isinstance(model, BaseDropoutEstimator):
        raise TypeError(
            f"Found {type(model).__name__} where a skdropout estimator was expected. Pass one, or "
            "a fitted Pipeline, TransformedTargetRegressor or refitted search that ends in one."
        )
    check_is_fitted(model)
    return Unwrapped(model, wrappers)
