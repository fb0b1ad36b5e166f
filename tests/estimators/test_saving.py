import io
import json
import pickle
import zipfile
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import skops.io
from numpy.testing import assert_allclose, assert_array_equal
from small_problems import ENGINES, ONE_TASK_PER_LOSS, make_fitted, make_model, make_problem

from skdropout.metrics import generalization_gap
from skdropout.network import FORMAT_VERSION

SAVED = Path(__file__).parent / "saved"


def class_path(model):
    return f"{type(model).__module__}.{type(model).__name__}"


def through_pickle(model, path):
    return pickle.loads(pickle.dumps(model))


def through_joblib(model, path):
    joblib.dump(model, path)
    return joblib.load(path, mmap_mode="r")


def through_skops(model, path):
    skops.io.dump(model, path)
    return skops.io.load(path, trusted=[class_path(model)])


@pytest.mark.parametrize("round_trip", [through_pickle, through_joblib, through_skops])
@pytest.mark.parametrize("task", ONE_TASK_PER_LOSS)
def test_a_loaded_model_predicts_scores_and_resumes_as_the_original(task, round_trip, tmp_path):
    model, X, y = make_fitted(task, dropout=0.2, nsdropout_p=0.2, warm_start=True)

    loaded = round_trip(model, tmp_path / "model")

    assert_allclose(loaded.predict(X), model.predict(X), rtol=1e-12)
    assert loaded.history_.equals(model.history_)
    assert generalization_gap(loaded, X, y) == pytest.approx(generalization_gap(model, X, y))
    assert_array_equal(loaded.fit(X, y).coefs_[0], model.fit(X, y).coefs_[0])


@pytest.mark.parametrize("engine", ENGINES)
def test_a_skops_file_holds_only_json_and_plain_arrays(engine):
    model, *_ = make_fitted("multiclass", engine=engine, nsdropout_p=0.2, max_iter=2)
    data = skops.io.dumps(model)

    assert skops.io.get_untrusted_types(data=data) == [class_path(model)]
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        assert "BytesNode" not in json.dumps(json.loads(archive.read("schema.json")))
        for name in set(archive.namelist()) - {"schema.json"}:
            assert np.load(io.BytesIO(archive.read(name)), allow_pickle=False).dtype.kind in "biuf"


@pytest.mark.parametrize("engine", ENGINES)
def test_a_file_holds_no_torch_object_and_does_not_grow_with_the_rows(engine):
    settings = {"engine": engine, "nsdropout_p": 0.2, "early_stopping": True, "max_steps": 2}
    small, large = (
        pickle.dumps(make_model("binary", **settings).fit(*make_problem("binary", n_rows)))
        for n_rows in (1000, 100_000)
    )

    assert len(large) == pytest.approx(len(small), abs=16)
    assert large.count(b"torch") == (engine == "torch")  # The value of the parameter.


def test_a_model_of_a_newer_format_is_refused(monkeypatch):
    model, *_ = make_fitted("binary")
    with monkeypatch.context() as future:
        future.setattr("skdropout.network._saved.FORMAT_VERSION", FORMAT_VERSION + 1)
        data = pickle.dumps(model)

    with pytest.raises(ValueError, match=f"format {FORMAT_VERSION + 1}.*Upgrade skdropout"):
        pickle.loads(data)


FROZEN = sorted(path for kind in ("pkl", "skops") for path in SAVED.glob(f"format_*/*.{kind}"))


def test_every_format_so_far_has_frozen_models():
    assert {path.parent.name for path in FROZEN} == {
        f"format_{version + 1}" for version in range(FORMAT_VERSION)
    }


@pytest.mark.parametrize("path", FROZEN, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_models_of_every_format_so_far_predict_and_resume(path):
    if path.suffix == ".skops":
        model = skops.io.load(path, trusted=["skdropout.estimators._classifier.DropoutClassifier"])
    else:
        model = pickle.loads(path.read_bytes())
    with np.load(path.with_suffix(".npz")) as arrays:
        expected = dict(arrays)
    X, y = pd.DataFrame(expected.pop("X"), columns=["a", "b", "c"]), expected.pop("y")

    for name, outputs in expected.items():
        method = name.removeprefix("far_out_")
        compare = assert_allclose if outputs.dtype.kind == "f" else assert_array_equal
        compare(getattr(model, method)(X if method == name else 1000 * X), outputs)
    n_updates, decay, was_tuned = model.n_updates_, model.weight_decay_, bool(model.tuned_params_)
    assert model.set_params(warm_start=True, max_steps=3).fit(X, y).n_updates_ == n_updates + 3
    assert model.weight_decay_ == decay or not was_tuned
    assert (model.scale_features is False) == (path.parent.name == "format_1")


@pytest.mark.parametrize("name", ["tuned_classifier", "tuned_regressor"])
def test_a_format_1_model_keeps_its_shrinkage_through_saving_and_resuming(name):
    model = pickle.loads(pickle.dumps(pickle.loads((SAVED / f"format_1/{name}.pkl").read_bytes())))
    with np.load(SAVED / f"format_1/{name}.npz") as arrays:
        X, y = pd.DataFrame(arrays["X"], columns=["a", "b", "c"]), arrays["y"]
    predict = getattr(model, "predict_proba", model.predict)
    before = predict(X)

    model.set_params(learning_rate_init=1e-12).partial_fit(X, y)

    assert model.tuned_params_["output_shrinkage"] == 0.4
    assert_allclose(predict(X), before, rtol=1e-5)
