"""The classifier for raw tables."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags

from ...tuning import outputs_for
from .._base import BaseDropoutEstimator
from .._classifier import DropoutClassifier
from ._base import BaseDropoutCV
from ._documentation import document
from ._problem import Problem
from ._search import Outcome


@document
@dataclass(kw_only=True, eq=False, repr=False)
class DropoutClassifierCV(ClassifierMixin, BaseDropoutCV):
    """A classifier of raw tables that needs no settings: a small ensemble of networks.

    It trains a few candidates on the same folds, and averages the fold networks' probabilities.
    Out-of-fold predictions choose the weights, and calibrate the probabilities.

    {parameters}
    class_weight : dict or 'balanced', default=None
        How much each class's rows count, in training and in choosing the weights.

    {attributes}
    classes_ : ndarray of shape (n_classes,)
        The labels, or for multilabel targets the column numbers.

    Examples
    --------
    >>> import pandas as pd
    >>> pets = pd.DataFrame(dict(kilos=[4, 30, None, 9] * 5, says=["meow", "woof"] * 10))
    >>> model = DropoutClassifierCV(cv=2, random_state=0).fit(pets, ["cat", "dog"] * 10)
    >>> model.predict(pd.DataFrame(dict(kilos=[25], says=["woof"]))).tolist()
    ['dog']
    """

    __module__ = "skdropout"  # Saved files name the class by its public path.

    class_weight: dict[Any, float] | Literal["balanced"] | None = None

    _network_class: ClassVar[type[BaseDropoutEstimator]] = DropoutClassifier

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def predict(self, X: Any) -> np.ndarray:
        """Each row's most probable label or, for multilabel targets, its 0/1 indicators."""
        probabilities = self._predictions(X)
        decisions = self._loss.decisions(outputs_for(self._loss, probabilities))
        return self.classes_[decisions] if self._loss.has_labels else decisions

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each row's probability of each of `classes_`."""
        return np.minimum(self._predictions(X), 1)  # The weights sum to 1 only up to rounding.

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """The logarithm of `predict_proba`, finite even where that rounds to zero."""
        return np.log(np.maximum(self.predict_proba(X), np.finfo(np.float64).tiny))

    def _template(self) -> BaseDropoutEstimator:
        return DropoutClassifier(device=self.device, class_weight=self.class_weight)

    def _finish(self, problem: Problem, outcome: Outcome, generator: np.random.Generator) -> None:
        self.classes_ = problem.template.classes_
        for network in self._ensemble.networks:
            network.classes_ = self.classes_
