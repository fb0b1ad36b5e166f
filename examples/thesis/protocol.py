"""How the networks of Zhao (2021) are trained and sampled, for the scripts in this folder.

The thesis states only the batch size. The rest is a protocol that matches its result table.
"""

from functools import partial

import numpy as np
import pandas as pd
from tqdm.auto import tqdm

from examples.real_data import by_scale
from skdropout import DropoutClassifier, Study, get_scorer, learning_curve_study
from skdropout.datasets import make_problem
from skdropout.inspection import score_without_features

SIZES = [10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000]
RATES = {"none": (0, 0, 0), "hidden": (0, 0.5, 0.5), "all": (0.5, 0.5, 0.5)}


def network(args, width, dropout="none", weight_decay=0):
    """An unfitted classifier with two hidden layers, and one of the `RATES`."""
    return DropoutClassifier(
        hidden_layer_sizes=(width, width),
        scale_features=False,
        activation="relu",
        dropout=RATES[dropout],
        weight_decay=weight_decay,
        solver="sgd",
        momentum=0.9,
        learning_rate_init=0.005,
        learning_rate="constant",
        batch_size=10,
        max_steps=by_scale(args, full=6000, quick=6000, toy=2),
    )


def train_sizes(args):
    return by_scale(args, full=SIZES, quick=[10, 200, 1000, 10_000], toy=[10, 50])


def study_problem(args, problem, candidates, *, n_networks, sizes=None, **options):
    """Study the candidates, with fresh training and test rows for each of the `n_networks`.

    A study's own subsets are stratified, which at 10 rows is worth 0.01 to 0.03 in accuracy over
    the thesis's figures. So each size is a study of its own, of rows drawn as they come.
    """
    n_rows, n_test = by_scale(args, full=(200_000, 5000), quick=(200_000, 5000), toy=(200, 50))
    X, y = make_problem(problem, n_rows, random_state=0)
    X = X.astype(np.float32)
    options = {"scoring": "accuracy", "measures": (), "memory": args.out} | options

    results = []
    for size in tqdm(sizes or train_sizes(args), desc=problem, unit="size", leave=False):
        rng = np.random.default_rng(size)
        draws = [rng.choice(n_rows, size + n_test, replace=False) for _ in range(n_networks)]
        study = learning_curve_study(
            candidates,
            X,
            y,
            train_sizes=[size],
            cv=[(rows[:size], rows[size:]) for rows in draws],
            n_jobs=-1,
            random_state=size,
            verbose=False,
            **options,
        )
        results.append(study.results_)
    return Study(pd.concat(results, ignore_index=True), n_rows=n_rows, score_name="accuracy")


def study_noise(args, width):
    """Everything that chapters 3, 5 and 6 read off noise_10d, so that they share their fits."""
    return study_problem(
        args,
        "noise_10d",
        {"no dropout": network(args, width), "dropout": network(args, width, "all")},
        n_networks=by_scale(args, full=20, quick=3, toy=2),
        scoring={
            "accuracy": "accuracy",
            "accuracy_on_noise": partial(score_without_features, features=9),
            "change_under_dropout": get_scorer(
                "neg_coadaptation", dropout=RATES["all"], n_samples=3
            ),
        },
        measures={
            "weight_norm": {},
            "sharpness": {},
            "sensitivity": {},
            "coadaptation": {"dropout": RATES["hidden"], "n_samples": 3},
        },
    )


def show(title, table):
    print(f"\n{title}\n{table.round(4).to_string()}")


def save(args, figure, name):
    path = args.out / f"thesis-{name}.png"
    figure.savefig(path, dpi=80)
    print(f"Saved {path}")
