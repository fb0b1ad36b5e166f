"""How the scripts for Shunk (2022) train and score, so that every method gets the same budget.

The rates are the paper's, and the last weights count: no epoch or setting is picked on test rows.
"""

import warnings
from contextlib import contextmanager
from functools import partial

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from examples.real_data import by_scale
from skdropout import DropoutClassifier, learning_curve_study
from skdropout.inspection import audit_label_leak

# The audit's three ways to score one per-class network. Only the last is a real error rate.
PER_CLASS = {
    "leaked": "Per class, LEAKED label (as published)",
    "leaked_shuffled": "Per class, LEAKED label, shuffled images",
    "label_free": "Per class, label-free",
}
COLORS = {
    "No dropout": "#000000",
    "Dropout": "#0072B2",
    "Shared mask": "#009E73",
    PER_CLASS["label_free"]: "#CC79A7",
    PER_CLASS["leaked"]: "#D55E00",
    PER_CLASS["leaked_shuffled"]: "#E69F00",
}


def make_network(args, width=128, n_updates=384):
    """The paper's three hidden ReLU layers, with no regularizer yet."""
    return DropoutClassifier(
        hidden_layer_sizes=(width,) * 3,
        scale_features=False,
        activation="relu",
        dropout=0.0,
        weight_decay=0.0,
        solver="adam",
        learning_rate_init=0.002,
        learning_rate="constant",  # The masks never stop changing, so the weights must keep up.
        batch_size=1000,
        max_steps=by_scale(args, full=n_updates, quick=n_updates // 4, toy=2),
        validation_fraction=0.2,
    )


@contextmanager
def leak_expected():
    """Silence the warning about per-class masks, which these scripts are here to audit."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "nsdropout_mode='per_class'")
        yield


def compare_methods(network, rates, images, sizes, n_seeds, args, centre=True):
    """Return the training and test error in percent, by method, training size and seed.

    Each seed draws its own training rows and weights, which all the methods share. `centre`
    subtracts the training rows' mean image.
    """
    X_train, y_train, X_test, y_test = images
    X, y = np.vstack([X_train, X_test]), np.concatenate([y_train, y_test])
    official_split = np.split(np.arange(len(y)), [len(y_train)])
    methods = {
        "No dropout": {},
        "Dropout": {"dropout": rates},
        "Shared mask": {"nsdropout_p": rates, "nsdropout_mode": "shared"},
        PER_CLASS["label_free"]: {"nsdropout_p": rates, "nsdropout_mode": "per_class"},
    }
    scaler = StandardScaler(with_mean=centre, with_std=False)
    models = {
        name: make_pipeline(scaler, clone(network).set_params(**parameters))
        for name, parameters in methods.items()
    }
    leaks = {name: partial(leaked_accuracy, name) for name in ("leaked", "leaked_shuffled")}
    with leak_expected():
        fits = learning_curve_study(
            models,
            X,
            y,
            train_sizes=sizes,
            cv=[official_split] * n_seeds,
            scoring={"accuracy": "accuracy", **leaks},
            measures=(),
            memory=args.out / "fits",
            random_state=0,
        ).results_
    per_class = fits[fits["candidate"] == PER_CLASS["label_free"]]
    leaked = [_errors(per_class.assign(candidate=PER_CLASS[name]), name) for name in leaks]
    return pd.concat([_errors(fits, "score"), *leaked], ignore_index=True)


def leaked_accuracy(protocol, model, X, y):
    if model[-1].nsdropout_mode != "per_class":
        return np.nan  # No label can reach this model's predictions.
    return audit_label_leak(model, X, y).accuracy[protocol]


def _errors(fits, score):
    return pd.DataFrame(
        {
            "method": fits["candidate"],
            "train_size": fits["train_size"],
            "seed": fits["split"],
            "train_error": 100 * (1 - fits[f"train_{score}"]),
            "test_error": 100 * (1 - fits[f"test_{score}"]),
        }
    )


def print_errors(errors, by, column="test_error"):
    """Print a row per method, and a column per value of `by`."""
    cells = errors.pivot_table(column, "method", by, aggfunc=mean_and_spread, sort=False)
    print(f"{column} in %, mean ± standard deviation over the seeds\n{cells.to_string()}\n")


def mean_and_spread(values):
    return f"{values.mean():.2f} ± {values.std():.2f}"


def draw_errors(ax, errors, x, xlabel):
    """Draw each method's test error against the column `x`. Leaked figures are dashed."""
    for method, fits in errors.groupby("method", sort=False):
        curve = fits.groupby(x)["test_error"].agg(["mean", "std"])
        style = "o--" if "LEAKED" in method else "o-"
        ax.errorbar(
            curve.index, curve["mean"], curve["std"], fmt=style, color=COLORS[method], label=method
        )
    ax.set_yscale("symlog", linthresh=1)  # Logarithmic, but with room for an error of zero.
    ticks = [0, 1, 3, 10, 30, 100]
    ax.set(xlabel=xlabel, ylabel="Test error (%)", ylim=(-0.1, 110))
    ax.set_yticks(ticks, ticks)
    ax.grid(alpha=0.25)
    ax.figure.legend(loc="outside upper center", ncols=2, frameon=False)
