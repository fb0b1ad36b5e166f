"""The result of a study."""

import html
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, Literal

import pandas as pd

from .._version import __version__
from ..plotting import StudyDisplay
from ._candidates import plain_value
from ._verdicts import PairedScores

# Raise it whenever the saved state changes, and keep reading every earlier one.
_FORMAT = 1
_MAX_ROWS_PRINTED = 60


class Study:
    """Scores and measures by candidate, training size and split.

    `learning_curve_study` makes one. It holds no data and no models, and a pickled one opens in
    every later release.

    Attributes
    ----------
    results_ : DataFrame
        A row per fit: `candidate`, `param_*`, `train_size`, `test_size`, `split`, `train_score`,
        `test_score`, `fit_time`, `n_updates`, each measure with its natural sign, and `error`.
    n_rows_ : int
        Number of rows in the data, which the intervals depend on.
    grouped_ : bool
        Whether the rows came in groups, which widens the intervals.
    score_name_ : str
        Name of the main score.
    """

    # Pickles then name the public path, which survives a move of this file.
    __module__ = "skdropout.study"

    def __init__(
        self,
        results: pd.DataFrame,
        *,
        n_rows: int,
        grouped: bool = False,
        score_name: str = "score",
    ) -> None:
        self.results_ = results
        self.n_rows_ = n_rows
        self.grouped_ = grouped
        self.score_name_ = score_name

    @property
    def candidates_(self) -> list[str]:
        """The candidates' labels, in the order given."""
        return list(self.results_["candidate"].unique())

    def summary(self) -> pd.DataFrame:
        """Return each reading's mean and standard deviation over the splits.

        Rows are indexed by `(candidate, train_size)` and columns by `(reading, "mean" or "std")`.
        """
        cells = self.results_.groupby(["candidate", "train_size"], sort=False)
        return cells[self._readings()].agg(["mean", "std"])

    def compare(
        self,
        baseline: str | int | Mapping[str, Any] | None = None,
        *,
        by: Literal["candidate", "train_size"] = "candidate",
    ) -> pd.DataFrame:
        """Say at each size whether a candidate, or more data, improves the main test score.

        Parameters
        ----------
        baseline : str, int or dict, default=None
            The candidate to compare with: its label, its position, or parameters that single it
            out. None is the first.
        by : {"candidate", "train_size"}, default="candidate"
            "train_size" compares each candidate with itself at the previous size instead.

        Returns
        -------
        DataFrame
            `candidate`, `baseline` (a label, or the previous size), `train_size`, the mean paired
            `difference`, its 95% interval `ci_low` to `ci_high`, the `n_splits` in which both
            fits succeeded, and a `verdict`: "helps" or "hurts" if the interval excludes zero,
            else "unclear". Each row stands alone: nothing corrects for their number.
        """
        if by not in ("candidate", "train_size"):
            raise ValueError(f"{by=} is not a comparison. Pass 'candidate' or 'train_size'.")
        scores = PairedScores(self.results_, self.n_rows_, grouped=self.grouped_)
        if by == "candidate":
            return scores.against(self._find(0 if baseline is None else baseline))
        if baseline is not None:
            raise ValueError(
                f"{baseline=} has no use with by='train_size', which compares each size with "
                "the one before. Leave baseline out."
            )
        return scores.between_sizes()

    def plot(self, columns: str | Sequence[str] | None = None, *, ax: Any = None) -> StudyDisplay:
        """Draw a panel per reading against training size.

        Parameters
        ----------
        columns : str or list of str, default=None
            Columns of `results_`. None draws the test scores, the gap and the measures.
        ax : Axes or array of Axes, default=None
            One per panel. None makes a new figure.
        """
        if columns is None:
            columns = [
                name
                for name in self._readings()
                if not name.startswith("train_") and name not in ("fit_time", "n_updates")
            ]
        return StudyDisplay(self.results_, columns, score_name=self.score_name_).plot(ax=ax)

    def __repr__(self) -> str:
        table = self._overview().to_string(max_rows=_MAX_ROWS_PRINTED)
        return "\n".join([*self._caption(), "", *(line.rstrip() for line in table.splitlines())])

    def _repr_html_(self) -> str:
        caption = "<br>".join(html.escape(line) for line in self._caption())
        table = self._overview().to_html(max_rows=_MAX_ROWS_PRINTED, border=0)
        # The classes keep a notebook from typesetting a label's dollar signs.
        return f'<div class="tex2jax_ignore mathjax_ignore"><p>{caption}</p>{table}</div>'

    def __getstate__(self) -> dict[str, Any]:
        # Built-in values only: pandas does not promise that its own pickles will open.
        columns = {
            name: [plain_value(value) for value in column.tolist()]
            for name, column in self.results_.items()
        }
        return {
            "format": _FORMAT,
            "version": __version__,
            "columns": columns,
            "n_rows": int(self.n_rows_),
            "grouped": bool(self.grouped_),
            "score_name": self.score_name_,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["format"] > _FORMAT:
            raise ValueError(
                f"This study was saved in format {state['format']} by skdropout "
                f"{state['version']}, and skdropout {__version__} reads formats up to {_FORMAT}. "
                "Upgrade skdropout to open it."
            )
        self.results_ = make_table(state["columns"])
        self.n_rows_ = state["n_rows"]
        self.grouped_ = state["grouped"]
        self.score_name_ = state["score_name"]

    def _readings(self) -> list[str]:
        """Name the measured columns that apply to at least one fit."""
        measured = self.results_.loc[:, "train_score":].select_dtypes("number")
        return list(measured.dropna(axis="columns", how="all"))

    def _find(self, baseline: str | int | Mapping[str, Any]) -> str:
        labels = self.candidates_
        if isinstance(baseline, Mapping):
            wanted = {f"param_{name}": plain_value(value) for name, value in baseline.items()}
            rows = self.results_.drop_duplicates("candidate").to_dict("records")
            matches = [row["candidate"] for row in rows if wanted.items() <= row.items()]
        elif isinstance(baseline, Integral):
            matches = [labels[baseline]] if -len(labels) <= baseline < len(labels) else []
        else:
            matches = [label for label in labels if label == baseline]
        if len(matches) != 1:
            raise ValueError(
                f"{baseline=} matches {len(matches)} candidates, not one. "
                f"Pass one of the labels {labels}, its position, or a dict whose keys are written "
                "as in param_grid."
            )
        return matches[0]

    def _caption(self) -> list[str]:
        labels, results = self.candidates_, self.results_
        counts = [
            _count(len(labels), "candidate"),
            _count(results["train_size"].nunique(), "size"),
            _count(results["split"].nunique(), "split"),
        ]
        baseline = labels[0] if len(labels) > 1 else "the previous size"
        lines = [
            f"Study of {self.n_rows_:,} rows: {', '.join(counts)}.",
            f"Mean test {self.score_name_}, and its difference from {baseline}.",
        ]
        if n_failed := results["error"].count():
            lines.append(f"{_count(n_failed, 'fit')} failed; results_['error'] has the causes.")
        return lines

    def _overview(self) -> pd.DataFrame:
        """Tabulate, as text, the mean score and the verdict of each size and candidate."""
        by_size = self.results_.sort_values("train_size", kind="stable")
        keys = ["train_size", "candidate"]
        means = by_size.groupby(keys, sort=False)[["test_score", "generalization_gap"]].mean()
        comparison = self.compare(by="candidate" if len(self.candidates_) > 1 else "train_size")
        verdicts = {(row.train_size, row.candidate): row for row in comparison.itertuples()}
        # About three significant digits, whatever the units of the score.
        largest = means["test_score"].abs().max()
        digits = next((d for d in range(9) if largest * 10**d >= 100), 3)

        def text(value: float, sign: str = "") -> str:
            return "-" if pd.isna(value) else f"{value:{sign}z.{digits}f}"

        rows = []
        for key, score, gap in means.itertuples():
            judged = ["", "", ""]
            if row := verdicts.get(key):
                interval = f"[{text(row.ci_low, '+')}, {text(row.ci_high, '+')}]"
                judged = [text(row.difference, "+"), interval, row.verdict]
            rows.append([text(score), text(gap), *judged])
        header = ["score", "gap", "difference", "95% interval", "verdict"]
        return pd.DataFrame(rows, index=means.index, columns=header)


def make_table(columns: Mapping[str, list[Any]]) -> pd.DataFrame:
    """Build `results_` from lists, keeping a parameter of None apart from a missing one."""
    return pd.DataFrame(
        {
            name: pd.Series(values, dtype=object) if None in values else values
            for name, values in columns.items()
        }
    )


def _count(n: int, noun: str) -> str:
    return f"{n} {noun}{'' if n == 1 else 's'}"
