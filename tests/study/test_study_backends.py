"""The same call gives the same table wherever it runs."""

import os
import threading
import warnings

import joblib
import numpy as np
import pytest
import threadpoolctl
import torch
from distributed import Client, LocalCluster
from pandas.testing import assert_frame_equal
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from skorch import NeuralNetClassifier
from skorch.dataset import ValidSplit

from skdropout import DropoutClassifier


@pytest.fixture
def table(small_study, data):
    def run(**options):
        model = DropoutClassifier(hidden_layer_sizes=(8,), max_steps=40, weight_decay=0)
        study = small_study(model, *data, param_grid={"dropout": [0.0, 0.5]}, **options)
        return study.results_.drop(columns="fit_time")

    return run


@pytest.mark.parametrize("backend", ["threading", "loky", "multiprocessing"])
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_threads_and_processes_give_the_sequential_table(table, backend):
    filters = list(warnings.filters)
    with joblib.parallel_config(backend=backend):
        parallel = table(n_jobs=2)

    assert_frame_equal(parallel, table(), check_exact=True)
    assert warnings.filters == filters


def test_each_worker_thread_limits_the_pools_that_count_by_thread(small_study, data, monkeypatch):
    # As in MKL, a limit holds only in the thread that set it.
    limits, pool = threading.local(), threadpoolctl.OpenMPController
    monkeypatch.setattr(pool, "get_num_threads", lambda _: getattr(limits, "n", 8))
    monkeypatch.setattr(pool, "set_num_threads", lambda _, n: setattr(limits, "n", n))

    def threads(model, X, y):
        return getattr(limits, "n", 8)

    with joblib.parallel_config(backend="threading"):
        studies = [small_study(GaussianNB(), *data, scoring=threads, n_jobs=n) for n in (1, 2)]

    assert [set(study.results_["test_score"]) for study in studies] == [{8}, {1}]


class Module(torch.nn.Sequential):
    def __init__(self):
        super().__init__(torch.nn.Dropout(), torch.nn.Linear(2, 2), torch.nn.Softmax(dim=1))


def test_the_studys_seed_governs_a_skorch_net_and_spares_the_global_generators(small_study, data):
    net = NeuralNetClassifier(Module, max_epochs=2, train_split=ValidSplit(0.2), verbose=0)
    model, X, y = make_pipeline(StandardScaler(), net), data[0].astype(np.float32), data[1]

    def table(**options):
        study = small_study(model, X, y, scoring="neg_log_loss", train_sizes=[40], **options)
        return study.results_.drop(columns="fit_time")

    before = torch.get_rng_state(), np.random.get_state()[1].copy()  # noqa: NPY002
    with joblib.parallel_config(backend="threading"):
        assert_frame_equal(first := table(), table(n_jobs=2), check_exact=True)
    assert first.loc[:, "weight_norm":"dropout_penalty"].notna().all(axis=None)
    assert torch.equal(torch.get_rng_state(), before[0])
    assert (np.random.get_state()[1] == before[1]).all()  # noqa: NPY002


@pytest.mark.parametrize("train_split", [ValidSplit(5), ValidSplit(0.3), None])
def test_a_skorch_nets_training_side_is_the_rows_it_trained_on(small_study, data, train_split):
    seen, scored = set(), []

    class Watched(NeuralNetClassifier):
        def train_step(self, batch):
            seen.update(batch[0][:, 0].tolist())
            return super().train_step(batch)

    def rows(model, X, y):
        scored.append(set(X[:, 0].tolist()))
        return 0

    net = Watched(Module, max_epochs=1, train_split=train_split, verbose=0)
    options = {"scoring": rows, "train_sizes": [40], "cv": 1, "measures": ()}
    small_study(net, data[0].astype(np.float32), data[1], **options)

    assert scored[0] == seen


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
