"""The parameters that all three estimators share: declared once, and checked in `fit`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
import torch
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from skorch.callbacks import Callback

from ..network import ACTIVATIONS, Rates, Task
from ..training import SCHEDULES


class Rule(NamedTuple):
    """What a parameter accepts; `expected` completes "it must be ..."."""

    accepts: Callable[[Any], bool]
    expected: str

    def check(self, name: str, value: Any) -> None:
        if not self.accepts(value):
            raise ValueError(f"{name}={value!r} is not valid: it must be {self.expected}.")

    def or_else(self, special: str | None, meaning: str) -> "Rule":
        def accepts(value: Any) -> bool:
            return (isinstance(value, type(special)) and value == special) or self.accepts(value)

        return Rule(accepts, f"{self.expected}, or {special!r} {meaning}")


def one_of(*options: str) -> Rule:
    listed = ", ".join(map(repr, options))
    return Rule(lambda value: isinstance(value, str) and value in options, f"one of {listed}")


def _number(holds: Callable[[Any], bool], expected: str, kind: type = Real) -> Rule:
    # Each condition is false for NaN.
    return Rule(lambda v: isinstance(v, kind) and not isinstance(v, bool) and holds(v), expected)


def fraction(example: float) -> Rule:
    return _number(lambda value: 0 <= value < 1, f"a number in [0, 1), such as {example}")


def _positive(example: float) -> Rule:
    return _number(lambda value: 0 < value < np.inf, f"a positive number, such as {example}")


def _non_negative(example: float) -> Rule:
    return _number(lambda value: 0 <= value < np.inf, f"a number from 0 up, such as {example}")


def count(example: int) -> Rule:
    return _number(lambda value: value >= 1, f"an integer from 1 up, such as {example}", Integral)


def _are_widths(value: Any) -> bool:
    return all(
        map(
            count(1).accepts,
            value if isinstance(value, Sequence | np.ndarray) and np.iterable(value) else [value],
        )
    )


def _are_callbacks(value: Any) -> bool:
    return isinstance(value, list | tuple) and all(
        isinstance(entry[-1] if isinstance(entry, tuple) and len(entry) == 2 else entry, Callback)
        for entry in value
    )


def _is_seed(value: Any) -> bool:
    is_integer = isinstance(value, Integral) and 0 <= int(value) < 2**32
    return is_integer or isinstance(value, np.random.RandomState)


def seed_from(random_state: Any) -> int:
    return int(check_random_state(random_state).randint(2**63, dtype=np.int64))


_FLAG = Rule(lambda value: isinstance(value, bool | np.bool_), "True or False")


@dataclass(kw_only=True, eq=False, repr=False)
class Parameters(BaseEstimator):
    """`_documentation.py` says what each one means."""

    hidden_layer_sizes: Sequence[int] | int = (128, 128)
    activation: str = "relu"
    dropout: Rates = 0.1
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
    device: str | torch.device = "cpu"
    engine: str = "auto"

    # `dropout` and `nsdropout_p` are checked against the architecture, and `device` by torch.
    _rules: ClassVar[dict[str, Rule]] = {
        "hidden_layer_sizes": Rule(
            _are_widths, "a sequence of positive integers such as (128, 128), or () for no layer"
        ),
        "activation": one_of(*ACTIVATIONS),
        "penalty_lambda": _non_negative(0.25),
        "weight_decay": _non_negative(0.01).or_else("auto", "to suit the data"),
        "max_norm": _positive(3.0).or_else(None, "for no cap"),
        "solver": one_of("adam", "sgd"),
        "momentum": fraction(0.9),
        "beta_1": fraction(0.9),
        "beta_2": fraction(0.99),
        "epsilon": _positive(1e-8),
        "learning_rate_init": _positive(0.001),
        "learning_rate": one_of(*SCHEDULES)._replace(
            expected="the schedule, 'constant' or 'cosine'; the step size is learning_rate_init"
        ),
        "batch_size": count(64).or_else("auto", "to suit the data"),
        "max_iter": count(100).or_else(None, "for the default budget"),
        "max_steps": count(3000).or_else(None, "to count epochs"),
        "early_stopping": _FLAG,
        "n_iter_no_change": count(10),
        "tol": _non_negative(1e-4),
        "validation_fraction": _number(lambda v: 0 < v < 1, "a number in (0, 1), such as 0.2"),
        "warm_start": _FLAG,
        "random_state": Rule(_is_seed, "an integer in [0, 2**32) or a RandomState").or_else(
            None, "to vary"
        ),
        "verbose": Rule(lambda v: isinstance(v, Integral | np.bool_), "True, False or an integer"),
        "callbacks": Rule(
            _are_callbacks,
            "a list of skorch callback instances (scikit-learn's go to set_callbacks)",
        ).or_else(None, "for none"),
        "engine": one_of("auto", "compiled", "torch"),
    }

    def _check_parameters(self) -> None:
        for name, rule in self._rules.items():
            rule.check(name, getattr(self, name))

    def _tunes_regularization(self, task: Task) -> bool:
        """Whether "auto" runs trial fits. Whoever takes charge of training gets no decay."""
        in_charge = self.max_iter or self.max_steps or self.early_stopping or self.callbacks
        per_class = getattr(self, "nsdropout_mode", None) == "per_class"
        is_published_method = per_class and np.any(self.nsdropout_p)
        return self.weight_decay == "auto" and not (
            in_charge or is_published_method or task == "reconstruction"
        )

    def _uses_torch(self) -> bool:
        """Choose the engine, having checked that it can serve the device and the callbacks."""
        try:
            on_cpu = torch.device(self.device).type == "cpu"
            if not on_cpu and self.engine != "compiled":
                torch.zeros(1, device=self.device).item()
        except Exception as error:  # Each backend has its own way to say that it is absent.
            raise ValueError(
                f"device={self.device!r} is not available: {error}. Pass device='cpu', or install "
                "a build of torch that supports the device."
            ) from error
        if self.engine == "compiled" and (self.callbacks or not on_cpu):
            culprit = "skorch callbacks" if on_cpu else f"device={self.device!r}"
            raise ValueError(
                f"engine='compiled' cannot serve {culprit}: it runs on the CPU, many updates at a "
                "time. Pass engine='auto' to train with torch where that is needed."
            )
        return self.engine == "torch" or bool(self.callbacks) or not on_cpu
