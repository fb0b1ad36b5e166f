"""The three estimators, with their parameters, input checks and splitting."""

from ._autoencoder import DropoutAutoencoder
from ._base import BaseDropoutEstimator
from ._classifier import DropoutClassifier
from ._monte_carlo import sample_predictions
from ._nesting import final_estimator, unwrap
from ._parameters import count, fraction, one_of, seed_from
from ._regressor import DropoutRegressor

__all__ = [
    "BaseDropoutEstimator",
    "DropoutAutoencoder",
    "DropoutClassifier",
    "DropoutRegressor",
    "count",
    "final_estimator",
    "fraction",
    "one_of",
    "sample_predictions",
    "seed_from",
    "unwrap",
]
