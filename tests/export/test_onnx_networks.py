"""onnxruntime gives what the plain estimators give."""

import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skdropout import (
    DropoutAutoencoder,
    DropoutClassifier,
    DropoutRegressor,
    register_onnx_converters,
    to_onnx,
)

skl2onnx = pytest.importorskip("skl2onnx", exc_type=ImportError)  # It lags behind scikit-learn.

QUICK = {"hidden_layer_sizes": (8, 4), "max_steps": 100, "weight_decay": 0.01, "random_state": 0}
UNITS = np.array([1, 1000, 0.001, 1])
X = np.random.default_rng(0).normal(size=(90, 4)) * UNITS + [0, 5000, 0, 0]
NEW = np.vstack([X[:20], X[:4] + np.diag(1e4 * UNITS), X[:4] - np.diag(1e4 * UNITS)])
LABELS = np.digitize(X[:, 0], [-0.5, 0.5])
TARGETS = X[:, :2] + 100
FRAME = pd.DataFrame(X, columns=["a b", "a_b", "X", "prediction"])


def assert_close(actual, expected):
    """To within rounding, at the precision that the graph declares."""
    tolerance = 1e-4 if actual.dtype == np.float32 else 1e-9
    assert_allclose(actual, expected, rtol=tolerance, atol=tolerance * np.abs(expected).mean())


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "y",
    [
        LABELS * 7 - 3,
        LABELS > 0,
        LABELS.astype(float),
        np.array(["no", "ja", "sí"], dtype=object)[LABELS],
        np.column_stack([LABELS > 0, X[:, 3] > 0]).astype(int),
    ],
    ids=["integers", "booleans", "floats", "text", "multilabel"],
)
def test_a_classifier_gives_labels_and_then_an_array_of_probabilities(run, y, dtype):
    model, new = DropoutClassifier(**QUICK).fit(X, y), NEW.astype(dtype)

    labels, probabilities = run(to_onnx(model, new[:1]), new)

    assert_array_equal(labels, model.predict(new))
    assert probabilities.dtype == dtype
    assert_close(probabilities, model.predict_proba(new))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"activation": "tanh"},
        {"activation": "logistic"},
        {"activation": "identity"},
        {"hidden_layer_sizes": ()},
        {"nsdropout_p": 0.5},
        {"loss": "poisson"},
        {"output_shrinkage": 0.3},
    ],
    ids=str,
)
def test_a_regressor_gives_a_column_per_target(run, settings, dtype):
    model, new = DropoutRegressor(**QUICK | settings).fit(X, TARGETS), NEW.astype(dtype)

    (prediction,) = run(to_onnx(model, new), new)

    assert_close(prediction, model.predict(new))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("scale_features", [True, False])
def test_the_autoencoder_gives_codes_reconstructions_and_scores(run, scale_features, dtype):
    rows, new = (X, NEW) if scale_features else ((each - X.mean(0)) / UNITS for each in (X, NEW))
    model = DropoutAutoencoder(**QUICK, scale_features=scale_features).fit(rows)
    new = new.astype(dtype)

    code, reconstruction, scores = run(to_onnx(model, new), new)

    assert_close(code, model.transform(new))
    assert_close(reconstruction, model.predict(new))
    assert_close(scores, model.score_samples(new))


@pytest.mark.parametrize("gap", [np.nan, np.inf])
def test_a_row_that_predict_refuses_gets_nan_and_spoils_no_other(run, gap):
    model, new = DropoutClassifier(**QUICK).fit(X, LABELS), NEW.copy()
    new[0, 2] = gap

    _, probabilities = run(to_onnx(model, X), new)

    assert np.isnan(probabilities[0]).all()
    assert_close(probabilities[1:], model.predict_proba(new[1:]))


@pytest.mark.parametrize("rows", [X, X.astype(np.float32), FRAME], ids=["double", "float", "frame"])
@pytest.mark.parametrize(
    "steps",
    [
        (StandardScaler(), PCA(3), DropoutClassifier(**QUICK)),
        (StandardScaler(), DropoutAutoencoder(**QUICK), LogisticRegression()),
        ("passthrough", make_pipeline(StandardScaler(), DropoutClassifier(**QUICK))),
    ],
    ids=["last", "in the middle", "nested"],
)
def test_in_a_pipeline(run, steps, rows):
    model = make_pipeline(*steps).fit(rows, LABELS)

    labels, probabilities = run(to_onnx(model, rows), rows)

    assert_array_equal(labels, model.predict(rows))
    assert_allclose(probabilities, model.predict_proba(rows), atol=1e-5)


def test_a_search_exports_its_best_model(run):
    search = GridSearchCV(DropoutRegressor(**QUICK), {"dropout": [0, 0.5]}, cv=2).fit(X, TARGETS)

    assert_close(run(to_onnx(search, X), X)[0], search.predict(X))


def test_a_model_of_sparse_rows_takes_them_dense(run):
    rows = sparse.csr_array(np.where(X > 0, X, 0))
    model = DropoutRegressor(**QUICK).fit(rows, TARGETS)

    assert_close(run(to_onnx(model, rows), rows.toarray())[0], model.predict(rows))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_a_model_saved_in_format_1(run):
    saved = Path(__file__).parents[1] / "estimators/saved/format_1/tuned_regressor.pkl"
    model = pickle.loads(saved.read_bytes())
    rows = NEW[:, : model.n_features_in_]

    assert_close(run(to_onnx(model, rows), rows)[0].squeeze(), model.predict(rows))


def test_a_frame_gives_inputs_named_exactly_as_its_columns(run):
    model = DropoutRegressor(**QUICK).fit(FRAME, TARGETS)

    graph = to_onnx(model, FRAME)

    assert [each.name for each in graph.graph.input] == list(FRAME)
    assert [each.name for each in graph.graph.output] == ["prediction_"]
    inputs = {name: FRAME[[name]].to_numpy() for name in FRAME}
    assert_close(run(graph, inputs)[0], model.predict(FRAME))


@pytest.mark.parametrize("opset", [13, 21])
def test_the_graph_keeps_to_the_target_opset(run, opset):
    model = DropoutClassifier(**QUICK).fit(X, LABELS)

    graph = to_onnx(model, X, target_opset=opset)

    assert max(each.version for each in graph.opset_import) <= opset
    assert_close(run(graph, X)[1], model.predict_proba(X))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("options", [None, {"zipmap": False}, {"zipmap": "columns"}], ids=str)
def test_skl2onnx_gives_the_same_outputs_as_for_scikit_learns_mlp(run, options):
    rows, y = X.astype(np.float32), np.array(["a", "b", "c"])[LABELS]
    ours, theirs = (
        make_pipeline(StandardScaler(), network).fit(rows, y)
        for network in (DropoutClassifier(**QUICK), MLPClassifier(max_iter=1))
    )
    register_onnx_converters()

    graph, reference = (skl2onnx.to_onnx(m, rows[:1], options=options) for m in (ours, theirs))

    assert list(graph.graph.output) == list(reference.graph.output)
    assert_array_equal(run(graph, rows)[0], ours.predict(rows))


def test_columns_in_another_order_are_refused():
    model = DropoutRegressor(**QUICK).fit(FRAME, TARGETS)

    with pytest.raises(ValueError, match="same order"):
        to_onnx(model, FRAME.iloc[:, ::-1])


def test_skl2onnx_refuses_inputs_of_another_width():
    register_onnx_converters()

    with pytest.raises(ValueError, match="fitted on 4 features"):
        skl2onnx.to_onnx(DropoutRegressor(**QUICK).fit(X, TARGETS), X[:1, :3])


def test_an_unfitted_model_is_refused():
    with pytest.raises(NotFittedError):
        to_onnx(DropoutRegressor(), X)


def test_the_error_without_the_extra_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "skl2onnx", None)
    monkeypatch.delitem(sys.modules, "skdropout.export._converters", raising=False)

    with pytest.raises(ImportError, match="onnx extra"):
        to_onnx(DropoutRegressor(), X)
