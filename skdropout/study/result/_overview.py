"""The table that a study prints."""

from typing import Any

import pandas as pd

_CONSTANT = "(best constant)"
_WARNING = "worse than constant"


def overview(results: pd.DataFrame, comparison: pd.DataFrame) -> pd.DataFrame:
    """Tabulate, as text, the mean score and the verdict of each size and candidate."""
    verdicts = {(row.train_size, row.candidate): row for row in comparison.itertuples()}
    # About three significant digits, whatever the units of the score.
    typical = results["test_score"].abs().median()
    digits = next((d for d in range(9) if typical * 10**d >= 100), 3)

    rows = {}
    for size, fits in results.groupby("train_size"):
        constant = fits["constant_score"].mean() if "constant_score" in fits else float("nan")
        means = fits.groupby("candidate", sort=False)[["test_score", "generalization_gap"]].mean()
        for label, score, gap in means.itertuples():
            row = {"score": _text(score, digits), "gap": _text(gap, digits)}
            row |= _judged(verdicts.get((size, label)), digits)
            rows[size, label] = row | ({"note": _WARNING} if score < constant else {})
        if pd.notna(constant):
            rows[size, _CONSTANT] = {"score": _text(constant, digits)}
    index = pd.MultiIndex.from_tuples(rows, names=["train_size", "candidate"])
    return pd.DataFrame(list(rows.values()), index=index).fillna("")


def _judged(row: Any, digits: int) -> dict[str, str]:
    if row is None:
        return {"difference": "", "95% interval": "", "verdict": ""}
    # The verdict turns on the signs of the ends, so neither may be rounded to zero.
    low, high = (
        f"{end:+.1g}" if end and not round(end, digits) else _text(end, digits, "+")
        for end in (row.ci_low, row.ci_high)
    )
    difference = _text(row.difference, digits, "+")
    return {"difference": difference, "95% interval": f"[{low}, {high}]", "verdict": row.verdict}


def _text(value: float, digits: int, sign: str = "") -> str:
    return "-" if pd.isna(value) else f"{value:{sign}z.{digits}f}"
