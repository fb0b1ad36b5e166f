"""Training candidates on folds, each by the plain estimator's own `fit`."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed
from joblib.parallel import get_active_backend
from tqdm.auto import tqdm

from ...data import Examples, Matrix
from ...network import forward
from ...training import DivergenceError, one_blas_thread
from ...tuning import Fold, refocused
from .._base import BaseDropoutEstimator

# A pilot is small and brief. The large epsilon keeps Adam from inflating faint gradients.
_PILOT: dict[str, Any] = {
    "hidden_layer_sizes": (64, 32),
    "dropout": 0.1,
    "learning_rate_init": 0.06,
    "epsilon": 0.01,
    "weight_decay": 0.05,
    "scale_features": False,
}
_PILOT_UPDATES, _PILOT_BATCH, _MOST_ROWS_TO_FOCUS_BY = 100, 128, 512


class Candidate(NamedTuple):
    """An unfitted `network`, with all the rows as it reads and weighs them."""

    network: BaseDropoutEstimator
    n_pilots: int
    X: Matrix
    y: np.ndarray
    sample_weight: np.ndarray
    groups: np.ndarray | None


class Member(NamedTuple):
    """A fitted `network`, and its logits or predictions for every row."""

    network: BaseDropoutEstimator
    outputs: np.ndarray


def fit_members(
    candidates: dict[int, Candidate],
    training_rows: Sequence[np.ndarray],
    generator: np.random.Generator,
    *,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> dict[int, list[Member] | DivergenceError]:
    """For each candidate, a member for each set of rows, or the error that stopped one."""
    tasks = [
        delayed(_fit_member)(candidate, rows, int(generator.integers(2**32)))
        for candidate in candidates.values()
        for rows in training_rows
    ]
    streams = verbose and get_active_backend(prefer="threads")[0].supports_return_generator
    parallel = Parallel(n_jobs, prefer="threads", return_as="generator" if streams else "list")
    results: Any = parallel(tasks)
    if verbose:
        results = list(tqdm(results, "Training", len(tasks), unit=" networks"))
    size = len(training_rows)
    by_candidate = (results[start : start + size] for start in range(0, len(tasks), size))
    return {
        key: next((each for each in members if isinstance(each, DivergenceError)), members)
        for key, members in zip(candidates, by_candidate, strict=True)
    }


def held_out_outputs(members: list[Member], folds: list[Fold]) -> np.ndarray:
    pairs = zip(members, folds, strict=True)
    return np.concatenate([member.outputs[rows] for member, (_, rows) in pairs])


def _fit_member(candidate: Candidate, rows: np.ndarray, seed: int) -> Member | DivergenceError:
    network, n_pilots, X, y, sample_weight, groups = candidate
    network = copy(network)
    network.random_state = seed if network.random_state is None else network.random_state
    # Weights of zero leave the other rows out without copying X or losing a class.
    fold_weights = np.zeros(len(y))
    fold_weights[rows] = sample_weight[rows]
    with one_blas_thread():
        try:
            factors = _focus(candidate, rows, seed) if n_pilots else None
            network.fit(X if factors is None else X * factors, y, fold_weights, groups=groups)
        except DivergenceError as error:
            return error
        # A member is never trained further, and the solver's moments would treble its size.
        network._state = state = replace(network._state, moments=network._state.moments[:0].copy())
        if factors is not None:
            state.unmasked_network().weights[0][...] *= factors[:, None]
        # Every member's logits are held at once, and there may be many classes.
        precision = np.float32 if state.architecture.loss.classifies else np.float64
        return Member(network, outputs_of(network, X).astype(precision, copy=False))


def outputs_of(network: BaseDropoutEstimator, X: Matrix) -> np.ndarray:
    """A classifier's logits or a regressor's predictions, on checked rows.

    In float32, they would depend on the batch, and lose a small spread around a large mean.
    """
    state, parts = network._state, []
    predictor, loss = state.predictor(), state.architecture.loss
    for chunk in Examples(X, scaling=state.scaling).chunks(predictor.widest_layer):
        outputs = forward(predictor, chunk.x.astype(np.float64, copy=False))[-1]
        parts.append(outputs if loss.classifies else loss.predictions(outputs))
    return np.concatenate(parts)


def _focus(candidate: Candidate, rows: np.ndarray, seed: int) -> np.ndarray:
    """A factor for each feature, from pilots that each start where the last one pointed."""
    generator = np.random.default_rng(seed)
    rows = generator.permutation(rows)[: _PILOT_UPDATES * _PILOT_BATCH]
    x, y, sample_weight = candidate.X[rows], candidate.y[rows], candidate.sample_weight[rows]
    factors = np.ones(x.shape[1], np.float32)
    for _ in range(candidate.n_pilots):
        pilot = type(candidate.network)(
            **_PILOT,
            max_steps=_PILOT_UPDATES,
            batch_size=min(max(len(rows) // 6, 32), _PILOT_BATCH),
            random_state=int(generator.integers(2**32)),
        )
        if class_weight := getattr(candidate.network, "class_weight", None):
            pilot.set_params(class_weight=class_weight)
        state = pilot.fit(x * factors, y, sample_weight)._state
        network, loss = state.masked_network(), state.architecture.loss
        factors = refocused(factors, network, loss, x[:_MOST_ROWS_TO_FOCUS_BY], generator)
    return factors
