"""Every form of data that scikit-learn's MLP takes, and clear errors for the rest."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.linear_model import PoissonRegressor
from small_problems import (
    ENGINES,
    ONE_TASK_PER_ESTIMATOR,
    TASKS,
    make_fitted,
    make_model,
    make_problem,
)

from skdropout import DropoutAutoencoder, DropoutClassifier, get_scorer, get_scorer_names

COLUMNS = list("abcdefg")


def outputs(model, X):
    methods = [name for name in ("predict_proba", "transform", "predict") if hasattr(model, name)]
    return getattr(model, methods[0])(X)


def all_scores(model, X, y):
    return [get_scorer(name)(model, X, y) for name in get_scorer_names()]


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


def with_duplicate_entries(X):
    halves = sparse.csr_array(X / 2)
    parts = (halves.data.repeat(2), halves.indices.repeat(2), halves.indptr * 2)
    return sparse.csr_array(parts, shape=X.shape)


FORMS = {
    **{
        np.dtype(dtype).str: lambda X, dtype=dtype: X.astype(dtype)
        for dtype in (bool, np.uint8, np.int64, np.float16, np.float32, ">f8", object)
    },
    "list": np.ndarray.tolist,
    "fortran": lambda X: np.asfortranarray(X, np.float32),
    "negative strides": lambda X: X[::-1].astype(np.float32)[::-1],
    "read-only": lambda X: read_only(X.astype(np.float32)),
    "csr": sparse.csr_matrix,
    "csc": sparse.csc_array,
    "coo of integers": lambda X: sparse.coo_array(X.astype(int)),
    "duplicate entries": with_duplicate_entries,
    "pandas": lambda X: pd.DataFrame(X, columns=COLUMNS),
    "pandas extension types": lambda X: pd.DataFrame(X, columns=COLUMNS).astype(
        {"a": "Int64", "b": "Float64", "c": "boolean", "d": "category"}
    ),
    "polars": lambda X: pl.DataFrame(X, schema=COLUMNS, orient="row").cast({"a": pl.Int8}),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("task", "engine"),
    [("multiclass", "compiled"), ("regression", "compiled"), ("reconstruction", "torch")],
)
def test_every_form_of_features_gives_the_same_model_and_scores(task, engine, form):
    X, y = make_problem(task)
    X = (X > 0.3).astype(float)
    given = FORMS[form](X)
    settings = {"engine": engine, "dropout": 0.2, "nsdropout_p": 0.2, "max_iter": 3}

    expected = make_model(task, **settings).fit(X, y)
    model = make_model(task, **settings).fit(given, y)

    assert_allclose(outputs(model, given), outputs(expected, X), atol=1e-5)
    assert_allclose(all_scores(model, given, y), all_scores(expected, X, y), rtol=1e-3, atol=1e-5)
    assert outputs(model, given).dtype == (
        np.float32 if getattr(given, "dtype", None) == np.float32 else np.float64
    )


@pytest.mark.parametrize("form", ["pandas", "polars"])
@pytest.mark.parametrize("task", ONE_TASK_PER_ESTIMATOR)
def test_feature_names_are_kept_checked_and_forgotten(task, form):
    X, y = make_problem(task)
    frame = FORMS[form](X)
    model = make_model(task, early_stopping=True).fit(frame, y)

    assert list(model.feature_names_in_) == COLUMNS
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[COLUMNS[::-1]])
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        model.predict(X)
    assert not hasattr(model.fit(X, y), "feature_names_in_")


@pytest.mark.parametrize(
    "labels",
    [
        np.array([0, 1, 2], np.int32),
        np.array([0, 7, 255], np.uint8),
        np.array([10, 20, 30]),
        np.array([-1.0, 0.0, 4.0]),
        np.array(["ant", "bee", "cat"]),
        np.array(["ant", "bee", "cat"], object),
        np.array([3, 5, 8], object),
        np.array([False, True]),
    ],
    ids=lambda labels: str(labels.dtype),
)
@pytest.mark.parametrize(
    "wrap",
    [np.asarray, list, pd.Series, pd.Categorical, pd.array, lambda y: pl.Series(y.tolist())],
    ids=["array", "list", "series", "categorical", "extension", "polars"],
)
def test_any_labels_give_the_model_of_their_numbers(labels, wrap):
    X, y = make_problem("multiclass", n_outputs=len(labels))

    expected = make_model("multiclass", early_stopping=True).fit(X, y)
    model = make_model("multiclass", early_stopping=True).fit(X, wrap(labels[y]))

    assert_array_equal(model.predict_proba(X), expected.predict_proba(X))
    assert model.predict(X).tolist() == labels[expected.predict(X)].tolist()


@pytest.mark.parametrize("wrap", [sparse.csr_array, pd.DataFrame, lambda y: y.astype(bool)])
def test_multilabel_targets_come_in_any_form(wrap):
    expected, X, y = make_fitted("multilabel")

    model = make_model("multilabel").fit(X, wrap(y))

    assert_array_equal(model.predict_proba(X), expected.predict_proba(X))
    assert_array_equal(model.predict(X), model.predict_proba(X) > 0.5)


def test_binary_probabilities_have_two_columns_that_sum_to_one():
    model, X, _ = make_fitted("binary")

    assert model.predict_proba(X).shape == (len(X), 2)
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    assert np.isfinite(model.predict_log_proba(X * 1e6)).all()


def test_each_target_may_have_its_own_units():
    expected, X, y = make_fitted("multioutput")
    scales, shifts = np.array([1e-6, 1, 1e9]), np.array([0, 1e6, -3e9])

    model = make_model("multioutput").fit(X, y * scales + shifts)

    assert_allclose((model.predict(X) - shifts) / scales, expected.predict(X), atol=1e-4)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("task", TASKS)
def test_a_fit_leaves_its_inputs_as_they_were(task, engine):
    X, y = make_problem(task)
    given = [X.astype(np.float32), y, np.linspace(0, 2, len(X))]
    copies = [None if array is None else array.copy() for array in given]

    make_model(task, engine=engine, dropout=(0.3,) * (4 if y is None else 3), max_iter=2).fit(
        *given
    )

    for array, copy in zip(given, copies, strict=True):
        assert_array_equal(array, copy)


def with_cell(value, dtype=float):
    def spoil(X):
        X = X.astype(dtype)
        X[3, 2] = value
        return X

    return spoil


def with_column(values, dtype=None):
    def spoil(X):
        frame = pd.DataFrame(X)
        frame[2] = pd.Series(values * (len(X) // len(values)), dtype=dtype)
        return frame

    return spoil


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (with_cell(np.nan), "X contains NaN.*TableEncoder"),
        (with_cell(None, object), "X contains NaN.*TableEncoder"),
        (lambda X: with_cell(None, object)(X).tolist(), "X contains NaN.*TableEncoder"),
        (lambda X: sparse.csr_array(with_cell(np.nan)(X)), "X contains NaN.*TableEncoder"),
        (with_cell(-np.inf), "infinity.*Replace"),
        (with_cell(1e39), r"too large for float32.*1e\+39.*rescale"),
        (with_cell("red", object), "other than numbers.*red.*TableEncoder"),
        (with_cell(pd.NA, object), "other than numbers.*TableEncoder"),
        (with_column([1, pd.NA], "Int64"), "missing value.*TableEncoder"),
        (with_column([True, pd.NA], "boolean"), "missing value.*TableEncoder"),
        (with_column(["red", "blue"], "string"), "other than numbers.*TableEncoder"),
        (with_column(["red", "blue"], "category"), "other than numbers.*TableEncoder"),
        (with_column([pd.Timestamp("2020-01-01")]), "other than numbers.*dates"),
        (lambda X: X.astype(str), "other than numbers.*TableEncoder"),
        (lambda X: X.astype(int).astype("datetime64[s]"), "datetime64.*dates"),
        (lambda X: X[:, 0], "Expected 2D array"),
        (lambda X: X[:0], "0 sample"),
    ],
)
def test_bad_features_are_refused_with_cause_and_cure(spoil, message):
    model, X, y = make_fitted("regression")

    for call in (model.fit, model.score, lambda X, y: get_scorer("neg_sharpness")(model, X, y)):
        with pytest.raises((TypeError, ValueError), match=f"(?s){message}"):
            call(spoil(X), y)


@pytest.mark.parametrize(
    ("task", "arguments", "message"),
    [
        ("binary", {"y": None}, "requires y"),
        ("binary", {"y": [0, 1] * 10}, "y has 20 entries for 50 rows"),
        ("binary", {"y": [0, 0.5] * 25}, "continuous.*0.5.*DropoutRegressor"),
        ("binary", {"y": [0, np.nan] * 25}, "NaN.*Drop"),
        ("binary", {"y": [0, np.inf] * 25}, "infinity.*Drop"),
        ("binary", {"y": pd.array(["a", None] * 25)}, "missing label.*Drop"),
        ("binary", {"y": np.array(["a", 1] * 25, object)}, "'int', 'str'.*all text"),
        ("binary", {"y": [[1, 2]] * 50}, "beyond 0 and 1.*0/1 matrix"),
        ("binary", {"y": 1}, r"shape \(\).*one label per row"),
        ("regression", {"y": ["a"] * 50}, "y holds something other than numbers"),
        ("regression", {"y": [1e300] * 50}, "y contains.*too large"),
        ("regression", {"sample_weight": [1, -2] * 25}, "negative value -2.*Use 0"),
        ("regression", {"sample_weight": [0] * 50}, "zero.*positive weight"),
        ("regression", {"sample_weight": [1] * 49}, "49 entries for 50 rows"),
        ("regression", {"sample_weight": np.ones((50, 2))}, r"\(50, 2\).*one number per row"),
        ("regression", {"groups": [1, 2]}, "groups has 2 entries for 50 rows"),
        ("regression", {"groups": [1, None] * 25}, "missing label.*group of its own"),
        ("regression", {"X_val": np.ones((3, 7))}, "go together.*Pass both"),
        ("regression", {"X_val": np.ones((3, 6)), "y_val": [1, 2, 3]}, "6 features"),
        ("regression", {"X_val": np.ones((1, 7)), "y_val": [[1, 2]]}, r"y_val has.*\(2,\)"),
        ("binary", {"X_val": np.ones((1, 7)), "y_val": [5]}, "y_val has a class that is not"),
    ],
)
def test_bad_targets_and_metadata_are_refused_with_cause_and_cure(task, arguments, message):
    X, y = make_problem(task)
    model = make_model(task)

    with pytest.raises(ValueError, match=message):
        model.fit(X, **{"y": y} | arguments)
    assert vars(model) == vars(make_model(task))


def test_class_weights_multiply_sample_weights():
    X, y = make_problem("multiclass")
    weights = np.linspace(0.5, 2, len(X))

    model = make_model("multiclass", class_weight={"b": 5, "c": 0.5})
    model.fit(X, np.array(["a", "b", "c"])[y], sample_weight=weights)
    expected = make_model("multiclass").fit(X, y, weights * np.array([1, 5, 0.5])[y])

    assert_allclose(model.predict_proba(X), expected.predict_proba(X), atol=1e-6)


def test_balanced_class_weights_undo_the_prior():
    X, y = np.zeros((100, 1)), np.arange(100) < 10
    settings = {"batch_size": 100, "max_iter": 300, "learning_rate_init": 0.03}

    plain = make_model("binary", **settings).fit(X, y)
    balanced = make_model("binary", class_weight="balanced", **settings).fit(X, y)

    assert_allclose(plain.predict_proba(X[:1]), [[0.9, 0.1]], atol=0.01)
    assert_allclose(balanced.predict_proba(X[:1]), [[0.5, 0.5]], atol=0.01)


@pytest.mark.parametrize(("library", "kind"), [("pandas", pd.DataFrame), ("polars", pl.DataFrame)])
def test_the_autoencoder_names_its_code_and_decodes_it(library, kind):
    X, _ = make_problem("reconstruction")
    model = make_model("reconstruction", hidden_layer_sizes=(9, 2)).set_output(transform=library)

    codes = model.fit_transform(X)

    assert isinstance(codes, kind)
    assert list(codes.columns) == ["dropoutautoencoder0", "dropoutautoencoder1"]
    assert_allclose(model.inverse_transform(codes), model.predict(X))
    assert_allclose(model.score_samples(X), -((model.predict(X) - X) ** 2).mean(axis=1))
    with pytest.raises(ValueError, match=r"\(50, 7\).*\(n_rows, 2\).*transform"):
        model.inverse_transform(X)


def test_the_autoencoder_scores_sparse_rows_but_does_not_densify_them_unasked():
    model, X, _ = make_fitted("reconstruction")

    assert_allclose(model.score_samples(sparse.csr_array(X)), model.score_samples(X))
    with pytest.raises(TypeError, match=r"dense array of shape \(50, 7\).*toarray"):
        model.predict(sparse.csr_array(X))


def test_a_wild_row_gets_a_finite_anomaly_score():
    model, X, _ = make_fitted("reconstruction")

    assert -np.inf < model.score_samples(X[:1].astype(np.float32) * 1e30)[0] < -1e50


def test_an_autoencoder_says_that_it_does_not_learn_clean_rows_from_noisy_ones():
    clean, _ = make_problem("reconstruction")
    model = DropoutAutoencoder((2,), max_iter=1).fit(clean, clean.copy())

    with pytest.warns(UserWarning, match="ignored.*DropoutRegressor.*dropout on the features"):
        model.fit(clean + 0.1, clean)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize(
    "column", [["a", "b"], np.array(["2020-01-01", "2021-01-01"], "M8[ms]"), [1.0, None]], ids=str
)
def test_a_column_that_is_not_numbers_is_named_with_the_cure(frame, column):
    X = frame({"size": [1, 2], "culprit": column})

    with pytest.raises((TypeError, ValueError), match=r"column 'culprit'.*TableEncoder.*CV"):
        DropoutClassifier().fit(X, [0, 1])


@pytest.mark.parametrize("index", [-1, 50, 10**9])
@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
def test_a_sparse_index_out_of_range_is_refused(layout, index):
    model, X, y = make_fitted("binary")
    damaged = sparse.coo_array(X).asformat(layout)
    (damaged.col if layout == "coo" else damaged.indices)[5] = index

    for call in (model.fit, model.score):
        with pytest.raises(ValueError, match="damaged sparse matrix"):
            call(damaged, y)


def test_the_poisson_loss_refuses_negative_targets_and_predicts_none():
    X, y = make_problem("poisson")
    model = make_model("poisson", hidden_layer_sizes=(), batch_size=50, max_iter=2000)

    expected = PoissonRegressor(alpha=0, tol=1e-8).fit(X, y[:, 0]).predict(3 * X)
    assert_allclose(model.fit(X, y[:, 0]).predict(3 * X), expected, rtol=1e-2)
    with pytest.raises(ValueError, match=r"negative value -1.*squared_error"):
        model.fit(X, -np.ones(len(X)))
