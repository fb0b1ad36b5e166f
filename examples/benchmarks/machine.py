"""What a second thread buys, and what starting up costs."""

import os
import subprocess
import sys
from statistics import median
from tempfile import TemporaryDirectory

import pandas as pd
from sklearn.datasets import load_digits
from threadpoolctl import ThreadpoolController

from examples.benchmarks.peers import SHAPES, ours
from examples.benchmarks.timing import duration, race, times
from skdropout import DropoutClassifier

FIRST_FIT = """
import time, sklearn.neural_network, torch
start = time.perf_counter()
from skdropout import DropoutClassifier
DropoutClassifier(max_iter=1).fit([[0.0], [1.0]], [0, 1])
print(time.perf_counter() - start)
"""


def run_threads():
    fits = {name: (ours(shape), shape.data()) for name, shape in SHAPES.items()}
    # These alternate between the kernel's BLAS and NumPy's.
    X, y = load_digits(return_X_y=True)
    for name, parameters in {
        "defaults": {},
        "early stopping": {"max_iter": 30, "early_stopping": True, "n_iter_no_change": 30},
        "NSDropout": {"max_iter": 30, "nsdropout_p": 0.3},
    }.items():
        fits[f"digits, {name}"] = DropoutClassifier(**parameters, random_state=0), (X / 16, y)

    pools, rows = ThreadpoolController(), []
    for name, (model, data) in fits.items():

        def fit_on(n_threads, model=model, data=data):
            with pools.limit(limits=n_threads):
                model.fit(*data)

        seconds = race({1: lambda: fit_on(1), 2: lambda: fit_on(2)}, rounds=7)
        rows.append([name, *map(duration, seconds.values()), times(seconds[1] / seconds[2])])
    return pd.DataFrame(rows, columns=["Fit", "One thread", "Two threads", "Speed-up"])


def run_start_up():
    with TemporaryDirectory() as cache:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        first, *later = (
            float(subprocess.check_output([sys.executable, "-c", FIRST_FIT], env=environment))
            for _ in range(6)
        )
    rows = [("First ever, compiling", duration(first)), ("Later", duration(median(later)))]
    return pd.DataFrame(rows, columns=["Import and first fit", "Time"])
