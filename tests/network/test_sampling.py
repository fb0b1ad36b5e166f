"""Monte Carlo dropout, against the exact distribution over all masks."""

import numpy as np
import pytest
from autograd_references import Reference, tensor
from numpy.testing import assert_allclose, assert_equal
from scipy import sparse
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from small_problems import TASKS, make_fitted, make_model, make_problem

from skdropout import metrics, sample_predictions
from skdropout.network import NOISES


@pytest.mark.parametrize("task", TASKS)
def test_samples_have_the_exact_mean_and_variance(task):
    rates = (0.2, 0.5, 0, 0) if task == "reconstruction" else (0.2, 0, 0.5)
    X, y = make_problem(task, n_features=3)
    settings = {"hidden_layer_sizes": (4, 3), "activation": "tanh", "dropout": rates}
    model = make_model(task, **settings).fit(X, y)
    network = Reference(task, model)
    chances, factors = zip(*network.all_masks(rates), strict=True)
    outcomes = np.array([network.predictions(tensor(X[:4]), each) for each in factors])

    samples = sample_predictions(model, np.tile(X[:4], (100, 1)), n_samples=100, random_state=0)
    samples = samples.reshape(10_000, *outcomes.shape[1:])
    mean = np.average(outcomes, axis=0, weights=chances)
    for power in (1, 2):
        exact = np.average((outcomes - mean) ** power, axis=0, weights=chances)
        sampled = (samples - mean) ** power
        standard_error = sampled.std(axis=0) / np.sqrt(len(samples))
        assert (np.abs(sampled.mean(axis=0) - exact) < 4.5 * standard_error).all()


def fit_linear_under(noise):
    X, y = make_problem("multioutput", n_features=3)
    settings = {"hidden_layer_sizes": (), "noise": noise, "dropout": 0.3, "max_iter": 20}
    return make_model("multioutput", learning_rate_init=0.05, **settings).fit(X, y), X, y


@pytest.mark.parametrize("dropout", [None, 0.6])
@pytest.mark.parametrize("noise", NOISES)
def test_each_noise_gives_a_linear_model_the_covariance_of_theory(noise, dropout):
    model, X, _ = fit_linear_under(noise)
    rates, weight = dropout or model.dropout_rates_[0], model.coefs_[0]

    samples = sample_predictions(model, X[:2], n_samples=8000, dropout=dropout, random_state=0)

    # Over (row, output) twice. Rows covary if they share draws, and outputs unless by weight.
    variances = np.broadcast_to(rates / (1 - rates), 3)
    exact = np.einsum("j,aj,jk,bj,jl->akbl", variances, X[:2], weight, X[:2], weight)
    if noise not in ("batchwise", "dropconnect"):
        exact *= np.eye(2)[:, None, :, None]
    if noise == "dropconnect":
        exact *= np.eye(3)[None, :, None, :]
    exact, samples = exact.reshape(6, 6), samples.reshape(-1, 6)
    spreads = np.sqrt(exact.diagonal())
    assert_allclose((samples.mean(axis=0) - model.predict(X[:2]).ravel()) / spreads, 0, atol=0.04)
    assert_allclose((np.cov(samples.T) - exact) / np.outer(spreads, spreads), 0, atol=0.06)
    is_continuous = len(np.unique(samples[:, 0])) > 2**3
    assert is_continuous == (noise in ("gaussian", "variational"))


@pytest.mark.parametrize("noise", ["batchwise", "dropconnect"])
def test_under_shared_noise_a_sample_is_one_network_over_all_chunks(noise):
    model, X, _ = make_fitted("multiclass", noise=noise, dropout=(0.3, 0.3, 0.3), max_iter=2)
    copies = sparse.csr_array(np.tile(X[:1], (40_000, 1)))

    samples = sample_predictions(model, copies, n_samples=3, random_state=0)

    assert np.ptp(samples, axis=1).max() < 1e-9 < np.ptp(samples, axis=0).min()


@pytest.mark.parametrize("noise", NOISES)
def test_measures_use_the_noise_of_training_unless_given_a_rate(noise):
    model, X, y = fit_linear_under(noise)
    rates, squares = model.dropout_rates_[0], np.mean(model.coefs_[0] ** 2, axis=1)
    ridge_term = np.sum(rates / (1 - rates) * np.mean(X**2, axis=0) * squares)

    assert metrics.dropout_penalty(model, X, y, n_samples=3000) == pytest.approx(ridge_term, 0.06)
    # Ordinary dropout has eight outcomes here: one for each set of features kept.
    losses = metrics.score_drops(model, X[:1], y[:1], metric="loss", dropout=0.5, n_samples=200)
    assert len(np.unique(losses.round(3))) == 2**3


def test_rows_and_samples_get_independent_masks():
    model, X, _ = make_fitted("regression", hidden_layer_sizes=(30,), dropout=0.5)
    samples = sample_predictions(model, np.tile(X[0], (1000, 1)), n_samples=1000, random_state=0)
    for series in (samples[:20], samples.T[:20]):
        assert np.abs(np.corrcoef(series) - np.eye(20)).max() < 4.5 / np.sqrt(1000)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("task", TASKS)
def test_at_a_vanishing_rate_each_sample_is_the_prediction(task, dtype):
    model, X, _ = make_fitted(task, nsdropout_p=0.3)
    X = np.tile(X, (300, 1)).astype(dtype)  # More than one chunk.
    expected = getattr(model, "predict_proba", model.predict)(X)
    samples = sample_predictions(model, X, n_samples=2, dropout=1e-12, random_state=0)

    assert samples.dtype == dtype
    assert_allclose(samples, [expected] * 2, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("rates", [(0.3, 0, 0), (0, 0.3, 0.3)])
def test_a_seed_repeats_the_samples_also_on_sparse_rows(rates):
    model, X, _ = make_fitted("multiclass", dropout=rates)
    samples = sample_predictions(model, X, random_state=0)

    assert_equal(sample_predictions(model, X, random_state=0), samples)
    assert_allclose(sample_predictions(model, sparse.csr_array(X), random_state=0), samples)
    assert not np.allclose(sample_predictions(model, X, random_state=1), samples)


def test_samples_pass_through_a_pipeline_and_a_target_transformer():
    X, y = make_problem("regression")
    pipeline = make_pipeline(StandardScaler(), make_model("regression", dropout=0.3))
    model = TransformedTargetRegressor(pipeline, func=np.log, inverse_func=np.exp).fit(X, y + 20)
    scaler, network = model.regressor_

    expected = np.exp(sample_predictions(network, scaler.transform(X), random_state=0))
    assert_allclose(sample_predictions(model, X, random_state=0), expected)


def test_a_rate_of_zero_is_refused():
    model, X, _ = make_fitted("regression", dropout=0.0)
    with pytest.raises(ValueError, match=r"rate of zero.*dropout=0\.2"):
        sample_predictions(model, X)
