"""The same call gives the same table wherever it runs."""

import os
import warnings

import joblib
import pytest
from distributed import Client, LocalCluster
from pandas.testing import assert_frame_equal

from skdropout import DropoutClassifier


@pytest.fixture
def table(small_study, data):
    def run(**options):
        model = DropoutClassifier(hidden_layer_sizes=(8,), max_steps=40)
        study = small_study(model, *data, param_grid={"dropout": [0.0, 0.5]}, **options)
        return study.results_.drop(columns="fit_time")

    return run


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_threads_and_processes_give_the_sequential_table(table, backend):
    filters = list(warnings.filters)
    with joblib.parallel_config(backend=backend):
        parallel = table(n_jobs=2)

    assert_frame_equal(parallel, table(), check_exact=True)
    assert warnings.filters == filters


def test_dask_gives_the_sequential_table_though_the_worker_with_the_data_dies(table, tmp_path):
    marker = tmp_path / "killed"

    def accuracy(model, X, y):
        if not marker.exists():  # The first fit runs where the data is.
            marker.touch()
            os._exit(9)
        return model.score(X, y)

    cluster = LocalCluster(
        n_workers=1,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    )
    with cluster, Client(cluster) as client, joblib.parallel_config(backend="dask"):
        on_one_worker = table(n_jobs=-1)
        cluster.scale(2)
        client.wait_for_workers(2)
        distributed = table(n_jobs=-1, scoring=accuracy)

    assert marker.exists()
    assert_frame_equal(on_one_worker, table(), check_exact=True)
    assert_frame_equal(distributed, table(), check_exact=True)
