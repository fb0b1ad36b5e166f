"""Small raw tables, and CV estimators that fit them in moments."""

import numpy as np
import pandas as pd

from skdropout import DropoutClassifierCV, DropoutRegressorCV

QUICK = {
    "hidden_layer_sizes": [(16,)],
    "learning_rate_init": [0.03],
    "weight_decay": [0.1],
    "max_steps": [60],
}
CV_TASKS = ["binary", "multiclass", "multilabel", "regression", "multioutput"]


def make_table(task="regression", n_rows=150, seed=0):
    generator = np.random.default_rng(seed)
    size, color = generator.normal(size=n_rows), generator.choice(["red", "blue"], n_rows)
    frame = pd.DataFrame(
        {
            "size": 1000 * size,
            "color": color,
            "age": np.where(generator.random(n_rows) < 0.1, np.nan, generator.random(n_rows)),
            "id": [f"row {seed}-{k}" for k in range(n_rows)],
        }
    )
    signal = size + np.where(color == "red", 1, -1) + generator.normal(scale=0.2, size=n_rows)
    targets = {
        "binary": np.where(signal > 0, "yes", "no"),
        "multiclass": 10 * np.digitize(signal, [-1, 1]),
        "multilabel": np.column_stack([signal > 0, size > 0]).astype(int),
        "regression": 100 + 5 * signal,
        "multioutput": np.column_stack([1000 * signal, size + generator.normal(0, 0.3, n_rows)]),
    }
    return frame, targets[task]


def make_cv(task="regression", **options):
    kind = DropoutRegressorCV if task in ("regression", "multioutput") else DropoutClassifierCV
    grid = [QUICK | {"n_bins": [4], "n_pilots": [1]}, QUICK | {"n_bins": [0], "dropout": [0.2]}]
    return kind(**{"param_grid": grid, "cv": 3, "random_state": 0} | options)


def soft_predictions(model, X):
    return model.predict_proba(X) if hasattr(model, "predict_proba") else model.predict(X)
