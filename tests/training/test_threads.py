"""A fit keeps at most one BLAS pool awake, and leaves thread counts as it found them."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

import joblib
import numpy as np
import pytest
from sklearn.linear_model import Ridge
from skorch.callbacks import Callback
from threadpoolctl import threadpool_info, threadpool_limits

from skdropout import DropoutRegressor, learning_curve_study

X = np.random.default_rng(0).normal(size=(128, 4))


def pool_sizes():
    return {
        Path(pool["filepath"]).parent.name: pool["num_threads"]
        for pool in threadpool_info()
        if pool["user_api"] == "blas"
    }


AS_FOUND = {"numpy.libs": 2, "scipy.libs": 2}
HELD = {"numpy.libs": 1, "scipy.libs": 1}


@pytest.fixture(autouse=True)
def two_threads():
    if pool_sizes().keys() != AS_FOUND.keys():
        pytest.skip("NumPy and SciPy do not each bring an OpenBLAS here.")
    # threadpoolctl ignores other threads for as long as the one that set a limit lives.
    with ThreadPoolExecutor(1) as thread:
        limit = thread.submit(threadpool_limits, 2, "blas").result()
    yield
    with limit:  # Unlike restore_original_limits, leaving the block also frees other threads.
        pass


def fit_calling(action, width=8):
    class During(Callback):
        def on_train_begin(self, *_, **__):
            action()

    model = DropoutRegressor(hidden_layer_sizes=(width, width), batch_size=128, random_state=0)
    model.set_params(callbacks=[During()]).partial_fit(X, X[:, 0])


def study_calling(action, n_jobs=2):
    def scorer(model, *_):
        if isinstance(model, Ridge):  # Not the constant, which the calling thread scores.
            action()
        return 0.0

    with joblib.parallel_config("threading", n_jobs=n_jobs):
        learning_curve_study(
            Ridge(), X, X[:, 0], train_sizes=[20], cv=2, scoring=scorer, verbose=False
        )


@pytest.mark.parametrize(("width", "expected"), [(8, HELD), (512, HELD | {"scipy.libs": 2})])
def test_only_large_products_keep_their_threads(width, expected):
    seen = []

    fit_calling(lambda: seen.append(pool_sizes()), width)

    assert seen == [expected]
    assert pool_sizes() == AS_FOUND


def test_an_interrupted_fit_restores_the_counts():
    def interrupt():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit_calling(interrupt)

    assert pool_sizes() == AS_FOUND


@pytest.mark.parametrize("run_first", [fit_calling, study_calling])
@pytest.mark.parametrize("run_second", [fit_calling, study_calling])
def test_overlapping_calls_restore_the_counts(run_first, run_second):
    first_began, second_began, seen = Event(), Event(), []

    def during_first():
        first_began.set()
        assert second_began.wait(60)

    def during_second():
        seen.append(pool_sizes())
        second_began.set()
        first.result(60)

    with ThreadPoolExecutor(1) as thread:
        first = thread.submit(run_first, during_first)
        assert first_began.wait(60)
        run_second(during_second)

    assert seen[0] == HELD
    assert pool_sizes() == AS_FOUND


@pytest.mark.parametrize(("n_jobs", "expected"), [(1, AS_FOUND), (2, HELD)])
def test_a_study_on_threads_gives_each_one_blas_thread(n_jobs, expected):
    seen = []

    study_calling(lambda: seen.append(pool_sizes()), n_jobs)

    assert seen
    assert all(sizes == expected for sizes in seen)
    assert pool_sizes() == AS_FOUND
