"""The estimators for raw tables: weighted averages of networks that were trained on folds."""
# ruff: noqa: F401

from ._base import BaseDropoutCV, ensemble_outputs, ensemble_training_metrics
from ._classifier import DropoutClassifierCV
from ._regressor import DropoutRegressorCV
