"""A fitted network as ONNX nodes."""

import numpy as np

from ..network import ModelState, Network
from ._graph import Graph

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
    outputs = _forward(graph, state.predictor(dtype), x)
    result = graph(_OPERATORS[state.architecture.loss.out_activation], outputs)
    return _spread_gaps(graph, state, x, result, dtype)


def reconstruction(graph: Graph, state: ModelState, x: str, dtype: type) -> list[str]:
    """An autoencoder's `transform`, `predict` and `score_samples`."""
    network, code_site = state.predictor(dtype), state.architecture.code_site
    code = _spread_gaps(graph, state, x, _forward(graph, network.layers(0, code_site), x), dtype)
    rebuilt = _forward(graph, network.layers(code_site), code)
    errors, width = graph("Sub", rebuilt, x), state.architecture.widths[0]
    scores = graph("MatMul", graph("Mul", errors, errors), np.full(width, -1 / width, dtype))
    return [code, rebuilt, scores]


def _forward(graph: Graph, network: Network, x: str) -> str:
    for weight, bias, activation in zip(*network, strict=True):
        x = graph(_OPERATORS[activation], graph("Gemm", x, weight, bias))
    return x


def _spread_gaps(graph: Graph, state: ModelState, x: str, result: str, dtype: type) -> str:
    """Give NaN for the rows that `predict` refuses. A runtime's Max or Relu may swallow NaN."""
    ones = np.ones((state.architecture.widths[0], 1), dtype)
    return graph("Add", result, graph("MatMul", graph("Sub", x, x), ones))
