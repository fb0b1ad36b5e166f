"""Features in any units, with a wild cell or two, give about the same model."""

import pickle
import tracemalloc

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_digits, load_wine, make_friedman1
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import minmax_scale, scale
from small_problems import ENGINES, ONE_TASK_PER_LOSS, make_model, make_problem

from skdropout import DropoutClassifier, DropoutRegressor, TableEncoder
from skdropout.estimators import fitted_state

UNITS, ORIGINS = np.logspace(-4, 5, 7), np.array([0, 1, 1e3, -2020, 0, 1.7e9, 5])


def scaled_model(task, **settings):
    return make_model(task, **{"scale_features": "auto"} | settings)


def scaling_of(X, scale_features="auto"):
    model = scaled_model("regression", scale_features=scale_features, max_steps=1)
    return fitted_state(model.fit(X, np.arange(X.shape[0]))).scaling


def outputs(model, X):
    return getattr(model, "predict_proba", model.predict)(X).reshape(X.shape[0], -1)


def raw_table(seed):
    """Training and test rows in everyday units, and a model with default settings."""
    if seed % 2:
        (X, y), model = load_breast_cancer(return_X_y=True), DropoutClassifier
    else:
        (X, y), model = make_friedman1(570, noise=0.5, random_state=seed), DropoutRegressor
        X = 20 + 50 * X
    train, test = np.split(np.random.default_rng(seed).permutation(len(X)), [350])
    return X[train], y[train], X[test], y[test], model((32, 32), random_state=seed)


@pytest.mark.parametrize("seed", range(8))
def test_rescaling_or_shifting_a_column_or_one_wild_cell_changes_the_score_little(seed):
    X, y, X_test, y_test, model = raw_table(seed)
    generator, expected = np.random.default_rng(seed), model.fit(X, y).score(X_test, y_test)
    chosen = np.arange(X.shape[1]) == generator.integers(5)
    factor = np.where(chosen, 10 ** generator.uniform(-6, 6), 1)
    shift = np.where(chosen, 10 ** generator.uniform(0, 9), 0)
    wild = X.copy()
    wild[generator.integers(len(X)), chosen] *= generator.choice([100, -1e4, 1e12])

    for train, test in [(X * factor, X_test * factor), (X + shift, X_test + shift), (wild, X_test)]:
        assert model.fit(train, y).score(test, y_test) == pytest.approx(expected, abs=0.025)


@pytest.mark.parametrize("prepare", [np.asarray, scale])
def test_a_wild_cell_gets_a_tame_prediction(prepare):
    X, y, *_, model = raw_table(0)
    X = prepare(X)
    wild = X[:20] + 1e30 * np.r_[np.eye(10), -np.eye(10)]

    predictions = model.fit(X, y).predict(wild)

    assert np.abs(predictions - y.mean()).max() < 2 * np.ptp(y)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("task", ONE_TASK_PER_LOSS)
def test_scaling_is_a_standard_scaler_on_the_training_rows(task, engine):
    _, y = make_problem(task)
    X = np.random.default_rng(0).uniform(size=(50, 7))
    X[:25] = np.where(X[:25] < 0.5, 0.1 * X[:25], X[:25]) / 2 + 0.25
    raw, settings = X * UNITS + ORIGINS, {"engine": engine, "dropout": 0.2, "max_iter": 5}
    spread = scaling_of(raw).scale / UNITS
    standard = (X - X.mean(axis=0)) / spread

    model = scaled_model(task, **settings).fit(raw, y)
    expected = outputs(make_model(task, **settings).fit(standard, y), standard)

    assert_allclose(spread, X.std(axis=0), rtol=0.2)
    found = outputs(model, raw)
    if task == "reconstruction":
        assert_allclose(model.score_samples(raw), -((expected - standard) ** 2).mean(1), atol=1e-4)
        assert_allclose(model.inverse_transform(model.transform(raw)), found)
        found = ((found - ORIGINS) / UNITS - X.mean(axis=0)) / spread
    assert_allclose(found, expected, atol=2e-4)


@pytest.mark.parametrize("task", ["multioutput", "reconstruction"])
def test_the_module_agrees_on_every_row_and_the_coefficients_within_the_limits(task):
    X, y = make_problem(task)
    X = (X + 3) * UNITS
    model = scaled_model(task, activation="identity", nsdropout_p=0.2).fit(X, y)
    rows, unit = np.r_[X, 1000 * X], UNITS if y is None else 1

    from_module = model.module_(torch.tensor(rows, dtype=torch.float32)).detach().numpy()
    by_hand = X
    for weight, bias in zip(model.coefs_, model.intercepts_, strict=True):
        by_hand = by_hand @ weight + bias

    assert_allclose(from_module / unit, model.predict(rows) / unit, atol=1e-4)
    assert_allclose(by_hand / unit, model.predict(X) / unit, atol=1e-8)


def word_counts():
    words = np.random.default_rng(0).zipf(1.3, (300, 100)) % 500
    return sparse.csr_array(np.array([np.bincount(row, minlength=500) for row in words], float))


WINE, DIGITS = load_wine().data, load_digits().data
SCALED_TABLES = {
    "standardized": lambda: scale(DIGITS),
    "unit interval": lambda: minmax_scale(WINE),
    "pixels": lambda: DIGITS / 16,
    "one-hot": lambda: np.eye(60)[np.random.default_rng(0).zipf(1.5, 500) % 60],
    "tf-idf": lambda: TfidfTransformer().fit_transform(word_counts()),
    "components": lambda: PCA().fit_transform(scale(load_breast_cancer().data)),
    "components of pixels": lambda: PCA().fit_transform(DIGITS / 16),
    "encoded": lambda: TableEncoder().fit_transform(WINE),
}
UNSCALED_TABLES = {
    "raw": lambda: WINE,
    "tiny": lambda: 0.001 * scale(WINE),
    "tiny and positive": lambda: 0.01 * minmax_scale(WINE),
    "one tiny column": lambda: scale(WINE) * np.r_[np.ones(12), 0.001],
    "one column of years": lambda: np.c_[scale(WINE), 2000 + np.arange(len(WINE)) % 3],
    "bytes": lambda: 16 * DIGITS,
    "counts": word_counts,
}


@pytest.mark.parametrize("name", SCALED_TABLES | UNSCALED_TABLES)
def test_auto_leaves_only_a_scaled_table_in_its_units(name):
    X = (SCALED_TABLES | UNSCALED_TABLES)[name]()

    assert (scaling_of(X).scale == 1).all() == (name in SCALED_TABLES)
    assert name == "one-hot" or (scaling_of(X, True).scale != 1).any()


@pytest.mark.parametrize("n_rows", [200, 30_000])
@pytest.mark.parametrize("prepare", [np.asarray, scale, lambda X: X * [1, 500]])
def test_a_rare_indicator_passes_through(prepare, n_rows):
    X = prepare(np.c_[np.arange(n_rows) == 7, np.random.default_rng(0).normal(size=n_rows)])
    scaling = scaling_of(X)

    assert scaling.low[0] <= X[:, 0].min() < X[:, 0].max() <= scaling.high[0]


def test_a_normal_column_is_limited_at_about_four_standard_deviations():
    scaling = scaling_of(np.random.default_rng(0).normal(100, 10, size=(5000, 3)))

    assert_allclose([scaling.low, scaling.high], [[60] * 3, [140] * 3], atol=2)


def test_sparse_rows_stay_sparse_and_a_full_column_is_centred():
    generator = np.random.default_rng(0)
    years, counts = (
        generator.integers(1990, 2020, 300),
        sparse.random(300, 40, 0.05, random_state=0) * 90,
    )
    X, y = sparse.hstack([years[:, None], counts], "csr"), years + counts.sum(axis=1).A1 / 100
    model = scaled_model("regression", max_iter=60).fit(X, y)
    with_gaps = X.multiply(np.arange(300)[:, None] % 2).tocsr()

    assert model.score(X, y) > 0.95
    assert fitted_state(model).scaling.apply(X).nnz <= X.nnz
    assert_allclose(model.predict(with_gaps), model.predict(with_gaps.toarray()))


def test_validation_rows_are_scaled_like_the_training_rows_and_move_no_scale():
    X, y = make_problem("regression", n_rows=80)
    X = X * UNITS + ORIGINS
    alone = scaled_model("regression").fit(X[:50], y[:50])

    model = scaled_model("regression").fit(X[:50], y[:50], X_val=X[50:], y_val=y[50:])

    assert_array_equal(model.predict(X), alone.predict(X))
    error = np.mean((model.predict(X[50:]) - y[50:]) ** 2) / y[:50].var()
    assert model.history_["valid_loss"].iloc[-1] == pytest.approx(error, rel=1e-4)


@pytest.mark.parametrize("task", ["multioutput", "poisson", "reconstruction"])
def test_new_rows_move_the_scale_but_no_prediction(task):
    X, y = make_problem(task)
    X = (X + 5) * UNITS
    model = scaled_model(task, nsdropout_p=0.2, max_iter=5).fit(X, y)
    before, center = model.predict(X), fitted_state(model).scaling.center

    model = pickle.loads(pickle.dumps(model)).set_params(learning_rate_init=1e-12)
    model.partial_fit(1.3 * X, None if y is None else 2 * y)

    assert_allclose(fitted_state(model).scaling.center, 1.15 * center)
    assert_allclose(model.predict(X), before, rtol=1e-4)


@pytest.mark.parametrize("batch_size", [1, 2, 20])
def test_a_stream_learns_its_scale_and_survives_a_wild_cell(batch_size):
    X, y = make_problem("regression", n_rows=600)
    standard = make_model("regression", learning_rate_init=0.005)
    raw, model = X * UNITS + ORIGINS, scaled_model("regression", learning_rate_init=0.005)
    raw[200, 2] = 1e15
    for start in range(0, 400, batch_size):
        rows = slice(start, start + batch_size)
        model.partial_fit(raw[rows], y[rows])
        standard.partial_fit(X[rows], y[rows])

    assert model.score(raw[400:], y[400:]) > standard.score(X[400:], y[400:]) - 0.08


def test_an_anomaly_score_sees_beyond_the_limits():
    X = np.c_[make_problem("reconstruction")[0], np.zeros(50)]
    model = scaled_model("reconstruction").fit(X)
    odd = (
        X[[0, 0, 0, 0]]
        + np.outer([0, 10, 100, 0], np.eye(8)[0])
        + np.outer([0, 0, 0, 1e3], np.eye(8)[7])
    )

    assert (np.diff(model.score_samples(odd)) < -1).all()


@pytest.mark.parametrize("order", "CF")
def test_scaling_copies_no_float32_table(order):
    X = np.array(100 * np.random.default_rng(0).random((100_000, 100), np.float32), order=order)
    model, y = scaled_model("binary", batch_size=512, max_iter=1), X[:, 0] > 50
    model.fit(X[:10], y[:10])

    tracemalloc.start()
    model.fit(X, y).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert peak < X.nbytes / 2


@pytest.mark.parametrize(("before", "after"), [("auto", False), (False, True)])
def test_scaling_cannot_be_switched_while_resuming(before, after):
    X, y = make_problem("regression")
    model = make_model("regression", scale_features=before).fit(X, y)

    with pytest.raises(ValueError, match=f"resume with scale_features={after}.*start afresh"):
        model.set_params(scale_features=after).partial_fit(X, y)
