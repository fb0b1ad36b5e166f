"""Measures of a fitted network, and scorers that bring them into searches and curves.

Each measure takes a skdropout estimator, or a fitted pipeline, search or target transformer that
ends in one. It describes the network as it predicts, on the features and targets that reach it.
"""
# ruff: noqa: F401

from ._complexity import sensitivity, sharpness, weight_norm
from ._gap import generalization_gap
from ._nesting import unwrap
from ._numpy_adapter import NumpyAdapter
from ._protocol import METRIC
from ._scorers import get_scorer, get_scorer_names
from ._under_dropout import coadaptation, dropout_penalty, sample_predictions, score_drops

__all__ = [
    "coadaptation",
    "dropout_penalty",
    "generalization_gap",
    "get_scorer",
    "get_scorer_names",
    "sensitivity",
    "sharpness",
    "weight_norm",
]
