"""Running a study's trials through joblib, with a cache and a progress bar."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial
from typing import Any

from joblib.parallel import effective_n_jobs, get_active_backend
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import ThreadpoolController
from tqdm.auto import tqdm

from ..training import one_blas_thread
from ._cache import Cache
from ._trial import Outcome, Trial, run_trial

_FITS_PER_WORKER_AND_BATCH = 8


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
    progress = _progress_bar(len(trials), len(outcomes), verbose)
    # joblib limits BLAS in worker processes, but worker threads would fight over this one's.
    thread_limit = one_blas_thread() if effective_n_jobs(n_jobs) > 1 else nullcontext()
    # scikit-learn's tasks swap the global warning filters, and on threads they race to do so.
    with progress, thread_limit, warnings.catch_warnings():
        data, pools = _share((X, y), n_jobs), _per_thread_pools(n_jobs)
        tasks = [delayed(_run_numbered)(data, index, trials[index], pools) for index in missing]
        for index, outcome in _as_completed(tasks, n_jobs):
            outcomes[index] = outcome
            if cache:
                cache.save(index, outcome)
            progress.update()
    return [outcomes[index] for index in range(len(trials))]


def _progress_bar(total: int, done: int, verbose: bool) -> tqdm:
    """A bar that a log file gets about ten times, since there every redraw is a new line."""
    is_watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    rarely = {"miniters": total / 10, "mininterval": 10, "maxinterval": float("inf")}
    return tqdm(
        desc="Fitting",
        unit="fit",
        total=total,
        initial=done,
        smoothing=0,
        disable=not verbose or sys.stderr is None,
        **({} if is_watched else rarely),
    )


def _as_completed(tasks: list[Any], n_jobs: int | None) -> Iterator[tuple[int, Outcome]]:
    """Yield results while the rest still run, so that an interruption loses few."""
    if get_active_backend()[0].supports_return_generator:
        yield from Parallel(n_jobs=n_jobs, return_as="generator_unordered")(tasks)
        return
    batch_size = _FITS_PER_WORKER_AND_BATCH * effective_n_jobs(n_jobs)
    with Parallel(n_jobs=n_jobs) as parallel:
        for start in range(0, len(tasks), batch_size):
            yield from parallel(tasks[start : start + batch_size])


def _per_thread_pools(n_jobs: int | None) -> ThreadpoolController | None:
    """The pools that each worker thread must limit itself: MKL and OpenMP count by thread."""
    if effective_n_jobs(n_jobs) > 1 and getattr(get_active_backend()[0], "uses_threads", False):
        return ThreadpoolController().select(internal_api=["mkl", "openmp"])
    return None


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


def _run_numbered(
    data: tuple[Any, Any], index: int, trial: Trial, pools: ThreadpoolController | None
) -> tuple[int, Outcome]:
    with nullcontext() if pools is None else pools.limit(limits=1):
        return index, run_trial(*data, trial)
