"""Sizes beyond which a study is surely a slip, and would fill the memory before its first fit."""

_LIMITS = {"candidates": 10_000, "splits": 10_000, "training sizes": 1000, "fits": 1_000_000}

MOST_SPLITS = _LIMITS["splits"]


def check_count(count: int, what: str, argument: str) -> None:
    """Refuse more of `what` than a study takes."""
    if count > _LIMITS[what]:
        raise ValueError(
            f"A study takes at most {_LIMITS[what]:,} {what}, and this one has more. "
            f"Ask for fewer with {argument}."
        )
