"""Studies of estimators from other libraries."""

import itertools

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.ensemble import VotingClassifier
from sklearn.exceptions import FitFailedWarning
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import f1_score, log_loss, r2_score
from sklearn.model_selection import ShuffleSplit
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import ExtraTreeClassifier


def test_scores_equal_those_of_fitting_by_hand(small_study, data, fits):
    X, y = data
    study = small_study(
        LogisticRegression(), X, y, param_grid={"tol": [0.1, 1e-4]}, scoring=["neg_log_loss", "f1"]
    )
    rows = study.results_.set_index(["candidate", "train_size", "split"])

    assert len(fits) == len(rows) == 2 * 2 * 3
    for fit in fits:
        row = rows.loc[fit.candidate.label, len(fit.train), fit.split]
        model = LogisticRegression(tol=row["param_tol"]).fit(X[fit.train], y[fit.train])
        train_loss = log_loss(y[fit.train], model.predict_proba(X[fit.train]))
        test_loss = log_loss(y[fit.test], model.predict_proba(X[fit.test]))
        assert (row["train_score"], row["test_score"]) == (-train_loss, -test_loss)
        assert row["generalization_gap"] == test_loss - train_loss
        assert row["test_f1"] == f1_score(y[fit.test], model.predict(X[fit.test]))
    assert rows[["n_updates", "sharpness", "error"]].isna().all(axis=None)


@pytest.mark.parametrize(
    ("model", "scoring", "expected"),
    [
        (LogisticRegression(), None, lambda old, new: np.mean(new == 0)),
        (LogisticRegression(), "neg_log_loss", lambda old, new: -log_loss(new, [old.mean()] * 20)),
        (LogisticRegression(), "f1", lambda old, new: 2 * new.mean() / (1 + new.mean())),
        (LogisticRegression(), "roc_auc", lambda old, new: 0.5),
        (Ridge(), None, lambda old, new: r2_score(new, [old.mean()] * 20)),
        (Ridge(), "neg_mean_absolute_error", lambda old, new: -np.abs(new - np.median(old)).mean()),
        (Ridge(), lambda model, X, y: model.coef_[0], lambda old, new: np.nan),
    ],
)
def test_the_constant_is_the_best_one_under_the_main_score(
    small_study, data, fits, model, scoring, expected
):
    y = (np.arange(100) % 4 == 0).astype(int)
    results = small_study(model, data[0], y, scoring=scoring).results_
    constants = results.set_index(["train_size", "split"])["constant_score"]

    for fit in fits:
        by_hand = expected(y[fit.train], y[fit.test])
        assert constants[len(fit.train), fit.split] == pytest.approx(by_hand, nan_ok=True)


def test_an_estimators_own_score_is_named_only_if_it_is_the_usual_one(small_study, data):
    class Unusual(Ridge):
        def score(self, X, y):
            return 7.0

    pipeline = make_pipeline(StandardScaler(), LogisticRegression())
    studies = [small_study(model, *data, cv=1) for model in (pipeline, Ridge(), Unusual())]

    assert [study.score_name_ for study in studies] == ["accuracy", "r2", "score"]
    assert (studies[-1].results_["test_score"] == 7).all()
    assert studies[-1].results_["constant_score"].isna().all()


@pytest.mark.parametrize("container", [pd.DataFrame, pl.DataFrame, sparse.coo_array, list])
def test_any_container_gives_the_same_scores(small_study, data, container):
    X, y = data
    labels = pd.Series(np.array(["no", "yes"])[y], index=np.arange(100)[::-1])
    expected = small_study(KNeighborsClassifier(), X, y).results_["test_score"]

    assert (
        small_study(KNeighborsClassifier(), container(X), labels)
        .results_["test_score"]
        .equals(expected)
    )


def test_a_pipeline_may_take_text(small_study):
    texts, y = ["good film", "bad film"] * 50, [1, 0] * 50
    study = small_study(make_pipeline(CountVectorizer(), MultinomialNB()), texts, y)

    assert (study.results_["test_score"] == 1).all()


def test_rows_sorted_by_target_give_a_valid_regression_curve(small_study):
    X = np.sort(np.random.default_rng(0).normal(size=(100, 1)), axis=0)
    study = small_study(Ridge(alpha=0.01), X, np.tanh(X[:, 0] / 2))

    assert study.results_["test_score"].min() > 0.9


def test_candidates_get_readable_distinct_labels(small_study, data):
    pipeline = make_pipeline(StandardScaler(), LogisticRegression())
    grid = [
        {"logisticregression__tol": np.array([0.5, 0.5])},
        {"standardscaler": [None], "logisticregression": [KNeighborsClassifier(3)]},
    ]
    study = small_study(pipeline, *data, param_grid=grid, cv=1, train_sizes=[20])
    named = small_study({"a": pipeline, "b": KNeighborsClassifier()}, *data, cv=1)

    assert study.candidates_ == [
        "tol=0.5",
        "tol=0.5 #2",
        "logisticregression=KNeighborsClassifier(n_neighbors=3), standardscaler=None",
    ]
    assert [value is None for value in study.results_["param_standardscaler"]] == [0, 0, 1]
    assert named.candidates_ == ["a", "b"]
    assert not hasattr(pipeline[-1], "coef_")


def test_unset_seeds_are_paired_across_candidates_and_set_ones_are_kept(small_study, data):
    trees = [("a", ExtraTreeClassifier()), ("b", ExtraTreeClassifier())]
    ensemble = VotingClassifier([*trees, ("c", ExtraTreeClassifier(random_state=7))])
    scoring = {
        name: lambda m, X, y, name=name: m.named_estimators_[name].random_state for name in "abc"
    }
    results = small_study(
        ensemble, *data, param_grid={"voting": ["hard", "soft"]}, scoring=scoring
    ).results_

    assert (results.groupby("split")["test_score"].nunique() == 1).all()
    assert results["test_score"].nunique() == 3
    assert (results["test_score"] != results["test_b"]).all()
    assert (results["test_c"] == 7).all()


def test_a_failed_fit_is_reported_and_spares_the_others(small_study, data):
    with pytest.warns(FitFailedWarning, match=r"(?s)6 of 12 fits failed.*6 x fit: .*'tol' param"):
        study = small_study(LogisticRegression(), *data, param_grid={"tol": [1, -1]})
    failed = study.results_["param_tol"] == -1

    assert study.results_["test_score"].isna().equals(failed)
    assert study.results_["error"].notna().equals(failed)
    assert list(study.compare()["verdict"]) == ["unclear"] * 2
    assert "6 fits failed" in repr(study)


def test_a_failed_scorer_spares_the_other_readings(small_study, data):
    scoring = {"accuracy": "accuracy", "broken": lambda model, X, y: 1 / 0}
    with pytest.warns(FitFailedWarning, match="train_broken: ZeroDivisionError"):
        results = small_study(LogisticRegression(), *data, scoring=scoring).results_

    assert results["test_score"].notna().all()
    assert results["test_broken"].isna().all()


def test_when_every_fit_fails_the_error_shows_where(small_study, data):
    with pytest.raises(ValueError, match=r"(?s)All 6 fits failed.*'tol' parameter.*Traceback"):
        small_study(LogisticRegression(tol=-1), *data)


def test_the_progress_bar_counts_fits_and_shows_the_time_left(small_study, data, capsys):
    small_study(LogisticRegression(), *data, verbose=True)
    assert "6/6 [" in (shown := capsys.readouterr().err)
    assert "<00:00" in shown

    small_study(LogisticRegression(), *data, verbose=False)
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("is_terminal", "n_draws"), [(True, range(100, 200)), (False, range(2, 14))]
)
def test_a_slow_study_redraws_its_bar_often_only_on_a_terminal(
    small_study, data, capsys, monkeypatch, is_terminal, n_draws
):
    monkeypatch.setattr("tqdm.std.time", itertools.count(step=60).__next__)
    monkeypatch.setattr("tqdm.tqdm.monitor_interval", 0)
    monkeypatch.setattr("sys.stderr.isatty", lambda: is_terminal)
    small_study(
        MultinomialNB(), abs(data[0]), data[1], param_grid={"alpha": range(1, 21)}, verbose=True
    )

    assert capsys.readouterr().err.count("Fitting") in n_draws


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"estimator": [Ridge()]}, TypeError, "no names. Pass a dict"),
        ({"estimator": {}}, ValueError, "nothing to fit"),
        ({"estimator": StandardScaler()}, TypeError, "'score' method"),
        ({"param_grid": {"alfa": [1]}}, ValueError, "Invalid parameter 'alfa'"),
        ({"scoring": "acuracy"}, ValueError, "acuracy"),
        ({"scoring": ["r2", "r2"]}, ValueError, "each once"),
        ({"scoring": {"r2": "r2", "size": "r2"}}, ValueError, "are taken"),
        ({"measures": ["flatness"]}, ValueError, "'flatness'.*Choose from .*'sharpness'"),
        ({"measures": None}, TypeError, r"\(\) for none"),
        ({"measures": {"coadaptation": {"n": 5}}}, TypeError, "does not take.*n_samples"),
        ({"measures": {"generalization_gap": {"metric": "loss"}}}, ValueError, "scoring="),
        ({"memory": True}, TypeError, "Pass a folder"),
        ({"cv": 10**9}, ValueError, "at most 10,000 splits.* cv"),
        ({"cv": ShuffleSplit(10**9)}, ValueError, "at most 10,000 splits"),
        ({"cv": itertools.repeat(([0, 1], [2]))}, ValueError, "at most 10,000 splits"),
        ({"train_sizes": np.linspace(0.1, 1, 100_000)}, ValueError, "at most 1,000 training sizes"),
        ({"train_sizes": range(10**9)}, ValueError, "at most 1,000 training sizes"),
        ({"param_grid": {"alpha": range(10**9)}}, ValueError, "at most 10,000 candidates"),
        (
            {"param_grid": {"alpha": range(200)}, "train_sizes": range(1, 80), "cv": 100},
            ValueError,
            "at most 1,000,000 fits",
        ),
    ],
)
def test_bad_arguments_are_refused_before_any_fit(small_study, data, fits, options, error, message):
    with pytest.raises(error, match=message):
        small_study(X=data[0], y=data[1], **{"estimator": Ridge()} | options)
    assert fits == []
