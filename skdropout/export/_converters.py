"""What skl2onnx needs to know of each estimator: its outputs, and the nodes that compute them."""

from typing import Any

import numpy as np
from skl2onnx import update_registered_converter
from skl2onnx.common.data_types import (
    DoubleTensorType,
    FloatTensorType,
    Int64TensorType,
    StringTensorType,
    guess_numpy_type,
)
from sklearn.base import is_classifier

from ..estimators import (
    BaseDropoutCV,
    DropoutAutoencoder,
    DropoutClassifier,
    DropoutClassifierCV,
    DropoutRegressor,
    DropoutRegressorCV,
    fitted_state,
)
from ..preprocessing import TableEncoder
from ._graph import Graph, Input
from ._network import ensemble_predictions, predictions, reconstruction
from ._table import Table, encode

_CLASSIFIER_OPTIONS = {
    "zipmap": [True, False, "columns"],
    "nocl": [True, False],
    "output_class_labels": [False, True],
}


def register() -> None:
    extras_by_class: dict[type, dict[str, Any]] = {
        DropoutClassifier: {"options": _CLASSIFIER_OPTIONS},
        DropoutClassifierCV: {"options": _CLASSIFIER_OPTIONS},
        DropoutRegressor: {},
        DropoutRegressorCV: {},
        DropoutAutoencoder: {"options": {"reconstruct": [False, True]}, "parser": _parse},
        TableEncoder: {},
    }
    for estimator, extras in extras_by_class.items():
        update_registered_converter(estimator, _alias(estimator), _declare, _convert, **extras)


def _alias(estimator: type) -> str:
    return f"Skdropout{estimator.__name__}"


def _parse(scope: Any, model: Any, inputs: list[Any], custom_parsers: Any = None) -> list[Any]:
    """The autoencoder is a transformer, so it gives only its code unless asked for more."""
    operator = scope.declare_local_operator(_alias(type(model)), model)
    operator.inputs = inputs
    reconstructs = scope.get_options(model, {"reconstruct": False})["reconstruct"]
    for name in ["code", "reconstruction", "score_samples"] if reconstructs else ["code"]:
        operator.outputs.append(scope.declare_local_variable(name, FloatTensorType()))
    return operator.outputs


def _precision(operator: Any) -> type:
    """As in `predict`, rows in float32 are computed in float32, and all others in float64."""
    is_single = all(isinstance(each.type, FloatTensorType) for each in operator.inputs)
    return np.float32 if is_single else np.float64


def _declare(operator: Any) -> None:
    model = operator.raw_operator
    real = FloatTensorType if _precision(operator) == np.float32 else DoubleTensorType
    if isinstance(model, TableEncoder):
        types = [FloatTensorType([None, len(model.get_feature_names_out())])]
    elif isinstance(model, DropoutAutoencoder):
        widths = len(model.get_feature_names_out()), model.n_features_in_
        types = [*(real([None, width]) for width in widths), real([None])]
    else:
        types = [real([None, _a_network(model).n_outputs_])]
    if is_classifier(model):
        if operator.scope_inst.get_options(model, {"zipmap": True})["zipmap"] is True:
            types = [FloatTensorType(types[0].shape)]  # ZipMap takes no doubles.
        label = StringTensorType if _classes(model).dtype.kind == "U" else Int64TensorType
        types.insert(0, label([None, len(model.classes_)] if _is_multilabel(model) else [None]))
    for output, tensor in zip(operator.outputs, types, strict=False):
        output.type = tensor


def _convert(scope: Any, operator: Any, container: Any) -> None:
    graph, model, dtype = Graph(scope, container), operator.raw_operator, _precision(operator)
    inputs = _inputs(operator)
    if isinstance(model, TableEncoder):
        results = [encode(Table(graph, inputs), model)]
    elif isinstance(model, DropoutAutoencoder):
        results = reconstruction(graph, fitted_state(model), graph.numbers(inputs, dtype), dtype)
    elif isinstance(model, BaseDropoutCV):
        results = [ensemble_predictions(graph, model, inputs, dtype)]
    else:
        results = [predictions(graph, fitted_state(model), graph.numbers(inputs, dtype), dtype)]
    if is_classifier(model):
        declared = guess_numpy_type(operator.outputs[1].type)
        results = [_labels(graph, model, results[0], dtype), graph.cast(results[0], declared)]
    for output, result in zip(operator.outputs, results, strict=False):
        container.add_node("Identity", [result], [output.full_name])


def _inputs(operator: Any) -> list[Input]:
    model = operator.raw_operator
    inputs = [
        Input(each.full_name, isinstance(each.type, StringTensorType), each.type.shape[-1])
        for each in operator.inputs
    ]
    if len(inputs) == 1 and inputs[0].width is None:  # Some converters leave their width open.
        return [inputs[0]._replace(width=model.n_features_in_)]
    widths = [each.width for each in inputs]
    if None in widths or sum(widths) != model.n_features_in_:
        raise ValueError(
            f"The inputs of {type(model).__name__} have the widths {widths}, but it was fitted on "
            f"{model.n_features_in_} features. Declare the columns of training, in their order."
        )
    return inputs


def _a_network(model: Any) -> Any:
    return model.estimators_[0][-1] if isinstance(model, BaseDropoutCV) else model


def _is_multilabel(model: Any) -> bool:
    return _a_network(model).out_activation_ == "logistic"


def _classes(model: Any) -> np.ndarray:
    """As everywhere in skl2onnx, labels are strings or else integers."""
    classes = np.array(model.classes_.tolist())
    return classes.astype(np.int64 if classes.dtype.kind in "biuf" else str)


def _labels(graph: Graph, model: Any, probabilities: str, dtype: type) -> str:
    if _is_multilabel(model):
        return graph.cast(graph("Greater", probabilities, np.array(0.5, dtype)), np.int64)
    return graph("Gather", _classes(model), graph("ArgMax", probabilities, axis=1, keepdims=0))
