"""Which candidate each other one is compared with."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any, TypeAlias

import pandas as pd

from ._table import plain_value

Baseline: TypeAlias = str | int | Mapping[str, Any] | None


def pair_up(results: pd.DataFrame, baseline: Baseline) -> dict[str, str]:
    """Return, for each candidate that is judged, the label of its baseline."""
    labels = list(results["candidate"].unique())
    if isinstance(baseline, Mapping):
        matches, twins = _match_settings(results, baseline)
        if len(matches) > 1 and twins:
            return twins
    elif baseline is None or isinstance(baseline, Integral):
        position = int(baseline or 0)
        matches = [labels[position]] if -len(labels) <= position < len(labels) else []
    else:
        matches = [label for label in labels if label == baseline]
    if len(matches) != 1:
        raise ValueError(
            f"{baseline=} matches {len(matches)} candidates, not one. Pass one of the labels "
            f"{labels}, its position, or a dict of values from param_grid."
        )
    return {label: matches[0] for label in labels if label != matches[0]}


def _match_settings(
    results: pd.DataFrame, wanted: Mapping[str, Any]
) -> tuple[list[str], dict[str, str]]:
    """Return the candidates with these settings, and for the rest, which is otherwise the same."""
    table = results.drop_duplicates("candidate").set_index("candidate")
    settings = table.filter(regex="^(param_|estimator$)")
    values = {}
    for name, value in wanted.items():
        # A parameter may go without its pipeline prefix, as it does in a label.
        found = [c for c in settings if c in (f"param_{name}", name)]
        found = found or [c for c in settings if c.endswith(f"__{name}")]
        if len(found) != 1:
            return [], {}
        values[found[0]] = plain_value(value)

    rows = settings.to_dict("index")
    matches = [label for label, row in rows.items() if values.items() <= row.items()]
    # As text, because NaN, which marks a parameter left out, differs from itself.
    rest = {label: repr(row | values) for label, row in rows.items()}
    twins = {rest[label]: label for label in matches}
    if len(twins) < len(matches):
        return matches, {}
    others = [label for label in rows if label not in matches and rest[label] in twins]
    return matches, {label: twins[rest[label]] for label in others}
