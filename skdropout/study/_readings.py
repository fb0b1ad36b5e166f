"""What a study reads off each fitted model: its scores and measures."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import check_scoring
from sklearn.pipeline import Pipeline

from .. import metrics

Measures = str | Iterable[str] | Mapping[str, Mapping[str, Any]]
Rows = tuple[Any, ...]  # (X, y), or (X,) when there is no target.

# Sharpness and the penalty describe the training loss, so they are taken on the training rows.
_MEASURE_SIDES = {
    "weight_norm": "test",
    "sharpness": "train",
    "sensitivity": "test",
    "coadaptation": "test",
    "dropout_penalty": "train",
}
_SIDES = ("train", "test")
_RECORDS = {"n_updates": "n_updates_", "weight_decay": "weight_decay_"}
_USUAL_SCORES = {ClassifierMixin.score: "accuracy", RegressorMixin.score: "r2"}


@dataclass(frozen=True)
class Readings:
    """The scorers, with the main one under the key "score", and each measure's options."""

    scorers: dict[str, Callable[..., float]]
    measures: dict[str, dict[str, Any]]

    @property
    def columns(self) -> list[str]:
        """Name the readings, in the order of the study's table."""
        scores = [f"{side}_{name}" for name in self.scorers for side in _SIDES]
        return [
            *scores,
            "constant_score",
            "fit_time",
            *_RECORDS,
            "generalization_gap",
            *self.measures,
        ]

    def of(self, model: Any, rows: dict[str, Rows]) -> Iterator[tuple[str, Callable[[], float]]]:
        """Yield each column that applies to the model, with a function that computes it."""
        for name, scorer in self.scorers.items():
            for side in rows:
                yield f"{side}_{name}", partial(scorer, model, *rows[side])
        network = metrics.unwrap(model).model
        for column, attribute in _RECORDS.items():
            if hasattr(network, attribute):
                yield column, partial(getattr, network, attribute)
        if metrics.is_measurable(model):
            for name, options in self.measures.items():
                if (side := _MEASURE_SIDES[name]) in rows:
                    yield name, partial(getattr(metrics, name), model, *rows[side], **options)


def make_scorers(scoring: Any, estimators: list[Any]) -> tuple[str, dict[str, Any]]:
    """Return the main score's name, and the scorers by the suffix of their columns."""
    if scoring is None:
        named, scoring = {name_of_own_score(estimators) or "score": None}, [None]
    elif isinstance(scoring, Mapping):
        named = dict(scoring)
    elif isinstance(scoring, list | tuple):
        named = {_scorer_name(scorer): scorer for scorer in scoring}
    else:
        named, scoring = {_scorer_name(scoring): scoring}, [scoring]
    if not named or len(named) < len(scoring) or {"score", "size"} & set(list(named)[1:]):
        raise ValueError(
            f"{scoring=} must name at least one scorer, each once, and the names 'score' and "
            "'size' are taken by the table. Pass a dict of distinct names to scorers."
        )

    def check(scorer: Any) -> Any:
        if scorer is not None:
            return check_scoring(scoring=scorer)
        for estimator in estimators:
            check_scoring(estimator)  # Refuses an estimator that has no score method.
        return own_score

    (main_name, main), *others = named.items()
    return str(main_name), {"score": check(main)} | {name: check(s) for name, s in others}


def select_measures(measures: Measures) -> dict[str, dict[str, Any]]:
    """Return the options of each chosen measure, after checking names and options."""
    if isinstance(measures, str):
        measures = list(_MEASURE_SIDES) if measures == "all" else [measures]
    if not isinstance(measures, Iterable):
        raise TypeError(
            f"{measures=} names no measures. Pass 'all', a list of names, or () for none."
        )
    chosen = dict(measures) if isinstance(measures, Mapping) else {name: {} for name in measures}
    if chosen.pop("generalization_gap", None):
        raise ValueError(
            "measures gives options for 'generalization_gap', but a study's gap follows its "
            "main score. Choose that with scoring=."
        )
    for name, options in chosen.items():
        if name not in _MEASURE_SIDES:
            raise ValueError(
                f"measures holds {name!r}, which is not a measure. Choose from "
                f"{list(_MEASURE_SIDES)}, or pass a scorer of your own in scoring=."
            )
        metrics.get_scorer(f"neg_{name}", **options)  # Refuses bad options.
    return {name: dict(options) for name, options in chosen.items()}


def _scorer_name(scorer: Any) -> str:
    return scorer if isinstance(scorer, str) else getattr(scorer, "__name__", "score")


def name_of_own_score(estimators: list[Any]) -> str | None:
    """Return the scorer that every estimator's `score` amounts to, if that is known."""
    names = set()
    for estimator in estimators:
        while isinstance(estimator, Pipeline):
            estimator = estimator.steps[-1][1]
        names.add(_USUAL_SCORES.get(getattr(type(estimator), "score", None)))
    return names.pop() if len(names) == 1 else None


def own_score(estimator: Any, *rows: Any) -> float:
    return estimator.score(*rows)
