"""scikit-learn neural networks with dropout, and tools that tell whether it helps."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ._version import __version__
from .estimators import (
    DropoutAutoencoder,
    DropoutClassifier,
    DropoutClassifierCV,
    DropoutRegressor,
    DropoutRegressorCV,
)
from .preprocessing import TableEncoder

if TYPE_CHECKING:
    from . import datasets, inspection, metrics, plotting
    from .export import register_onnx_converters, to_onnx
    from .metrics import RecordTrainingScore, get_scorer, get_scorer_names, sample_predictions
    from .study import Study, learning_curve_study

# A process that only loads a model and predicts need not wait for these to be imported.
_ON_DEMAND = {
    "datasets": (),
    "export": ("register_onnx_converters", "to_onnx"),
    "inspection": (),
    "metrics": ("RecordTrainingScore", "get_scorer", "get_scorer_names", "sample_predictions"),
    "plotting": (),
    "study": ("Study", "learning_curve_study"),
}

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


def __getattr__(name: str) -> Any:
    for package, names in _ON_DEMAND.items():
        if name == package or name in names:
            module = import_module(f".{package}", __name__)
            return module if name == package else getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
