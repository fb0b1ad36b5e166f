"""The measures as scikit-learn scorers."""

from collections.abc import Callable
from difflib import get_close_matches
from functools import partial
from inspect import Parameter, signature
from typing import Any, Self

import numpy as np
from sklearn.metrics._scorer import _BaseScorer
from sklearn.utils import check_random_state
from sklearn.utils.metadata_routing import MetadataRequest

from ..network import LOSSES, Architecture
from ._autoencoder import CORRUPTIONS, anomaly_roc_auc, denoising_error
from ._complexity import sensitivity, sharpness, weight_norm
from ._gap import generalization_gap
from ._under_dropout import coadaptation, dropout_penalty
from .adapters import METRIC, N_SAMPLES

_FOR_ANY_NETWORK: dict[str, Callable[..., float]] = {
    "neg_coadaptation": coadaptation,
    "neg_dropout_penalty": dropout_penalty,
    "neg_generalization_gap": generalization_gap,
    "neg_sensitivity": sensitivity,
    "neg_sharpness": sharpness,
    "neg_weight_norm": weight_norm,
}
_MEASURES: dict[str, Callable[..., float]] = {
    **_FOR_ANY_NETWORK,
    "anomaly_roc_auc": anomaly_roc_auc,
    "neg_denoising_error": denoising_error,
}
_OPTIONS = {"metric": METRIC, "n_samples": N_SAMPLES, **CORRUPTIONS}


# ScoringMonitor expects any callable of another class to return a dict of scores.
class MeasureScorer(_BaseScorer):
    """A measure, negated if lower is better, because searches maximize. `get_scorer` makes one."""

    _response_method = "predict"

    def __init__(self, name: str, options: dict[str, Any]) -> None:
        self.name, self.options = name, options
        self._weight_request: bool | str | None = True

    def __call__(
        self, estimator: Any, X: Any, y: Any = None, *, sample_weight: Any = None
    ) -> float:
        value = _MEASURES[self.name](estimator, X, y, sample_weight=sample_weight, **self.options)
        return -value if self.name.startswith("neg_") else value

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

    @property
    def _score_func(self) -> Any:
        """skorch's scoring callbacks name their column after this."""
        function: Any = partial(self)
        function.__name__ = self.name
        return function

    # A search with a dict of scorers calls these two.

    def _accept_sample_weight(self) -> bool:
        return True

    def _score(self, method_caller: Any, *arguments: Any, **options: Any) -> float:
        return self(*arguments, **options)


def get_scorer_names(*, autoencoder: bool = False) -> list[str]:
    """The names that `get_scorer` accepts.

    Parameters
    ----------
    autoencoder : bool, default=False
        Whether to add the two that only an autoencoder has, to the six that every network has.

    Returns
    -------
    list of str

    Examples
    --------
    >>> get_scorer_names(autoencoder=True)[-3:]
    ['neg_weight_norm', 'anomaly_roc_auc', 'neg_denoising_error']
    """
    return list(_MEASURES if autoencoder else _FOR_ANY_NETWORK)


def get_scorer(name: str, **options: Any) -> MeasureScorer:
    """A measure as a picklable scorer, for `scoring=` in searches, curves and `ScoringMonitor`.

    Parameters
    ----------
    name : str
        A function of `skdropout.metrics`, with the prefix ``neg_`` if lower is better: the scorer
        then negates it. `get_scorer_names` lists them.
    **options : dict
        Passed on to that function. They are checked at once.

    Returns
    -------
    callable
        Called as ``scorer(estimator, X, y=None, *, sample_weight=None)``.

    Examples
    --------
    >>> get_scorer("neg_generalization_gap", metric="loss")
    get_scorer('neg_generalization_gap', metric='loss')
    """
    if name not in _MEASURES:
        closest = get_close_matches(str(name), _MEASURES, n=1)
        guesses = "".join(f" Did you mean {guess!r}?" for guess in closest)
        raise ValueError(f"{name!r} is not one of the scorers {list(_MEASURES)}.{guesses}")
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
    for option, rule in _OPTIONS.items():
        if option in options:
            rule.check(option, options[option])
    check_random_state(options.get("random_state"))
    if (rates := options.get("dropout")) is not None:
        # The number of sites is not known yet, so any is allowed.
        widths = (1,) * (np.size(rates) + 1)
        Architecture(widths, "identity", LOSSES["regression"]).site_rates("dropout", rates)
