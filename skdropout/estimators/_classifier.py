"""The classifier."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self, cast

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from ..data import (
    Constraint,
    Examples,
    check_has_target,
    check_labels,
    encode_labels,
    fraction,
    one_of,
)
from ..network import LOSSES, Architecture, CrossEntropy, Loss
from ._base import BaseDropoutEstimator, FitArguments, runs_single_epochs
from ._documentation import document
from ._parameters import SupervisedParameters


def _are_class_weights(value: Any) -> bool:
    return isinstance(value, dict) and all(
        isinstance(weight, int | float | np.number) and 0 <= weight < np.inf
        for weight in value.values()
    )


@document
@dataclass(kw_only=True, eq=False, repr=False)
class DropoutClassifier(ClassifierMixin, BaseDropoutEstimator, SupervisedParameters):
    """A multilayer perceptron with dropout, for binary, multiclass and multilabel targets.

    {parameters}

    {attributes}
    classes_ : ndarray of shape (n_classes,)
        The labels, or for multilabel targets the column numbers.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = DropoutClassifier((64, 64), dropout=0.2, random_state=0)
    >>> model.fit(X, y).predict(X[[0, 60, 120]])
    array([0, 1, 2])
    """

    nsdropout_mode: str = "shared"
    label_smoothing: float = 0.0
    class_weight: dict[Any, float] | Literal["balanced"] | None = None

    _constraints: ClassVar[dict[str, Constraint]] = SupervisedParameters._constraints | {
        "nsdropout_mode": one_of("shared", "per_class"),
        "label_smoothing": fraction(0.1),
        "class_weight": Constraint(_are_class_weights, "a dict from labels to weights from 0 up")
        .or_else("balanced", "to weigh all classes alike")
        .or_else(None, "to weigh all rows alike"),
    }

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    @available_if(runs_single_epochs)
    def partial_fit(
        self, X: Any, y: Any, sample_weight: Any = None, classes: Any = None, *, groups: Any = None
    ) -> Self:
        """Train for one more epoch on these rows, at `learning_rate_init`.

        A batch smaller than the model's earlier ones takes a step that is smaller in proportion.

        Parameters
        ----------
        X, y, sample_weight, groups : array-like
            As in `fit`.
        classes : array-like, default=None
            Every label that any call will bring. The first call needs it.

        Returns
        -------
        self
        """
        if classes is None and not self.__sklearn_is_fitted__():
            raise ValueError(
                "classes must be passed on the first call to partial_fit, since later rows may "
                "bring other labels. Pass classes=np.unique(y) of all the data."
            )
        if isinstance(self.class_weight, str):
            raise ValueError(
                f"partial_fit cannot honour class_weight={self.class_weight!r}: it sees only part "
                "of the data. Pass a dict, for example from sklearn.utils.compute_class_weight."
            )
        return self._fit(FitArguments(X, y, sample_weight, groups, classes=classes, partial=True))

    def predict(self, X: Any) -> np.ndarray:
        """Each row's most probable label or, for multilabel targets, its 0/1 indicators."""
        loss = self._loss
        decisions = self._apply(self._features(X), lambda logits, _: loss.decisions(logits))
        return self.classes_[decisions] if loss.has_labels else decisions

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each row's probability of each of `classes_`."""
        return self._apply(self._features(X), lambda logits, _: self._loss.predictions(logits))

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """The logarithm of `predict_proba`, finite even where that rounds to zero."""
        loss = self._loss
        return self._apply(self._features(X), lambda logits, _: loss.log_probabilities(logits))

    @property
    def _loss(self) -> CrossEntropy:
        return cast(CrossEntropy, self._fitted.architecture.loss)

    def _learn_targets(self, y: Any, classes: Any, resumed: bool) -> tuple[Loss, np.ndarray]:
        check_has_target(self, y)
        y = check_labels(y)
        if y.ndim == 2:
            self._refuse_options_for_single_labels()
            found = np.arange(y.shape[1])
        else:
            found = np.unique(y if classes is None else check_labels(classes, "classes"))
        if not resumed:
            self.classes_ = found
        elif (classes is not None or y.ndim == 2) and not np.array_equal(found, self.classes_):
            raise ValueError(
                f"classes={found!r} is not the same as in the last fit, {self.classes_!r}. "
                "Pass the same classes, or fit a fresh model."
            )
        targets = encode_labels(y, self.classes_)
        if targets.min() < 0:
            raise ValueError(
                f"y has the labels {np.unique(y[targets < 0])!r}, which are not among the model's "
                f"classes, {self.classes_!r}. Fit a fresh model, or list all in the first "
                "partial_fit's classes."
            )
        if self.nsdropout_mode == "per_class" and np.any(self.nsdropout_p):
            warnings.warn(
                "nsdropout_mode='per_class' teaches the network to read each row's label off its "
                "mask. predict has no label, so it will do badly. Use 'shared', unless you are "
                "auditing the published method.",
                stacklevel=2,
            )
        return LOSSES["multilabel" if y.ndim == 2 else "multiclass"], targets

    def _refuse_options_for_single_labels(self) -> None:
        if self.class_weight is not None or self.nsdropout_mode == "per_class":
            raise ValueError(
                f"class_weight={self.class_weight!r} and nsdropout_mode={self.nsdropout_mode!r}: "
                "weights and masks by class need one class per row, but y is multilabel. Use "
                "sample_weight and the 'shared' mode."
            )

    def _encode(self, y: Any) -> np.ndarray:
        check_has_target(self, y)
        return encode_labels(check_labels(y), self.classes_)

    def _architecture(self, hidden: list[int], examples: Examples, loss: Loss) -> Architecture:
        widths = (examples.X.shape[1], *hidden, len(self.classes_))
        return Architecture(widths, self.activation, loss)

    def _strata(self, examples: Examples) -> np.ndarray:
        assert examples.targets is not None
        return examples.targets if examples.targets.ndim == 1 else super()._strata(examples)

    def _with_class_weights(self, examples: Examples, train: Examples) -> Examples:
        if self.class_weight is None:
            return examples
        labels = self.classes_.tolist()
        if isinstance(self.class_weight, str):
            totals = np.bincount(*train.targets_and_weights(), minlength=len(labels))
            by_class = np.divide(1, totals, out=np.zeros(len(labels)), where=totals > 0)
        else:
            # A label may be missing from a fold, but if another then lacks a weight it is a typo.
            unknown = [label for label in self.class_weight if label not in labels]
            if unknown and any(label not in self.class_weight for label in labels):
                raise ValueError(
                    f"class_weight has the keys {unknown!r}, which are not among the classes, "
                    f"{labels!r}. Use the labels as they stand in y."
                )
            by_class = np.array([self.class_weight.get(label, 1) for label in labels], float)
        weights = by_class[examples.targets]
        if examples.sample_weight is not None:
            weights *= examples.sample_weight
        if not weights.any():
            raise ValueError(
                f"class_weight={self.class_weight!r} leaves every row with a weight of zero. "
                "Give some class that has rows a positive weight."
            )
        return replace(examples, sample_weight=weights)
