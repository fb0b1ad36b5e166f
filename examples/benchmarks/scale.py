"""Memory and CPU time from 100,000 to 1,000,000 rows of 100 float32 features."""

import time
import tracemalloc
from functools import partial

import numpy as np
import pandas as pd

from examples.benchmarks.timing import duration
from skdropout import DropoutClassifier, get_scorer, get_scorer_names

N_FEATURES = 100
SIZES = [(100_000, "C"), (1_000_000, "C"), (1_000_000, "F")]
SAMPLED = ["neg_coadaptation", "neg_dropout_penalty"]


def make_data(n_rows, order):
    X = np.empty((n_rows, N_FEATURES), np.float32, order=order)
    np.random.default_rng(0).random(dtype=np.float32, out=X)
    X -= 0.5
    return X, (X[:, 0] + X[:, 1] > 0).astype(int)


def measure(work):
    """CPU seconds, and the peak bytes that NumPy and Python allocate. The kernel allocates none."""
    tracemalloc.start()
    start = time.process_time()
    work()
    seconds, peak = time.process_time() - start, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak


def run():
    model = DropoutClassifier(
        hidden_layer_sizes=(32,), batch_size=256, max_iter=1, weight_decay=0, random_state=0
    )
    model.fit(*make_data(1000, "C"))  # Loads the kernel.
    cells = {}
    for n_rows, order in SIZES:
        X, y = make_data(n_rows, order)
        steps = {"fit": partial(model.fit, X, y), "predict": partial(model.predict, X)}
        for name in get_scorer_names():
            options = {"n_samples": 2} if name in SAMPLED else {}
            steps[name] = partial(get_scorer(name, **options), model, X, y)
        for step, work in steps.items():
            seconds, peak = measure(work)
            data = f"{n_rows:,} rows, {order} order, {X.nbytes / 1e6:.0f} MB"
            cells.setdefault(data, {})[f"`{step}`"] = f"{peak / 1e6:.0f} MB, {duration(seconds)}"
    return pd.DataFrame(cells).reset_index(names="Call")
