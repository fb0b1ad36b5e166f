"""onnxruntime gives what TableEncoder and the CV estimators give, on raw tables."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from raw_tables import CV_TASKS, make_cv, make_table, soft_predictions
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from skdropout import (
    DropoutClassifier,
    DropoutRegressor,
    TableEncoder,
    register_onnx_converters,
    to_onnx,
)

skl2onnx = pytest.importorskip("skl2onnx", exc_type=ImportError)  # It lags behind scikit-learn.

QUICK = {"hidden_layer_sizes": (8,), "max_steps": 100, "weight_decay": 0.01, "random_state": 0}


@pytest.mark.parametrize("n_bins", [0, 16])
def test_the_encoder_agrees_on_gaps_unseen_levels_and_far_out_rows(run, table, n_bins):
    frame, _, new = table
    encoder = TableEncoder(n_bins).fit(frame)

    (features,) = run(to_onnx(encoder, frame), new)

    assert_allclose(features, encoder.transform(new), atol=1e-6)


@pytest.mark.parametrize("columns", [["rooms"], ["town", "street"], ["has_garden"]], ids=str)
def test_a_table_of_one_kind_of_column(run, table, columns):
    frame, _, new = table
    encoder = TableEncoder().fit(frame[columns])

    (features,) = run(to_onnx(encoder, frame[columns]), new)

    assert_allclose(features, encoder.transform(new[columns]), atol=1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_an_array_with_gaps(run, table, dtype):
    rows = table[0][["floor area (m²)", "rooms"]].to_numpy(dtype)
    encoder = TableEncoder().fit(rows)

    assert_allclose(run(to_onnx(encoder, rows), rows)[0], encoder.transform(rows), atol=1e-6)


def test_an_array_of_objects_gives_an_input_per_column(run, table):
    frame = table[0][["rooms", "town"]]
    encoder = TableEncoder().fit(frame.to_numpy())

    (features,) = run(to_onnx(encoder, frame.to_numpy()), frame.set_axis(["x0", "x1"], axis=1))

    assert_allclose(features, encoder.transform(frame.to_numpy()), atol=1e-6)


def test_the_inputs_types_follow_training_and_not_the_rows_shown(table):
    frame = table[0][["rooms", "town", "has_garden"]]
    encoder = TableEncoder().fit(frame)
    expected = list(to_onnx(encoder, frame).graph.input)

    for rows in (
        pd.DataFrame({"rooms": ["3"], "town": [np.nan], "has_garden": [True]}),
        pl.DataFrame({"rooms": [3, None], "town": ["Ely", None], "has_garden": [True, None]}),
        pa.Table.from_pandas(frame),
    ):
        assert list(to_onnx(encoder, rows).graph.input) == expected


def test_dates_are_taken_in_seconds(run):
    seconds = 1.7e9 + 86400.0 * np.arange(40)[:, None]
    frame = pd.DataFrame({"sold": pd.to_datetime(seconds[:, 0], unit="s")})
    encoder = TableEncoder().fit(frame)

    (features,) = run(to_onnx(encoder, frame), {"sold:seconds": seconds})

    assert_allclose(features, encoder.transform(frame), atol=1e-6)


@pytest.mark.parametrize(
    ("values", "message"),
    [([1, 2, 3, 4, 5, "many", "many"], "'rooms' mixes numbers with text"), ([1, 1], "a constant")],
)
def test_a_table_that_onnx_cannot_take_is_refused(values, message):
    frame = pd.DataFrame({"rooms": values})

    with pytest.raises(ValueError, match=message):
        to_onnx(TableEncoder().fit(frame), frame)


def test_the_encoder_before_a_classifier(run, table):
    frame, y, new = table
    model = make_pipeline(TableEncoder(), DropoutClassifier(**QUICK)).fit(frame, y > 4)

    labels, probabilities = run(to_onnx(model, frame), new)

    assert_array_equal(labels, model.predict(new))
    assert_allclose(probabilities, model.predict_proba(new), atol=1e-5)


def test_scikit_learns_encoders_before_a_regressor(run, table):
    frame, y, _ = table
    encoders = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), ["floor area (m²)", "rooms"]),
        (OneHotEncoder(handle_unknown="ignore"), ["street"]),
    )
    model = make_pipeline(encoders, DropoutRegressor(**QUICK)).fit(frame, y)

    assert_allclose(run(to_onnx(model, frame), frame)[0][:, 0], model.predict(frame), atol=1e-4)


def test_encoders_inside_a_column_transformer(run, table):
    frame = table[0]
    columns = make_column_transformer(
        (TableEncoder(), ["town", "has_garden"]), (TableEncoder(), ["unix_time", "rooms"])
    ).fit(frame)

    (features,) = run(to_onnx(columns, frame), frame)

    assert_allclose(features, columns.transform(frame), atol=1e-6)


@pytest.mark.parametrize("task", CV_TASKS)
def test_a_cv_estimator_agrees_on_gaps_unseen_levels_and_far_out_rows(run, task):
    frame, y = make_table(task)
    model, new = make_cv(task).fit(frame, y), make_table(task, 30, seed=1)[0]
    new.loc[:2, "size"] = [np.nan, 1e12, -np.inf]
    new.loc[2:3, "color"] = [None, "green"]

    *labels, soft = run(to_onnx(model, frame), new)

    expected = soft_predictions(model, new).reshape(len(new), -1)
    assert_allclose(soft, expected, atol=1e-5 * np.abs(expected).max())
    if hasattr(model, "classes_"):
        assert_array_equal(labels[0], model.predict(new))


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_a_cv_estimator_of_a_matrix(run, container):
    X = np.random.default_rng(0).exponential(size=(60, 3)).round()
    model = make_cv(param_grid={"max_steps": [50], "weight_decay": [0.1]}).fit(
        container(X), X[:, 0]
    )

    (prediction,) = run(to_onnx(model, container(X)), X)

    assert_allclose(prediction[:, 0], model.predict(container(X)), atol=1e-5)


def test_skl2onnx_converts_a_cv_estimator_of_a_frame(run):
    frame, y = make_table("binary")
    model = make_cv("binary").fit(frame, y)
    register_onnx_converters()

    labels, by_row = run(
        skl2onnx.to_onnx(model, frame.astype({"color": object, "id": object})), frame
    )

    assert_array_equal(labels, model.predict(frame))
    assert_allclose([row["yes"] for row in by_row], model.predict_proba(frame)[:, 1], atol=1e-5)
