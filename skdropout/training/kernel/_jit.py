"""How the kernel's functions are compiled."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit

# Python's literals are float64, and would halve the width of every vector loop that they touch.
ZERO, HALF, ONE, TWO = np.float32(0), np.float32(0.5), np.float32(1), np.float32(2)


_OPTIONS: dict[str, Any] = {
    # Not "nnan" or "ninf": a diverging fit must still produce the NaN that gives it away.
    "fastmath": {"contract", "reassoc", "nsz", "arcp"},
    "error_model": "numpy",
    "no_cpython_wrapper": True,  # Only the kernel calls these functions.
    "no_cfunc_wrapper": True,
}

# Counting references to array views would take a tenth of a small update, so only the functions
# that build lists or return arrays do it.
jit: Callable[..., Any] = njit(_nrt=False, **_OPTIONS)  # type: ignore[call-overload]
counting_jit: Callable[..., Any] = njit(**_OPTIONS)


@jit
def flushed(value: np.float32, smallest: np.float32) -> np.float32:
    """Round a vanishing value to zero before it decays into a slow denormal. NaN passes."""
    return ZERO if abs(value) < smallest else value
