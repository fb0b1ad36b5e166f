import pickle
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import skops.io
from numpy.testing import assert_allclose, assert_array_equal
from raw_tables import QUICK, make_cv, make_table, soft_predictions
from sklearn import config_context
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

from skdropout import DropoutClassifierCV, DropoutRegressorCV
from skdropout.network import FORMAT_VERSION

SAVED = Path(__file__).parent / "saved"
GRID = QUICK | {"max_steps": [40]}
QUICK_MODELS = [DropoutClassifierCV(GRID, cv=2), DropoutRegressorCV(GRID, cv=2)]


@parametrize_with_checks(QUICK_MODELS)
def test_scikit_learn_check(estimator, check, request):
    if "check_sample_weight_equivalence" in request.node.name:
        reason = "Random folds, batches and masks treat a repeated row unlike a weighted one."
        request.applymarker(pytest.mark.xfail(reason=reason, raises=AssertionError))
    check(estimator)


@pytest.mark.parametrize("estimator", QUICK_MODELS)
def test_column_names_are_checked(estimator):
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@pytest.mark.parametrize("backend", ["threading", "loky", "dask"])
def test_every_backend_gives_the_same_model(backend, request):
    X, y = make_table()
    expected = make_cv().fit(X, y)
    if backend == "dask":
        distributed = pytest.importorskip("distributed")
        client = distributed.Client(processes=False, n_workers=1, dashboard_address=None)
        request.addfinalizer(client.close)

    with joblib.parallel_config(backend):
        model = make_cv(n_jobs=2).fit(X, y)

    assert_array_equal(model.predict_interval(X), expected.predict_interval(X))
    assert model.cv_results_.equals(expected.cv_results_)


def test_verbose_counts_the_networks(capsys):
    make_cv().fit(*make_table())
    assert not capsys.readouterr().err

    make_cv(verbose=1).fit(*make_table())
    assert "6/6" in capsys.readouterr().err


def test_routed_groups_reach_the_folds():
    X, y = make_table()
    groups, model = np.arange(150) % 10, make_cv(cv=GroupKFold(2))

    with config_context(enable_metadata_routing=True):
        scores = cross_val_score(model, X, y, cv=GroupKFold(2), params={"groups": groups})

    assert scores.min() > 0.7


@pytest.mark.parametrize("task", ["multiclass", "regression"])
def test_it_is_saved_under_its_public_name_as_plain_arrays(task, tmp_path):
    X, y = make_table(task)
    model = make_cv(task).fit(X, y)
    name, data = f"skdropout.{type(model).__name__}", skops.io.dumps(model)
    joblib.dump(model, tmp_path / "model")

    assert skops.io.get_untrusted_types(data=data) == [name]
    for loaded in (
        skops.io.loads(data, trusted=[name]),
        pickle.loads(pickle.dumps(model)),
        joblib.load(tmp_path / "model", mmap_mode="r"),
    ):
        assert_array_equal(soft_predictions(loaded, X), soft_predictions(model, X))
        assert loaded.cv_results_.equals(model.cv_results_)
        if task == "regression":
            assert_array_equal(loaded.predict_interval(X), model.predict_interval(X))


def test_a_file_holds_no_training_rows():
    small, large = (
        pickle.dumps(make_cv(param_grid=QUICK).fit(*make_table(n_rows=n))) for n in (3000, 12_000)
    )

    assert len(large) == pytest.approx(len(small), rel=0.02)
    assert b"row 0-1" not in large


@pytest.mark.parametrize("name", ["encoder.pkl", "classifier.pkl", "regressor.skops"])
@pytest.mark.parametrize("version", range(2, FORMAT_VERSION + 1))
def test_models_of_every_format_so_far_give_the_outputs_that_they_gave(version, name):
    path = SAVED / f"format_{version}" / name
    X = pd.read_csv(SAVED / "table.csv").drop(columns="price")
    if path.suffix == ".skops":
        model = skops.io.load(path, trusted=["skdropout.DropoutRegressorCV"])
    else:
        model = pickle.loads(path.read_bytes())

    with np.load(path.with_suffix(".npz")) as expected:
        assert expected.files
        for method, outputs in expected.items():
            assert_allclose(getattr(model, method)(X), outputs, rtol=1e-6)
