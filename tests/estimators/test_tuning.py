import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import (
    load_diabetes,
    load_digits,
    make_classification,
    make_friedman1,
    make_moons,
)
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics import log_loss
from sklearn.preprocessing import scale
from skorch.callbacks import EpochTimer
from small_problems import make_model, make_problem

from skdropout import DropoutAutoencoder, DropoutClassifier, DropoutRegressor
from skdropout.data import Examples, Partition
from skdropout.metrics import generalization_gap
from skdropout.training import default_batch_size
from skdropout.tuning import make_folds


def test_defaults_stay_calibrated_with_rare_positives():
    X, y = make_classification(3400, n_informative=4, weights=[0.925], random_state=3)
    network, linear = (
        log_loss(y[400:], model.fit(X[:400], y[:400]).predict_proba(X[400:]))
        for model in (DropoutClassifier(random_state=0), LogisticRegression())
    )

    assert network < log_loss(y[400:], np.full(3000, y[:400].mean()))
    assert network < 1.1 * linear


def test_pure_noise_gets_predictions_near_the_prevalence():
    generator = np.random.default_rng(0)
    X, y = generator.normal(size=(1100, 200)), generator.random(1100) < 0.25
    model = DropoutClassifier(random_state=0).fit(X[:100], y[:100])

    prevalence = log_loss(y[100:], np.full(1000, y[:100].mean()))
    assert log_loss(y[100:], model.predict_proba(X[100:])) < 1.05 * prevalence
    # The training side is recorded after the outputs are shrunk.
    assert generalization_gap(model, X[:100], y[:100], metric="loss") == pytest.approx(0, abs=1e-5)


@pytest.fixture(scope="module")
def noisy_table():
    X, y = make_classification(2400, 30, n_informative=4, flip_y=0.25, random_state=1)
    return scale(X)[:400], y[:400], scale(X)[400:], y[400:]


@pytest.mark.parametrize("container", [np.asfortranarray, sparse.csr_matrix])
def test_copied_rows_do_not_pass_for_new_ones(noisy_table, container):
    X, y, X_test, y_test = noisy_table
    model = DropoutClassifier(hidden_layer_sizes=(32, 32), random_state=0)
    model.fit(container(np.tile(X, (2, 1))), np.tile(y, 2))

    assert log_loss(y_test, model.predict_proba(X_test)) < 0.95 * np.log(2)


def test_coarse_features_are_not_taken_for_copies():
    X = np.random.default_rng(0).integers(2, size=(300, 3))
    y = X.sum(axis=1) % 2

    assert DropoutClassifier(hidden_layer_sizes=(32,), random_state=0).fit(X, y).score(X, y) == 1


def test_a_resumed_fit_keeps_the_regularization(noisy_table):
    X, y, X_test, y_test = noisy_table
    model = DropoutClassifier(hidden_layer_sizes=(32, 32), random_state=0).fit(X, y)
    decay, before = model.weight_decay_, model.predict_proba(X_test)

    model.set_params(learning_rate_init=1e-9).partial_fit(X, y)
    assert np.allclose(model.predict_proba(X_test), before, atol=1e-5)

    model = pickle.loads(pickle.dumps(model))
    model.set_params(learning_rate_init=0.004, warm_start=True).fit(X, y)
    assert model.weight_decay_ == decay > 0
    assert log_loss(y_test, model.predict_proba(X_test)) < 1.05 * log_loss(y_test, before)


def test_a_clean_curved_boundary_is_not_smoothed_away():
    X, y = make_moons(600, noise=0.05, random_state=0)
    model = DropoutClassifier(random_state=0).fit(scale(X)[:200], y[:200])

    assert log_loss(y[200:], model.predict_proba(scale(X)[200:])) < 0.03


def test_a_pattern_behind_a_plateau_is_not_mistaken_for_noise():
    X = np.random.default_rng(0).normal(size=(1000, 8))
    y = X[:, 0] * X[:, 1] > 0
    tuned, plain = (
        DropoutClassifier(activation="logistic", weight_decay=decay, random_state=0)
        .fit(X[:400], y[:400])
        .score(X[400:], y[400:])
        for decay in ("auto", 0)
    )

    assert tuned >= plain >= 0.85


def test_a_handful_of_rows_is_simply_learned():
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]

    assert DropoutClassifier(random_state=0).fit(X, y).predict(X).tolist() == y


@pytest.mark.parametrize("solver", ["adam", "sgd"])
def test_a_noisy_regression_does_about_as_well_as_ridge(solver):
    X, y = load_diabetes(return_X_y=True)
    X = scale(X)
    network, ridge = (
        model.fit(X[:300], y[:300]).score(X[300:], y[300:])
        for model in (DropoutRegressor(solver=solver, random_state=0), RidgeCV())
    )

    assert network > ridge - 0.04


@pytest.mark.parametrize(
    "carried_over",
    [
        {"max_iter": 200},
        {"max_steps": 1500},
        {"early_stopping": True},
        {"callbacks": [EpochTimer()], "max_iter": 20},
    ],
    ids=["max_iter", "max_steps", "early_stopping", "callbacks"],
)
def test_no_other_parameter_turns_the_tuning_off(noisy_table, carried_over):
    X, y, X_test, y_test = noisy_table
    model = DropoutClassifier((32, 32), random_state=0, **carried_over).fit(X, y)

    assert model.weight_decay_ > 0
    assert log_loss(y_test, model.predict_proba(X_test)) < 0.95 * np.log(2)


@pytest.mark.parametrize("solver", ["adam", "sgd"])
@pytest.mark.parametrize("task", ["binary", "multilabel", "regression", "poisson"])
def test_the_tuned_parameters_give_the_same_model_without_trials(task, solver, monkeypatch):
    X, y = make_problem(task, n_rows=40, n_features=30)
    settings = {"solver": solver, "max_iter": 100, "scale_features": "auto"}
    tuned = make_model(task, weight_decay="auto", **settings).fit(X, y)
    monkeypatch.setattr("skdropout.estimators._base.tune", None)

    repeated = clone(tuned).set_params(**tuned.tuned_params_).fit(X, y)

    assert tuned.tuned_params_.keys() == {"weight_decay", "epsilon", "output_shrinkage"}
    assert repeated.tuned_params_ == {}
    assert_equal(repeated.coefs_ + repeated.intercepts_, tuned.coefs_ + tuned.intercepts_)


def test_shrinkage_moves_the_outputs_towards_the_best_constant():
    X, y = make_problem("regression")
    whole, shrunk = (
        make_model("regression", output_shrinkage=share).fit(X, y).predict(X) for share in (0, 0.3)
    )

    assert_allclose(shrunk, 0.7 * whole + 0.3 * y.mean(), rtol=1e-5)
    tuned = make_model("regression", weight_decay="auto", output_shrinkage=0.3).fit(X, y)
    assert tuned.tuned_params_["output_shrinkage"] == 0.3


def test_categories_with_several_rows_each_are_learned():
    generator = np.random.default_rng(0)
    means, categories = generator.normal(size=100), np.repeat(np.arange(100), 5)
    X, noise = np.eye(100)[categories], 0.3 * generator.normal(size=(2, 500))
    y, y_test = means[categories] + noise

    assert DropoutRegressor((32, 32), random_state=0).fit(X, y).score(X, y_test) > 0.85
    labels = means[categories] > 0
    assert DropoutClassifier((32, 32), random_state=0).fit(X, labels).score(X, labels) > 0.95


def test_the_number_of_copies_hardly_matters():
    X, y = load_diabetes(return_X_y=True)
    scores = [
        DropoutRegressor((32, 32), random_state=0)
        .fit(np.repeat(X[:200], n_copies, axis=0), np.repeat(y[:200], n_copies))
        .score(X[200:], y[200:])
        for n_copies in (1, 5, 6, 10)
    ]

    assert min(scores) > 0.42
    assert np.ptp(scores) < 0.06


@pytest.mark.parametrize("seed", range(4))
def test_a_tiny_clean_table_does_not_collapse_to_a_constant(seed):
    X = np.random.default_rng(seed).normal(size=(500, 3))
    y = X[:, 0] > np.median(X[:12, 0])

    assert DropoutClassifier(random_state=0).fit(X[:12], y[:12]).score(X[12:], y[12:]) > 0.7


def test_a_fit_that_resumes_on_many_more_rows_is_tuned_for_them():
    X, y = make_friedman1(1000, noise=0.5, random_state=0)
    fresh = DropoutRegressor((64, 64), random_state=0).fit(X[:600], y[:600])
    resumed = clone(fresh).set_params(warm_start=True).fit(X[:20], y[:20]).fit(X[:600], y[:600])

    assert resumed.score(X[600:], y[600:]) > fresh.score(X[600:], y[600:]) - 0.03
    chosen = resumed.tuned_params_
    assert resumed.fit(X[:20], y[:20]).tuned_params_ == chosen


def test_a_loop_of_single_epochs_is_tuned_as_it_grows(noisy_table):
    X, y, X_test, y_test = noisy_table
    model = DropoutClassifier((32, 32), max_iter=1, warm_start=True, random_state=0)
    for _ in range(100):
        model.fit(X, y)

    assert log_loss(y_test, model.predict_proba(X_test)) < np.log(2)


def test_single_rows_do_not_undo_a_fit():
    X, y = load_digits(return_X_y=True)
    model = DropoutClassifier((32, 32), random_state=0).fit(X[:1000], y[:1000])
    before = model.score(X[1100:], y[1100:])
    for row in range(1000, 1100):
        model.partial_fit(X[[row]], y[[row]])

    assert model.score(X[1100:], y[1100:]) > before - 0.01


def test_streams_and_autoencoders_are_not_tuned():
    X, y = make_moons(40, random_state=0)

    assert DropoutRegressor(hidden_layer_sizes=(4,)).partial_fit(X, y).weight_decay_ == 0
    assert DropoutAutoencoder(hidden_layer_sizes=(2,)).fit(X).weight_decay_ == 0


@pytest.mark.parametrize("seed", range(5))
def test_trial_folds_keep_to_the_training_rows_with_groups_whole(seed):
    generator = np.random.default_rng(seed)
    labels, groups = generator.integers(3, size=120), generator.integers(25, size=120)
    train = Examples(np.zeros((120, 1)), labels, rows=np.flatnonzero(groups > 4))

    folds = make_folds(train, Partition(labels, True, groups), seed, n_parts=5, n_folds=4)

    held_out = np.concatenate([held for _, held in folds])
    assert len(folds) == 4
    assert len(set(held_out)) == len(held_out)
    for kept, held in folds:
        assert sorted([*kept, *held]) == train.indices.tolist()
        assert not set(groups[kept]) & set(groups[held])
        assert set(labels[kept]) == {0, 1, 2}


def test_the_automatic_batch_size_leaves_no_short_last_batch():
    for n_rows in [*range(1, 1500), 6401, 60_000, 1_000_003]:
        size = default_batch_size(n_rows)

        assert min(n_rows, 33) <= size <= min(n_rows, 512)
        assert (n_rows % size or size) >= 0.7 * size
