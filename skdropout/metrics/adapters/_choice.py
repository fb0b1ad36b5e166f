"""Choosing the adapter for a model."""

from typing import Any

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.utils.validation import check_is_fitted

from ...estimators import BaseDropoutCV, BaseDropoutEstimator
from ._dense import DenseAdapter, DropoutAdapter
from ._ensemble import EnsembleAdapter
from ._mixture import Mixture
from ._mlp import MLPAdapter
from ._nesting import Unwrapped, template_in, unwrap
from ._protocol import Measurable

_MLPS = (MLPClassifier, MLPRegressor)


def measurable(estimator: Any) -> Measurable:
    """The adapter for the network, or networks, that a fitted estimator is or holds."""
    return adapter_for(unwrap(estimator))


def dense_network(estimator: Any) -> DenseAdapter:
    """The adapter for a single network whose layers are known, and not merely its behaviour."""
    if not isinstance(adapter := measurable(estimator), DenseAdapter):
        raise TypeError(
            f"Found {type(unwrap(estimator).model).__name__} where one dense network was expected. "
            "Pass a plain skdropout estimator or one of scikit-learn's MLPs; of an ensemble, pass "
            "a member."
        )
    return adapter


def own_network(estimator: Any) -> DropoutAdapter:
    """The adapter for one of skdropout's plain estimators, which also knows its masks."""
    if not isinstance((found := unwrap(estimator)).model, BaseDropoutEstimator):
        raise TypeError(
            f"Found {type(found.model).__name__} where a skdropout estimator of one network was "
            "expected. Pass one, or a fitted wrapper that ends in one."
        )
    return DropoutAdapter(found)


def is_measurable(estimator: Any) -> bool:
    """Whether the measures apply to `estimator`, or will once it is fitted."""
    model = template_in(estimator)
    return isinstance(model, (BaseDropoutEstimator, BaseDropoutCV, *_MLPS)) or is_skorch_net(model)


def is_skorch_net(model: Any) -> bool:
    return _descends_from(model, "skorch.net.NeuralNet")


def is_torch_dataset(X: Any) -> bool:
    return _descends_from(X, "torch.utils.data.dataset.Dataset")


def _descends_from(model: Any, class_path: str) -> bool:
    """`isinstance`, without importing torch."""
    return class_path in (f"{base.__module__}.{base.__name__}" for base in type(model).__mro__)


def calibrated_members(found: Unwrapped) -> list[Unwrapped]:
    check_is_fitted(found.model)
    return [found.inside(each.estimator) for each in found.model.calibrated_classifiers_]


def adapter_for(found: Unwrapped) -> Measurable:
    model = found.model
    if isinstance(model, BaseDropoutEstimator):
        return DropoutAdapter(found)
    if isinstance(model, BaseDropoutCV):
        return EnsembleAdapter(found)
    if isinstance(model, _MLPS):
        return MLPAdapter(found)
    if is_skorch_net(model):
        from .torch_nets import TorchAdapter

        return TorchAdapter(found)
    if isinstance(model, CalibratedClassifierCV):
        members = calibrated_members(found)
        return Mixture(found, members, np.ones(len(members)), adapter_for)
    if _descends_from(model, "torch.nn.modules.module.Module"):
        raise TypeError(
            f"Found the bare torch module {type(model).__name__}, which does not say what its loss "
            "is. Wrap it in skorch, which keeps its weights: "
            "NeuralNetClassifier(module, criterion=torch.nn.CrossEntropyLoss).initialize(), or "
            "NeuralNetRegressor(module).initialize()."
        )
    raise TypeError(
        f"Found {type(model).__name__} where a skdropout estimator, a skorch net or one of "
        "scikit-learn's MLPs was expected. Pass one, or a fitted pipeline, refitted search or "
        "other wrapper that ends in one. For generalization_gap, any estimator will do inside "
        "RecordTrainingScore."
    )
