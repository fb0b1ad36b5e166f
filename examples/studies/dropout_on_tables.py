"""When does dropout help on the 22 real tables, and which measures tell a good model?

    python -m examples.studies.dropout_on_tables DATA_FOLDER

It writes its tables into docs/results/dropout-on-tables.md.
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.pipeline import Pipeline
from tqdm import tqdm

from examples.benchmarks import tables
from examples.benchmarks.__main__ import write_table
from skdropout import (
    DropoutClassifier,
    DropoutRegressor,
    TableEncoder,
    learning_curve_study,
    metrics,
)

RATES, SIZES, N_SPLITS, MOST_ROWS = [0.0, 0.1, 0.3, 0.5], [100, 400, 1600], 8, 5000
DECAYS = {"None": 0, "Tuned": "auto"}
MEASURES = {
    "weight_norm": metrics.weight_norm,
    "sharpness": metrics.sharpness,
    "sensitivity": metrics.sensitivity,
    "coadaptation": partial(metrics.coadaptation, n_samples=20),
    "dropout_penalty": partial(metrics.dropout_penalty, n_samples=20),
}


def squared_error(model, X, y):
    """The mean squared error, which for classes is the Brier score."""
    if not hasattr(model, "classes_"):
        return np.mean((model.predict(X) - y) ** 2)
    return np.mean(np.sum((model.predict_proba(X) - (y[:, None] == model.classes_)) ** 2, axis=1))


def neg_squared_error(model, X, y):
    return -squared_error(model, X, y)


def on_half(half, function, model, X, y):
    """Measures read one half of the rows and are judged on the other, so luck cannot link them."""
    return function(model, X[half::2], y[half::2])


def study_table(name, folder, sizes=SIZES, n_splits=N_SPLITS):
    X, y = tables.load(name, folder)
    rows = X.sample(min(len(X), MOST_ROWS), random_state=0).index
    network = DropoutRegressor() if name in tables.REGRESSIONS else DropoutClassifier()
    readings = {"error": squared_error, **MEASURES}
    return learning_curve_study(
        Pipeline([("encoder", TableEncoder()), ("network", network)]),
        X.loc[rows],
        y[rows],
        param_grid={"network__dropout": RATES, "network__weight_decay": list(DECAYS.values())},
        train_sizes=[size for size in sizes if size <= 0.8 * len(rows)],
        scoring={
            "neg_squared_error": neg_squared_error,
            "judged": partial(on_half, 1, squared_error),
        }
        | {name: partial(on_half, 0, function) for name, function in readings.items()},
        measures=(),
        cv=n_splits,
        random_state=0,
        verbose=False,
    )


def all_fits(studies):
    fits = pd.concat([study.results_.assign(table=name) for name, study in studies.items()])
    settings = {"param_network__dropout": "dropout", "param_network__weight_decay": "decay"}
    return fits.rename(columns=settings)


def mean_change(log_ratios):
    """A geometric mean over the tables, in percent, with half of its 95% interval."""
    reach = stats.t.ppf(0.975, len(log_ratios) - 1) * stats.sem(log_ratios)
    return f"{100 * np.expm1(log_ratios.mean()):+z.1f} ± {100 * reach:.1f}"


def effect_of_dropout(studies):
    """Tabulate each rate's change in error, and the tables that it helps and hurts."""
    verdicts = pd.concat(
        study.compare({"dropout": 0.0}).assign(table=name) for name, study in studies.items()
    )
    keys = ["table", "candidate", "train_size"]
    cells = all_fits(studies).groupby([*keys, "dropout", "decay"], sort=False)
    cells = cells[["test_score", "constant_score"]].mean().reset_index()
    cells = cells.merge(verdicts, on=keys, how="left")
    # The RMS error is the root of the squared error, hence the halves.
    cells["log_error"] = np.log(-cells["test_score"]) / 2
    errors = cells.pivot(
        index=["train_size", "table"], columns=["decay", "dropout"], values="log_error"
    )
    rows = []
    for label, decay in DECAYS.items():
        for size, here in cells[cells["decay"] == decay].groupby("train_size"):
            by_table = errors.loc[size]
            row = {"Decay": label, "Rows": f"{size:,}", "Tables": len(by_table)}
            row["Decay alone"] = (
                mean_change(by_table[decay, 0.0] - by_table[0, 0.0]) if decay else ""
            )
            for rate in RATES[1:]:
                said = here.loc[here["dropout"] == rate, "verdict"].tolist()
                change = mean_change(by_table[decay, rate] - by_table[decay, 0.0])
                row[f"Dropout {rate}"] = f"{change} ({said.count('helps')}/{said.count('hurts')})"
            rows.append(row)
    return pd.DataFrame(rows)


def worth_of_measures(studies):
    """Tabulate how each reading ranks the candidates that trained on the same rows."""
    fits = all_fits(studies)
    fits["gap"] = fits["test_judged"] + fits["train_score"]
    fits["test_gap"] = fits["test_error"] + fits["train_score"]
    columns = {("Error", "test"): "test_error", ("`generalization_gap`", "test"): "test_gap"}
    columns["`weight_norm`", "none"] = "test_weight_norm"
    for name in list(MEASURES)[1:]:
        columns[f"`{name}`", "training"] = f"train_{name}"
        columns[f"`{name}`", "test"] = f"test_{name}"

    def by_table(fits, judge):
        contests = fits.groupby(["table", "train_size", "split"])
        return contests.apply(judge, include_groups=False).groupby("table").mean()

    def agreement(column, target, fits):
        return by_table(fits, lambda rivals: stats.kendalltau(rivals[column], rivals[target])[0])

    def cost_of_choice(column, rivals):
        errors = rivals["test_judged"].to_numpy()
        is_default = (rivals["dropout"] == 0.1) & (rivals["decay"] == "auto")
        return np.log(errors[rivals[column].argmin()] / errors[is_default][0]) / 2

    tuned = fits[fits["decay"] == "auto"]
    return pd.DataFrame(
        {
            "Reading": reading,
            "On rows": side,
            "τ with gap": agreement(column, "gap", fits).mean(),
            "τ with error": agreement(column, "test_judged", fits).mean(),
            "The same, tuned only": agreement(column, "test_judged", tuned).mean(),
            "Error of its pick": mean_change(by_table(fits, partial(cost_of_choice, column))),
        }
        for (reading, side), column in columns.items()
    )


def write_tables(studies):
    for marker, tabulate in [("dropout", effect_of_dropout), ("measures", worth_of_measures)]:
        table = tabulate(studies).to_markdown(index=False, floatfmt="z.2f")
        print(table)
        write_table(f"{marker}-on-tables", table)


if __name__ == "__main__":
    write_tables({name: study_table(name, Path(sys.argv[1])) for name in tqdm(tables.NAMES)})
