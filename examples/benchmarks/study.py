"""A study against scikit-learn's learning_curve, and two workers against one.

Each worker has one BLAS thread. Starting worker processes is timed; compiling the kernel is not.
"""

from functools import partial
from time import perf_counter
from timeit import timeit

import joblib
import pandas as pd
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.model_selection import StratifiedShuffleSplit, learning_curve
from threadpoolctl import threadpool_limits

from examples.benchmarks.timing import as_table, duration
from skdropout import DropoutClassifier, get_scorer, get_scorer_names, learning_curve_study

RATES = [0.0, 0.2, 0.5]
MODEL = DropoutClassifier(max_steps=3000, weight_decay=0, random_state=0)


def arguments(n_splits):
    X, y = load_digits(return_X_y=True)
    splits = StratifiedShuffleSplit(n_splits, test_size=0.2, random_state=0)
    return {"X": X / 16, "y": y, "train_sizes": [100, 400, 1400], "cv": splits, "random_state": 0}


def study(n_splits, backend="loky", n_jobs=1):
    grid = {"dropout": RATES}
    # joblib would pass this process's OPENBLAS_NUM_THREADS on to every worker.
    limit = {"inner_max_num_threads": 1} if backend == "loky" else {}
    with joblib.parallel_config(backend=backend, n_jobs=n_jobs, **limit):
        learning_curve_study(MODEL, param_grid=grid, verbose=False, **arguments(n_splits))


def curve_per_measure(n_splits):
    for scorer in ["accuracy", *map(get_scorer, get_scorer_names())]:
        for rate in RATES:
            candidate = clone(MODEL).set_params(dropout=rate)
            learning_curve(candidate, scoring=scorer, shuffle=True, **arguments(n_splits))


def seconds(function, *values):
    with threadpool_limits(1):
        return timeit(partial(function, *values), number=1)


def run(few=2, many=32):
    clone(MODEL).set_params(max_steps=1).fit([[0], [1]], [0, 1])
    curves, alone = seconds(curve_per_measure, few), seconds(study, many)
    return as_table(
        [
            (f"{few} splits", seconds(study, few), "`learning_curve` per measure", curves),
            (
                f"{many} splits, two threads",
                seconds(study, many, "threading", 2),
                "one worker",
                alone,
            ),
            (f"{many} splits, two processes", seconds(study, many, "loky", 2), "one worker", alone),
        ]
    )


def fits_share(model, n_splits):
    start = perf_counter()
    found = learning_curve_study(
        model, param_grid={"dropout": RATES}, verbose=False, **arguments(n_splits)
    )
    elapsed = perf_counter() - start
    return duration(elapsed), found.results_["fit_time"].sum() / elapsed


def run_share(n_splits=4):
    """How much of a study with all six measures goes to the fits."""
    clone(MODEL).set_params(max_steps=1).fit([[0], [1]], [0, 1])
    models = {
        "The default, with tuning": DropoutClassifier(random_state=0),
        "128 × 128, 3,000 updates": MODEL,
        "128 × 128, 1,000 updates": clone(MODEL).set_params(max_steps=1000),
        "32 × 32, 1,000 updates": clone(MODEL).set_params(
            max_steps=1000, hidden_layer_sizes=(32, 32)
        ),
    }
    return pd.DataFrame(
        [(name, *fits_share(model, n_splits)) for name, model in models.items()],
        columns=["Network", "The study's time", "The fits' share"],
    )
