"""Summaries, verdicts, printing and saving."""

import pickle
import pickletools
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from skdropout.study import Study

HERE = Path(__file__).parent


def make_study(scores, *, grouped=False):
    """Build a study of 500 rows from `scores[label][size][split]`."""
    rows = [
        (label, position, size, 100, split, 1.0, score, 1 - score, None)
        for position, (label, curve) in enumerate(scores.items())
        for size, values in curve.items()
        for split, score in enumerate(values)
    ]
    columns = ["candidate", "param_k", "train_size", "test_size", "split"]
    columns += ["train_score", "test_score", "generalization_gap", "error"]
    return Study(pd.DataFrame(rows, columns=columns), n_rows=500, grouped=grouped)


@pytest.fixture
def scores():
    rng = np.random.default_rng(0)
    luck = rng.normal(0, 0.1, size=8)  # Shared within a split, so that only pairing sees past it.
    means = {"plain": [0.6, 0.7, 0.7], "dropout": [0.55, 0.7, 0.75]}
    return {
        label: {
            size: mean + luck + rng.normal(0, 0.005, size=8)
            for size, mean in zip([50, 200, 400], curve, strict=True)
        }
        for label, curve in means.items()
    }


@pytest.mark.parametrize("grouped", [False, True])
def test_intervals_are_paired_t_intervals_widened_for_overlap(scores, grouped):
    comparison = make_study(scores, grouped=grouped).compare()

    assert list(comparison["verdict"]) == ["hurts", "unclear", "helps"]
    for row in comparison.itertuples():
        n = row.train_size
        low, high = stats.ttest_rel(scores["dropout"][n], scores["plain"][n]).confidence_interval()
        widening = np.sqrt(1 + 8 * (100 / 400 + (0.5 if grouped else (n / 1000) ** 2)))
        assert row.difference == pytest.approx((low + high) / 2)
        assert row.ci_high - row.difference == pytest.approx(widening * (high - low) / 2)
        assert row.difference - row.ci_low == pytest.approx(widening * (high - low) / 2)


def test_sizes_are_compared_with_the_size_before(scores):
    comparison = make_study(scores).compare(by="train_size")

    assert list(comparison["baseline"]) == [50, 200] * 2
    assert list(comparison["verdict"]) == ["helps", "unclear", "helps", "helps"]
    assert comparison["difference"][0] == pytest.approx(
        np.mean(scores["plain"][200] - scores["plain"][50])
    )


@pytest.mark.parametrize("baseline", ["dropout", 1, -1, {"k": 1}])
def test_the_baseline_can_be_chosen(scores, baseline):
    comparison = make_study(scores).compare(baseline)

    assert list(comparison["verdict"]) == ["helps", "unclear", "hurts"]
    assert set(comparison["candidate"]) == {"plain"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"baseline": "none"}, r"matches 0 candidates.*\['plain', 'dropout'\]"),
        ({"baseline": 2}, "matches 0 candidates"),
        ({"baseline": {}}, "matches 2 candidates"),
        ({"by": "split"}, "Pass 'candidate' or 'train_size'"),
        ({"by": "train_size", "baseline": 0}, "Leave baseline out"),
    ],
)
def test_a_bad_comparison_is_refused(scores, options, message):
    with pytest.raises(ValueError, match=message):
        make_study(scores).compare(**options)


def test_any_recorded_score_can_be_judged(scores):
    study = make_study(scores)
    study.score_name_ = "accuracy"
    study.results_["test_loss"] = -study.results_["test_score"]
    main = study.compare()

    for metric in ("loss", "test_loss"):
        assert_allclose(study.compare(metric=metric)["ci_low"], -main["ci_high"])
    assert_frame_equal(study.compare(metric="accuracy"), main)
    with pytest.raises(
        ValueError, match=r"'size' is not a score.*\['loss', 'accuracy'\].*scoring="
    ):
        study.compare(metric="size")


def test_a_setting_that_several_candidates_share_pairs_each_with_its_twin(small_study, data):
    models = {
        "raw": Pipeline([("knn", KNeighborsClassifier())]),
        "scaled": Pipeline([("scale", StandardScaler()), ("knn", KNeighborsClassifier())]),
    }
    grid = {"knn__n_neighbors": [1, 9], "knn__p": [1, 2]}
    study = small_study(models, *data, param_grid=grid, train_sizes=[60])
    paired = study.compare({"n_neighbors": 1})

    assert len(paired) == 4
    for row in paired.itertuples():
        assert row.baseline == row.candidate.replace("=9", "=1") != row.candidate
        alone = study.compare(row.baseline).set_index("candidate").loc[row.candidate]
        assert alone["ci_low"] == row.ci_low
    by_name = study.compare({"estimator": "raw"})
    assert list(by_name["baseline"]) == list(by_name["candidate"].str.replace("scaled", "raw"))


def test_only_complete_pairs_count_and_one_pair_gives_no_verdict():
    study = make_study(
        {
            "a": {10: [0.5, np.nan, 0.5], 20: [0.1, 0.2, 0.3], 30: [0.1, 0.2, 0.3]},
            "b": {10: [0.9, 0.0, np.nan], 20: [0.1, 0.2, 0.3], 30: [np.nan] * 3},
        }
    )
    comparison = study.compare()

    assert list(comparison["n_splits"]) == [1, 3, 0]
    assert list(comparison["difference"]) == pytest.approx([0.4, 0, np.nan], nan_ok=True)
    assert list(comparison["verdict"]) == ["unclear"] * 3


def test_equally_good_candidates_are_rarely_told_apart():
    simulation = runpy.run_path(str(HERE.parents[1] / "examples/benchmarks/verdicts.py"))
    rates = simulation["run"](40, ["1-NN classification", "1-NN regression", "1-NN, groups"])

    assert rates["compare()"].mean(axis=None) <= 7
    assert rates["plain t-interval"].mean(axis=None) > 15  # So the simulation is a hard one.


def test_the_summary_has_means_and_spreads_over_splits(scores):
    summary = make_study(scores).summary()

    assert list(summary.index.unique("candidate")) == ["plain", "dropout"]
    assert summary.loc[("dropout", 200), "test_score"].to_dict() == pytest.approx(
        {"mean": scores["dropout"][200].mean(), "std": scores["dropout"][200].std(ddof=1)}
    )


def test_printing_shows_scores_and_verdicts_by_size(scores):
    study = make_study(scores)
    lines = repr(study).splitlines()
    last = study.compare().iloc[-1]

    assert lines[0] == "Study of 500 rows: 2 candidates, 3 sizes, 8 splits."
    assert lines[-1].split() == [
        "dropout",
        f"{scores['dropout'][400].mean():.3f}",
        f"{1 - scores['dropout'][400].mean():.3f}",
        f"{last['difference']:+.3f}",
        f"[{last['ci_low']:+.3f},",
        f"{last['ci_high']:+.3f}]",
        "helps",
    ]


def test_an_interval_is_printed_with_enough_digits_to_see_its_signs():
    study = make_study({"a": {50: [0.5, 0.5]}, "b": {50: [0.5014, 0.5016]}})

    assert -0.0005 < study.compare()["ci_low"][0] < 0
    assert repr(study).split()[-3:] == ["[-6e-05,", "+0.003]", "unclear"]


def test_printing_marks_exactly_the_candidates_that_are_worse_than_the_constant(scores):
    study = make_study(scores)
    study.results_["constant_score"] = constant = scores["plain"][50].mean() - 0.01
    lines = repr(study).splitlines()

    assert [line.split()[0] for line in lines if "worse than constant" in line] == ["dropout"]
    assert [line.split()[-1] for line in lines if "(best" in line] == [f"{constant:.3f}"] * 3


def test_one_candidate_prints_whether_more_rows_help(scores):
    printed = repr(make_study({"plain": scores["plain"]}))

    assert "difference from the previous size" in printed
    assert [line.split()[-1] for line in printed.splitlines()[-2:]] == ["helps", "unclear"]


def test_labels_stay_text_in_a_notebook(scores):
    study = make_study({"<b>bold</b>": scores["plain"], "a & b": scores["dropout"]})
    study.score_name_ = "<i>"
    page = study._repr_html_()

    assert "<b>" not in page
    assert "<i>" not in page
    assert page.count("&lt;b&gt;bold&lt;/b&gt;") == 1 + 3
    assert "a &amp; b" in page


def test_a_pickle_round_trips_and_names_no_class_but_study(small_study, data):
    grid = [{"model": [KNeighborsClassifier()]}, {"model__class_weight": [None, "balanced"]}]
    model = Pipeline([("model", LogisticRegression())])
    study = small_study(model, *data, param_grid=grid, groups=np.arange(100) // 4)
    saved = pickle.dumps(study, protocol=2)
    loaded = pickle.loads(saved)

    assert_frame_equal(loaded.results_, study.results_, check_exact=True)
    assert_frame_equal(loaded.compare(), study.compare(), check_exact=True)
    classes = [name for opcode, name, _ in pickletools.genops(saved) if opcode.name == "GLOBAL"]
    assert classes == ["skdropout.study Study"]


def test_a_study_saved_in_format_1_still_opens():
    # Never regenerate these files. A new format gets a new pair.
    study = pickle.loads((HERE / "saved/format_1.pkl").read_bytes())
    recorded = pd.read_csv(HERE / "saved/format_1.csv")

    assert_frame_equal(study.results_.drop(columns="error"), recorded, check_dtype=False)
    assert (study.n_rows_, study.grouped_, study.score_name_) == (100, False, "accuracy")
    assert len(study.compare()) == 2
    assert "Mean test accuracy" in repr(study)


@pytest.mark.parametrize("name", ["format_1_networks", "format_2_networks"])
def test_a_saved_study_opens_whole_and_compares_as_it_did(name):
    study = pickle.loads((HERE / f"saved/{name}.pkl").read_bytes())
    verdicts = pd.concat([study.compare(), study.compare(by="train_size")])

    assert study.results_.to_csv(index=False).splitlines() == (
        (HERE / f"saved/{name}.csv").read_text().splitlines()
    )
    assert_frame_equal(
        verdicts.astype({"baseline": str}).reset_index(drop=True),
        pd.read_csv(HERE / f"saved/{name}.verdicts.csv"),
    )
    assert "12 fits failed" in repr(study)


def test_a_newer_format_is_refused(scores):
    state = make_study(scores).__getstate__() | {"format": 3, "version": "9.0"}

    with pytest.raises(ValueError, match=r"format 3 by skdropout 9.0.* Upgrade skdropout"):
        Study.__new__(Study).__setstate__(state)
