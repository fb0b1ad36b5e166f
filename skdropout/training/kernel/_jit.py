"""How the kernel's functions are compiled."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit

# Not "nnan" or "ninf": a diverging fit must still produce the NaN that gives it away.
OPTIONS: dict[str, Any] = {
    "fastmath": {"contract", "reassoc", "nsz", "arcp"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}

# Python's literals are float64, and would halve the width of every vector loop that they touch.
ZERO, HALF, ONE, TWO = np.float32([0, 0.5, 1, 2])


def jit(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only the kernel calls."""
    return njit(no_cpython_wrapper=True, **OPTIONS)(function)


@jit
def flushed(value: np.float32, smallest: np.float32) -> np.float32:
    """Round a vanishing value to zero before it decays into a slow denormal. NaN passes."""
    return ZERO if abs(value) < smallest else value
