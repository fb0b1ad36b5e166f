"""Fitted networks, and ensembles of them, as ONNX nodes."""

from functools import cache

import numpy as np

from ..data import FeatureScaling
from ..estimators import BaseDropoutCV, fitted_state
from ..network import ModelState, Network
from ..preprocessing import TableEncoder
from ._graph import Graph, Input
from ._table import Table, encode

_OPERATORS = {
    "exp": "Exp",
    "identity": "Identity",
    "logistic": "Sigmoid",
    "relu": "Relu",
    "softmax": "Softmax",
    "tanh": "Tanh",
}


def predictions(graph: Graph, state: ModelState, x: str, dtype: type) -> str:
    """The probabilities or the expected targets of the rows `x`."""
    return _spread_gaps(graph, state, x, _predict(graph, state, x, dtype), dtype)


def ensemble_predictions(
    graph: Graph, model: BaseDropoutCV, inputs: list[Input], dtype: type
) -> str:
    """The weighted mean of the networks' predictions. They share a few encoders."""
    table = Table(graph, inputs)
    features = cache(lambda encoder: encode(table, encoder))
    terms = []
    for pipeline, weight in zip(model.estimators_, model.weights_, strict=True):
        state = fitted_state(pipeline[-1])
        if isinstance(pipeline[0], TableEncoder):
            own = graph.cast(_predict(graph, state, features(pipeline[0]), np.float32), dtype)
        else:
            own = predictions(graph, state, graph.numbers(inputs, dtype), dtype)
        terms.append(graph("Mul", own, np.array(weight, dtype)))
    return graph("Sum", *terms)


def reconstruction(graph: Graph, state: ModelState, x: str, dtype: type) -> list[str]:
    """An autoencoder's `transform`, `predict` and `score_samples`."""
    network, code_site = state.predictor(dtype), state.architecture.code_site
    assert code_site is not None
    width = state.architecture.widths[0]
    scaling = state.scaling or FeatureScaling.identity(width)
    code = _forward(graph, network.layers(0, code_site), _scaled(graph, scaling, x, dtype))
    code = _spread_gaps(graph, state, x, code, dtype)
    outputs = _forward(graph, network.layers(code_site), code)
    stretched = graph("Mul", outputs, scaling.scale.astype(dtype))
    rebuilt = graph("Add", stretched, scaling.center.astype(dtype))
    errors = graph("Sub", outputs, _scaled(graph, scaling.unlimited, x, dtype))
    scores = graph("MatMul", graph("Mul", errors, errors), np.full(width, -1 / width, dtype))
    return [code, rebuilt, scores]


def _predict(graph: Graph, state: ModelState, x: str, dtype: type) -> str:
    if state.scaling is not None:
        x = _scaled(graph, state.scaling, x, dtype)
    outputs = _forward(graph, state.predictor(dtype), x)
    return graph(_OPERATORS[state.architecture.loss.out_activation], outputs)


def _scaled(graph: Graph, scaling: FeatureScaling, x: str, dtype: type) -> str:
    vectors = np.array([scaling.center, scaling.scale, scaling.low, scaling.high])
    with np.errstate(over="ignore"):  # A limit beyond float32 is no limit.
        center, scale, low, high = vectors.astype(dtype)
    return graph("Div", graph("Sub", graph.clip(x, low, high), center), scale)


def _forward(graph: Graph, network: Network, x: str) -> str:
    for weight, bias, activation in zip(*network, strict=True):
        x = graph(_OPERATORS[activation], graph("Gemm", x, weight, bias))
    return x


def _spread_gaps(graph: Graph, state: ModelState, x: str, result: str, dtype: type) -> str:
    """Give NaN for the rows that `predict` refuses. A runtime's Max or Relu may swallow NaN."""
    ones: np.ndarray = np.ones((state.architecture.widths[0], 1), dtype)
    return graph("Add", result, graph("MatMul", graph("Sub", x, x), ones))
