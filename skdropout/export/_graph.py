"""Writing ONNX nodes as one would write NumPy calls."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike
from onnx import TensorProto, helper, numpy_helper


class Input(NamedTuple):
    """A matrix that reaches an estimator."""

    name: str
    is_text: bool
    width: int


@dataclass
class Graph:
    """The graph that skl2onnx is building. Each method returns the name of its result."""

    scope: Any
    container: Any

    def __call__(self, operator: str, *operands: str | np.ndarray, **attributes: Any) -> str:
        """Apply `operator` to earlier results and to arrays, which are stored in the graph."""
        result = self.scope.get_unique_variable_name(operator.lower())
        self.container.add_node(
            operator,
            [each if isinstance(each, str) else self._constant(each) for each in operands],
            [result],
            name=self.scope.get_unique_operator_name(operator),
            **attributes,
        )
        return result

    def cast(self, x: str, dtype: DTypeLike) -> str:
        return self("Cast", x, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def clip(self, x: str, low: np.ndarray, high: np.ndarray) -> str:
        """Unlike ONNX's Clip, this takes limits for each column."""
        return self("Min", self("Max", x, low), high)

    def take_columns(self, x: str, columns: Any) -> str:
        return self("Gather", x, np.asarray(columns, np.int64), axis=1)

    def join_columns(self, parts: list[str]) -> str:
        return self("Concat", *parts, axis=1)

    def numbers(self, inputs: list[Input], dtype: DTypeLike) -> str:
        """The inputs side by side."""
        return self.join_columns([self.cast(each.name, dtype) for each in inputs])

    def _constant(self, array: np.ndarray) -> str:
        name = self.scope.get_unique_variable_name("constant")
        if array.dtype.kind == "U":
            texts = [text.encode() for text in array.flat]
            self.container.add_initializer(name, TensorProto.STRING, array.shape, texts)
        else:
            self.container.add_initializer(name, None, None, numpy_helper.from_array(array))
        return name
