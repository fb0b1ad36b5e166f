"""Compare the five kinds of noise, and none, in test error and in the time that a fit takes.

    python -m examples.noise_kinds

Every kind trains the same network on the same rows and at the same rates, with no weight decay.
Each repeat has training rows and a seed of its own.
"""

import time

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.metrics import log_loss, root_mean_squared_error, zero_one_loss
from sklearn.model_selection import train_test_split

from examples.real_data import (
    by_scale,
    load_california_housing,
    load_images,
    make_parser,
    parse_arguments,
)
from skdropout import DropoutClassifier, DropoutRegressor

NOISES = ["bernoulli", "gaussian", "batchwise", "dropconnect", "variational"]
CANDIDATES = {"none": {"dropout": 0}} | {noise: {"noise": noise} for noise in NOISES}


def digit_errors(model, X, y):
    return {
        "MNIST error, %": 100 * zero_one_loss(y, model.predict(X)),
        "MNIST log loss": log_loss(y, model.predict_proba(X)),
    }


def price_errors(model, X, y):
    return {"Housing RMSE": root_mean_squared_error(y, model.predict(X))}


def trials(name, model, train, test, errors, n_rows, n_repeats):
    """Yield a record for each candidate in each repeat."""
    X, y = train
    for settings in CANDIDATES.values():  # So that no timed fit imports or compiles an engine.
        clone(model).set_params(max_steps=1, **settings).fit(X[:n_rows], y[:n_rows])
    for repeat, rows in enumerate(np.arange(n_repeats * n_rows).reshape(n_repeats, n_rows)):
        for noise, settings in CANDIDATES.items():
            start = time.perf_counter()
            fitted = clone(model).set_params(random_state=repeat, **settings).fit(X[rows], y[rows])
            seconds = time.perf_counter() - start
            yield {"Noise": noise, **errors(fitted, *test), f"{name} fit, s": seconds}


def compare(data, n_rows=5000, n_updates=1200, n_repeats=3):
    """A table of means over the repeats, with their standard errors."""
    X, y, *test_images = load_images("mnist", data)
    shared = {"weight_decay": 0, "max_steps": n_updates}
    wide = DropoutClassifier(
        (512, 512), dropout=(0.2, 0.5, 0.5), batch_size=125, learning_rate_init=0.002, **shared
    )
    digits = trials("MNIST", wide, (X, y), test_images, digit_errors, n_rows, n_repeats)

    X, X_test, y, y_test = train_test_split(*load_california_housing(data), random_state=0)
    small = DropoutRegressor(dropout=0.1, **shared)
    prices = trials(
        "Housing", small, (X, y), (X_test, y_test), price_errors, n_rows // 5, n_repeats
    )

    by_noise = pd.DataFrame([*digits, *prices]).groupby("Noise", sort=False)
    return by_noise.agg(_with_standard_error).reset_index()


def _with_standard_error(values):
    decimals = max(2 - int(np.log10(values.mean()) // 1), 0)  # Three significant digits.
    return f"{values.mean():.{decimals}f} ± {values.sem():.{decimals}f}"


def main():
    args = parse_arguments(make_parser(__doc__))
    sizes = by_scale(args, full=(5000, 1200, 3), quick=(1000, 300, 2), toy=(100, 2, 2))
    table = compare(args.data, *sizes)
    print(table.to_string(index=False))
    table.to_csv(args.out / "noise_kinds.csv", index=False)


if __name__ == "__main__":
    main()
