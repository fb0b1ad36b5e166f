"""Forecasts of the score at larger sizes."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.linear_model import LinearRegression

from skdropout import Study

SIZES = (125, 250, 500, 1000)


def make_study(curve, *, sizes=SIZES, noise=0.0, name="score", n_splits=5):
    rng = np.random.default_rng(0)
    rows = [
        {"train_size": n, "split": split, "test_score": curve(n) + rng.normal(0, noise)}
        for n in sizes
        for split in range(n_splits)
    ]
    results = pd.DataFrame(rows).assign(candidate="a", test_size=250)
    return Study(results, n_rows=1250, score_name=name)


def power_law(n):
    return 0.9 - 2 / n**0.4


def test_a_power_law_is_continued_exactly_with_growing_doubt():
    table = make_study(power_law).forecast([8000, 2000])

    assert list(table) == ["candidate", "train_size", "score", "ci_low", "ci_high"]
    assert_allclose(table["score"], power_law(np.array([2000, 8000])))
    assert (power_law(1000) < table["ci_low"]).all()
    assert (table["ci_high"] - table["score"]).diff().iloc[-1] > 0


def test_noisier_splits_widen_the_interval():
    calm, noisy = (make_study(power_law, noise=sd).forecast(2000).iloc[0] for sd in (0.001, 0.03))

    assert noisy.ci_high - noisy.ci_low > 2 * (calm.ci_high - calm.ci_low)


def test_the_forecast_follows_the_units_of_any_recorded_score():
    study = make_study(power_law, noise=0.01)
    study.results_["test_profit"] = 500 * study.results_["test_score"] + 7
    ends = ["score", "ci_low", "ci_high"]

    assert_frame_equal(
        study.forecast(4000, metric="profit")[ends], 500 * study.forecast(4000)[ends] + 7
    )


@pytest.mark.parametrize(("name", "best"), [("accuracy", 1), ("neg_log_loss", 0)])
def test_no_forecast_passes_a_perfect_score(name, best):
    row = make_study(lambda n: best - 50 / n, name=name).forecast(8000).iloc[0]

    assert best - 0.05 < row.score < row.ci_high < best
    assert list(make_study(lambda n: best, name=name).forecast(8000)["score"]) == [
        pytest.approx(best)
    ]


def test_a_falling_curve_is_forecast_to_stay_but_may_fall():
    row = make_study(lambda n: 0.5 + 1 / n**0.4).forecast(4000).iloc[0]

    assert row.score == pytest.approx(0.5 + 1 / 1000**0.4)
    assert row.ci_low < row.score - 0.01


def test_failed_fits_cost_only_their_own_split():
    study = make_study(power_law)
    study.results_.loc[7, "test_score"] = np.nan
    assert study.forecast(4000)["score"][0] == pytest.approx(power_law(4000))

    study.results_["test_score"] = np.nan
    assert study.forecast(4000)[["score", "ci_low", "ci_high"]].isna().all(axis=None)
    assert np.isnan(make_study(power_law, n_splits=1).forecast(4000)["ci_low"][0])


def test_intervals_hold_the_known_error_of_least_squares(small_study):
    n_features, held = 20, 0
    expected = -(1 + 1 / 800) * (800 - 2) / (800 - n_features - 2)  # With unit Gaussian noise.
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(250, n_features))
        y = X.sum(axis=1) + rng.normal(size=250)
        options = {"train_sizes": [100, 200], "cv": 5, "scoring": "neg_mean_squared_error"}
        row = small_study(LinearRegression(), X, y, **options).forecast(800).iloc[0]
        held += row.ci_low < expected < row.ci_high

    assert held >= 9


@pytest.mark.parametrize(
    ("fitted", "wanted", "message"),
    [
        (SIZES, [8001], "8,001 rows.* from 1,001 to 8,000"),
        (SIZES, [2000, 1000], r"1,000 rows.*summary\(\)"),
        (SIZES, [2.0], r"Pass integers, as in \[2000, 4000\]"),
        (SIZES, [], "Pass integers"),
        ([1000], [2000], "a size from 200 to 800"),
        ([10, 990, 1000], [2000], "a size from 200 to 800"),
    ],
)
def test_a_forecast_without_support_is_refused(fitted, wanted, message):
    with pytest.raises(ValueError, match=message):
        make_study(power_law, sizes=fitted).forecast(wanted)
