"""What a parameter or an argument accepts, and the error for anything else."""

from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_random_state


class Constraint(NamedTuple):
    """What a parameter accepts; `expected` completes "it must be ..."."""

    accepts: Callable[[Any], bool]
    expected: str

    def check(self, name: str, value: Any) -> None:
        if not self.accepts(value):
            raise ValueError(f"{name}={value!r} is not valid: it must be {self.expected}.")

    def or_else(self, special: str | None, meaning: str) -> "Constraint":
        def accepts(value: Any) -> bool:
            return (isinstance(value, type(special)) and value == special) or self.accepts(value)

        return Constraint(accepts, f"{self.expected}, or {special!r} {meaning}")


def one_of(*options: str) -> Constraint:
    listed = ", ".join(map(repr, options))
    return Constraint(lambda value: isinstance(value, str) and value in options, f"one of {listed}")


def number(holds: Callable[[Any], bool], expected: str, kind: type = Real) -> Constraint:
    # Each condition is false for NaN.
    return Constraint(
        lambda v: isinstance(v, kind) and not isinstance(v, bool) and holds(v), expected
    )


def fraction(example: float) -> Constraint:
    return number(lambda value: 0 <= value < 1, f"a number in [0, 1), such as {example}")


def positive(example: float) -> Constraint:
    return number(lambda value: 0 < value < np.inf, f"a positive number, such as {example}")


def non_negative(example: float) -> Constraint:
    return number(lambda value: 0 <= value < np.inf, f"a number from 0 up, such as {example}")


def count(example: int) -> Constraint:
    return number(lambda value: value >= 1, f"an integer from 1 up, such as {example}", Integral)


def _is_seed(value: Any) -> bool:
    is_integer = isinstance(value, Integral) and 0 <= int(value) < 2**32
    return is_integer or isinstance(value, np.random.RandomState)


def seed_from(random_state: Any) -> int:
    return int(check_random_state(random_state).randint(2**63, dtype=np.int64))


FLAG = Constraint(lambda value: isinstance(value, bool | np.bool_), "True or False")
SEED = Constraint(_is_seed, "an integer in [0, 2**32) or a RandomState").or_else(None, "to vary")
