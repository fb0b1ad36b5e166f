"""How the kernel's functions are compiled."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit

# Python's literals are float64, and would halve the width of every vector loop that they touch.
ZERO, HALF, ONE, TWO = np.float32(0), np.float32(0.5), np.float32(1), np.float32(2)

OPTIONS: dict[str, Any] = {
    # Not "nnan" or "ninf": a diverging fit must still produce the NaN that gives it away.
    "fastmath": {"contract", "reassoc", "nsz", "arcp"},
    "error_model": "numpy",
    "_nrt": False,  # The kernel allocates nothing, so it need not count references to arrays.
    "no_cfunc_wrapper": True,
}

jit: Callable[..., Any] = njit(no_cpython_wrapper=True, **OPTIONS)  # type: ignore[call-overload]
# Each level of calls compiles all that is below it again, so callers with one call site merge.
inlined: Callable[..., Any] = njit(inline="always")


@jit
def flushed(value: np.float32, smallest: np.float32) -> np.float32:
    """Round a vanishing value to zero before it decays into a slow denormal. NaN passes."""
    return ZERO if abs(value) < smallest else value
