"""A fit's life: splits, seeds, failures, interruptions and resumption."""

import _thread
import threading
import tracemalloc
from contextlib import contextmanager

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import GridSearchCV
from skorch.callbacks import EarlyStopping
from small_problems import (
    ENGINES,
    ONE_TASK_PER_ESTIMATOR,
    ONE_TASK_PER_LOSS,
    fit_and_see_rows,
    make_fitted,
    make_model,
    make_problem,
)

from skdropout import get_scorer, get_scorer_names, sample_predictions

HOLDS_OUT = {"early_stopping": True, "nsdropout_p": 0.2}


def assert_same_weights(model, expected, atol=0.0):
    for ours, theirs in zip(model.coefs_, expected.coefs_, strict=True):
        assert_allclose(ours, theirs, rtol=0, atol=atol)


@pytest.mark.parametrize("counts", [(50, 50, 1), (2,) * 10])
@pytest.mark.parametrize("seed", range(3))
def test_rare_classes_stay_in_training(counts, seed):
    y = np.repeat(np.arange(len(counts)), counts)
    X = np.random.default_rng(seed).normal(size=(len(y), 3))

    rows = fit_and_see_rows(make_model("multiclass", random_state=seed, **HOLDS_OUT), X, y)

    assert set(y[rows.train]) == set(y)
    assert sorted([*rows.train, *rows.reference, *rows.validation]) == list(range(len(y)))


def test_splits_are_stratified_and_of_the_stated_sizes():
    X, y = np.zeros((500, 1)), np.arange(500) < 100

    rows = fit_and_see_rows(make_model("binary", **HOLDS_OUT), X, y)

    assert [(len(part), y[part].sum()) for part in rows[:3]] == [(320, 64), (80, 16), (100, 20)]


@pytest.mark.parametrize("task", ONE_TASK_PER_ESTIMATOR)
@pytest.mark.parametrize("seed", range(3))
def test_groups_stay_whole_and_a_large_one_stays_in_training(task, seed):
    X, y = make_problem(task, n_rows=100)
    groups = np.array(["large"] * 60 + list("abcdefgh") * 5)

    rows = fit_and_see_rows(make_model(task, random_state=seed, **HOLDS_OUT), X, y, groups=groups)

    assert sum(len(set(groups[part])) for part in rows[:3]) == 9
    assert "large" in groups[rows.train]


def test_given_validation_rows_leave_all_the_others_to_training():
    X, y = make_problem("regression", n_rows=80)
    model = make_model("regression", early_stopping=True)

    rows = fit_and_see_rows(model, X[:50], y[:50], X_val=X[50:], y_val=y[50:])

    assert len(rows.train) == 50
    error = np.mean((model.predict(X[50:]) - y[50:]) ** 2) / y[:50].var()
    assert model.history_["valid_loss"].min() == pytest.approx(error, rel=1e-4)


@pytest.mark.parametrize("task", ONE_TASK_PER_LOSS)
@pytest.mark.parametrize("n_rows", range(2, 11))
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_handful_of_rows_with_early_stopping_fit_or_are_refused(task, n_rows):
    X, y = make_problem(task, n_rows)
    model = make_model(task, early_stopping=True)

    if task == "multiclass" and n_rows <= 3:
        with pytest.raises(ValueError, match=f"from {n_rows} sample.*early_stopping=False"):
            model.fit(X, y)
    else:
        assert np.isfinite(model.fit(X, y).history_).all(axis=None)
        assert np.isfinite(model.score(X, y))


@pytest.mark.parametrize("task", ["multiclass", "regression"])
def test_rows_sorted_by_target_train_as_well_as_shuffled_rows(task):
    X, y = make_problem(task, n_rows=2000)
    model = make_model(task, early_stopping=True)

    shuffled, ordered = (
        clone(model).fit(X[rows], y[rows]).score(X[1000:], y[1000:])
        for rows in (np.arange(1000), y[:1000].argsort())
    )

    assert ordered == pytest.approx(shuffled, abs=0.03)


@pytest.mark.parametrize("engine", ENGINES)
def test_divergence_is_an_error_that_keeps_the_earlier_model(engine):
    model, X, y = make_fitted(
        "regression", engine=engine, warm_start=True, solver="sgd", max_iter=3
    )
    before = model.predict(X)

    with pytest.raises(ValueError, match=r"diverged.*learning_rate_init=0\.01.*scale_features"):
        model.fit(X * 1e6, y)
    assert_array_equal(model.predict(X), before)


# Under the Poisson loss such a fit overflows, which is an error.
@pytest.mark.parametrize("task", [task for task in ONE_TASK_PER_LOSS if task != "poisson"])
@pytest.mark.parametrize(("shift", "rate"), [(1e6, 0.01), (0, 100.0)])
def test_a_finite_fit_that_blew_up_does_not_pass_silently(task, shift, rate):
    X, y = make_problem(task)

    with pytest.warns(ConvergenceWarning, match=f"constant.*init={rate}.*scale_features"):
        make_model(task, learning_rate_init=rate).fit(X + shift, y)


def test_the_warning_quotes_the_loss_of_the_best_constant():
    X, _ = make_problem("reconstruction")

    with pytest.warns(ConvergenceWarning, match=f"a constant gets {X.var(axis=0).mean():.3g}"):
        make_model("reconstruction").fit(X + 1e4)


def test_features_that_say_nothing_raise_no_alarm():
    X, y = np.zeros((200, 2)), np.arange(200) < 1

    assert make_model("binary", class_weight="balanced").fit(X, y).loss_ == pytest.approx(
        np.log(2), rel=0.3
    )


def test_rows_that_overflow_the_network_are_refused_and_never_predicted_as_nan():
    model, X, _ = make_fitted("binary", dropout=0.2, learning_rate_init=0.1)
    wild = np.sign(X).astype(np.float32) * 3e38

    for predict in (model.predict, model.predict_proba, lambda X: sample_predictions(model, X)):
        with pytest.raises(ValueError, match=r"overflows float32.*3e\+38.*Scale"):
            predict(wild)


@pytest.mark.parametrize("task", ["multioutput", "reconstruction"])
def test_predictions_depend_on_nothing_but_the_row(task):
    model, X, y = make_fitted(task, dropout=0.5, nsdropout_p=0.2)
    before = model.predict(X)

    sample_predictions(model, X)
    with pytest.raises(ValueError, match="roc_auc"):
        get_scorer("neg_coadaptation", metric="roc_auc")(model, X, y)
    model.coefs_[0][...] = 0
    model.set_params(activation="tanh", hidden_layer_sizes=(3,), nsdropout_p=0)

    assert_array_equal(model.predict(X), before)
    assert_allclose(model.predict(X[::-1])[::-1], before)
    assert_allclose([model.predict(row[None])[0] for row in X], before)


@pytest.mark.parametrize("task", ONE_TASK_PER_ESTIMATOR)
def test_each_fit_starts_afresh_and_a_clone_is_unfitted(task):
    expected, X, y = make_fitted(task, **HOLDS_OUT)
    model = make_model(task, **HOLDS_OUT).fit(*make_problem(task, 30, 4, 5))

    assert_same_weights(model.fit(X, y), expected)
    assert model.history_.equals(expected.history_)
    with pytest.raises(NotFittedError):
        clone(model).predict(X)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_seeded_fit_leaves_the_global_generators_alone(engine):
    def states():
        _, key, position, *_ = np.random.get_state()  # noqa: NPY002
        return key.tolist(), position, torch.get_rng_state().tolist()

    before = states()
    model, *_ = make_fitted("binary", engine=engine, dropout=0.5, max_iter=2, **HOLDS_OUT)

    assert len(model.module_) == 5
    assert states() == before


def test_unseeded_fits_differ():
    first, second = (make_fitted("binary", random_state=None)[0] for _ in range(2))

    assert not np.allclose(first.coefs_[0], second.coefs_[0])


@contextmanager
def ctrl_c():
    timer = threading.Timer(0.2, _thread.interrupt_main)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


@pytest.mark.parametrize(
    "settings",
    [{"engine": "compiled"}, {"engine": "torch"}, {"callbacks": [EarlyStopping(patience=10**9)]}],
    ids=["compiled", "torch", "EarlyStopping"],
)
@pytest.mark.parametrize("in_search", [False, True])
def test_ctrl_c_ends_an_endless_fit_and_leaves_no_model(settings, in_search):
    fitted, X, y = make_fitted("binary", max_steps=1, **settings)
    model = clone(fitted).set_params(max_steps=10**12)
    model = GridSearchCV(model, {"dropout": [0, 0.1]}) if in_search else model

    with pytest.raises(KeyboardInterrupt), ctrl_c():
        model.fit(X, y)
    assert not hasattr(model, "best_estimator_" if in_search else "coefs_")


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("solver", ["adam", "sgd"])
@pytest.mark.parametrize("task", ONE_TASK_PER_ESTIMATOR)
def test_resumed_training_equals_uninterrupted_training(task, solver, engine):
    settings = {"engine": engine, "solver": solver, "learning_rate": "constant", "dropout": 0.2}
    whole, X, y = make_fitted(task, max_iter=4, **settings)
    classes = {"classes": [0, 1, 2]} if task == "multiclass" else {}

    parts = make_model(task, max_iter=2, warm_start=True, **settings)
    parts.partial_fit(X, y, **classes).fit(X, y).partial_fit(X, y)

    assert_same_weights(parts, whole, atol=1e-5)
    assert_allclose(parts.history_, whole.history_, rtol=1e-5)
    assert (parts.n_iter_, parts.t_) == (1, 200)


@pytest.mark.parametrize("task", ONE_TASK_PER_ESTIMATOR)
def test_resuming_on_the_same_rows_keeps_held_out_rows_held_out(task):
    X, y = make_problem(task)
    model = make_model(task, warm_start=True, random_state=None, **HOLDS_OUT)

    first, second = (fit_and_see_rows(model, X, y) for _ in range(2))

    for before, after in zip(first[:3], second[:3], strict=True):
        assert_array_equal(before, after)
    assert set(np.concatenate(second.batches)) == set(first.train)


def test_partial_fit_never_trains_on_its_reference_rows():
    X, y = make_problem("binary")
    model = make_model("binary", nsdropout_p=0.2, max_iter=2)
    spoilt = X.copy()
    reference = fit_and_see_rows(model, X, y).reference
    twin = clone(model).fit(X, y)
    for _ in range(5):  # Until the masks are fixed, the reference rows steer them.
        model.partial_fit(X, y), twin.partial_fit(X, y)
    spoilt[reference] = 1e3

    assert_same_weights(model.partial_fit(X, y), twin.partial_fit(spoilt, y))


def test_a_stream_may_start_with_one_row_and_targets_of_any_scale():
    X, y = make_problem("regression", n_rows=3000)
    y = 1e6 + 1e3 * y
    model = make_model("regression")

    for rows in np.split(np.arange(2000), [1, 2, *range(50, 2000, 50)]):
        model.partial_fit(X[rows], y[rows])

    whole = make_model("regression").fit(X[:2000], y[:2000])
    assert model.score(X[2000:], y[2000:]) > whole.score(X[2000:], y[2000:]) - 0.05


@pytest.mark.parametrize(
    ("change", "call", "message"),
    [
        ({"hidden_layer_sizes": (3,)}, {}, "cannot resume.*network has changed.*warm_start=False"),
        ({"solver": "sgd"}, {}, "cannot resume.*solver has changed"),
        ({"class_weight": "balanced"}, {}, "'balanced'.*compute_class_weight"),
        ({}, {"classes": [0, 1, 2]}, "not the same as in the last fit"),
        ({}, {"y": [0, 7] * 25}, r"labels array\(\[7\]\).*not among"),
        ({}, {"X": np.ones((50, 2))}, "2 features"),
    ],
)
def test_what_cannot_resume_is_refused(change, call, message):
    model, X, y = make_fitted("binary")

    with pytest.raises(ValueError, match=message):
        model.set_params(**change).partial_fit(**{"X": X, "y": y} | call)


@pytest.mark.parametrize("task", ONE_TASK_PER_ESTIMATOR)
def test_early_stopping_hides_partial_fit_and_says_why(task):
    with pytest.raises(AttributeError) as error:
        make_model(task, early_stopping=True).partial_fit(*make_problem(task))

    assert "Pass early_stopping=False" in str(error.value.__cause__)


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("kind", ["tall", "wide and sparse"])
def test_fitting_predicting_and_scoring_never_copy_or_densify_the_data(kind):
    generator = np.random.default_rng(0)
    if kind == "tall":
        X = generator.random((200_000, 50), dtype=np.float32)
    else:
        X = sparse.eye_array(2000, 100_000, dtype=np.float32, format="csr")
    y = generator.integers(3, size=X.shape[0])
    model = make_fitted("multiclass", dropout=0.2, batch_size=32, max_steps=5)[0]
    model.set_params(hidden_layer_sizes=(4,))
    sampled = {"neg_coadaptation": {"n_samples": 1}, "neg_dropout_penalty": {"n_samples": 1}}

    def work():
        model.fit(X, y).predict_proba(X)
        for name in get_scorer_names():
            get_scorer(name, **sampled.get(name, {}))(model, X, y)

    dense_bytes = 4 * X.shape[0] * X.shape[1]
    assert peak_bytes(work) < dense_bytes / (2 if kind == "tall" else 10)


@pytest.mark.parametrize("held_out", [{}, {"early_stopping": True, "nsdropout_p": 0.2}], ids=str)
@pytest.mark.parametrize("task", ["multiclass", "regression", "reconstruction"])
def test_training_rows_are_those_that_reached_a_gradient(task, held_out):
    data, groups = (*make_problem(task), np.arange(50) % 4), np.arange(50) // 2
    model = make_model(task, **held_out)

    batches = fit_and_see_rows(model, *data, groups=groups).batches

    assert model.training_rows(*data, groups=groups).tolist() == sorted({*np.concatenate(batches)})
