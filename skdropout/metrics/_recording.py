"""Giving any estimator the training side of the generalization gap."""

from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from typing import Any, Self

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone
from sklearn.metrics import check_scoring
from sklearn.utils import Tags, _safe_indexing, get_tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from ..data import seed_from
from ..network import Metric
from ._training_rows import training_rows
from .adapters import (
    Recorder,
    is_measurable,
    is_skorch_net,
    is_torch_dataset,
    measurable,
    template_in,
)


def _delegated(name: str) -> Callable[..., Any]:
    def method(self: "RecordTrainingScore", X: Any) -> Any:
        check_is_fitted(self)
        return getattr(self.estimator_, name)(X)

    method.__name__, method.__doc__ = name, f"The fitted estimator's `{name}`."
    return available_if(lambda self: hasattr(getattr(self, "estimator_", self.estimator), name))(
        method
    )


class RecordTrainingScore(Recorder, MetaEstimatorMixin, BaseEstimator):
    """Fits an estimator and notes its score on its training rows, for `generalization_gap`.

    Rows that a skorch net or a skdropout estimator holds out are not counted. Other libraries do
    not tell which rows their early stopping holds out, so those are. It predicts as `estimator`
    does, and the other measures see through it.

    Parameters
    ----------
    estimator : estimator
        Any estimator or pipeline. A clone of it is fitted.
    scoring : str or callable, default=None
        One scorer, such as "f1". None is the estimator's own `score`.

    Attributes
    ----------
    estimator_ : estimator
        The fitted clone.
    training_score_ : float
        Its score on the rows that it was trained on.
    training_metrics_ : dict
        If it is a network, its "loss" on those rows, and for two classes its "roc_auc".
    classes_, n_features_in_, feature_names_in_ : as in `estimator_`
        Where it has them.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from skdropout.metrics import generalization_gap
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> model = RecordTrainingScore(DecisionTreeClassifier(), scoring="f1").fit(X[::2], y[::2])
    >>> model.training_score_
    1.0
    >>> generalization_gap(model, X[1::2], y[1::2]) > 0
    True
    """

    def __init__(self, estimator: Any, scoring: Any = None) -> None:
        self.estimator = estimator
        self.scoring = scoring

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, **fit_params: Any) -> Self:
        """Fit a clone of `estimator`, and score it on the same rows.

        Parameters
        ----------
        X, y : as `estimator` takes them
        sample_weight : array-like of shape (n_rows,), default=None
            Passed on to its `fit`. It weighs the training score too.
        **fit_params : dict
            Passed on to its `fit`. A pipeline's `step__sample_weight` does not weigh the score.
        """
        scorer, weights = self._scorer(), sample_weight
        if sample_weight is not None:
            fit_params["sample_weight"] = sample_weight
        if get_config()["enable_metadata_routing"]:
            routed = process_routing(self, "fit", **fit_params)
            fit_params, weights = routed.estimator.fit, routed.scorer.score.get("sample_weight")
        fitted = _with_repeatable_split(clone(self.estimator)).fit(X, y, **fit_params)

        if (rows := training_rows(fitted, X, y, fit_params)) is not None:
            X, y, weights = (_take(values, rows) for values in (X, y, weights))
        self.training_score_ = _score(scorer, fitted, X, y, weights)
        self.training_metrics_: dict[Metric, float] = {}
        # Not every network has a loss that the measures know, and few have an AUC.
        with suppress(TypeError, ValueError):
            for metric in ("loss", "roc_auc") if is_measurable(fitted) else ():
                self.training_metrics_[metric] = measurable(fitted).score(X, y, weights, metric)
        self.estimator_ = fitted
        return self

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The score by `scoring`.

        Parameters
        ----------
        X, y : as `estimator` takes them
        sample_weight : array-like of shape (n_rows,), default=None
        """
        check_is_fitted(self)
        return _score(self._scorer(), self.estimator_, X, y, sample_weight)

    predict = _delegated("predict")
    predict_proba = _delegated("predict_proba")
    predict_log_proba = _delegated("predict_log_proba")
    decision_function = _delegated("decision_function")
    score_samples = _delegated("score_samples")

    @property
    def classes_(self) -> np.ndarray:
        return self.estimator_.classes_

    @property
    def n_features_in_(self) -> int:
        return self.estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> np.ndarray:
        return self.estimator_.feature_names_in_

    def get_metadata_routing(self) -> MetadataRouter:
        """Metadata go to the estimator's `fit`, and to the scorer."""
        to_fit = MethodMapping().add(caller="fit", callee="fit")
        to_score = (
            MethodMapping().add(caller="fit", callee="score").add(caller="score", callee="score")
        )
        router = MetadataRouter(owner=type(self).__name__)
        router.add(estimator=self.estimator, method_mapping=to_fit)
        return router.add(scorer=self._scorer(), method_mapping=to_score)

    def __sklearn_tags__(self) -> Tags:
        tags = deepcopy(get_tags(self.estimator))
        tags.transformer_tags, tags.requires_fit, tags.array_api_support = None, True, False
        return tags

    def _scorer(self) -> Any:
        if isinstance(self.scoring, list | tuple | set | dict):
            raise ValueError(
                f"scoring={self.scoring!r} is several scorers. Pass one, such as 'f1'."
            )
        return check_scoring(self.estimator, self.scoring)


def _score(scorer: Any, estimator: Any, X: Any, y: Any, sample_weight: Any) -> float:
    if y is None and is_torch_dataset(X):  # It brings its own targets, but a scorer needs them.
        y = np.array([np.asarray(X[row][1]) for row in range(len(X))])
    options = {} if sample_weight is None else {"sample_weight": np.asarray(sample_weight)}
    return float(scorer(estimator, X, y, **options))


def _with_repeatable_split(estimator: Any) -> Any:
    """Seed a skorch net's random validation split, so that it can be drawn again."""
    net = template_in(estimator)
    is_new = is_skorch_net(net) and not net.initialized_  # A frozen net is not a clone.
    if is_new and getattr(net.train_split, "random_state", 0) is None:
        net.train_split = deepcopy(net.train_split)
        net.train_split.random_state = seed_from(None) % 2**32
    return estimator


def _take(values: Any, rows: np.ndarray) -> Any:
    if isinstance(values, dict):  # skorch takes a dict of inputs.
        return {name: _take(part, rows) for name, part in values.items()}
    if is_torch_dataset(values):
        from torch.utils.data import Subset

        return Subset(values, rows.tolist())
    return None if values is None else _safe_indexing(values, rows)
