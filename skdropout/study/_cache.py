"""The folder of finished fits that lets a study resume."""

import json
import os
import sys
import warnings
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeAlias

import joblib
from sklearn import get_config

from ._fingerprint import fingerprint, release
from ._trial import Outcome, Trial

Memory: TypeAlias = str | os.PathLike[str] | joblib.Memory | None
_LIBRARIES = ("numba", "numpy", "pandas", "scikit-learn", "scipy", "skorch", "torch")


def cache_folder(memory: Memory) -> Path | None:
    """Return where `memory` keeps a study's fits, or None if it keeps nothing."""
    if not isinstance(memory, str | os.PathLike | joblib.Memory | None):
        raise TypeError(
            f"{memory=} is not a place to keep fits. Pass a folder, as in memory='results', "
            "a joblib.Memory, or None."
        )
    if not isinstance(memory, joblib.Memory):
        return None if memory is None else Path(memory).expanduser() / "skdropout"
    # Inside joblib's own folder, so that memory.clear() clears these too.
    return None if memory.location is None else Path(memory.store_backend.location, "skdropout")


class Cache:
    """One small JSON file per fit, named by a digest of everything that the fit depends on.

    Only the process that runs the study touches the folder, so workers need no shared disk.
    """

    def __init__(self, folder: Path, X: Any, y: Any, trials: list[Trial]) -> None:
        self._paths: dict[int, Path] = {}
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self._paths = {i: folder / f"{key}.json" for i, key in enumerate(_keys(X, y, trials))}
        except Exception as error:  # An object's own pickling code can raise anything.
            self._give_up(error)

    def load(self, index: int) -> Outcome | None:
        """Return a trial's saved outcome, or None if it has to be fitted."""
        try:
            digest, values = json.loads(self._paths[index].read_bytes())
        except (KeyError, OSError, TypeError, ValueError):
            return None
        return Outcome(values) if digest == joblib.hash(json.dumps(values)) else None

    def save(self, index: int, outcome: Outcome) -> None:
        """Keep an outcome unless it failed, as the cause may be gone by the next run."""
        if outcome.error is None and index in self._paths:
            # The digest exposes a file that is half written or otherwise damaged.
            entry = json.dumps([joblib.hash(json.dumps(outcome.values)), outcome.values])
            try:
                self._paths[index].write_text(entry)
            except OSError as error:
                self._give_up(error)

    def _give_up(self, error: Exception) -> None:
        self._paths = {}
        message = "memory= needs a writable folder, and estimators and scorers that can be pickled."
        warnings.warn(f"The study goes on without saving fits: {error!r}. {message}", stacklevel=4)


def _keys(X: Any, y: Any, trials: list[Trial]) -> list[str]:
    # Each large thing is digested once, however many trials share it.
    first, versions = trials[0], [sys.version, release("skdropout"), *map(version, _LIBRARIES)]
    code = fingerprint(first.readings, first.fit_params, type(X))
    shared = joblib.hash((versions, get_config(), X, y, first.groups, code), coerce_mmap=True)
    estimators = {trial.candidate.label: trial.candidate.estimator for trial in trials}
    subsets = {(trial.split, len(trial.train)): trial for trial in trials}
    models = {label: fingerprint(estimator) for label, estimator in estimators.items()}
    rows = {key: joblib.hash((t.train, t.test, t.seed)) for key, t in subsets.items()}
    parts = [(models[t.candidate.label], rows[t.split, len(t.train)]) for t in trials]
    return [joblib.hash((shared, part)) for part in parts]
