import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_diabetes, make_classification, make_moons
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics import log_loss
from sklearn.preprocessing import scale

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
    "in_charge",
    [{"max_iter": 2}, {"max_steps": 5}, {"early_stopping": True}, {"weight_decay": 0.0}],
    ids=str,
)
def test_taking_charge_of_training_turns_the_tuning_off(in_charge):
    X, y = make_classification(40, flip_y=0.5, random_state=0)
    model = DropoutClassifier(hidden_layer_sizes=(4,), random_state=0)

    assert model.fit(X, y).weight_decay_ > 0
    assert model.set_params(**in_charge).fit(X, y).weight_decay_ == 0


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
