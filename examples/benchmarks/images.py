"""Test error on MNIST and Fashion-MNIST, with settings chosen on validation rows.

Run this module to repeat the choice: it trains each candidate without the last 10,000 training
images and scores it on them. The test images serve only the chosen settings.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, parallel_config

from examples.real_data import load_images, make_parser
from skdropout import DropoutClassifier

N_VALIDATION_ROWS = 10_000
SHARED = {"learning_rate_init": 0.002, "label_smoothing": 0.1, "batch_size": 128}


class Settings(NamedTuple):
    hidden_layer_sizes: tuple[int, ...]
    dropout: tuple[float, ...]
    max_iter: int
    weight_decay: float


# By data set and number of training rows. The first of each had the lowest validation error.
CANDIDATES = {
    ("mnist", 60_000): [
        Settings((512, 256, 256), (0.25, 0.15, 0.15, 0.15), 100, 0.1),
        Settings((640, 384, 256, 256), (0.2, 0.1, 0.1, 0.1, 0.1), 80, 0.2),
        Settings((512, 512), (0.35, 0.1, 0.1), 100, 0.05),
    ],
    ("fashion_mnist", 60_000): [
        Settings((512, 256, 256), (0.15, 0.15, 0.15, 0.15), 200, 0.1),
        Settings((512, 512), (0.15, 0.2, 0.2), 100, 0.05),
        Settings((512, 512), (0.15, 0.2, 0.2), 200, 0.05),
        Settings((512, 512), (0.2, 0.2, 0.2), 200, 0.05),
        Settings((768, 512), (0.15, 0.25, 0.25), 130, 0.05),
    ],
    ("mnist", 750): [
        Settings((256, 256, 256), (0.4, 0.2, 0.2, 0.2), 400, 0.3),
        Settings((256, 256), (0.4, 0.3, 0.3), 400, 0.3),
        Settings((256, 256), (0.5, 0.3, 0.3), 400, 0.05),
        Settings((512, 512), (0.5, 0.1, 0.1), 400, 0.5),
        Settings((512, 512), (0.6, 0.2, 0.2), 400, 0.05),
        Settings((512, 512), (0.7, 0.1, 0.1), 400, 0.2),
    ],
}


def error_of(settings, seed, X_train, y_train, X_held_out, y_held_out):
    model = DropoutClassifier(**SHARED, **settings._asdict(), random_state=seed)
    model.fit(X_train, y_train)
    return 100 * (1 - model.score(X_held_out, y_held_out))


def on_test_rows(data, name, n_rows, settings, seed):
    X, y, *test = load_images(name, data)
    return error_of(settings, seed, X[:n_rows], y[:n_rows], *test)


def run(data, seeds=(0, 1, 2)):
    """Each chosen setting's test error over the seeds."""
    chosen = [(name, n_rows, settings) for (name, n_rows), (settings, *_) in CANDIDATES.items()]
    with parallel_config("loky", n_jobs=2, inner_max_num_threads=1):
        outcomes = Parallel()(delayed(on_test_rows)(data, *c, s) for c in chosen for s in seeds)
    rows = []
    for (name, n_rows, settings), errors in zip(
        chosen, np.reshape(outcomes, (len(chosen), -1)), strict=True
    ):
        rows.append(
            {
                "Data": name,
                "Training rows": f"{n_rows:,}",
                **{f"`{name}`": str(value) for name, value in settings._asdict().items()},
                "Test error": f"{errors.mean():.2f}% ± {errors.std(ddof=1):.2f}",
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
            error = error_of(settings, 0, X[train], y[train], X[held_out], y[held_out])
            print(f"{name}, {n_rows} rows, {settings}: validation error {error:.2f}%", flush=True)
