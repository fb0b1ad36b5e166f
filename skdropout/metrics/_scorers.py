"""The measures as scikit-learn scorers."""

from collections.abc import Callable
from difflib import get_close_matches
from inspect import Parameter, signature
from typing import Any, Self

import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils.metadata_routing import MetadataRequest

from ..data import count
from ..network import LOSSES, Architecture
from ._complexity import sensitivity, sharpness, weight_norm
from ._gap import generalization_gap
from ._protocol import METRIC
from ._under_dropout import coadaptation, dropout_penalty

_MEASURES: dict[str, Callable[..., float]] = {
    "neg_coadaptation": coadaptation,
    "neg_dropout_penalty": dropout_penalty,
    "neg_generalization_gap": generalization_gap,
    "neg_sensitivity": sensitivity,
    "neg_sharpness": sharpness,
    "neg_weight_norm": weight_norm,
}


class MeasureScorer:
    """A measure, negated because searches maximize. `get_scorer` makes one."""

    def __init__(self, name: str, options: dict[str, Any]) -> None:
        self.name, self.options = name, options
        self._weight_request: bool | str | None = True

    def __call__(
        self, estimator: Any, X: Any, y: Any = None, *, sample_weight: Any = None
    ) -> float:
        return -_MEASURES[self.name](estimator, X, y, sample_weight=sample_weight, **self.options)

    def __repr__(self) -> str:
        options = "".join(f", {name}={value!r}" for name, value in self.options.items())
        return f"get_scorer({self.name!r}{options})"

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        """Under metadata routing, decline `sample_weight` or ask for it by another name."""
        self._weight_request = sample_weight
        return self

    def get_metadata_routing(self) -> MetadataRequest:
        request = MetadataRequest(owner=repr(self))
        request.score.add_request(param="sample_weight", alias=self._weight_request)
        return request

    def _accept_sample_weight(self) -> bool:
        """A search with a dict of scorers asks each one this."""
        return True


def get_scorer_names() -> list[str]:
    """The names that `get_scorer` accepts."""
    return list(_MEASURES)


def get_scorer(name: str, **options: Any) -> MeasureScorer:
    """A scorer for `scoring=`, which gives the negated measure. `options` go to the measure.

    >>> get_scorer("neg_generalization_gap", metric="loss")
    get_scorer('neg_generalization_gap', metric='loss')
    """
    if name not in _MEASURES:
        closest = get_close_matches(str(name), _MEASURES, n=1)
        guesses = "".join(f" Did you mean {guess!r}?" for guess in closest)
        raise ValueError(f"{name!r} is not one of the scorers {get_scorer_names()}.{guesses}")
    _check_options(name, options)
    return MeasureScorer(name, options)


def _check_options(name: str, options: dict[str, Any]) -> None:
    """A search turns a scorer's errors into NaN, so a bad option is best caught before it."""
    accepted = [
        parameter.name
        for parameter in signature(_MEASURES[name]).parameters.values()
        if parameter.kind is Parameter.KEYWORD_ONLY and parameter.name != "sample_weight"
    ]
    if unknown := sorted(options.keys() - accepted):
        raise TypeError(f"{name!r} does not take the options {unknown}. It takes {accepted}.")
    for option, rule in {"metric": METRIC, "n_samples": count(100)}.items():
        if option in options:
            rule.check(option, options[option])
    check_random_state(options.get("random_state"))
    if (rates := options.get("dropout")) is not None:
        # The number of sites is not known yet, so any is allowed.
        widths = (1,) * (np.size(rates) + 1)
        Architecture(widths, "identity", LOSSES["regression"]).site_rates("dropout", rates)
