"""On a linear regressor, dropout is ridge regression with a weight for each feature."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from small_problems import make_model, make_problem


def ridge(X, y, strength):
    """Minimize the mean squared error plus strength * sum_j mean(x_j^2) w_j^2; the bias is last."""
    design = np.c_[X, np.ones(len(X))]
    diagonal = np.diag([*strength * np.sum(X**2, axis=0), 0])
    return np.linalg.solve(design.T @ design + diagonal, design.T @ y)


@pytest.mark.parametrize("rate", [0.25, 0.5])
@pytest.mark.parametrize("task", ["regression", "multioutput"])
def test_dropout_and_the_penalty_both_reach_the_ridge_solution(task, rate):
    X, y = make_problem(task, n_rows=200, n_features=4)
    X, y = X * [0.5, 1, 1.5, 2] + 0.5, y.reshape(200, -1)
    strength = rate / (1 - rate)

    def solution(**regularizer):
        model = make_model(task, hidden_layer_sizes=(), solver="sgd", batch_size=200, **regularizer)
        model.set_params(max_steps=20_000, learning_rate_init=0.003).fit(X, y)
        return np.vstack([*model.coefs_, *model.intercepts_])

    expected = ridge(X, y, strength)
    assert np.abs(expected - ridge(X, y, 0)).max() > 0.3
    assert_allclose(solution(penalty_lambda=strength), expected, rtol=0, atol=1e-3)
    assert_allclose(solution(dropout=rate), expected, rtol=0, atol=0.02)


@pytest.mark.parametrize("noise", ["gaussian", "batchwise", "dropconnect"])
def test_every_noise_of_a_fixed_rate_reaches_the_ridge_solution(noise):
    X, y = make_problem("multioutput", n_rows=200, n_features=4)
    X = X * [0.5, 1, 1.5, 2] + 0.5
    model = make_model("multioutput", hidden_layer_sizes=(), solver="sgd", batch_size=200)
    # A draw that a whole batch shares averages out over updates only, and torch's are slow.
    n_updates, tolerance = (4000, 0.06) if noise == "dropconnect" else (40_000, 0.02)

    model.set_params(noise=noise, dropout=0.25, max_steps=n_updates)
    model.set_params(learning_rate_init=10 / n_updates).fit(X, y)

    expected = ridge(X, y, 1 / 3)
    assert np.abs(expected - ridge(X, y, 0)).max() > 0.3
    assert_allclose(np.vstack([*model.coefs_, *model.intercepts_]), expected, atol=tolerance)
