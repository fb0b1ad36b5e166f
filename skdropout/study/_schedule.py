"""Running a study's trials through joblib, with a cache and a progress bar."""

import warnings
from contextlib import nullcontext
from functools import partial
from typing import Any

from joblib.parallel import effective_n_jobs, get_active_backend
from sklearn.utils.parallel import Parallel, delayed
from tqdm.auto import tqdm

from ..training import one_blas_thread
from ._cache import Cache
from ._trial import Outcome, Trial, run_trial


def run_trials(
    X: Any, y: Any, trials: list[Trial], *, cache: Cache | None, n_jobs: int | None, verbose: bool
) -> list[Outcome]:
    """Return each trial's outcome, fitting only those that the cache lacks."""
    outcomes = {
        index: saved for index in range(len(trials)) if cache and (saved := cache.load(index))
    }
    # Split by split, so that the work is evenly mixed and the time left is estimated well.
    missing = sorted(
        set(range(len(trials))) - outcomes.keys(),
        key=lambda index: (trials[index].split, -len(trials[index].train), index),
    )
    progress = tqdm(
        desc="Fitting",
        unit="fit",
        total=len(trials),
        initial=len(outcomes),
        smoothing=0,
        disable=not verbose,
    )
    # joblib limits BLAS in worker processes, but worker threads would fight over this one's.
    thread_limit = one_blas_thread() if effective_n_jobs(n_jobs) > 1 else nullcontext()
    # scikit-learn's tasks swap the global warning filters, and on threads they race to do so.
    with progress, thread_limit, warnings.catch_warnings():
        data = _share((X, y), n_jobs)
        tasks = (delayed(_run_numbered)(data, index, trials[index]) for index in missing)
        for index, outcome in Parallel(n_jobs=n_jobs, return_as="generator_unordered")(tasks):
            outcomes[index] = outcome
            if cache:
                cache.save(index, outcome)
            progress.update()
    return [outcomes[index] for index in range(len(trials))]


def _share(data: tuple[Any, Any], n_jobs: int | None) -> Any:
    """Return the argument through which every task reaches the data, without a copy each.

    Threads share it, and processes map it from one file. On Dask, joblib would upload it to one
    worker, and wait forever if that worker died. As a task's result it is kept by the scheduler,
    which sends it again.
    """
    backend, _ = get_active_backend()
    dask_client = getattr(backend, "client", None)
    # Given a single worker, joblib runs the tasks in this process.
    if dask_client is None or backend.effective_n_jobs(n_jobs) == 1:
        return data
    warnings.filterwarnings("ignore", "Sending large graph")
    return dask_client.submit(partial(tuple, data), pure=False)


def _run_numbered(data: tuple[Any, Any], index: int, trial: Trial) -> tuple[int, Outcome]:
    return index, run_trial(*data, trial)
