"""The kinds of noise in training."""

import pickle

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from small_problems import (
    ENGINES,
    ONE_TASK_PER_ESTIMATOR,
    ONE_TASK_PER_LOSS,
    make_fitted,
    make_model,
    make_problem,
    make_weights,
)

from skdropout import DropoutClassifier, datasets
from skdropout.network import NOISES
from skdropout.training.engines._torch_batches import site_noise

TORCH_ONLY = ["dropconnect", "variational"]


@pytest.mark.parametrize("rate", [0.1, 0.7])
@pytest.mark.parametrize("name", NOISES)
def test_factors_are_uncorrelated_with_mean_one_and_the_variance_of_dropout(name, rate):
    noise, variance = NOISES[name], rate / (1 - rate)
    drawn = site_noise(noise, noise.shape(3, 4, 2), 0, 1, rate, torch.arange(20_000))
    factors = torch.stack(list(drawn))
    factors = noise.factors(factors, variance) if noise.learns_rates else factors

    assert factors.shape[1:] == {"batchwise": (1, 4), "dropconnect": (4, 2)}.get(name, (3, 4))
    factors = factors.flatten(1).numpy()
    assert_allclose(factors.mean(axis=0), 1, atol=0.03 * variance**0.5)
    assert_allclose(np.cov(factors.T) / variance, np.eye(factors.shape[1]), atol=0.07)
    assert np.mean(factors == 0) == pytest.approx(0 if noise.is_gaussian else rate, abs=0.01)


@pytest.mark.parametrize("extras", [{}, {"nsdropout_p": 0.3, "penalty_lambda": 0.7, "max_norm": 1}])
@pytest.mark.parametrize("task", ONE_TASK_PER_LOSS)
@pytest.mark.parametrize("noise", ["gaussian", "batchwise"])
def test_the_engines_agree(noise, task, extras):
    X, y = make_problem(task)
    X = X if extras else sparse.csr_array(X * (X > 1.9))
    rates = (0.2, 0.4, 0, 0.3) if y is None else (0.2, 0.4, 0.3)
    compiled, eager = (
        make_model(task, engine=engine, noise=noise, dropout=rates, max_iter=8, **extras)
        for engine in ENGINES
    )
    for model in (compiled, eager):
        model.fit(X, y, make_weights(50))

    assert_allclose(compiled.loss_curve_, eager.loss_curve_, rtol=2e-5)
    assert_allclose(compiled._state.parameters, eager._state.parameters, rtol=0, atol=2e-5)


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("task", ONE_TASK_PER_ESTIMATOR)
def test_a_saved_model_resumes_as_if_never_interrupted(task, noise):
    settings = {"noise": noise, "dropout": 0.3, "learning_rate": "constant"}
    whole, X, y = make_fitted(task, max_iter=4, **settings)
    half, *_ = make_fitted(task, max_iter=2, warm_start=True, **settings)

    resumed = pickle.loads(pickle.dumps(half)).fit(X, y)

    assert_allclose(resumed._state.parameters, whole._state.parameters, atol=1e-6)
    for ours, theirs in zip(resumed.dropout_rates_, whole.dropout_rates_, strict=True):
        assert_allclose(ours, theirs, atol=1e-6)


def test_a_search_tells_the_kinds_apart():
    model = make_model("regression", dropout=0.3, max_iter=2)

    search = GridSearchCV(model, {"noise": list(NOISES)}, cv=2, error_score="raise")

    scores = search.fit(*make_problem("regression")).cv_results_["mean_test_score"]
    assert len(set(scores)) == len(NOISES)


@pytest.mark.parametrize("noise", TORCH_ONLY)
def test_trials_tune_the_decay_under_a_noise_that_needs_torch(noise):
    model, X, y = make_fitted("binary", noise=noise, dropout=0.2, weight_decay="auto", max_iter=4)

    again = clone(model).set_params(**model.tuned_params_).fit(X, y)

    assert "weight_decay" in model.tuned_params_
    assert_array_equal(again.predict_proba(X), model.predict_proba(X))


def test_fixed_rates_are_shown_for_every_unit():
    model, *_ = make_fitted("binary", noise="gaussian", dropout=0.25)

    assert_equal(model.dropout_rates_, [np.zeros(7), np.full(9, 0.25), np.full(5, 0.25)])


@pytest.mark.parametrize("hidden", [(), (16,)])
def test_learned_rates_end_lowest_on_the_informative_feature(hidden):
    X, y = datasets.make_problem("noise_10d", 500, random_state=0)
    model = DropoutClassifier(hidden, noise="variational", weight_decay=0, random_state=0)

    model.set_params(dropout=(0.2, *[0] * len(hidden)), max_steps=600).fit(X, y)

    (*others, informative), *later_sites = model.dropout_rates_
    assert informative < 0.2 < min(others)
    assert not np.any(later_sites)


def test_the_epsilon_of_a_tuned_decay_does_not_hold_the_rates_back():
    X, y = make_problem("binary")
    settings = {"noise": "variational", "dropout": (0.1,), "learning_rate": "constant"}

    model = make_model("binary", hidden_layer_sizes=(), epsilon=1.0, max_steps=20, **settings)

    # Only the prior pulls on idle units, so each of Adam's steps is a full one.
    variance = 0.1 / 0.9 * np.exp(20 * model.learning_rate_init)
    assert_allclose(model.fit(0 * X, y).dropout_rates_[0], variance / (1 + variance), rtol=1e-3)


def test_a_learned_rate_settles_where_its_cost_in_error_balances_the_prior():
    X, y = make_problem("regression", n_rows=40, n_features=1)
    linear = {"hidden_layer_sizes": (), "batch_size": 40, "learning_rate_init": 0.05}
    model = make_model("regression", noise="variational", dropout=0.3, max_steps=1500, **linear)

    model.fit(X, y)

    # Noise of variance a adds a * mean((x w)^2) to the mean squared error. The divergence from
    # the log-uniform prior is E log|factor| - log(a) / 2, up to a constant, here by quadrature.
    variances, z = np.geomspace(0.002, 1, 300), np.linspace(-8, 8, 20_000)
    density = np.exp(-(z**2) / 2) / np.exp(-(z**2) / 2).sum()
    divergences = np.log(np.abs(1 + np.outer(variances**0.5, z))) @ density - np.log(variances) / 2
    error = np.mean((X @ model.coefs_[0]) ** 2) / y.var()
    best = variances[np.argmin(variances * error + divergences / len(X))]
    assert model.dropout_rates_[0] == pytest.approx(best / (1 + best), rel=0.2)


def test_idle_units_rates_rise_to_a_cap_that_decay_does_not_move():
    X, y = make_problem("binary")
    settings = {"noise": "variational", "dropout": (0.3, 0.8), "learning_rate_init": 0.2}

    model = make_model("binary", hidden_layer_sizes=(3,), weight_decay=2.0, **settings)

    features, hidden = model.fit(0 * X, y).dropout_rates_
    assert_allclose(features, 0.5)
    assert_allclose(hidden, 0.8, atol=0.01)


def test_early_stopping_restores_the_best_epochs_rates():
    X, y = make_problem("regression")
    settings = {"noise": "variational", "dropout": 0.1, "learning_rate": "constant"}
    model = make_model("regression", early_stopping=True, n_iter_no_change=2, **settings)
    model.set_params(max_iter=200, learning_rate_init=0.05).fit(X, y)

    best_epoch = model.history_["valid_loss"].argmin() + 1
    stopped_there = clone(model).set_params(max_iter=best_epoch).fit(X, y)

    assert best_epoch < model.n_iter_
    assert_equal(model.dropout_rates_, stopped_there.dropout_rates_)


@pytest.mark.parametrize("change", [{"dropout": 0.4}, {"noise": "gaussian"}], ids=str)
def test_learned_rates_give_way_to_a_new_start_or_kind(change):
    model, X, y = make_fitted("binary", noise="variational", dropout=0.2, warm_start=True)
    assert abs(model.dropout_rates_[1] - 0.2).max() > 0.01

    model.set_params(learning_rate_init=1e-9, max_iter=1, **change).fit(X, y)

    assert_allclose(model.dropout_rates_[1], model.dropout, atol=1e-6)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"noise": "normal"}, "noise='normal'.*'gaussian'"),
        ({"noise": "variational", "dropout": 0}, "no rate to learn.*dropout=0.2"),
        *(({"noise": n, "engine": "compiled"}, f"noise='{n}'.*engine='auto'") for n in TORCH_ONLY),
    ],
)
def test_a_combination_without_meaning_is_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        make_fitted("binary", **{"dropout": 0.2} | settings)
