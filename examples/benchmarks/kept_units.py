"""What training only the kept units gains, and what batchwise dropout costs in accuracy."""

import time
from functools import partial

import numpy as np
import pandas as pd

from examples.benchmarks.fits import OTHER_SHAPES
from examples.benchmarks.peers import DROPOUT, SHAPES, fit_with_jax, ours
from examples.benchmarks.timing import duration, race, times
from examples.real_data import load_images

MNIST_ROWS = {"image": 60_000, "wide": 10_000}


def run():
    rows = []
    for name, shape in (SHAPES | OTHER_SHAPES).items():
        fits = {
            "dropout": ours(shape).fit,
            "NSDropout": ours(shape, dropout=0.0, nsdropout_p=DROPOUT).fit,
            "batchwise": ours(shape, noise="batchwise").fit,
            "JAX": partial(fit_with_jax, shape),
        }
        data = shape.data()
        seconds = race({kind: partial(fit, *data) for kind, fit in fits.items()}, rounds=3)
        pairs = [("NSDropout", "dropout"), ("batchwise", "dropout"), ("batchwise", "JAX")]
        ratios = {f"{a} vs {b}": times(seconds[b] / seconds[a]) for a, b in pairs}
        rows.append({"Shape": name, "With dropout": duration(seconds["dropout"]), **ratios})
    return pd.DataFrame(rows)


def run_on_mnist(data, seeds=(0, 1, 2)):
    X, y, *test = load_images("mnist", data)
    rows = []
    for name, n_rows in MNIST_ROWS.items():
        for noise in ("bernoulli", "batchwise"):
            model = ours(SHAPES[name], noise=noise, max_iter=20, learning_rate="cosine")
            errors, seconds = [], []
            for seed in seeds:
                start = time.perf_counter()
                model.set_params(random_state=seed).fit(X[:n_rows], y[:n_rows])
                seconds.append(time.perf_counter() - start)
                errors.append(100 * (1 - model.score(*test)))
            rows.append(
                {
                    "Shape": name,
                    "Training rows": f"{n_rows:,}",
                    "`noise`": noise,
                    "Test error": f"{np.mean(errors):.2f}% ± {np.std(errors, ddof=1):.2f}",
                    "Fit": duration(np.median(seconds)),
                }
            )
    return pd.DataFrame(rows)
