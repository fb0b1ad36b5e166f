"""How often does `Study.compare` call a difference where there is none?

Each problem has two halves of features that are alike in distribution. Two candidates run the
same learner on one half each, so they are equally good in the population but err on different
rows. Every "helps" or "hurts" is therefore false. Two learners are a line of NumPy, since
scikit-learn's input checks would take most of the time.

    python examples/benchmarks/verdicts.py [n_studies]
"""

import sys

import numpy as np
import pandas as pd
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.model_selection import KFold
from sklearn.tree import DecisionTreeRegressor

from skdropout.study import learning_curve_study

N_ROWS = 300
SIZES = [24, 80, 240]
HALF = 3
GROUP_SIZE = 10


def nearest_neighbour(X, y):
    return lambda new: y[cdist(new, X, "sqeuclidean").argmin(axis=1)]


def least_squares(X, y):
    weights = np.linalg.lstsq(np.column_stack([X, np.ones(len(X))]), y)[0]
    return lambda new: new @ weights[:-1] + weights[-1]


def full_tree(X, y):
    return DecisionTreeRegressor(random_state=0).fit(X, y).predict


class OnOneHalf(BaseEstimator):
    """A learner that sees half of the features."""

    def __init__(self, learner, half=0):
        self.learner = learner
        self.half = half

    def fit(self, X, y):
        return self.fit_half(X, y, self.half)

    def fit_half(self, X, y, half):
        self.columns_ = slice(half * HALF, (half + 1) * HALF)
        self.function_ = self.learner(X[:, self.columns_], y)
        return self

    def regress(self, X):
        return self.function_(X[:, self.columns_])


class Classifier(ClassifierMixin, OnOneHalf):
    def score(self, X, y):
        return np.mean((self.regress(X) > 0.5) == y)


class Regressor(RegressorMixin, OnOneHalf):
    def score(self, X, y):
        return 1 - np.mean((self.regress(X) - y) ** 2) / y.var()


class Forgetful(Classifier):
    """Gains nothing from more rows: it keeps the last few, and changes half at each size."""

    def fit(self, X, y):
        return self.fit_half(X[-SIZES[0] :], y[-SIZES[0] :], half=SIZES.index(len(X)) % 2)


def classes(rng):
    y = rng.permutation(N_ROWS) % 2
    return rng.normal(size=(N_ROWS, 2 * HALF)) + 0.8 * y[:, None], y, None


def numbers(rng):
    X = rng.normal(size=(N_ROWS, 2 * HALF))
    return X, X.sum(axis=1) + rng.normal(size=N_ROWS), None


def grouped_classes(rng):
    """Rows of a group share their label and most of their noise."""
    groups = np.arange(N_ROWS) // GROUP_SIZE
    shared = rng.normal(size=(N_ROWS // GROUP_SIZE, 2 * HALF))[groups]
    y = groups % 2
    return 0.9 * shared + 0.4 * rng.normal(size=shared.shape) + 0.8 * y[:, None], y, groups


SCENARIOS = {
    "1-NN classification": (Classifier(nearest_neighbour), classes, 10),
    "tree classification": (Classifier(full_tree), classes, 10),
    "linear classification": (Classifier(least_squares), classes, 10),
    "1-NN regression": (Regressor(nearest_neighbour), numbers, 10),
    "linear regression": (Regressor(least_squares), numbers, 10),
    "1-NN, 5-fold": (Classifier(nearest_neighbour), classes, KFold(5, shuffle=True)),
    "1-NN, groups": (Classifier(nearest_neighbour), grouped_classes, 10),
    "1-NN, 30 splits": (Classifier(nearest_neighbour), classes, 30),
    "between sizes": (Forgetful(nearest_neighbour), classes, 10),
}


def false_verdicts(scenario, seed):
    """Run one study on fresh rows, and say at each size whether each method calls a difference."""
    estimator, draw, cv = SCENARIOS[scenario]
    X, y, groups = draw(np.random.default_rng(seed))
    by_size = isinstance(estimator, Forgetful)
    study = learning_curve_study(
        estimator,
        X,
        y,
        param_grid=None if by_size else {"half": [0, 1]},
        train_sizes=SIZES,
        measures=(),
        cv=cv,
        groups=groups,
        random_state=seed,
        verbose=False,
    )
    comparison = study.compare(by="train_size" if by_size else "candidate")
    n_splits = study.results_["split"].nunique()
    scores = study.results_["test_score"].to_numpy().reshape(-1, len(SIZES), n_splits)
    differences = np.diff(scores, axis=1 if by_size else 0)[0]
    plain_width = stats.t.ppf(0.975, n_splits - 1) * differences.std(axis=1, ddof=1) / n_splits**0.5
    return pd.DataFrame(
        {
            "compare()": comparison["verdict"].to_numpy() != "unclear",
            "plain t-interval": np.abs(differences.mean(axis=1)) > plain_width,
        },
        index=comparison["train_size"],
    )


def run(n_studies=1000, scenarios=tuple(SCENARIOS)) -> pd.DataFrame:
    """Return the percentage of false verdicts by scenario, method and training size."""
    rates = {
        scenario: pd.concat(false_verdicts(scenario, seed) for seed in range(n_studies))
        .groupby("train_size")
        .mean()
        for scenario in scenarios
    }
    return 100 * pd.concat(rates, names=["scenario"]).unstack().loc[list(scenarios)]


if __name__ == "__main__":
    print(run(*map(int, sys.argv[1:])).round(1).to_string(na_rep="-"))
