"""The function that runs a study."""

import warnings
from collections import Counter
from collections.abc import Mapping
from numbers import Integral
from operator import length_hint
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.exceptions import FitFailedWarning
from sklearn.utils import check_random_state, indexable

from ..metrics import is_measurable
from ._cache import Cache, Memory, cache_folder
from ._candidates import ParamGrid, make_candidates
from ._constant import constant_score
from ._limits import check_count
from ._readings import (
    Measures,
    Readings,
    make_scorers,
    name_of_own_score,
    own_score,
    select_measures,
)
from ._schedule import run_trials
from ._subsets import count_rows, make_splits, make_strata, resolve_sizes
from ._trial import Outcome, Trial, take_rows
from .result import Study, make_table

_MAX_CAUSES_SHOWN = 3


def learning_curve_study(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    param_grid: ParamGrid | None = None,
    train_sizes: Any = None,
    scoring: Any = None,
    measures: Measures = "all",
    cv: Any = 10,
    groups: Any = None,
    params: Mapping[str, Any] | None = None,
    n_jobs: int | None = None,
    memory: Memory = None,
    random_state: int | np.random.RandomState | None = None,
    verbose: bool = True,
) -> Study:
    """Fit each candidate once per training size and split, and take every measure from that fit.

    Within a split, all candidates train on the same shuffled, stratified subsets, and each
    subset holds the smaller ones, so comparisons are paired.

    Parameters
    ----------
    estimator : estimator, or dict of name to estimator
        Any scikit-learn estimator or pipeline. A dict compares different ones.
    X : array-like of shape (n_rows, n_features)
        Whatever the estimator takes: an array, a data frame, a sparse matrix or a list.
    y : array-like, default=None
        The target. None for an autoencoder.
    param_grid : dict or list of dicts, default=None
        As in `GridSearchCV`. Each point is a candidate, and the first is the baseline.
    train_sizes : list of int or float, default=None
        Numbers of rows, or fractions in (0, 1] of the rows available for training. None takes
        up to six log-spaced sizes.
    scoring : str, callable, list or dict, default=None
        scikit-learn scorers, for which greater is better; None uses the estimator's `score`.
        The first is the main score, which the gap and the verdicts follow. Each other one adds
        the columns `train_<name>` and `test_<name>`.
    measures : "all", list of str or dict, default="all"
        Which of "weight_norm", "sharpness", "sensitivity", "coadaptation" and "dropout_penalty"
        to take; () skips them all. A dict gives each its options, as in
        `{"coadaptation": {"n_samples": 20}}`. They are left empty for a model that is not a
        network. The generalization gap costs nothing, and is always there.
    cv : int, splitter or list of (train, test), default=10
        An integer is that many shuffled splits with 20% of the rows for testing, not K-fold.
        More splits narrow the intervals, up to the limit that the number of rows sets.
    groups : array-like of shape (n_rows,), default=None
        With an integer `cv`, no group has rows on both sides of a split. A splitter receives it.
    params : dict, default=None
        Arguments for `fit`. Those with one entry per row follow their rows. Scorers and
        measures do not receive them.
    n_jobs : int, default=None
        Number of joblib workers; -1 for all. `joblib.parallel_config` chooses between
        processes, threads and a Dask cluster.
    memory : str, path or joblib.Memory, default=None
        A folder that keeps each finished fit's numbers, so that an interrupted or extended study
        fits only what is missing.
    random_state : int, RandomState or None, default=None
        Seeds the splits, the subsets, and any candidate or splitter whose own `random_state` is
        None. None gives a new study each time, except with `memory`, where it means 0 so that
        the study can resume.
    verbose : bool, default=True
        Whether to show a progress bar with the time left. Off a terminal it is rarely redrawn.

    Returns
    -------
    Study
        Print it, or call `compare`, `plot_comparison`, `forecast`, `summary` or `plot`.

    Warns
    -----
    FitFailedWarning
        If some fits or readings fail. Their cells are empty, and the column `error` has the
        cause. If no fit gets a score, a ValueError is raised instead.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> study = learning_curve_study(
    ...     DecisionTreeClassifier(),
    ...     *load_iris(return_X_y=True),
    ...     param_grid={"max_depth": [1, 3]},
    ...     train_sizes=[100],
    ...     random_state=0,
    ...     verbose=False,
    ... )
    >>> study.compare()["verdict"].tolist()
    ['helps']
    """
    candidates = make_candidates(estimator, param_grid)
    estimators = [candidate.estimator for candidate in candidates]
    score_name, scorers = make_scorers(scoring, estimators)
    readings = Readings(scorers, select_measures(measures))
    if readings.measures and str(measures) != "all" and not any(map(is_measurable, estimators)):
        warnings.warn(
            f"{measures=} will be left empty: no candidate is a network that they can read. They "
            "take skdropout's estimators, skorch nets and scikit-learn's MLPs. Pass measures=().",
            stacklevel=2,
        )
    folder = cache_folder(memory)

    X, y, groups = indexable(X, y, groups)
    strata = make_strata(y, count_rows(X), classifying=any(map(is_classifier, estimators)))
    seed = _draw_seed(0 if folder and random_state is None else random_state)
    check_count(length_hint(train_sizes), "training sizes", "train_sizes")
    splits = make_splits(cv, X, y, groups, strata, seed)
    sizes = resolve_sizes(train_sizes, splits, strata)
    check_count(len(candidates) * len(sizes) * len(splits), "fits", "param_grid, train_sizes or cv")

    shared = (readings, dict(params or {}), groups)
    trials = [
        Trial(candidate, k, split.pool[:size], split.test, split.model_seed, *shared)
        for candidate in candidates
        for size in sizes
        for k, split in enumerate(splits)
    ]
    cache = Cache(folder, X, y, trials) if folder else None
    outcomes = run_trials(X, y, trials, cache=cache, n_jobs=n_jobs, verbose=verbose)
    _report_failures(outcomes)
    results = _tabulate(trials, outcomes, _constant_scores(X, y, trials))
    return Study(results, n_rows=len(strata), grouped=groups is not None, score_name=score_name)


def _draw_seed(random_state: int | np.random.RandomState | None) -> int:
    if random_state is None:  # Leaves NumPy's global generator alone.
        return int(np.random.default_rng().integers(2**32))
    rng = check_random_state(random_state)
    return int(random_state if isinstance(random_state, Integral) else rng.randint(2**31 - 1))


def _report_failures(outcomes: list[Outcome]) -> None:
    causes = Counter(outcome.error for outcome in outcomes if outcome.error)
    if not causes:
        return
    listing = "".join(f"\n  {n} x {cause}" for cause, n in causes.most_common(_MAX_CAUSES_SHOWN))
    if not any("test_score" in outcome.values for outcome in outcomes):
        raise ValueError(
            f"All {len(outcomes)} fits failed, so there is nothing to compare:{listing}\n"
            f"The first failed here:\n{outcomes[0].traceback}"
        )
    warnings.warn(
        f"{causes.total()} of {len(outcomes)} fits failed, wholly or in part. Their cells in "
        f"results_ are empty, and its column 'error' has each cause:{listing}",
        FitFailedWarning,
        stacklevel=3,
    )


def _constant_scores(X: Any, y: Any, trials: list[Trial]) -> list[float]:
    """Score the best constant once per subset of rows, and return that for each trial."""
    scorer = trials[0].readings.scorers["score"]
    estimators = list(
        {trial.candidate.label: trial.candidate.estimator for trial in trials}.values()
    )
    # A constant has only the usual `score`, which is no bar for a model with another.
    if y is None or (scorer is own_score and not name_of_own_score(estimators)):
        return [np.nan] * len(trials)
    classifying = any(map(is_classifier, estimators))
    subsets = {(trial.split, len(trial.train)): trial for trial in trials}
    scores = {
        key: constant_score(
            scorer, take_rows(X, y, t.train), take_rows(X, y, t.test), classifying=classifying
        )
        for key, t in subsets.items()
    }
    return [scores[trial.split, len(trial.train)] for trial in trials]


def _tabulate(trials: list[Trial], outcomes: list[Outcome], constants: list[float]) -> pd.DataFrame:
    columns: dict[str, list[Any]] = {"candidate": [trial.candidate.label for trial in trials]}
    if any(names := [trial.candidate.name for trial in trials]):
        columns["estimator"] = names
    for name in sorted({name for trial in trials for name in trial.candidate.params}):
        columns[f"param_{name}"] = [trial.candidate.params.get(name, np.nan) for trial in trials]
    columns["train_size"] = [len(trial.train) for trial in trials]
    columns["test_size"] = [len(trial.test) for trial in trials]
    columns["split"] = [trial.split for trial in trials]
    for name in trials[0].readings.columns:
        columns[name] = [outcome.values.get(name, np.nan) for outcome in outcomes]
    columns["constant_score"] = constants
    scores = zip(columns["train_score"], columns["test_score"], strict=True)
    columns["generalization_gap"] = [train - test for train, test in scores]
    columns["error"] = [outcome.error for outcome in outcomes]
    return make_table(columns)
