"""Random dropout masks as a pure function of seed, step, site and position.

The same integer arithmetic runs inside the kernel and on int64 tensors on any device, so both
engines draw the same masks and neither keeps a generator.
"""

from typing import Any

from numba.extending import register_jitable

_LOW_32_BITS = 0xFFFFFFFF


@register_jitable
def _scramble(counter: Any, first_key: int, second_key: int) -> Any:
    """Hash to 32 bits. The multipliers, from Wellons's hash prospector, cannot overflow int64."""
    bits = (counter + first_key) & _LOW_32_BITS
    bits = ((bits ^ (bits >> 16)) * 0x21F0AAAD) & _LOW_32_BITS
    # Without a second key, every step would read a window of one and the same sequence.
    bits = bits ^ (second_key & _LOW_32_BITS)
    bits = ((bits ^ (bits >> 15)) * 0x735A2D97) & _LOW_32_BITS
    return bits ^ (bits >> 15)


@register_jitable
def mask_key(seed: int, step: int, site: int, rate: float) -> tuple[int, int, int]:
    """What `is_kept` needs to know about one site in one update."""
    low, high = seed & _LOW_32_BITS, seed >> 32
    first = _scramble(step, low, _scramble(2 * site, high, low))
    second = _scramble(step, high, _scramble(2 * site + 1, low, high))
    return first, second, int(rate * 2**32)


@register_jitable
def is_kept(position: Any, key: tuple[int, int, int]) -> Any:
    """Whether the unit at `position`, which is row in the batch * width + column, is kept."""
    return _scramble(position, key[0], key[1]) >= (key[2] & _LOW_32_BITS)
