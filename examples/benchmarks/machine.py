"""What a second thread buys, and what starting up costs."""

import os
import subprocess
import sys
from functools import partial
from statistics import median
from tempfile import TemporaryDirectory

import joblib
import pandas as pd
from sklearn.datasets import load_digits
from threadpoolctl import ThreadpoolController

from examples.benchmarks.peers import SHAPES, mlp, ours
from examples.benchmarks.timing import duration, race, times
from skdropout import DropoutClassifier

FIRST_FIT = """
import time, sklearn.neural_network
start = time.perf_counter()
from skdropout import DropoutClassifier
DropoutClassifier(max_iter=1, weight_decay=0).fit([[0.0], [1.0]], [0, 1])
print(time.perf_counter() - start)
"""
LOAD_AND_PREDICT = "import sys, joblib; joblib.load(sys.argv[1]).predict([[0.0] * 30])"


def run_threads():
    fits = {name: (ours(shape), shape.data()) for name, shape in SHAPES.items()}
    # These alternate between the kernel's BLAS and NumPy's.
    X, y = load_digits(return_X_y=True)
    fixed = {"max_iter": 30, "weight_decay": 0}
    for name, parameters in {
        "defaults": {},
        "early stopping": fixed | {"early_stopping": True, "n_iter_no_change": 30},
        "NSDropout": fixed | {"nsdropout_p": 0.3},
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


def first_fits():
    with TemporaryDirectory() as cache:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        first, *later = (
            float(subprocess.check_output([sys.executable, "-c", FIRST_FIT], env=environment))
            for _ in range(6)
        )
    yield "Import and first fit ever, compiling", duration(first)
    yield "Import and first fit, later", duration(median(later))


def new_processes():
    shape, processes = SHAPES["tabular"]._replace(n_epochs=1), {}
    with TemporaryDirectory() as folder:
        for make in (ours, mlp):
            [path] = joblib.dump(make(shape).fit(*shape.data()), f"{folder}/{make.__name__}")
            command = [sys.executable, "-c", LOAD_AND_PREDICT, path]
            processes[make] = partial(subprocess.check_call, command)
        seconds = race(processes, rounds=7)
    yield "A new process loads our model and predicts", duration(seconds[ours])
    yield "The same for `MLPClassifier`", duration(seconds[mlp])


def run_start_up():
    return pd.DataFrame([*first_fits(), *new_processes()], columns=["What", "Time"])
