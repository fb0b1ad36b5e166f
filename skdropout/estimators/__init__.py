"""The scikit-learn estimators, with their parameters and the steps of a fit."""
# ruff: noqa: F401

from ._autoencoder import DropoutAutoencoder
from ._base import BaseDropoutEstimator, fitted_state, network_examples, network_inputs
from ._classifier import DropoutClassifier
from ._regressor import DropoutRegressor
from .cv import (
    BaseDropoutCV,
    DropoutClassifierCV,
    DropoutRegressorCV,
    ensemble_outputs,
    ensemble_training_metrics,
)
