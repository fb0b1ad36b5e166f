"""The result of a study."""

import html
from collections.abc import Sequence
from typing import Any, Literal

import pandas as pd

from ..._version import __version__
from ...plotting import ComparisonDisplay, StudyDisplay
from ._baselines import Baseline, pair_up
from ._forecast import forecast
from ._overview import overview
from ._table import make_table, plain_value
from ._verdicts import PairedScores

# Raise it whenever the saved state changes, and keep reading every earlier one.
# Format 1 lacks the columns estimator, constant_score and weight_decay.
_FORMAT = 2
_MAX_ROWS_PRINTED = 100
_NOT_PLOTTED = ("constant_score", "fit_time", "n_updates", "weight_decay")


class Study:
    """Scores and measures by candidate, training size and split.

    `learning_curve_study` makes one. It holds no data and no models, and a pickled one opens in
    every later release.

    Parameters
    ----------
    results : DataFrame
        A table like `results_`, such as those of several studies joined.
    n_rows : int
        Number of rows in the data.
    grouped : bool, default=False
        Whether the rows came in groups.
    score_name : str, default="score"
        Name of the main score.

    Attributes
    ----------
    results_ : DataFrame
        A row per fit: `candidate`, `param_*`, `train_size`, `test_size`, `split`, `train_score`,
        `test_score`, `constant_score`, `fit_time`, `n_updates`, `weight_decay`, each measure with
        its natural sign, and `error`.
    n_rows_ : int
        Number of rows in the data, which the intervals depend on.
    grouped_ : bool
        Whether the rows came in groups, which widens the intervals.
    score_name_ : str
        Name of the main score.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from skdropout import learning_curve_study
    >>> X, y = load_iris(return_X_y=True)
    >>> study = learning_curve_study(GaussianNB(), X, y, train_sizes=[6, 60], random_state=0)
    >>> study.compare(by="train_size")["verdict"].tolist()
    ['helps']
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

        Returns
        -------
        DataFrame
            Rows are indexed by `(candidate, train_size)`, and columns by the reading and "mean"
            or "std".
        """
        cells = self.results_.groupby(["candidate", "train_size"], sort=False)
        return cells[self._readings()].agg(["mean", "std"])

    def compare(
        self,
        baseline: Baseline = None,
        *,
        by: Literal["candidate", "train_size"] = "candidate",
        metric: str | None = None,
    ) -> pd.DataFrame:
        """Say at each size whether a candidate, or more data, improves a test score.

        Parameters
        ----------
        baseline : str, int or dict, default=None
            The candidate to compare with: its label, its position, or values from `param_grid`.
            None is the first. If several candidates have those values, as with
            `{"dropout": 0.0}`, each of the rest is compared with the one otherwise like it.
        by : {"candidate", "train_size"}, default="candidate"
            "train_size" compares each candidate with itself at the previous size instead.
        metric : str, default=None
            The name of any score in the study's `scoring`. None is the main score.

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
        scores = self._scores(metric)
        if by == "candidate":
            return scores.against(pair_up(self.results_, baseline))
        if baseline is not None:
            raise ValueError(
                f"{baseline=} has no use with by='train_size', which compares each size with "
                "the one before. Leave baseline out."
            )
        return scores.between_sizes()

    def forecast(
        self, train_sizes: int | Sequence[int], *, metric: str | None = None
    ) -> pd.DataFrame:
        """Estimate each candidate's test score with more training rows than were fitted.

        The new rows must come from the same source as the old. The study needs a size from a
        fifth to four fifths of its largest.

        Parameters
        ----------
        train_sizes : int or list of int
            Numbers of rows above the largest size fitted, up to eight times that.
        metric : str, default=None
            As in `compare`.

        Returns
        -------
        DataFrame
            `candidate`, `train_size`, the expected `score`, and a roughly 95% interval from
            `ci_low` to `ci_high`. It allows for the luck of the rows at hand and for a wrong
            shape of curve, and is NaN with a single split.
        """
        return forecast(self._scores(metric), train_sizes, self._name(metric))

    def plot_comparison(
        self,
        baseline: Baseline = None,
        *,
        by: Literal["candidate", "train_size"] | None = None,
        metric: str | None = None,
        ax: Any = None,
    ) -> ComparisonDisplay:
        """Draw each candidate's paired difference, its interval and the verdict against size.

        Parameters
        ----------
        baseline : str, int or dict, default=None
            As in `compare`.
        by : {"candidate", "train_size"}, default=None
            As in `compare`. None compares candidates, or sizes if there is only one candidate.
        metric : str, default=None
            As in `compare`.
        ax : Axes or array of Axes, default=None
            One per candidate that is judged. None makes a new figure.

        Returns
        -------
        ComparisonDisplay
            Its `figure_` is yours to save.
        """
        by = by or self._default_comparison()
        comparison = self.compare(baseline, by=by, metric=metric)
        if self._column(metric) == "test_score" and "constant_score" in self.results_:
            cells = self.results_.groupby(["candidate", "train_size"])
            leads = cells["test_score"].mean() - cells["constant_score"].mean()
            leads = comparison.join(leads.rename("lead"), on=["candidate", "train_size"])["lead"]
            comparison["constant"] = comparison["difference"] - leads
        return ComparisonDisplay(comparison, score_name=self._name(metric)).plot(ax=ax)

    def plot(
        self,
        columns: str | Sequence[str] | None = None,
        *,
        color_by: str | None = None,
        ax: Any = None,
    ) -> StudyDisplay:
        """Draw a panel per reading against training size.

        Parameters
        ----------
        columns : str or list of str, default=None
            Columns of `results_`. None draws the test scores, the gap and the measures.
        color_by : str, default=None
            The parameter that colour follows, with panels for each combination of the others.
            None chooses one if more than four candidates differ in several parameters.
        ax : Axes or array of Axes, default=None
            One per panel. None makes a new figure.

        Returns
        -------
        StudyDisplay
            Its `figure_` is yours to save.
        """
        if columns is None:
            columns = [
                name
                for name in self._readings()
                if not name.startswith("train_") and name not in _NOT_PLOTTED
            ]
        display = StudyDisplay(
            self.results_, columns, score_name=self.score_name_, color_by=color_by
        )
        return display.plot(ax=ax)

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

    def _column(self, metric: str | None) -> str:
        """Return the column of test scores that `metric` names."""
        others = [c for c in self.results_ if c.startswith("test_") and c != "test_size"]
        columns = {column.removeprefix("test_"): column for column in others}
        columns[self.score_name_] = columns.pop("score")
        if metric is None or metric in others:
            return metric or "test_score"
        if metric not in columns:
            raise ValueError(
                f"{metric=} is not a score of this study, which recorded {list(columns)}. "
                "Pass one of those, or run the study again with it in scoring=."
            )
        return columns[metric]

    def _name(self, metric: str | None) -> str:
        name = self._column(metric).removeprefix("test_")
        return self.score_name_ if name == "score" else name

    def _scores(self, metric: str | None) -> PairedScores:
        return PairedScores(
            self.results_, self._column(metric), self.n_rows_, grouped=self.grouped_
        )

    def _default_comparison(self) -> Literal["candidate", "train_size"]:
        return "candidate" if len(self.candidates_) > 1 else "train_size"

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
        return overview(self.results_, self.compare(by=self._default_comparison()))


def _count(n: int, noun: str) -> str:
    return f"{n} {noun}{'' if n == 1 else 's'}"
