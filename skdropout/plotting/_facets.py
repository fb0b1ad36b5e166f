"""Arranging a grid's candidates, so that colour follows one parameter and panels the rest."""

from typing import Any

import pandas as pd

Facets = dict[str, dict[str, Any]]  # By panel title and then by legend entry, a candidate.

MOST_BANDS = 4  # More than this in one panel hide each other.


def one_facet(results: pd.DataFrame) -> Facets:
    """Put every candidate in one panel, under its own label."""
    return {"": {label: label for label in results["candidate"].unique()}}


def make_facets(results: pd.DataFrame, color_by: str | None) -> Facets:
    """Split the candidates by every setting but `color_by`, if it is given or they are many."""
    settings = _varied_settings(results)
    if color_by is None:
        if len(settings) <= MOST_BANDS or settings.shape[1] < 2 or settings.duplicated().any():
            return one_facet(results)
        color_by = "dropout" if "dropout" in settings else str(settings.nunique().idxmax())
    name = color_by if color_by in settings else color_by.rpartition("__")[2]
    if name not in settings or settings.duplicated().any():
        raise ValueError(
            f"{color_by=} is not among the settings that tell the candidates apart, "
            f"{list(settings)}. Pass one of those, or None."
        )
    facets: Facets = {}
    for label, texts in settings.iterrows():
        title = "\n".join(filter(None, texts.drop(name)))
        facets.setdefault(title, {})[texts[name] or f"{name} not set"] = label
    return facets


def _varied_settings(results: pd.DataFrame) -> pd.DataFrame:
    """Tabulate, as text such as "dropout=0.5", the settings in which the candidates differ."""
    table = results.drop_duplicates("candidate").set_index("candidate")
    names = [name.removeprefix("param_") for name in table if name.startswith("param_")]
    endings = [name.rpartition("__")[2] for name in names]
    texts = table.filter(["estimator"]).astype(str)
    for name, ending in zip(names, endings, strict=True):
        short = ending if endings.count(ending) == 1 else name
        # NaN marks a parameter that this candidate's part of the grid leaves out.
        texts[short] = [f"{short}={v}" if v == v else "" for v in table[f"param_{name}"]]
    return texts.loc[:, texts.nunique() > 1]
