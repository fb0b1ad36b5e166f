"""The 22 real tables: their names, their tasks, and how they are loaded, split and scored."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

REGRESSIONS = [
    *("abalone", "california_housing", "computers", "concrete", "deliveries", "diamonds"),
    *("sacramento", "saratoga", "wine_white"),
]
CLASSIFICATIONS = [
    *("attrition", "chile", "dna", "email", "german", "hpc", "ionosphere", "mlc_churn"),
    *("orange_juice", "phoneme", "satellite", "sonar", "vehicle"),
]
NAMES = REGRESSIONS + CLASSIFICATIONS

# The CV estimators' candidates were chosen on every other table, and never on the rest.
CHOSEN_ON, HELD_BACK = NAMES[0::2], NAMES[1::2]

SEEDS, MOST_TRAINING_ROWS, MOST_TEST_ROWS = range(3), 3000, 5000


class Split(NamedTuple):
    X_train: pd.DataFrame
    X_test: pd.DataFrame
    y_train: np.ndarray
    y_test: np.ndarray


def load(name, folder):
    """The raw features, and the targets as numbers."""
    table = pd.read_csv(folder / "tabular" / f"{name}.csv.gz")
    y = table.pop("target")
    return table, y.to_numpy(float) if name in REGRESSIONS else pd.factorize(y, sort=True)[0]


def split(name, folder, seed, *, all_rows=False):
    """70% of the rows for training and the rest for testing, stratified by class."""
    X, y = load(name, folder)
    n_train = int(0.7 * len(X)) if all_rows else min(int(0.7 * len(X)), MOST_TRAINING_ROWS)
    n_test = len(X) - n_train if all_rows else min(len(X) - n_train, MOST_TEST_ROWS)
    strata = None if name in REGRESSIONS else y
    return Split(
        *train_test_split(
            X, y, train_size=n_train, test_size=n_test, stratify=strata, random_state=seed
        )
    )


def usual_preparation():
    """What a network gets in scikit-learn: numbers filled and standardized, the rest one-hot."""
    return make_column_transformer(
        (
            make_pipeline(SimpleImputer(), StandardScaler()),
            make_column_selector(dtype_include="number"),
        ),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )


def score(name, model, X, y):
    """The error, the RMS error and, for classes, the log loss.

    For a regression both errors are the RMSE over the targets' standard deviation. For classes
    they are the error rate and the root of the Brier score, summed over classes.
    """
    if name in REGRESSIONS:
        error = root_mean_squared_error(y, model.predict(X)) / y.std()
        return {"error": error, "RMS error": error}
    probabilities = np.asarray(model.predict_proba(X), dtype=float)
    probabilities /= probabilities.sum(axis=1, keepdims=True)
    misses = probabilities - np.eye(probabilities.shape[1])[y]
    return {
        "error": np.mean(probabilities.argmax(axis=1) != y),
        "RMS error": np.sqrt(np.mean(np.sum(misses**2, axis=1))),
        "log loss": log_loss(y, probabilities),
    }
