"""The time that the CV estimators and TableEncoder take, against what they replace."""

import resource
import time
from collections import defaultdict
from functools import partial

import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import OneHotEncoder, SplineTransformer, StandardScaler
from threadpoolctl import threadpool_limits

from examples.benchmarks import tables
from examples.benchmarks.accuracy import cv_estimator
from examples.benchmarks.table_peers import catboost
from examples.benchmarks.timing import as_table, duration, race
from skdropout import DropoutRegressorCV, TableEncoder

BULK_ROWS = 10_000


def seconds_of(call, *arguments):
    start = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - start


def warm_up():
    DropoutRegressorCV({"max_steps": [1]}, cv=2).fit(np.eye(4), np.arange(4))


def run(data):
    """Geometric means over the 22 tables' first splits."""
    warm_up()
    seconds = defaultdict(list)
    for name in tables.NAMES:
        X, X_test, y, _ = tables.split(name, data, seed=0)
        is_regression = name in tables.REGRESSIONS
        method = "predict" if is_regression else "predict_proba"
        ours, theirs = cv_estimator(name), catboost(X, is_regression)
        with threadpool_limits(1):
            fits = {"ours": ours, "two jobs": cv_estimator(name, n_jobs=2), "theirs": theirs}
            for label, model in fits.items():
                seconds[label].append(seconds_of(model.fit, X, y))
            for size, rounds in [(1, 20), (BULK_ROWS, 2)]:
                rows = X_test.sample(size, replace=True, random_state=0, ignore_index=True)
                rivals = {
                    ("ours", size): partial(getattr(ours, method), rows),
                    # CatBoost is spared the conversion of text to categories.
                    ("theirs", size): partial(
                        getattr(theirs[-1], method), theirs[0].transform(rows), thread_count=1
                    ),
                }
                for label, median in race(rivals, rounds).items():
                    seconds[label].append(median)
    mean = {label: gmean(each) for label, each in seconds.items()}
    bulk = f"Predict {BULK_ROWS:,} rows"
    return as_table(
        [
            ("Fit on one core", mean["ours"], "CatBoost", mean["theirs"]),
            ("Fit with `n_jobs=2`", mean["two jobs"], "`n_jobs=1`", mean["ours"]),
            ("Predict one row", mean["ours", 1], "CatBoost", mean["theirs", 1]),
            (bulk, mean["ours", BULK_ROWS], "CatBoost", mean["theirs", BULK_ROWS]),
        ]
    )


def with_splines():
    """The nearest that scikit-learn comes to ramps: splines of degree 1 between quantiles."""
    splines = SplineTransformer(17, degree=1, knots="quantile", include_bias=False)
    return make_column_transformer(
        (
            make_pipeline(SimpleImputer(), make_union(StandardScaler(), splines)),
            make_column_selector(dtype_include="number"),
        ),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )


def run_encoder(data):
    frames = {name: tables.load(name, data)[0] for name in ("attrition", "diamonds")}
    pairs = [
        (0, "Scaler and one-hot", tables.usual_preparation),
        (16, "With splines", with_splines),
    ]
    comparisons = []
    for n_bins, label, make_rival in pairs:
        for name, X in frames.items():
            models = {"ours": TableEncoder(n_bins), "theirs": make_rival()}
            calls = {f"fit and transform {len(X):,} rows": ("fit_transform", X)}
            calls["transform one row"] = ("transform", X[:1])
            for what, (method, rows) in calls.items():
                ours, theirs = race(
                    {key: partial(getattr(model, method), rows) for key, model in models.items()}
                ).values()
                comparisons.append((f"`{n_bins=}`, {name}: {what}", ours, label, theirs))
    return as_table(comparisons)


def long_table(n_rows, seed):
    """45 numbers and 5 categories, of which 10 columns matter."""
    generator = np.random.default_rng(seed)
    X = pd.DataFrame(generator.random((n_rows, 45), dtype=np.float32)).add_prefix("x")
    y = 10 * np.sin(np.pi * X.x0 * X.x1) + 20 * (X.x2 - 0.5) ** 2 + 10 * X.x3 + 5 * (X.x4 > 0.3)
    for k in range(5):
        codes = generator.integers(8, size=n_rows)
        X[f"c{k}"] = pd.Categorical.from_codes(codes, list("abcdefgh"))
        y += np.sin(codes + k) * X[f"x{k}"]
    return X, y + generator.normal(size=n_rows)


def run_million():
    """The sizes rise, so that the process's peak memory is that of the latest fit."""
    warm_up()
    X_test, y_test = long_table(20_000, seed=1)
    rows = []
    for n_rows in (10_000, 100_000, 300_000, 1_000_000):
        model = DropoutRegressorCV(random_state=0)
        seconds = seconds_of(model.fit, *long_table(n_rows, seed=0))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        score = model.score(X_test, y_test)
        rows.append([f"{n_rows:,}", duration(seconds), f"{peak:.1f} GB", f"{score:.2%}"])
    return pd.DataFrame(rows, columns=["Rows", "Fit", "Peak memory", "Variance explained"])
