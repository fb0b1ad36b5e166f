"""Error and calibration with default settings, against other libraries' defaults."""

import time
import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from pytabkit import RealMLP_TD_Classifier, RealMLP_TD_Regressor
from scipy.stats import gmean
from sklearn import datasets
from sklearn.base import clone
from sklearn.compose import (
    TransformedTargetRegressor,
    make_column_selector,
    make_column_transformer,
)
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits

from skdropout import DropoutClassifier, DropoutRegressor

CHOSEN_ON = ["vehicle", "dna", "wine", "digits", "concrete", "diabetes"]
HELD_BACK = ["ionosphere", "satellite", "breast_cancer", "iris", "sacramento", "california_housing"]
REGRESSIONS = {"concrete", "diabetes", "sacramento", "california_housing"}
SEEDS, MOST_TRAINING_ROWS = range(3), 3000

# Each is a classifier and a regressor.
MODELS = {
    "skdropout": (DropoutClassifier(random_state=0), DropoutRegressor(random_state=0)),
    "RealMLP-TD": (
        RealMLP_TD_Classifier(random_state=0, n_threads=1, device="cpu"),
        RealMLP_TD_Regressor(random_state=0, n_threads=1, device="cpu"),
    ),
    "Boosting": (
        HistGradientBoostingClassifier(random_state=0),
        HistGradientBoostingRegressor(random_state=0),
    ),
    "MLP": (
        MLPClassifier(random_state=0),
        TransformedTargetRegressor(MLPRegressor(random_state=0), transformer=StandardScaler()),
    ),
}
PREPARE = make_column_transformer(
    (
        make_pipeline(SimpleImputer(), StandardScaler()),
        make_column_selector(dtype_include="number"),
    ),
    remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
)


def load(name, folder):
    if bundled := getattr(datasets, f"load_{name}", None):
        return bundled(return_X_y=True, as_frame=True)
    table = pd.read_csv(folder / "tabular" / f"{name}.csv.gz")
    return table.drop(columns="target"), table["target"]


def evaluate(name, seed, folder, models):
    """Fit every model in turn on one split."""
    warnings.simplefilter("ignore")  # The MLP warns whenever it uses all its epochs.
    X, y = load(name, folder)
    is_regression = name in REGRESSIONS
    y = y.to_numpy(float) if is_regression else pd.factorize(y, sort=True)[0]
    n_train = min(int(0.7 * len(X)), MOST_TRAINING_ROWS)
    X_train, X_test, y_train, y_test = train_test_split(X, y, train_size=n_train, random_state=seed)
    prepare = clone(PREPARE).fit(X_train)
    X_train, X_test = prepare.transform(X_train), prepare.transform(X_test)
    rows = []
    for label, pair in models.items():
        with threadpool_limits(1):
            start = time.perf_counter()
            model = clone(pair[is_regression]).fit(X_train, y_train)
            row = {"data": name, "model": label, "seconds": time.perf_counter() - start}
        if is_regression:
            row["error"] = root_mean_squared_error(y_test, model.predict(X_test)) / y_test.std()
        else:
            # A single zero would make a geometric mean zero, so no error counts as half of one.
            row["error"] = max(np.sum(model.predict(X_test) != y_test), 0.5) / len(y_test)
            row["log loss"] = log_loss(y_test, model.predict_proba(X_test))
        rows.append(row)
    return pd.DataFrame(rows)


def run(data, models=MODELS):
    """Mean errors, with log losses in brackets, then their geometric means and the total time."""
    names = CHOSEN_ON + HELD_BACK
    tasks = (delayed(evaluate)(name, seed, data, models) for name in names for seed in SEEDS)
    results = pd.concat(Parallel(n_jobs=2)(tasks))
    means = results.groupby(["data", "model"]).mean().unstack()
    table = {name: means.loc[name] for name in names}
    for label, among in [("held back", HELD_BACK), ("all", names)]:
        table[f"**Geometric mean, {label}**"] = means.loc[among].apply(gmean, nan_policy="omit")

    def cell(figures, model):
        loss = figures["log loss", model]
        return f"{figures['error', model]:.4f}" + ("" if np.isnan(loss) else f" ({loss:.3f})")

    rows = [[name, *(cell(figures, model) for model in models)] for name, figures in table.items()]
    seconds = results.groupby("model")["seconds"].sum()
    rows.append(["**Time for all fits**", *(f"{seconds[model]:.1f} s" for model in models)])
    return pd.DataFrame(rows, columns=["Data", *models])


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
