"""A CV estimator's fit: train the candidates on the folds, blend them, and keep the chosen."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from sklearn.exceptions import FitFailedWarning

from ...network import Metric, Tally
from ...training import DivergenceError
from ...tuning import Blend, Fold, blend, outputs_for
from ._candidates import Params
from ._ensemble import Ensemble
from ._fitting import Candidate, Member, held_out_outputs
from ._problem import Problem
from ._results import summarize

Fits: TypeAlias = dict[int, list[Member] | DivergenceError]
Train: TypeAlias = Callable[[dict[int, Candidate], list[np.ndarray]], Fits]


class Outcome(NamedTuple):
    ensemble: Ensemble
    summary: dict[str, Any]
    training_metrics: dict[str, float]
    held_rows: np.ndarray  # Of each fold in turn.
    held_outputs: np.ndarray  # The blend of the candidates' outputs on them.


def search(problem: Problem, all_params: list[Params], folds: list[Fold], train: Train) -> Outcome:
    candidates, encoders = zip(*map(problem.candidate, all_params), strict=True)
    kept_rows = [kept for kept, _ in folds]
    members = _without_failures(train(dict(enumerate(candidates)), kept_rows), all_params)

    held = replace(problem.weighted, rows=np.concatenate([rows for _, rows in folds]))
    outputs = [held_out_outputs(each, folds) for each in members.values()]
    # Time-ordered folds never train on the latest rows, which matter most.
    trains_again = not np.isin(problem.weighted.indices, np.concatenate(kept_rows)).all()
    # Their drift would pass for a weak signal, and a Poisson network's last layer cannot shrink.
    is_poisson = any(each[0].network.out_activation_ == "exp" for each in members.values())
    mix = blend(problem.loss, outputs, held, may_shrink=not (trains_again or is_poisson))
    summary = summarize(all_params, list(members), mix, problem.loss, held, folds)

    places = {k: place for place, k in enumerate(members) if mix.weights[place]}
    if trains_again:
        all_rows = [problem.weighted.indices] * len(folds)
        members = _without_failures(train({k: candidates[k] for k in places}, all_rows), all_params)
    keys = [k for k in places for _ in members.get(k, ())]
    chosen = [_adjusted(each, mix, places[k]) for k in places for each in members.get(k, ())]
    weights = mix.weights[[places[k] for k in keys]]
    weights /= weights.sum()
    return Outcome(
        Ensemble.of([encoders[k] for k in keys], [each.network for each in chosen], weights),
        summary,
        _training_metrics(problem, chosen, weights),
        held.indices,
        np.tensordot(mix.weights * mix.factors, outputs, 1) + mix.offset,
    )


def _without_failures(fits: Fits, all_params: list[Params]) -> dict[int, list[Member]]:
    errors = {k: fit for k, fit in fits.items() if isinstance(fit, DivergenceError)}
    for k, error in errors.items():
        if len(errors) == len(fits):
            raise error
        warnings.warn(f"{all_params[k]} is left out. {error}", FitFailedWarning, stacklevel=5)
    return {k: fit for k, fit in fits.items() if isinstance(fit, list)}


def _adjusted(member: Member, mix: Blend, place: int) -> Member:
    """The member with the blend's change to its outputs built into its last layer."""
    factor, (network, outputs) = mix.factors[place], member
    scale, shift = network._state.output_units
    offset = (mix.offset - (1 - factor) * shift) / scale
    network._state = network._state.with_scaled_outputs(factor, offset)
    return Member(network, factor * outputs + mix.offset)


def _training_metrics(
    problem: Problem, members: list[Member], weights: np.ndarray
) -> dict[str, float]:
    loss, examples = problem.loss, problem.examples
    pairs = zip(members, weights, strict=True)
    parts = (
        weight * loss.predictions(np.asfortranarray(each.outputs, np.float64))
        for each, weight in pairs
    )
    outputs = outputs_for(loss, sum(parts, np.zeros(())))
    is_binary = members[0].network._state.architecture.is_binary
    metrics: list[Metric] = ["score", "loss", "roc_auc"] if is_binary else ["score", "loss"]
    tally = Tally(loss, examples, metrics)
    tally.add(examples.take(examples.indices), outputs[examples.indices])
    return {metric: tally.value(metric) for metric in metrics}
