"""What a measure needs of a model."""

from numbers import Integral
from typing import Any, NamedTuple, NoReturn, Protocol, get_args

import numpy as np

from ...data import number, one_of, seed_from
from ...network import Metric, Rates

_MOST_SAMPLES = 100_000

METRIC = one_of(*get_args(Metric))
N_SAMPLES = number(
    lambda value: 1 <= value <= _MOST_SAMPLES,
    f"an integer from 1 up to the limit of {_MOST_SAMPLES:,}, such as 100",
    Integral,
)


class Sampling(NamedTuple):
    """How to run a network with dropout on. `dropout=None` means the rates of training."""

    dropout: Rates | None
    n_samples: int
    seed: int

    @classmethod
    def of(cls, dropout: Rates | None, n_samples: int, random_state: Any) -> "Sampling":
        N_SAMPLES.check("n_samples", n_samples)
        return cls(dropout, int(n_samples), seed_from(random_state))


class Measurable(Protocol):
    """`X`, `y` and `sample_weight` are as the user passes them to the outermost estimator."""

    def weight_norm(self) -> float: ...

    def sharpness(self, X: Any, sample_weight: Any) -> float: ...

    def sensitivity(self, X: Any, sample_weight: Any) -> float: ...

    def score(self, X: Any, y: Any, sample_weight: Any, metric: Metric) -> float: ...

    def training_score(self, metric: Metric) -> float:
        """The metric on the rows trained on, or NaN if the fit did not record it."""

    def changes_under_dropout(
        self, X: Any, y: Any, sample_weight: Any, metric: Metric, sampling: Sampling
    ) -> np.ndarray:
        """The metric in each pass with dropout on, minus the metric without."""

    def is_random(self, X: Any, dropout: Rates | None) -> bool:
        """Whether two samples of the predictions can differ."""

    def sample_predictions(self, X: Any, sampling: Sampling) -> np.ndarray: ...


def deterioration(change: Any, metric: Metric) -> Any:
    """A change in the metric, signed so that positive means worse."""
    return change if metric == "loss" else 0 - change


def refuse_unrecorded_gap(model: Any) -> NoReturn:
    raise ValueError(
        f"{type(model).__name__} keeps no score on its training rows, which the gap needs. Wrap it "
        "before fitting: skdropout.RecordTrainingScore(estimator).fit(X, y)."
    )
