"""The names and types of an exported graph's inputs and outputs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from onnx import ModelProto, compose, helper
from scipy import sparse
from skl2onnx.common.data_types import DoubleTensorType, FloatTensorType, StringTensorType
from sklearn import preprocessing
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing

from ..estimators import BaseDropoutCV, BaseDropoutEstimator
from ..preprocessing import TableEncoder

_NUMERIC = {"boolean", "decimal", "floating", "integer", "mixed-integer-float"}
# Many of skl2onnx's other converters, such as SimpleImputer's, work only in float32.
_TAKE_FLOAT64 = (
    BaseDropoutCV,
    BaseDropoutEstimator,
    TableEncoder,
    ColumnTransformer,
    PCA,
    Pipeline,
    preprocessing.MaxAbsScaler,
    preprocessing.MinMaxScaler,
    preprocessing.OneHotEncoder,
    preprocessing.OrdinalEncoder,
    preprocessing.RobustScaler,
    preprocessing.StandardScaler,
)


class Signature:
    """The `inputs` that users feed, and the `initial_types` that skl2onnx makes a graph for."""

    def __init__(self, pipeline: Pipeline, X: Any) -> None:
        encoder = _encoder_in(pipeline[0])
        self.inputs = _inputs(X, encoder)
        doubles = [isinstance(tensor, DoubleTensorType) for _, tensor in self.inputs]
        steps = [each for each in pipeline.get_params().values() if hasattr(each, "fit")]
        takes_float64 = encoder or all(isinstance(step, _TAKE_FLOAT64) for step in steps)
        real = DoubleTensorType if takes_float64 else FloatTensorType
        # Most converters want one matrix, but ColumnTransformer picks its columns by name.
        if len(doubles) > 1 and all(doubles) and not isinstance(pipeline[0], ColumnTransformer):
            self.initial_types = [("X", real([None, len(doubles)]))]
        else:
            self.initial_types = [
                (name, real(tensor.shape) if is_double else tensor)
                for (name, tensor), is_double in zip(self.inputs, doubles, strict=True)
            ]

    def apply(self, model: ModelProto, output_names: Sequence[str]) -> ModelProto:
        """Put these exact names around skl2onnx's graph, which alters names such as "a b"."""
        model = compose.add_prefix(model, "skdropout/")
        graph, names = model.graph, [name for name, _ in self.inputs]
        entries, sources = [], names
        if len(graph.input) < len(names):
            sources = ["skdropout:columns"]
            entries.append(helper.make_node("Concat", names, sources, axis=1))
        for source, inner in zip(sources, graph.input, strict=True):
            to = inner.type.tensor_type.elem_type
            entries.append(helper.make_node("Cast", [source], [inner.name], to=to))
        for place, entry in enumerate(entries):
            graph.node.insert(place, entry)
        del graph.input[:]
        graph.input.extend(
            helper.make_value_info(name, tensor.to_onnx_type()) for name, tensor in self.inputs
        )
        for output, name in zip(graph.output, output_names, strict=False):
            while name in names:
                name += "_"
            graph.node.append(helper.make_node("Identity", [output.name], [name]))
            output.name = name
        return model


def _encoder_in(step: Any) -> TableEncoder | None:
    """The encoder that reads the table, if `step` is one or is a CV estimator."""
    first = step.estimators_[0][0] if isinstance(step, BaseDropoutCV) else step
    return first if isinstance(first, TableEncoder) else None


def _inputs(X: Any, encoder: TableEncoder | None) -> list[tuple[str, Any]]:
    if not hasattr(X, "columns"):
        rows = X if sparse.issparse(X) else np.asarray(X)
        shape = [None, *rows.shape[1:]]
        if rows.dtype.kind in "biuf" or _is_numeric(rows.ravel()):
            return [
                ("X", (FloatTensorType if rows.dtype == np.float32 else DoubleTensorType)(shape))
            ]
        if encoder is None:
            return [("X", StringTensorType(shape))]
        X = pd.DataFrame(X).add_prefix("x")
    return [_column_input(X, place, encoder) for place in range(X.shape[1])]


def _column_input(X: Any, place: int, encoder: TableEncoder | None) -> tuple[str, Any]:
    name, values = str(X.columns[place]), np.asarray(_safe_indexing(X, place, axis=1))
    kind = None if encoder is None else encoder.kinds_[place]
    if kind in ("date", "duration"):
        # Under the column's own name, it would be given nanoseconds without a complaint.
        return f"{name}:seconds", DoubleTensorType([None, 1])
    # In a few rows, a text column may hold nothing but NaN.
    is_text = kind == "text" and pd.isna(values).all()
    is_numeric = kind == "number" or (_is_numeric(values) and not is_text)
    return name, (DoubleTensorType if is_numeric else StringTensorType)([None, 1])


def _is_numeric(values: np.ndarray) -> bool:
    return pd.api.types.infer_dtype(values) in _NUMERIC
