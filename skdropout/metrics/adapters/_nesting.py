"""Finding the model inside pipelines, searches and scikit-learn's other wrappers."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.model_selection._search import BaseSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from ...data import check_labels, encode_labels


class Recorder:
    """Marks `RecordTrainingScore`, which cannot be named here because it uses the adapters."""


def is_sampler(step: Any) -> bool:
    """Whether this is a step of imbalanced-learn's, which acts in `fit` alone."""
    return hasattr(step, "fit_resample")


class Unwrapped(NamedTuple):
    """A fitted model, and the wrappers around it from the outside in."""

    model: Any
    wrappers: list[Any]

    def inside(self, member: Any) -> "Unwrapped":
        """Go on into one of the estimators that `model` holds."""
        model, wrappers = unwrap(member)
        return Unwrapped(model, [*self.wrappers, self.model, *wrappers])

    @property
    def transformers(self) -> list[Any]:
        """The pipelines' steps that features pass through on their way to a prediction."""
        steps = [s for w in self.wrappers if isinstance(w, Pipeline) for _, s in w.steps[:-1]]
        return [s for s in steps if not (s is None or s == "passthrough" or is_sampler(s))]

    @property
    def target_transformers(self) -> list[Any]:
        return [w.transformer_ for w in self.wrappers if isinstance(w, TransformedTargetRegressor)]

    def transform(self, X: Any) -> Any:
        """The features as they reach the model."""
        for transformer in self.transformers:
            X = transformer.transform(X)
        return X

    def transform_targets(self, y: Any) -> Any:
        """The targets as they reach the model."""
        if y is None:
            return None
        for transformer in self.target_transformers:
            y = transformer.transform(np.asarray(y).reshape(len(y), -1))
        for classes in (w.classes_ for w in self.wrappers if isinstance(w, CalibratedClassifierCV)):
            # Calibration by temperature numbers text labels before it passes them on.
            if isinstance(classes[0], str) and not isinstance(self.model.classes_[0], str):
                y = encode_labels(check_labels(y), classes)
        return y

    def in_outer_units(self, samples: np.ndarray) -> np.ndarray:
        """Undo the target transformers on samples of shape (n_samples, n_rows, n_outputs)."""
        for transformer in reversed(self.target_transformers):
            samples = np.stack([transformer.inverse_transform(sample) for sample in samples])
        return samples


def unwrap(estimator: Any) -> Unwrapped:
    """Find the innermost model of a fitted estimator, stopping at one that holds several."""
    wrappers = []
    while (inner := _wrapped_by(estimator)) is not None:
        wrappers.append(estimator)
        estimator = inner
    return Unwrapped(estimator, wrappers)


def template_in(estimator: Any) -> Any:
    """The innermost estimator as its wrappers' parameters give it, so it need not be fitted."""
    if isinstance(estimator, Pipeline):
        return template_in(estimator.steps[-1][1])
    if isinstance(estimator, TransformedTargetRegressor):
        return template_in(estimator.regressor)
    wrappers = (FrozenEstimator, CalibratedClassifierCV, BaseSearchCV, FixedThresholdClassifier)
    if isinstance(estimator, wrappers) or _keeps_a_fitted_clone(estimator):
        return template_in(getattr(estimator, "best_estimator_", estimator.estimator))
    return estimator


def _keeps_a_fitted_clone(estimator: Any) -> bool:
    return isinstance(estimator, TunedThresholdClassifierCV | Recorder)


def _wrapped_by(estimator: Any) -> Any:
    if isinstance(estimator, Pipeline):
        return estimator.steps[-1][1]
    if isinstance(estimator, FrozenEstimator):
        return estimator.estimator
    if isinstance(estimator, FixedThresholdClassifier):  # It may be given a fitted one.
        return getattr(estimator, "estimator_", estimator.estimator)
    if isinstance(estimator, TransformedTargetRegressor):
        check_is_fitted(estimator)
        return estimator.regressor_
    if _keeps_a_fitted_clone(estimator):
        check_is_fitted(estimator)
        return estimator.estimator_
    return getattr(estimator, "best_estimator_", None)
