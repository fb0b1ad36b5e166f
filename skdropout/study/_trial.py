"""One fit of a study: the unit of work that a thread, a process or a cluster runs."""

import time
import traceback
from dataclasses import dataclass, field
from typing import Any

from sklearn import get_config
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import has_fit_parameter

from ..estimators import BaseDropoutEstimator
from ..metrics import training_rows
from ._candidates import Candidate
from ._readings import Readings, Rows
from ._seeding import seeded_globals
from ._subsets import count_rows


@dataclass(frozen=True)
class Trial:
    """A candidate, the rows to train and test it on, and what to read off it."""

    candidate: Candidate
    split: int
    train: Any
    test: Any
    seed: int
    readings: Readings
    fit_params: dict[str, Any]
    groups: Any


@dataclass
class Outcome:
    """The readings that succeeded, and the cause of any that did not."""

    values: dict[str, float] = field(default_factory=dict)
    error: str | None = None
    traceback: str | None = None

    def record_failure(self, step: str, error: Exception) -> None:
        """Keep the first failure; later ones tend to follow from it."""
        if self.error is None:
            self.error = f"{step}: {type(error).__name__}: {error}"
            self.traceback = "".join(traceback.format_exception(error))


def take_rows(X: Any, y: Any, indices: Any) -> Rows:
    """Return these rows as the arguments of `fit` or a scorer."""
    return tuple(_safe_indexing(part, indices) for part in ((X,) if y is None else (X, y)))


def run_trial(X: Any, y: Any, trial: Trial) -> Outcome:
    """Fit once and take every reading. A failure is returned, so that other fits go on."""
    with seeded_globals(trial.candidate.estimator, trial.seed):
        return _fit_and_read(X, y, trial)


def _fit_and_read(X: Any, y: Any, trial: Trial) -> Outcome:
    rows = {"train": take_rows(X, y, trial.train), "test": take_rows(X, y, trial.test)}
    fit_params = {
        name: _safe_indexing(value, trial.train) if _is_per_row(value, X) else value
        for name, value in trial.fit_params.items()
    }
    model = trial.candidate.seeded(trial.seed)
    if trial.groups is not None and (name := _name_for_groups(model)):
        fit_params.setdefault(name, _safe_indexing(trial.groups, trial.train))

    outcome = Outcome()
    start = time.perf_counter()
    try:
        model.fit(*rows["train"], **fit_params)
    except Exception as error:
        outcome.record_failure("fit", error)
        return outcome
    outcome.values["fit_time"] = time.perf_counter() - start

    try:
        X_train, y_train, *_ = *rows["train"], None
        # A skorch net that splits by a fraction repeats its split only from the same seed.
        with seeded_globals(trial.candidate.estimator, trial.seed):
            trained = training_rows(model, X_train, y_train, fit_params)
        if trained is not None:
            rows["train"] = take_rows(X, y, trial.train[trained])
    except Exception as error:
        outcome.record_failure("training rows", error)
        del rows["train"]

    for column, read in trial.readings.of(model, rows):
        try:
            outcome.values[column] = float(read())
        except Exception as error:
            outcome.record_failure(column, error)
    return outcome


def _name_for_groups(model: Any) -> str | None:
    """The argument of `fit` that brings groups to a network, which holds rows out of its own."""
    if isinstance(model, TransformedTargetRegressor):
        return _name_for_groups(model.regressor)
    if isinstance(model, Pipeline):
        step_name, step = model.steps[-1]
        name = _name_for_groups(step)
        is_routed = get_config()["enable_metadata_routing"]
        return f"{step_name}__{name}" if name and not is_routed else name
    takes_groups = isinstance(model, BaseDropoutEstimator) or has_fit_parameter(model, "groups")
    return "groups" if takes_groups else None


def _is_per_row(value: Any, X: Any) -> bool:
    is_array = isinstance(value, list | tuple) or len(getattr(value, "shape", ())) > 0
    return is_array and count_rows(value) == count_rows(X)
