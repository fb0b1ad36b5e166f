"""Refusing work that cannot be held in memory, before the operating system has to."""

import psutil

_NOT_WORTH_CHECKING = 2**26
_GIB = 2**30


def check_memory(work: str, needs: dict[str, int], cure: str) -> None:
    """Refuse `work` if its `needs`, in bytes by purpose, exceed the memory that is available."""
    total = sum(needs.values())
    if total < _NOT_WORTH_CHECKING or total <= (available := psutil.virtual_memory().available):
        return
    parts = " and ".join(f"{size / _GIB:,.1f} GiB for {purpose}" for purpose, size in needs.items())
    raise MemoryError(
        f"{work} needs about {total / _GIB:,.1f} GiB of memory and {available / _GIB:,.1f} GiB is "
        f"available: {parts}. {cure}"
    )
