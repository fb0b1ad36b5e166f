"""Backtest `Study.forecast` on the real tables that can spare 4,000 training rows.

    python -m examples.studies.forecasts DATA_FOLDER

It writes its table into docs/guides/studies.md.
"""

import sys
from pathlib import Path

import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import ShuffleSplit, StratifiedShuffleSplit
from sklearn.pipeline import make_pipeline
from tqdm import tqdm

from examples.benchmarks import tables
from examples.benchmarks.__main__ import write_table
from skdropout import DropoutClassifier, DropoutRegressor, Study, TableEncoder, learning_curve_study

NAMES = [
    *("california_housing", "computers", "deliveries", "diamonds", "wine_white"),
    *("mlc_churn", "phoneme", "satellite"),
]
SIZES, TARGET, MOST_TEST_ROWS, FEW_ROWS = [250, 500, 1000], 4000, 2000, 1250


def candidates(is_regression):
    network, boosting, linear = (
        (DropoutRegressor(), HistGradientBoostingRegressor(max_iter=50), Ridge())
        if is_regression
        else (
            DropoutClassifier(),
            HistGradientBoostingClassifier(max_iter=50),
            LogisticRegression(),
        )
    )
    return {
        "network": make_pipeline(TableEncoder(), network),
        "boosting": make_pipeline(TableEncoder(n_bins=0), boosting),
        "linear": make_pipeline(TableEncoder(n_bins=0), linear),
    }


def up_to(study, size):
    """The study as it would be without the larger sizes."""
    results = study.results_[study.results_["train_size"] <= size]
    return Study(results, n_rows=study.n_rows_, score_name=study.score_name_)


def backtest(name, folder, n_splits=10):
    """Return a row per starting point and candidate, with the forecast and the real score."""
    X, y = tables.load(name, folder)
    is_regression = name in tables.REGRESSIONS
    models = candidates(is_regression)
    scoring = "r2" if is_regression else "neg_log_loss"
    options = {"scoring": scoring, "measures": (), "random_state": 0, "verbose": False}
    splitter = ShuffleSplit if is_regression else StratifiedShuffleSplit
    cv = splitter(n_splits, train_size=TARGET, test_size=min(len(y) - TARGET, MOST_TEST_ROWS))
    whole = learning_curve_study(models, X, y, train_sizes=[*SIZES, TARGET], cv=cv, **options)
    few = X.sample(FEW_ROWS, random_state=0).index
    small = learning_curve_study(
        models, X.loc[few], y[few], train_sizes=SIZES, cv=n_splits, **options
    )

    starts = {
        "1,000 rows": up_to(whole, 1000),
        "500 rows": up_to(whole, 500),
        f"1,000 rows of only {FEW_ROWS:,}": small,
    }
    real = whole.summary()["test_score", "mean"].xs(TARGET, level="train_size")
    rows = []
    for start, study in starts.items():
        last = study.summary()["test_score", "mean"].groupby("candidate").last()
        forecast = study.forecast(TARGET).set_index("candidate")
        loss = (1 if is_regression else 0) - last
        rows.append(forecast.assign(table=name, start=start, last=last, loss=loss, real=real))
    return pd.concat(rows).reset_index()


def summarize(rows):
    """Errors are in percent of the loss at the largest size fitted."""
    rows = rows.assign(
        models=rows["candidate"].where(rows["candidate"] == "network", "boosting and linear"),
        held=rows["real"].between(rows["ci_low"], rows["ci_high"]),
        error=100 * abs(rows["score"] - rows["real"]) / rows["loss"],
        flat_error=100 * abs(rows["last"] - rows["real"]) / rows["loss"],
        reach=50 * (rows["ci_high"] - rows["ci_low"]) / rows["loss"],
    )
    return pd.DataFrame(
        {
            "From": start,
            "Models": models,
            "Interval holds": f"{group['held'].sum()} of {len(group)}",
            "Half-width": group["reach"].mean(),
            "Error": group["error"].mean(),
            'Error of "no further gain"': group["flat_error"].mean(),
        }
        for (start, models), group in rows.groupby(["start", "models"], sort=False)
    )


if __name__ == "__main__":
    rows = pd.concat([backtest(name, Path(sys.argv[1])) for name in tqdm(NAMES)], ignore_index=True)
    print(rows.round(3).to_string())
    write_table("forecasts", summarize(rows).to_markdown(index=False, floatfmt=".1f"))
