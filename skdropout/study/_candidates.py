"""The models that a study compares, and their names."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sklearn.base import clone
from sklearn.model_selection import ParameterGrid

from ._limits import check_count
from .result import plain_value

ParamGrid = Mapping[str, Sequence[Any]] | Sequence[Mapping[str, Sequence[Any]]]


@dataclass(frozen=True)
class Candidate:
    """An unfitted estimator with one point of the grid applied."""

    label: str
    name: str  # Its estimator's key in a dict, or empty.
    params: dict[str, Any]
    estimator: Any
    unset_seeds: tuple[str, ...]

    def seeded(self, seed: int) -> Any:
        """Return a fresh copy in which every `random_state` that was None has a value."""
        # Distinct values, or the twin members of an ensemble would become one model.
        seeds = {name: seed + offset for offset, name in enumerate(self.unset_seeds)}
        return clone(self.estimator).set_params(**seeds)


def make_candidates(estimator: Any, param_grid: ParamGrid | None) -> list[Candidate]:
    """Cross an estimator, or a dict of named ones, with the grid."""
    if isinstance(estimator, list | tuple):
        raise TypeError(
            f"estimator is a {type(estimator).__name__}, which gives its models no names. "
            'Pass a dict, as in {"network": DropoutClassifier(), "linear": LogisticRegression()}.'
        )
    named = estimator if isinstance(estimator, Mapping) else {"": estimator}
    grid = ParameterGrid({} if param_grid is None else param_grid)
    check_count(len(named) * len(grid), "candidates", "param_grid")
    if not named or not grid:
        raise ValueError(
            f"{estimator=} and {param_grid=} leave nothing to fit. "
            "Pass at least one estimator, and param_grid=None to fit it as it is."
        )
    short_names = _short_names({name for params in grid for name in params})

    candidates = []
    times_used: Counter[str] = Counter()
    for model_name, model in named.items():
        for params in grid:
            configured = clone(model).set_params(**clone(params, safe=False))
            plain = {name: plain_value(value) for name, value in params.items()}
            parts = [str(model_name), *(f"{short_names[k]}={v}" for k, v in plain.items())]
            label = ", ".join(filter(None, parts)) or type(model).__name__
            times_used[label] += 1
            if times_used[label] > 1:
                label += f" #{times_used[label]}"
            candidates.append(
                Candidate(label, str(model_name), plain, configured, _unset_seeds(configured))
            )
    return candidates


def _short_names(names: set[str]) -> dict[str, str]:
    """Strip the pipeline prefix from each parameter that stays unambiguous without it."""
    last = {name: name.rpartition("__")[2] for name in names}
    counts = Counter(last.values())
    return {name: short if counts[short] == 1 else name for name, short in last.items()}


def _unset_seeds(estimator: Any) -> tuple[str, ...]:
    return tuple(
        name
        for name, value in sorted(estimator.get_params(deep=True).items())
        if name.rpartition("__")[2] == "random_state" and value is None
    )
