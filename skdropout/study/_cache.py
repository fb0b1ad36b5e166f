"""The folder of finished fits that lets a study resume."""

import json
import os
import pickle
import uuid
from pathlib import Path
from typing import Any, TypeAlias

import joblib
from sklearn import get_config

from ._fingerprint import environment, fingerprint
from ._trial import Outcome, Trial

Memory: TypeAlias = str | os.PathLike[str] | joblib.Memory | None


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
        folder.mkdir(parents=True, exist_ok=True)
        try:
            self._paths = [folder / f"{key}.json" for key in _keys(X, y, trials)]
        except (pickle.PicklingError, TypeError) as error:
            raise ValueError(
                "memory= cannot tell whether a saved fit is still valid, because the data, an "
                f"estimator or a scorer refers to something that cannot be pickled ({error}). "
                "Create that object inside the function that uses it, or pass memory=None."
            ) from error

    def load(self, index: int) -> Outcome | None:
        """Return a trial's saved outcome, or None if it has to be fitted."""
        try:
            return Outcome(json.loads(self._paths[index].read_bytes()))
        except (FileNotFoundError, ValueError):  # A crash of the machine can truncate a file.
            return None

    def save(self, index: int, outcome: Outcome) -> None:
        """Keep an outcome unless it failed, as the cause may be gone by the next run."""
        if outcome.error is None:
            draft = self._paths[index].with_suffix(f".{uuid.uuid4().hex}.tmp")
            draft.write_text(json.dumps(outcome.values))
            draft.replace(self._paths[index])


def _keys(X: Any, y: Any, trials: list[Trial]) -> list[str]:
    # Each large thing is digested once, however many trials share it.
    first = trials[0]
    shared = fingerprint(
        environment(), get_config(), X, y, first.evaluation, first.fit_params, first.groups
    )
    estimators = {trial.candidate.label: trial.candidate.estimator for trial in trials}
    subsets = {(trial.split, len(trial.train)): trial for trial in trials}
    estimator_keys = {label: fingerprint(model) for label, model in estimators.items()}
    subset_keys = {key: fingerprint(t.train, t.test, t.seed) for key, t in subsets.items()}
    return [
        fingerprint(shared, estimator_keys[t.candidate.label], subset_keys[t.split, len(t.train)])
        for t in trials
    ]
