"""scikit-learn neural networks with dropout, and tools that tell whether it helps."""

from . import datasets, inspection, metrics, plotting
from ._version import __version__
from .estimators import (
    DropoutAutoencoder,
    DropoutClassifier,
    DropoutClassifierCV,
    DropoutRegressor,
    DropoutRegressorCV,
)
from .export import register_onnx_converters, to_onnx
from .metrics import RecordTrainingScore, get_scorer, get_scorer_names, sample_predictions
from .preprocessing import TableEncoder
from .study import Study, learning_curve_study

__all__ = [
    "DropoutAutoencoder",
    "DropoutClassifier",
    "DropoutClassifierCV",
    "DropoutRegressor",
    "DropoutRegressorCV",
    "RecordTrainingScore",
    "Study",
    "TableEncoder",
    "__version__",
    "datasets",
    "get_scorer",
    "get_scorer_names",
    "inspection",
    "learning_curve_study",
    "metrics",
    "plotting",
    "register_onnx_converters",
    "sample_predictions",
    "to_onnx",
]
