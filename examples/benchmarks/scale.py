"""Memory and CPU time from 100,000 to 1,000,000 rows of 100 float32 features."""

import time
import tracemalloc
from functools import partial

import numpy as np
import pandas as pd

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


def run() -> pd.DataFrame:
    model = DropoutClassifier(hidden_layer_sizes=(32,), batch_size=256, max_iter=1, random_state=0)
    model.fit(*make_data(1000, "C"))  # Loads the kernel.
    rows = []
    for n_rows, order in SIZES:
        X, y = make_data(n_rows, order)
        steps = {"fit": partial(model.fit, X, y), "predict": partial(model.predict, X)}
        for name in get_scorer_names():
            options = {"n_samples": 2} if name in SAMPLED else {}
            steps[name] = partial(get_scorer(name, **options), model, X, y)
        for step, work in steps.items():
            seconds, peak = measure(work)
            rows.append((n_rows, order, step, X.nbytes / 1e6, peak / 1e6, seconds))
    return pd.DataFrame(rows, columns=["rows", "order", "step", "data_mb", "added_mb", "cpu_s"])


if __name__ == "__main__":
    print(run().round(2).to_string(index=False))
