"""Random dropout masks and noise as a pure function of seed, step, site and position.

The same integer arithmetic runs inside the kernel and on int64 tensors on any device, so both
engines draw the same masks and neither keeps a generator.
"""

from typing import Any

import numpy as np
from numba.extending import overload, register_jitable

from ._jit import HALF, ONE

# The normal quantile of (1 + u) / 2 is about u times this polynomial in (1 - u^2)^(1/4). It is a
# least-squares fit, rescaled to variance 1, whose distribution function is right to within 0.0006.
_QUANTILE = tuple(
    map(np.float32, [-10.324406, 33.451906, -43.06795, 29.275839, -13.221284, 5.128081])
)
_SPACING = np.float32(2**-24)


@register_jitable
def _scramble(counter: Any, first_key: int, second_key: int) -> Any:
    """Hash to 32 bits. The multipliers, from Wellons's hash prospector, cannot overflow int64."""
    bits = _low_32_bits(counter + first_key)
    bits = _low_32_bits((bits ^ (bits >> 16)) * 0x21F0AAAD)
    # Without a second key, every step would read a window of one and the same sequence.
    bits = _low_32_bits(bits ^ second_key)
    bits = _low_32_bits((bits ^ (bits >> 15)) * 0x735A2D97)
    return _low_32_bits(bits ^ (bits >> 15))


@register_jitable
def mask_key(seed: int, step: Any, site: int, rate: float) -> tuple[Any, ...]:
    """What `is_kept` needs to know about one site in one update, or in a tensor of updates."""
    low, high = seed & 0xFFFFFFFF, seed >> 32
    first = _scramble(step, low, _scramble(2 * site, high, low))
    second = _scramble(step, high, _scramble(2 * site + 1, low, high))
    return first, second, int(rate * 2**32)


@register_jitable
def is_kept(position: Any, key: tuple[Any, ...]) -> Any:
    """Whether the unit at `position`, which is row in the batch * width + column, is kept.

    Batchwise dropout gives every row the mask of the first.
    """
    return _scramble(position, key[0], key[1]) >= _low_32_bits(key[2])


@register_jitable
def standard_normal(position: Any, key: tuple[Any, ...]) -> Any:
    """A float32 draw for `position`, with no logarithm, which would not vectorize."""
    u = _to_float32(((_scramble(position, key[0], key[1]) >> 7) | 1) - 2**24) * _SPACING
    root = (((ONE - u) * (ONE + u)) ** HALF) ** HALF
    a, b, c, d, e, f = _QUANTILE
    return u * (((((root * a + b) * root + c) * root + d) * root + e) * root + f)


def _low_32_bits(integers: Any) -> Any:
    return integers & 0xFFFFFFFF


@overload(_low_32_bits)
def _low_32_bits_in_the_kernel(integers: Any) -> Any:
    def convert(integers: Any) -> Any:
        return np.uint32(integers)  # Twice as many of these fit in a vector.

    return convert


def _to_float32(integers: Any) -> Any:
    return integers.float()


@overload(_to_float32)
def _to_float32_in_the_kernel(integers: Any) -> Any:
    def convert(integers: Any) -> Any:
        return np.float32(np.int32(integers))

    return convert
