"""Measures of a fitted network, and scorers that bring them into searches and curves.

A measure takes a skdropout estimator, a skorch net or one of scikit-learn's MLPs, or a fitted
pipeline, search or other wrapper around one. It describes the network as it predicts, on the
features and targets that reach it.
"""
# ruff: noqa: F401

from ._autoencoder import anomaly_roc_auc, denoising_error
from ._complexity import sensitivity, sharpness, weight_norm
from ._docs import with_shared_docs
from ._gap import generalization_gap
from ._monte_carlo import sample_predictions
from ._recording import RecordTrainingScore
from ._scorers import get_scorer, get_scorer_names
from ._training_rows import training_rows
from ._under_dropout import coadaptation, dropout_penalty, score_drops
from .adapters import (
    METRIC,
    DenseAdapter,
    Sampling,
    dense_network,
    is_measurable,
    is_skorch_net,
    own_network,
    unwrap,
)

__all__ = [
    "RecordTrainingScore",
    "anomaly_roc_auc",
    "coadaptation",
    "denoising_error",
    "dropout_penalty",
    "generalization_gap",
    "get_scorer",
    "get_scorer_names",
    "sensitivity",
    "sharpness",
    "weight_norm",
]
