"""Error and calibration with default settings, against other libraries' defaults."""

import warnings
from itertools import product

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.stats import gmean
from sklearn import datasets
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from examples.benchmarks import tables
from examples.benchmarks.table_peers import PEERS, peer_scores
from skdropout import (
    DropoutClassifier,
    DropoutClassifierCV,
    DropoutRegressor,
    DropoutRegressorCV,
    TableEncoder,
)

FEWEST_ROWS_TO_JUDGE_COVERAGE, COVERAGE = 800, 0.9


def cv_estimator(name, **options):
    kind = DropoutRegressorCV if name in tables.REGRESSIONS else DropoutClassifierCV
    return kind(random_state=0, **options)


def one_network(name):
    kind = DropoutRegressor if name in tables.REGRESSIONS else DropoutClassifier
    return make_pipeline(TableEncoder(), kind(random_state=0))


OURS = {"CV estimator": cv_estimator, "One network": one_network}


def evaluate(model, name, seed, folder, all_rows):
    warnings.simplefilter("ignore")  # The MLP warns whenever it uses all its epochs.
    if model in PEERS:
        scores = peer_scores(model, name, folder, seed, all_rows=all_rows)
    else:
        X_train, X_test, y_train, y_test = tables.split(name, folder, seed, all_rows=all_rows)
        scores = tables.score(name, OURS[model](name).fit(X_train, y_train), X_test, y_test)
    return {"model": model, "data": name, **scores}


def mean_scores(models, names, folder, *, all_rows=False):
    """A row per table, and a column per score and model: the mean over the splits."""
    cases = product(models, names, tables.SEEDS)
    rows = Parallel(n_jobs=-1)(delayed(evaluate)(*case, folder, all_rows) for case in cases)
    return pd.DataFrame(rows).groupby(["data", "model"]).mean().unstack()


def run(data):
    """Each table's RMS error, and then each score's geometric means, also against CatBoost's."""
    models = [*OURS, *PEERS]
    means = mean_scores(models, tables.NAMES, data)
    rows = [
        [name + "*" * (name in tables.HELD_BACK)]
        + [f"{error:.4f}" for error in means["RMS error"].loc[name, models]]
        for name in tables.NAMES
    ]
    halves = {"chosen on": tables.CHOSEN_ON, "held back": tables.HELD_BACK, "all": tables.NAMES}
    for score, (half, names) in product(["RMS error", "log loss", "error"], halves.items()):
        figures = means[score].loc[names, models].dropna().apply(gmean)
        cells = (f"{each:.4f} ({each / figures['CatBoost'] - 1:+.1%})" for each in figures)
        rows.append([f"**{score[0].upper()}{score[1:]}, {half}**", *cells])
    return pd.DataFrame(rows, columns=["Data", *models])


def run_all_rows(data):
    """The error on the two longest tables, with no cap on their rows."""
    names, models = ["california_housing", "diamonds"], ["CV estimator", "CatBoost"]
    errors = mean_scores(models, names, data, all_rows=True)["error"]
    rows = [
        [name, *(f"{error:.4f} ({error / theirs - 1:+.1%})" for error in (ours, theirs))]
        for name, (ours, theirs) in errors[models].iterrows()
    ]
    return pd.DataFrame(rows, columns=["Data", *models])


def judge_intervals(name, seed, folder):
    X_train, X_test, y_train, y_test = tables.split(name, folder, seed)
    model = cv_estimator(name).fit(X_train, y_train)
    predictions, (low, high) = model.predict(X_test), model.predict_interval(X_test, COVERAGE).T
    covered, errors = (low <= y_test) & (y_test <= high), np.abs(y_test - predictions)
    # The rival may look at the test targets, to cover exactly as many of them.
    constant = np.quantile(errors, covered.mean())
    fifths = np.array_split(np.argsort(predictions), 5)
    return {
        "Data": name,
        "Covered": covered.mean(),
        "Worst fifth": min(covered[rows].mean() for rows in fifths),
        "Worst fifth at one width": min(np.mean(errors[rows] <= constant) for rows in fifths),
        "Mean width over that width": np.mean(high - low) / (2 * constant),
    }


def run_intervals(data):
    names = [
        name
        for name in tables.REGRESSIONS
        if len(tables.split(name, data, 0).y_test) > FEWEST_ROWS_TO_JUDGE_COVERAGE
    ]
    tasks = (delayed(judge_intervals)(*case, data) for case in product(names, tables.SEEDS))
    table = pd.DataFrame(Parallel(n_jobs=-1)(tasks)).groupby("Data").mean()
    table.loc["**Mean**"] = table.mean()
    return table.map("{:.1%}".format).reset_index()


def run_hard_tables(n_seeds=10):
    """AUC and log loss where networks overfit most, on 4,000 fresh rows for each seed."""
    tables = {
        "400 × 20, 8% positives": (400, {"n_features": 20, "n_informative": 4, "weights": [0.925]}),
        "The same, half as separated": (
            400,
            {"n_features": 20, "n_informative": 4, "weights": [0.925], "class_sep": 0.5},
        ),
        "100 × 1,000": (100, {"n_features": 1000, "n_informative": 20, "n_redundant": 60}),
        "200 × 500, 5 informative": (200, {"n_features": 500, "n_informative": 5}),
        "20 × 5": (20, {"n_features": 5, "n_informative": 3}),
    }
    models = {
        "skdropout": DropoutClassifier(random_state=0),
        "Tuned logistic regression": LogisticRegressionCV(
            scoring="neg_log_loss", l1_ratios=[0], use_legacy_attributes=False
        ),
        "MLP": MLPClassifier(random_state=0),
        "Prevalence": DummyClassifier(),
    }
    rows = []
    for name, (n_rows, options) in tables.items():
        scores = {label: [] for label in models}
        for seed in range(10, 10 + n_seeds):
            X, y = datasets.make_classification(n_rows + 4000, **options, random_state=seed)
            X_train, X_test, y_train, y_test = train_test_split(
                X, y, train_size=n_rows, stratify=y, random_state=seed
            )
            for label, model in models.items():
                fitted = make_pipeline(StandardScaler(), clone(model)).fit(X_train, y_train)
                p = fitted.predict_proba(X_test)[:, 1]
                scores[label].append([roc_auc_score(y_test, p), log_loss(y_test, p)])
        rows.append(
            [name, *("{:.3f} ({:.3f})".format(*np.mean(s, axis=0)) for s in scores.values())]
        )
    return pd.DataFrame(rows, columns=["Training table", *models])
