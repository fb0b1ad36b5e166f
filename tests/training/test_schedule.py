"""Budgets, batches, learning rates, early stopping and the history that records them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal
from pandas.testing import assert_frame_equal
from sklearn.metrics import log_loss
from small_problems import ENGINES, TASKS, fit_and_see_rows, make_model, make_problem

from skdropout.training import _loop

X, y = make_problem("multiclass", n_rows=50)
OVERFITTING = {
    "hidden_layer_sizes": (40,),
    "learning_rate": "constant",
    "early_stopping": True,
    "max_iter": 200,
}


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("budget", "updates_by_epoch", "rows_seen"),
    [
        ({"max_iter": 3}, [4, 8, 12], 150),
        ({"max_iter": 1, "max_steps": 10}, [4, 8, 10], 132),
        ({"max_iter": 9, "max_steps": 1}, [1], 16),
        ({"max_iter": 2, "batch_size": 49}, [2, 4], 100),
        ({"max_iter": 2, "batch_size": 1000}, [1, 2], 100),
    ],
)
def test_an_explicit_budget_is_exact(budget, updates_by_epoch, rows_seen, engine):
    model = make_model("multiclass", engine=engine, **budget)
    batches = fit_and_see_rows(model, X, y).batches

    assert model.history_["n_updates"].tolist() == updates_by_epoch
    assert model.history_["epoch"].tolist() == list(range(1, len(updates_by_epoch) + 1))
    assert model.n_iter_ == len(updates_by_epoch)
    assert model.n_updates_ == len(batches) == updates_by_epoch[-1]
    assert model.t_ == sum(map(len, batches)) == rows_seen


def test_the_default_budget_has_a_least_and_a_greatest_number_of_updates():
    def n_updates(n_rows, batch_size):
        model = make_model("binary", hidden_layer_sizes=(2,), max_iter=None, batch_size=batch_size)
        return model.fit(*make_problem("binary", n_rows, n_features=2)).n_updates_

    assert n_updates(20, 20) == n_updates(40, 20) < n_updates(50_000, 1) == n_updates(100_000, 1)


def test_each_epoch_visits_every_row_once_in_a_new_order():
    batches = fit_and_see_rows(make_model("multiclass", max_iter=6), X, y).batches
    assert [len(rows) for rows in batches] == [16, 16, 16, 2] * 6
    epochs = np.concatenate(batches).reshape(6, 50)
    assert (np.sort(epochs) == np.arange(50)).all()
    assert len(np.unique(epochs, axis=0)) == 6


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("schedule", "multiples"),
    [("constant", [1] * 4), ("cosine", [1, 0.5 + 0.125**0.5, 0.5, 0.5 - 0.125**0.5])],
)
def test_each_fit_runs_a_whole_schedule(schedule, multiples, engine):
    settings = {"learning_rate": schedule, "learning_rate_init": 0.02, "engine": engine}
    model = make_model("multiclass", max_iter=4, warm_start=True, **settings)
    model.fit(X, y).fit(X, y).partial_fit(X, y)

    assert_allclose(model.history_["learning_rate"], 0.02 * np.array([*multiples, *multiples, 1]))
    assert model.history_["n_updates"].tolist() == list(range(4, 37, 4))
    assert model.n_iter_ == 1


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("multiplications", [1, 400_000, 1_200_000])
def test_how_updates_are_sliced_changes_nothing(multiplications, engine, monkeypatch):
    settings = {"dropout": 0.3, "nsdropout_p": 0.2, "max_steps": 31, "engine": engine}
    whole = make_model("multiclass", **settings).fit(X, y)
    monkeypatch.setattr(_loop, "_MULTIPLICATIONS_PER_SLICE", multiplications)
    sliced = make_model("multiclass", **settings).fit(X, y)

    assert_equal(sliced.coefs_, whole.coefs_)
    assert_frame_equal(sliced.history_, whole.history_)


@pytest.mark.parametrize("task", TASKS)
def test_watching_validation_rows_changes_nothing(task):
    X, y = make_problem(task)
    X_val, y_val = make_problem(task, seed=1)
    plain = make_model(task, dropout=0.3).fit(X, y)
    watched = make_model(task, dropout=0.3).fit(X, y, X_val=X_val, y_val=y_val)

    assert_equal(watched.coefs_, plain.coefs_)
    assert_frame_equal(watched.history_.drop(columns="valid_loss"), plain.history_)


def test_a_regressors_history_is_in_standard_units():
    X, y = make_problem("multioutput")
    X_val, y_val = make_problem("multioutput", seed=1)
    model = make_model("multioutput").fit(X, y, X_val=X_val, y_val=y_val)
    expected = np.mean((model.predict(X_val) - y_val) ** 2 / y.var(axis=0))
    assert model.history_["valid_loss"].iloc[-1] == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(("patience", "tol"), [(1, 0.0), (5, 0.0), (3, 0.05), (4, 100.0)])
def test_early_stopping_waits_for_a_gain_of_tol(patience, tol):
    model = make_model("multiclass", n_iter_no_change=patience, tol=tol, **OVERFITTING).fit(X, y)
    losses = model.history_["valid_loss"].tolist()

    last_gain = 0
    for epoch, loss in enumerate(losses):
        assert epoch - last_gain <= patience
        if loss < losses[last_gain] - tol:
            last_gain = epoch
    assert len(losses) == last_gain + 1 + patience


@pytest.mark.filterwarnings("ignore:nsdropout_mode='per_class'")
@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    "regularizer",
    [{}, {"dropout": 0.3, "label_smoothing": 0.1, "penalty_lambda": 0.1},
     {"nsdropout_p": 0.3, "nsdropout_mode": "per_class"}],
    ids=["plain", "regularized", "masks_per_class"],
)  # fmt: skip
def test_early_stopping_restores_the_best_epoch(regularizer, engine):
    model = make_model("multiclass", n_iter_no_change=5, engine=engine, **OVERFITTING | regularizer)
    rows = fit_and_see_rows(model, X, y).validation
    losses = model.history_["valid_loss"]

    assert losses.min() < losses.iloc[-1]
    assert log_loss(y[rows], model.predict_proba(X[rows])) == pytest.approx(losses.min(), rel=1e-5)


def test_early_stopping_ignores_epochs_before_shared_masks_are_fixed():
    model = make_model("multiclass", n_iter_no_change=2, nsdropout_p=0.3, **OVERFITTING)
    rows = fit_and_see_rows(model, X, y).validation
    losses = model.history_["valid_loss"]
    watched = losses.iloc[200 // 4 - 1 :]

    assert losses.min() < watched.min()
    assert len(watched) >= 3
    assert log_loss(y[rows], model.predict_proba(X[rows])) == pytest.approx(watched.min(), rel=1e-5)


def test_a_column_that_an_earlier_fit_lacked_is_nan_there():
    model = make_model("multiclass", max_iter=2, warm_start=True)
    model.fit(X, y).fit(X, y, X_val=X, y_val=y).fit(X, y)
    assert model.history_["valid_loss"].notna().tolist() == [False, False, True, True, False, False]


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("activation", ["relu", "tanh", "logistic"])
def test_divergence_is_an_error(activation, engine):
    settings = {"solver": "sgd", "learning_rate_init": 1e4, "activation": activation}
    model = make_model("reconstruction", engine=engine, **settings)
    with pytest.raises(ValueError, match=r"diverged.*Lower learning_rate_init=10000"):
        model.fit(X)
