"""Timing rivals side by side."""

import time
from statistics import median

import pandas as pd


def race(rivals, rounds=5):
    """Each rival's median seconds. They take turns, after a warm-up that absorbs any compiling."""
    seconds = {name: [] for name in rivals}
    for _ in range(rounds + 1):
        for name, rival in rivals.items():
            start = time.perf_counter()
            rival()
            seconds[name].append(time.perf_counter() - start)
    return {name: median(times[1:]) for name, times in seconds.items()}


def duration(seconds):
    scale, unit = (1, "s") if seconds > 0.99 else (1e3, "ms") if seconds > 99e-5 else (1e6, "µs")
    return f"{seconds * scale:.3g} {unit}"


def times(ratio):
    return f"{ratio:.0f}×" if ratio >= 10 else f"{ratio:.2f}×"


def as_table(comparisons):
    return pd.DataFrame(
        [
            (what, duration(our_time), other, duration(other_time), times(other_time / our_time))
            for what, our_time, other, other_time in comparisons
        ],
        columns=["Call", "Time", "Against", "Its time", "Our speed"],
    )
