from itertools import pairwise

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from raw_tables import CV_TASKS, QUICK, make_cv, make_table, soft_predictions
from scipy import sparse
from sklearn import config_context
from sklearn.exceptions import FitFailedWarning, NotFittedError
from sklearn.linear_model import RidgeCV
from sklearn.metrics import log_loss, r2_score
from sklearn.model_selection import KFold

from skdropout import DropoutClassifierCV, DropoutRegressor, DropoutRegressorCV
from skdropout.estimators import ensemble_training_metrics
from skdropout.estimators.cv._candidates import built_in_candidates


@pytest.mark.parametrize("task", CV_TASKS)
def test_it_predicts_the_weighted_mean_of_its_estimators(task):
    model = make_cv(task).fit(*make_table(task))
    X, y = make_table(task, n_rows=2100, seed=1)  # More than one chunk.

    each = [soft_predictions(estimator, X) for estimator in model.estimators_]

    expected = np.average(each, axis=0, weights=model.weights_)
    assert_allclose(soft_predictions(model, X), expected, atol=1e-5 * np.abs(expected).max())
    assert model.weights_.sum() == pytest.approx(1)
    assert model.score(X, y) > 0.8
    assert model.estimators_[0].score(X, y) > 0.75


@pytest.mark.parametrize("task", CV_TASKS)
def test_it_records_the_ensembles_training_score(task):
    X, y = make_table(task)
    weights = np.arange(len(y)) % 3
    model = make_cv(task).fit(X, y, weights)

    recorded = ensemble_training_metrics(model)

    assert recorded["score"] == pytest.approx(model.score(X, y, weights))
    if task == "multiclass":
        expected = log_loss(y, model.predict_proba(X), sample_weight=weights)
        assert recorded["loss"] == pytest.approx(expected, rel=1e-5)


def test_the_results_score_each_candidate_out_of_fold():
    X, y = make_table()
    folds = list(KFold(3).split(X))
    model = make_cv(param_grid=QUICK | {"max_steps": [1, 100]}, cv=folds).fit(X, y)

    results = model.cv_results_
    pairs = zip(model.estimators_[-3:], folds, strict=True)
    out_of_fold = np.concatenate([each.predict(X.iloc[held]) for each, (_, held) in pairs])

    assert results["param_max_steps"].tolist() == [1, 100]
    assert results["mean_test_score"][1] == pytest.approx(r2_score(y, out_of_fold), rel=1e-5)
    assert results["rank_test_score"].tolist() == [2, 1]
    assert results["weight"][1] > 0.9
    assert model.best_params_ == results["params"][1]
    assert_allclose(results.filter(like="split").mean(axis=1), results["mean_test_score"])


def test_the_built_in_candidates_learn_a_fast_sine():
    x = np.random.default_rng(0).uniform(size=(2000, 1))
    y = np.sin(20 * np.pi * x[:, 0])

    model = DropoutRegressorCV(cv=3, random_state=0).fit(x[:1500], y[:1500])

    assert model.score(x[1500:], y[1500:]) > 0.96
    assert model.cv_results_["param_dropout"].nunique() >= 3


def test_the_built_in_candidates_come_near_ridge_on_a_wide_linear_target():
    generator = np.random.default_rng(0)
    X = generator.normal(size=(1250, 300))
    y = X @ generator.normal(size=300) + generator.normal(scale=1.3, size=1250)
    linear = built_in_candidates(600, 300, classifies=False, is_sparse=False)[-1]
    grid = {name: [value] for name, value in linear.items()}  # The others only take time here.

    ours, ridge = (
        model.fit(X[:750], y[:750]).score(X[750:], y[750:])
        for model in (DropoutRegressorCV(grid, random_state=0), RidgeCV())
    )

    assert ours > ridge - 0.01


def test_twenty_rows_are_enough():
    model = DropoutClassifierCV(random_state=0).fit(*make_table("binary", n_rows=20))

    assert model.score(*make_table("binary", seed=1)) > 0.8


@pytest.mark.parametrize("is_sparse", [False, True])
def test_the_work_grows_no_faster_than_the_rows(is_sparse):
    def rows_seen(n_rows):
        candidates = built_in_candidates(n_rows, 50, classifies=True, is_sparse=is_sparse)
        return sum(each["max_steps"] * each["batch_size"] for each in candidates)

    per_row = [rows_seen(10**power) / 10**power for power in range(1, 8)]

    assert all(later < 1.01 * earlier for earlier, later in pairwise(per_row))


def test_pilots_turn_down_useless_features():
    X = np.random.default_rng(0).normal(size=(1300, 40))
    y = np.abs(X[:, 0])

    def score(n_pilots):
        grid = QUICK | {"n_bins": [0], "n_pilots": [n_pilots], "max_steps": [200]}
        return make_cv(param_grid=grid).fit(X[:300], y[:300]).score(X[300:], y[300:])

    assert score(2) > max(0.9, score(0) + 0.2)


def test_a_poisson_candidate_blends_with_the_others():
    X, y = make_table()
    counts = np.random.default_rng(0).poisson(np.exp(y / 5 - 18))

    model = make_cv(param_grid=QUICK | {"loss": ["poisson", "squared_error"]}).fit(X, counts)

    each = [estimator.predict(X) for estimator in model.estimators_]
    assert model.cv_results_["weight"][0] > 0
    assert_allclose(model.predict(X), model.weights_ @ each, atol=1e-3)


def test_a_large_offset_costs_no_precision():
    X, y = make_table()

    shifted = make_cv().fit(X, y + 1e10).predict(X) - 1e10

    assert_allclose(shifted, make_cv().fit(X, y).predict(X), atol=0.05)


def test_any_kind_of_frame_gives_the_same_model():
    X, y = make_table()
    expected = make_cv().fit(X, y).predict_interval(X)

    for frame in (pl.from_pandas(X), X.convert_dtypes(), X.to_numpy(), X.assign(empty=None)):
        assert_array_equal(make_cv().fit(frame, pd.Series(y)).predict_interval(frame), expected)
    with config_context(transform_output="pandas"):
        assert_array_equal(make_cv().fit(X, y).predict_interval(X), expected)


def test_weightless_rows_change_nothing():
    X, y = make_table()
    weights = (np.arange(len(y)) < 100).astype(float)
    spoiled_X, spoiled_y = X.copy(), np.where(weights, y, 1e6)
    spoiled_X.loc[100:, ["size", "color"]] = 1e9, "green"

    clean, spoiled = make_cv().fit(X, y, weights), make_cv().fit(spoiled_X, spoiled_y, weights)

    assert_array_equal(spoiled.predict_interval(X), clean.predict_interval(X))


def test_class_weights_are_sample_weights():
    X, y = make_table("binary")

    by_class = make_cv("binary", class_weight={"yes": 20}).fit(X, y).predict_proba(X)
    by_row = make_cv("binary").fit(X, y, np.where(y == "yes", 20, 1)).predict_proba(X)

    assert_allclose(by_class, by_row)
    assert by_class[:, 1].mean() > make_cv("binary").fit(X, y).predict_proba(X)[:, 1].mean() + 0.02


def test_sparse_rows_stay_sparse(monkeypatch):
    X = sparse.lil_array((np.random.default_rng(0).random((300, 200)) < 0.02).astype(float))
    X[::2, 0] = 1
    X, y = X.tocsr(), X[:, [0]].toarray().ravel()
    seen, fit = [], DropoutRegressor.fit

    def noting_fit(network, rows, *arguments, **options):
        seen.append((rows.shape[1], sparse.issparse(rows)))
        return fit(network, rows, *arguments, **options)

    monkeypatch.setattr(DropoutRegressor, "fit", noting_fit)

    model = DropoutRegressorCV(QUICK, cv=3, random_state=0).fit(X, y)

    assert model.score(X, y) > 0.9
    assert [each for each in seen if each[0] >= 200] == [(200, True)] * 3
    assert model.predict_interval(X).shape == (300, 2)


def test_a_candidate_that_diverges_is_left_out():
    X, y = make_table()
    wild = QUICK | {"solver": ["sgd"], "learning_rate_init": [1e6]}

    with pytest.warns(FitFailedWarning, match="is left out.*diverged"):
        model = make_cv(param_grid=[wild, QUICK]).fit(X, y)

    assert model.cv_results_["weight"].tolist() == [0, 1]
    assert model.cv_results_["rank_test_score"].tolist() == [2, 1]
    with pytest.raises(ValueError, match="diverged"):
        make_cv(param_grid=wild).fit(X, y)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cv": 1}, "cv=1 is not valid"),
        ({"cv": 0.2}, "cv=0.2 is not valid"),
        ({"cv": [([0, 1], [1, 2])]}, "row 1 on both sides"),
        ({"n_jobs": 0}, "n_jobs=0 is not valid"),
        ({"param_grid": []}, "has no candidate"),
        ({"param_grid": {"drop": [0.1]}}, "Invalid parameter 'drop'"),
        ({"param_grid": {"n_bins": [-1]}}, "n_bins=-1 is not valid"),
        ({"param_grid": {"n_pilots": [1], "scale_features": [True]}}, "would undo"),
        ({"param_grid": {"n_pilots": [0.5]}}, "n_pilots=0.5 is not valid"),
    ],
)
def test_a_bad_setting_is_named_and_leaves_no_model(options, message):
    model, (X, y) = make_cv(**options), make_table()

    with pytest.raises(ValueError, match=message):
        model.fit(X, y)
    with pytest.raises(NotFittedError):
        model.predict(X)
