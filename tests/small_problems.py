"""Small seeded problems and networks, whose settings do not follow the library's defaults."""

from functools import partial
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

from skdropout import DropoutAutoencoder, DropoutClassifier, DropoutRegressor
from skdropout.training import Loop, Plan

ESTIMATORS = {
    "binary": DropoutClassifier,
    "multiclass": DropoutClassifier,
    "multilabel": DropoutClassifier,
    "regression": DropoutRegressor,
    "multioutput": DropoutRegressor,
    "poisson": partial(DropoutRegressor, loss="poisson"),
    "reconstruction": DropoutAutoencoder,
}
TASKS = list(ESTIMATORS)
ONE_TASK_PER_LOSS = ["multiclass", "multilabel", "multioutput", "poisson", "reconstruction"]
ONE_TASK_PER_ESTIMATOR = ["multiclass", "regression", "reconstruction"]
ACTIVATIONS = ["relu", "tanh", "logistic", "identity"]
ENGINES = ["compiled", "torch"]

SETTINGS = {
    "hidden_layer_sizes": (9, 5),
    "activation": "relu",
    "scale_features": False,
    "dropout": 0.0,
    "weight_decay": 0.0,
    "label_smoothing": 0.0,
    "solver": "adam",
    "momentum": 0.9,
    "beta_1": 0.9,
    "beta_2": 0.99,
    "epsilon": 1e-8,
    "learning_rate_init": 0.01,
    "learning_rate": "cosine",
    "batch_size": 16,
    "max_iter": 15,
    "validation_fraction": 0.2,
    "random_state": 0,
}


def make_problem(task, n_rows=50, n_features=7, n_outputs=3, seed=0):
    """Features, and noisy targets of unequal scales. Every class has about as many rows."""
    generator = np.random.default_rng(seed)
    X = generator.normal(size=(n_rows, n_features))
    signal = X @ generator.normal(size=(n_features, n_outputs)) / n_features**0.5
    signal += generator.normal(scale=0.5, size=signal.shape)
    ranks = signal[:, 0].argsort().argsort()
    targets = {
        "binary": ranks * 2 // n_rows,
        "multiclass": ranks * n_outputs // n_rows,
        "multilabel": (signal > 0).astype(int),
        "regression": 5 + 3 * signal[:, 0],
        "multioutput": 5 + signal * np.arange(1, n_outputs + 1),
        "poisson": np.floor(np.exp(1 + signal / 2) * np.arange(1, n_outputs + 1)),
        "reconstruction": None,
    }
    return X, targets[task]


def make_weights(n_rows, seed=0):
    """Uneven sample weights, a seventh of them zero."""
    weights = np.random.default_rng(seed).uniform(0.2, 5, n_rows)
    weights[3::7] = 0
    return weights


def make_model(task, **settings):
    model = ESTIMATORS[task]()
    known = {name: value for name, value in SETTINGS.items() if hasattr(model, name)}
    return model.set_params(**known | settings)


def make_fitted(task, **settings):
    X, y = make_problem(task)
    return make_model(task, **settings).fit(X, y), X, y


def make_untrained(task, X, y, **settings):
    """A model fitted with a step too small to move its initial weights."""
    frozen = {"learning_rate_init": 1e-30, "max_steps": 1, "nsdropout_p": 0.0, "max_norm": None}
    return make_model(task, **settings | frozen).fit(X, y)


class Rows(NamedTuple):
    train: np.ndarray
    reference: np.ndarray | None
    validation: np.ndarray | None
    batches: list[np.ndarray]


def fit_and_see_rows(model, *data, **options):
    """Fit `model`, and return the rows that it used for each purpose."""
    run, draw = Loop.run, Plan.batches
    parts, batches = [], []

    def watched_run(loop, *arguments):
        data = (loop.data.train, loop.data.reference, loop.data.validation)
        parts[:] = [None if examples is None else examples.indices for examples in data]
        batches.clear()  # Of any trial fits.
        return run(loop, *arguments)

    def watched_draw(*arguments):
        drawn = draw(*arguments)
        batches.extend(np.split(drawn.order, drawn.bounds)[1:-1])
        return drawn

    with patch.object(Loop, "run", watched_run), patch.object(Plan, "batches", watched_draw):
        model.fit(*data, **options)
    return Rows(*parts, batches)
