"""The parameters that all three estimators share: declared once, and checked in `fit`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, ClassVar, Literal

import numpy as np
from sklearn.base import BaseEstimator

from ..data import FLAG, SEED, Constraint, count, fraction, non_negative, number, one_of, positive
from ..network import ACTIVATIONS, NOISES, Rates
from ..training import SCHEDULES


def _are_widths(value: Any) -> bool:
    is_sequence = isinstance(value, Sequence | np.ndarray) and np.iterable(value)
    return all(map(count(1).accepts, value if is_sequence else [value]))


def _are_callbacks(value: Any) -> bool:
    from skorch.callbacks import Callback

    return isinstance(value, list | tuple) and all(
        isinstance(entry[-1] if isinstance(entry, tuple) and len(entry) == 2 else entry, Callback)
        for entry in value
    )


@dataclass(kw_only=True, eq=False, repr=False)
class Parameters(BaseEstimator):
    """`_documentation.py` says what each one means."""

    hidden_layer_sizes: Sequence[int] | int = field(default=(128, 128), kw_only=False)
    activation: str = field(default="relu", kw_only=False)
    scale_features: bool | Literal["auto"] = "auto"
    dropout: Rates = 0.1
    noise: str = "bernoulli"
    nsdropout_p: Rates = 0.0
    penalty_lambda: float = 0.0
    weight_decay: float | Literal["auto"] = "auto"
    max_norm: float | None = None
    solver: str = "adam"
    momentum: float = 0.9
    beta_1: float = 0.9
    beta_2: float = 0.99
    epsilon: float = 1e-8
    learning_rate_init: float = 0.004
    learning_rate: str = "cosine"
    batch_size: int | Literal["auto"] = "auto"
    max_iter: int | None = None
    max_steps: int | None = None
    early_stopping: bool = False
    n_iter_no_change: int = 10
    tol: float = 1e-4
    validation_fraction: float = 0.2
    warm_start: bool = False
    random_state: int | np.random.RandomState | None = None
    verbose: int = 0
    callbacks: Sequence[Any] | None = None
    device: Any = "cpu"
    engine: str = "auto"

    # `dropout` and `nsdropout_p` are checked against the architecture, and `device` by torch.
    _constraints: ClassVar[dict[str, Constraint]] = {
        "hidden_layer_sizes": Constraint(
            _are_widths, "a sequence of positive integers such as (128, 128), or () for no layer"
        ),
        "activation": one_of(*ACTIVATIONS),
        "scale_features": FLAG.or_else("auto", "to scale a table that needs it"),
        "noise": one_of(*NOISES),
        "penalty_lambda": non_negative(0.25),
        "weight_decay": non_negative(0.01).or_else("auto", "to suit the data"),
        "max_norm": positive(3.0).or_else(None, "for no cap"),
        "solver": one_of("adam", "sgd"),
        "momentum": fraction(0.9),
        "beta_1": fraction(0.9),
        "beta_2": fraction(0.99),
        "epsilon": positive(1e-8),
        "learning_rate_init": positive(0.001),
        "learning_rate": one_of(*SCHEDULES)._replace(
            expected="the schedule, 'constant' or 'cosine'; the step size is learning_rate_init"
        ),
        "batch_size": count(64).or_else("auto", "to suit the data"),
        "max_iter": count(100).or_else(None, "for the default budget"),
        "max_steps": count(3000).or_else(None, "to count epochs"),
        "early_stopping": FLAG,
        "n_iter_no_change": count(10),
        "tol": non_negative(1e-4),
        "validation_fraction": number(lambda v: 0 < v < 1, "a number in (0, 1), such as 0.2"),
        "warm_start": FLAG,
        "random_state": SEED,
        "verbose": Constraint(
            lambda v: isinstance(v, Integral | np.bool_), "True, False or an integer"
        ),
        "callbacks": Constraint(
            _are_callbacks,
            "a list of skorch callback instances (scikit-learn's go to set_callbacks)",
        ).or_else(None, "for none"),
        "engine": one_of("auto", "compiled", "torch"),
    }

    def _check_parameters(self) -> None:
        for name, constraint in self._constraints.items():
            constraint.check(name, getattr(self, name))


@dataclass(kw_only=True, eq=False, repr=False)
class SupervisedParameters(Parameters):
    output_shrinkage: float | Literal["auto"] = "auto"

    _constraints: ClassVar[dict[str, Constraint]] = Parameters._constraints | {
        "output_shrinkage": fraction(0.2).or_else("auto", "to leave it to the trials"),
    }
