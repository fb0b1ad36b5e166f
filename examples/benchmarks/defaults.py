"""The plain estimators with default settings, against scikit-learn's MLP and a linear model."""

import time

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, parallel_config
from scipy.stats import gmean
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import LogisticRegressionCV, RidgeCV
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from examples.benchmarks import tables
from examples.benchmarks.timing import duration, times
from skdropout import DropoutClassifier, DropoutRegressor

N_TEST_ROWS = 2000
SWEEP_SEEDS = range(1000, 1400)  # The defaults were chosen on seeds below 1,000.


def ours(is_regression, seed=0):
    return (DropoutRegressor if is_regression else DropoutClassifier)(random_state=seed)


def mlp(is_regression, seed=0):
    if not is_regression:
        return MLPClassifier(random_state=seed)
    return TransformedTargetRegressor(MLPRegressor(random_state=seed), transformer=StandardScaler())


def fits_on(name, folder, seed):
    X_train, X_test, y_train, y_test = tables.split(name, folder, seed)
    for label, make, scaler in [
        ("skdropout, unscaled", ours, "passthrough"),
        ("skdropout, behind a scaler", ours, StandardScaler()),
        ("MLP, behind a scaler", mlp, StandardScaler()),
    ]:
        prepare = tables.usual_preparation().set_params(pipeline__standardscaler=scaler)
        features, model = prepare.fit_transform(X_train), make(name in tables.REGRESSIONS, seed)
        start = time.perf_counter()
        model.fit(features, y_train)
        seconds = time.perf_counter() - start
        scores = tables.score(name, model, prepare.transform(X_test), y_test)
        yield {"Model": label, "table": name, "seconds": seconds, **scores}


def run(data):
    """Geometric means over the 22 tables of the means over three splits."""
    ours(is_regression=True).fit([[0], [1]], [0, 1])  # Loads the kernel.
    fits = pd.DataFrame(
        fit for name in tables.NAMES for seed in tables.SEEDS for fit in fits_on(name, data, seed)
    )
    by_table = fits.groupby(["Model", "table"], sort=False).mean()
    means = by_table.groupby("Model", sort=False).agg(lambda column: gmean(column.dropna()))
    shown = means[["RMS error", "error", "log loss"]].reset_index()
    shown["Fit"] = list(map(duration, means["seconds"]))
    shown["Speed"] = list(map(times, means["seconds"].iloc[-1] / means["seconds"]))
    shown.attrs["floatfmt"] = ".4f"
    return shown.rename(columns={"error": "Error", "log loss": "Log loss"})


def awkward_table(seed):
    """A small table that may be coarse, noisy, copied or imbalanced, and its description."""
    generator = np.random.default_rng(seed)

    def pick(*options):
        return options[generator.integers(len(options))]

    n_rows, width = pick(12, 20, 40, 80, 150, 400, 1000), pick(1, 2, 3, 5, 10, 30)
    shape = (n_rows + N_TEST_ROWS, width)
    kind = pick("normal", "normal", "binary", "five-level", "one-hot", "log-normal")
    X = {
        "normal": lambda: generator.normal(size=shape),
        "binary": lambda: generator.integers(2, size=shape),
        "five-level": lambda: generator.integers(5, size=shape),
        "one-hot": lambda: np.eye(3 * width)[generator.integers(3 * width, size=shape[0])],
        "log-normal": lambda: generator.lognormal(size=shape),
    }[kind]()
    Z = StandardScaler().fit_transform(X)
    u, v = generator.normal(size=(2, Z.shape[1])) @ Z.T / np.sqrt(Z.shape[1])
    signals = {
        "linear": u,
        "product": u * v + 0.1 * u,
        "wave": np.sin(2 * u),
        "two-feature": Z[:, 0] + np.abs(Z[:, -1]),
    }
    form, noise = pick(*signals), pick(0.05, 0.3, 1, 3)
    y = signals[form] / signals[form].std() + noise * generator.normal(size=len(X))
    if positives := pick(0, 0, 0.5, 0.5, 0.15, 0.04):
        positives = max(positives, 2 / n_rows)
        y = (y > np.quantile(y, 1 - positives)).astype(int)
    X_train, X_test, y_train, y_test = train_test_split(
        X, y, train_size=n_rows, stratify=y if positives else None, random_state=seed
    )
    copies = pick(1, 1, 1, 2, 6)
    target = f"{positives:.0%} positives" if positives else "regression"
    words = f"{n_rows} × {X.shape[1]}, {form}, noise {noise}, {target}"
    rows = tables.Split(X_train.repeat(copies, 0), X_test, y_train.repeat(copies), y_test)
    return rows, kind, words + (f", {copies} copies" if copies > 1 else "")


def errors_on(seed):
    (X_train, X_test, y_train, y_test), kind, words = awkward_table(seed)
    if is_regression := y_train.dtype.kind == "f":
        linear = RidgeCV(np.logspace(-3, 4, 15))
    else:
        n_folds = min(5, y_train.sum())
        options = {"scoring": "neg_log_loss", "l1_ratios": [0], "use_legacy_attributes": False}
        linear = LogisticRegressionCV(Cs=6, cv=n_folds, **options)
    row = {"Features": kind, "Worst table": words}
    for label, model in [
        ("skdropout", ours(is_regression)),
        ("MLP", make_pipeline(StandardScaler(), mlp(is_regression))),
        ("Linear", make_pipeline(StandardScaler(), linear)),
    ]:
        model.fit(X_train, y_train)
        expected = model.predict(X_test) if is_regression else model.predict_proba(X_test)[:, 1]
        row[label] = np.sqrt(np.mean((expected - y_test) ** 2)) / y_test.std()
    return row


def run_sweep():
    """By kind of feature: mean errors, and the table on which ours is furthest behind both."""
    with parallel_config("loky", n_jobs=2, inner_max_num_threads=1):
        errors = pd.DataFrame(Parallel()(delayed(errors_on)(seed) for seed in SWEEP_SEEDS))
    errors["behind"] = errors["skdropout"] / errors[["MLP", "Linear"]].max(axis=1)
    models, rows = ["skdropout", "MLP", "Linear"], []
    for kind, group in errors.groupby("Features"):
        worst = group.loc[group["behind"].idxmax()]
        rows.append(
            {"Features": kind, "Tables": len(group)}
            | {model: gmean(group[model]) for model in models}
            | {"Worst table": worst["Worst table"]}
            | {"Errors there": " / ".join(f"{worst[model]:.2f}" for model in models)}
        )
    return pd.DataFrame(rows)
