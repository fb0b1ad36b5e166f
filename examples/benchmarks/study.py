"""Time a study against scikit-learn's learning_curve, and two workers against one.

Every row fits the same candidates at the same sizes on as many splits, with one BLAS thread per
worker. Starting worker processes is timed; compiling the kernel is not.

    python examples/benchmarks/study.py
"""

import time

import joblib
import pandas as pd
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.model_selection import StratifiedShuffleSplit, learning_curve
from threadpoolctl import threadpool_limits

from skdropout import DropoutClassifier, get_scorer, get_scorer_names, learning_curve_study

RATES = [0.0, 0.2, 0.5]
SIZES = [100, 400, 1400]


def run(max_steps: int = 3000, n_splits: int = 16) -> pd.DataFrame:
    """Return each method's seconds, and its speed as a multiple of the one-worker study's."""
    X, y = load_digits(return_X_y=True)
    X = X / 16
    model = DropoutClassifier(hidden_layer_sizes=(128, 128), max_steps=max_steps, random_state=0)
    splits = StratifiedShuffleSplit(n_splits, test_size=0.2, random_state=0)
    shared = {"X": X, "y": y, "train_sizes": SIZES, "cv": splits, "random_state": 0}

    def study(backend, n_jobs):
        with joblib.parallel_config(backend=backend, n_jobs=n_jobs):
            learning_curve_study(model, param_grid={"dropout": RATES}, verbose=False, **shared)

    def curve_per_measure():
        for scorer in ["accuracy", *map(get_scorer, get_scorer_names())]:
            for rate in RATES:
                candidate = clone(model).set_params(dropout=rate)
                learning_curve(candidate, scoring=scorer, shuffle=True, **shared)

    methods = {
        "study, one worker": lambda: study("loky", 1),
        "study, two threads": lambda: study("threading", 2),
        "study, two processes": lambda: study("loky", 2),
        "learning_curve per measure, one worker": curve_per_measure,
    }
    clone(model).set_params(max_steps=1).fit(X, y)
    seconds = {}
    with threadpool_limits(1):
        for name, method in methods.items():
            start = time.perf_counter()
            method()
            seconds[name] = time.perf_counter() - start

    table = pd.Series(seconds, name="seconds").rename_axis("method").reset_index()
    return table.assign(speed=seconds["study, one worker"] / table["seconds"])


if __name__ == "__main__":
    print(run().round(2).to_string(index=False))
