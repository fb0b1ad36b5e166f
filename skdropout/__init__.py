"""scikit-learn neural networks with dropout, and tools that tell whether it helps."""

from . import metrics
from ._version import __version__
from .estimators import DropoutAutoencoder, DropoutClassifier, DropoutRegressor, sample_predictions
from .metrics import get_scorer, get_scorer_names

__all__ = [
    "DropoutAutoencoder",
    "DropoutClassifier",
    "DropoutRegressor",
    "__version__",
    "get_scorer",
    "get_scorer_names",
    "metrics",
    "sample_predictions",
]
