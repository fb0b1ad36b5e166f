"""Test error on MNIST and Fashion-MNIST, with settings chosen on validation rows.

Run this module to repeat the choice: it trains each candidate without the last 10,000 training
images and scores it on them. The test images serve only the chosen settings.
"""

import time

import numpy as np
import pandas as pd

from examples.real_data import load_images, make_parser
from skdropout import DropoutClassifier

N_VALIDATION_ROWS = 10_000
SHARED = {"learning_rate_init": 0.002, "label_smoothing": 0.1, "batch_size": 128}

# By data set and number of training rows; the first candidate of each is the chosen one.
CANDIDATES = {
    ("mnist", 60_000): [
        {
            "hidden_layer_sizes": (512, 512),
            "dropout": (0.35, 0.1, 0.1),
            "max_iter": 100,
            "weight_decay": 0.05,
        },
        {
            "hidden_layer_sizes": (512, 256, 256),
            "dropout": (0.25, 0.15, 0.15, 0.15),
            "max_iter": 100,
            "weight_decay": 0.1,
        },
    ],
    ("fashion_mnist", 60_000): [
        {
            "hidden_layer_sizes": (512, 512),
            "dropout": (0.15, 0.2, 0.2),
            "max_iter": 100,
            "weight_decay": 0.05,
        },
    ],
    ("mnist", 750): [
        {
            "hidden_layer_sizes": (512, 512),
            "dropout": (0.6, 0.2, 0.2),
            "max_iter": 400,
            "weight_decay": 0.05,
        },
        {
            "hidden_layer_sizes": (512, 512),
            "dropout": (0.5, 0.1, 0.1),
            "max_iter": 400,
            "weight_decay": 0.5,
        },
        {
            "hidden_layer_sizes": (256, 256),
            "dropout": (0.5, 0.3, 0.3),
            "max_iter": 400,
            "weight_decay": 0.05,
        },
        {
            "hidden_layer_sizes": (512, 512),
            "dropout": (0.7, 0.1, 0.1),
            "max_iter": 400,
            "weight_decay": 0.2,
        },
    ],
}


def error_and_seconds(settings, seed, X_train, y_train, X_held_out, y_held_out):
    model = DropoutClassifier(**SHARED, **settings, random_state=seed)
    start = time.perf_counter()
    model.fit(X_train, y_train)
    seconds = time.perf_counter() - start
    return 100 * (1 - model.score(X_held_out, y_held_out)), seconds


def run(data, seeds=(0, 1, 2)):
    """Each chosen setting's test error over the seeds, and its slowest fit."""
    rows = []
    for (name, n_rows), (settings, *_) in CANDIDATES.items():
        X, y, *test = load_images(name, data)
        results = [error_and_seconds(settings, s, X[:n_rows], y[:n_rows], *test) for s in seeds]
        errors, seconds = np.transpose(results)
        rows.append(
            {
                "Data": name,
                "Training rows": f"{n_rows:,}",
                "Settings": f"`{', '.join(f'{key}={value}' for key, value in settings.items())}`",
                "Test error": f"{errors.mean():.2f}% ± {errors.std(ddof=1):.2f}",
                "Slowest fit": f"{seconds.max():.0f} s",
            }
        )
    return pd.DataFrame(rows)


if __name__ == "__main__":
    data = make_parser(__doc__).parse_args().data
    for (name, n_rows), candidates in reversed(CANDIDATES.items()):
        X, y, *_ = load_images(name, data)
        train, held_out = (
            slice(min(n_rows, len(X) - N_VALIDATION_ROWS)),
            slice(-N_VALIDATION_ROWS, None),
        )
        for settings in candidates:
            error, _ = error_and_seconds(settings, 0, X[train], y[train], X[held_out], y[held_out])
            print(f"{name}, {n_rows} rows, {settings}: validation error {error:.2f}%", flush=True)
