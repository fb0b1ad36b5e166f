"""NSDropout against a plain statement of its rule, and against leaks."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal
from scipy import sparse
from sklearn.datasets import load_digits, make_friedman1
from sklearn.model_selection import train_test_split
from small_problems import (
    ENGINES,
    ONE_TASK_PER_ESTIMATOR,
    TASKS,
    fit_and_see_rows,
    make_model,
    make_problem,
    make_untrained,
)

pytestmark = pytest.mark.filterwarnings("ignore:nsdropout_mode='per_class'")

MODES = ["shared", "per_class"]


def strata_of(task, X, y):
    if task == "regression":
        return np.digitize(y, np.quantile(y, [0.2, 0.4, 0.6, 0.8]), right=True)
    return y if task in ("binary", "multiclass") else np.zeros(len(X), int)


def masks_by_the_rule(network, X, strata, rows, rates, per_class=False, weights=None):
    """The masks for a ReLU `network`, given as weights, biases and activations' names."""
    weights = np.ones(len(X)) if weights is None else weights

    def mean(values, side, stratum):
        members = side[strata[side] == stratum]
        return np.average(values[members], axis=0, weights=weights[members])

    masks, values = {}, X
    for site, (weight, bias, activation) in enumerate(zip(*network, strict=True)):
        width = len(weight)
        if rates[site]:
            deviations = [
                np.abs(mean(values, rows.train, stratum) - mean(values, rows.reference, stratum))
                for stratum in np.intersect1d(strata[rows.train], strata[rows.reference])
            ]
            if not per_class:
                is_dead = (values[rows.train] == 0).all(axis=0)
                deviations = [np.where(is_dead, np.inf, np.mean(deviations, axis=0))]
            n_dropped = min(math.ceil(round(rates[site] * width, 9)), width - 1)
            masks[site] = np.ones((len(deviations), width), bool)
            for keep, deviation in zip(masks[site], deviations, strict=True):
                worst_first = sorted(range(width), key=lambda unit: (-deviation[unit], unit))
                keep[worst_first[:n_dropped]] = False
            values = values * masks[site][strata if per_class else 0] * width / (width - n_dropped)
        values = values @ weight + bias
        values = np.maximum(values, 0) if activation == "relu" else values
    return masks


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("task", "mode"),
    [*((task, "shared") for task in TASKS), ("binary", "per_class"), ("multiclass", "per_class")],
)
def test_masks_follow_the_rule_epoch_after_epoch(task, mode, seed):
    generator = np.random.default_rng(seed)
    X, y = make_problem(task, n_rows=120, seed=seed)
    X[:, generator.choice(7, 2, replace=False)] = 0  # Dead units, which also tie.
    hidden = (20,) if task == "reconstruction" and seed % 2 else (20, 11)
    n_sites = 2 * len(hidden) if task == "reconstruction" else 3
    rates = generator.choice([0, 0.15, 0.5, 0.7], n_sites)
    rates[:2] = [0.0, 0.1, 0.3, 0.5][seed], 0.35
    weights = generator.uniform(0.2, 5, len(X)) if seed >= 2 else None
    features = sparse.csr_array(X) if seed % 2 else X

    options = {"nsdropout_mode": mode} if mode == "per_class" else {}
    settings = {"hidden_layer_sizes": hidden, "dropout": 0.3, "random_state": seed}
    model = make_model(task, nsdropout_p=rates, **settings, **options)
    rows = fit_and_see_rows(model.set_params(max_iter=1), features, y, weights)
    network = make_untrained(task, X, y, **settings)._state.unmasked_network()
    for _ in range(3):
        expected = masks_by_the_rule(
            network, X, strata_of(task, X, y), rows, rates, mode == "per_class", weights
        )
        assert_equal(model.nsdropout_masks_, expected)
        network = model._state.unmasked_network()
        model.partial_fit(features, y, weights)


@pytest.mark.parametrize(
    ("rate", "width", "n_kept"),
    [(0.07, 100, 93), (0.071, 100, 92), (0.5, 7, 3), (0.01, 4, 3), (0.99, 4, 1), (0.5, 1, 1)],
)
def test_the_number_dropped_is_rounded_up_but_leaves_one(rate, width, n_kept):
    model = make_model("binary", hidden_layer_sizes=(width,), nsdropout_p=rate, max_iter=1)
    assert model.fit(*make_problem("binary")).nsdropout_masks_[1].sum() == n_kept


@pytest.mark.parametrize("task", ONE_TASK_PER_ESTIMATOR)
def test_shared_masks_change_only_in_the_first_quarter(task):
    model = make_model(task, hidden_layer_sizes=(60, 30), nsdropout_p=0.5, max_iter=20)
    changes = model.fit(*make_problem(task, n_rows=200)).history_["mask_changes"]
    assert (changes[1:5] > 0).all()
    assert (changes[5:] == 0).all()


@pytest.mark.parametrize("mode", MODES)
def test_history_counts_the_mask_entries_that_changed(mode):
    X, y = make_problem("multiclass", n_rows=200)
    model = make_model("multiclass", hidden_layer_sizes=(60,), nsdropout_p=0.5, nsdropout_mode=mode)
    masks = [model.partial_fit(X, y, classes=[0, 1, 2]).nsdropout_masks_[1] for _ in range(8)]
    changes = np.diff(masks, axis=0).sum(axis=(1, 2))

    assert model.history_["mask_changes"].tolist() == [0, *changes]
    assert changes[:4].all()
    assert changes[4:].any() == (mode == "per_class")


@pytest.mark.parametrize("task", ONE_TASK_PER_ESTIMATOR)
def test_a_dropped_feature_has_no_effect_on_predictions(task):
    X, y = make_problem(task)
    model = make_model(task, hidden_layer_sizes=(), nsdropout_p=0.4).fit(X, y)
    [kept] = model.nsdropout_masks_[0]
    assert kept.sum() == 4
    assert_equal(model.predict(np.where(kept, X, 100)), model.predict(X))


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("task", "options"),
    [
        *((task, {}) for task in ONE_TASK_PER_ESTIMATOR),
        ("multiclass", {"nsdropout_mode": "per_class"}),
    ],
)
def test_held_out_rows_never_reach_a_gradient(task, options, engine):
    # Each row has a feature of its own, whose weights only that row's gradient can move.
    X, (_, y) = np.eye(100), make_problem(task, n_rows=100)
    settings = {"activation": "tanh", "hidden_layer_sizes": (12, 6), "dropout": 0.1, **options}
    model = make_model(task, nsdropout_p=0.3, early_stopping=True, engine=engine, **settings)
    rows = fit_and_see_rows(model.set_params(max_iter=8), X, y)
    moved = model.coefs_[0] != make_untrained(task, X, y, **settings).coefs_[0]

    assert [len(rows.train), len(rows.reference), len(rows.validation)] == [64, 16, 20]
    assert sorted([*rows.train, *rows.reference, *rows.validation]) == list(range(100))
    assert_equal(np.flatnonzero(moved.any(axis=1)), rows.train)


@pytest.mark.parametrize("task", ONE_TASK_PER_ESTIMATOR)
def test_validation_rows_steer_neither_masks_nor_weights(task):
    X, y = make_problem(task, n_rows=100)
    settings = {"nsdropout_p": 0.3, "early_stopping": True, "n_iter_no_change": 100}
    model, other = make_model(task, **settings), make_model(task, **settings)
    X[fit_and_see_rows(model, X, y).validation] *= -3
    other.fit(X, y)

    assert_equal(other.nsdropout_masks_, model.nsdropout_masks_)
    assert other.loss_curve_ == model.loss_curve_
    assert (other.history_["valid_loss"] != model.history_["valid_loss"]).all()


@pytest.mark.parametrize("rate", [0.2, 0.5])
@pytest.mark.parametrize("mode", MODES)
def test_shuffled_labels_are_predicted_at_chance(mode, rate):
    X, y = load_digits(return_X_y=True)
    X, y = X / 16, np.random.default_rng(0).permutation(y)
    settings = {"hidden_layer_sizes": (128,), "activation": "tanh", "batch_size": 64}
    model = make_model("multiclass", nsdropout_mode=mode, nsdropout_p=rate, **settings)
    model.set_params(max_iter=200).fit(X[:400], y[:400])

    assert model.loss_ < np.log(10) / 2  # It has fitted the training labels.
    standard_error = np.sqrt(0.1 * 0.9 / len(y[400:]))
    assert_allclose(model.score(X[400:], y[400:]), 0.1, rtol=0, atol=3.5 * standard_error)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("task", ONE_TASK_PER_ESTIMATOR)
def test_shared_masks_cost_little_score(task, seed):
    if task == "regression":
        X, y = make_friedman1(1500, noise=1.0, random_state=seed)
    else:
        X, y = load_digits(return_X_y=True)
    X = (X - X.mean(axis=0)) / np.sqrt(X.var(axis=0).mean())  # So a constant autoencoder scores -1.
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.3, random_state=seed)
    settings = {
        "hidden_layer_sizes": (256, 8) if task == "reconstruction" else (128, 128),
        "learning_rate_init": 0.003,
        "weight_decay": 0.1,
        "batch_size": 64,
        "max_steps": 1000,
        "random_state": seed,
    }

    for rate, bound in {0.5: 0.03, 0.8: 0.10}.items():
        masked = make_model(task, nsdropout_p=rate, **settings)
        rows = fit_and_see_rows(masked, X, y).train
        plain = make_model(task, **settings).fit(X[rows], y[rows])
        assert plain.score(X_test, y_test) > (-0.3 if task == "reconstruction" else 0.85)
        assert masked.score(X_test, y_test) > plain.score(X_test, y_test) - bound
