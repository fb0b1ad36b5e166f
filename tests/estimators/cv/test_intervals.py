import numpy as np
import pytest
from numpy.testing import assert_allclose
from raw_tables import make_cv, make_table

from skdropout.tuning import calibrate


def fan(n_rows, seed):
    generator = np.random.default_rng(seed)
    X = generator.uniform(size=(n_rows, 2))
    return X, 10 * X[:, 0] + (0.1 + 2 * X[:, 0] ** 2) * generator.normal(size=n_rows)


@pytest.mark.parametrize("coverage", [0.5, 0.9])
def test_intervals_cover_easy_and_hard_rows_and_are_narrower_than_constant_ones(coverage):
    model, (X, y) = make_cv().fit(*fan(2000, 0)), fan(10_000, 1)

    low, high = model.predict_interval(X, coverage).T

    covered = (low <= y) & (y <= high)
    assert covered.mean() == pytest.approx(coverage, abs=0.03)
    assert covered[X[:, 0] > 0.8].mean() > coverage - 0.08
    assert_allclose((low + high) / 2, model.predict(X))
    if coverage == 0.9:
        assert np.mean(high - low) < 2 * np.quantile(np.abs(y - model.predict(X)), coverage)


def test_each_output_gets_intervals_in_its_own_units():
    model = make_cv("multioutput").fit(*make_table("multioutput", n_rows=400))
    X, y = make_table("multioutput", n_rows=2100, seed=1)

    bounds = model.predict_interval(X)

    assert bounds.shape == (2100, 2, 2)
    assert_allclose(np.mean((bounds[..., 0] <= y) & (y <= bounds[..., 1]), axis=0), 0.92, atol=0.05)


@pytest.mark.parametrize(("coverage", "rank"), [(0.5, 10), (0.9, 18), (0.91, 19), (0.96, None)])
def test_without_a_model_of_the_errors_it_is_split_conformal_prediction(coverage, rank):
    errors = np.random.default_rng(0).exponential(size=19)

    half_width = calibrate(errors, np.ones(19), np.ones(19)).half_widths(np.ones(1), coverage)

    assert half_width[0] == pytest.approx(np.sort(errors)[rank - 1] if rank else np.inf)


def test_heavy_rows_count_for_more():
    errors, roots = np.repeat([1.0, 5.0], 100), np.ones(200)

    calibration = calibrate(errors, roots, np.repeat([99.0, 1.0], 100))

    assert calibration.half_widths(roots[:1], 0.9) == pytest.approx(1)


def test_a_constant_target_gets_narrow_intervals():
    X, _ = make_table()

    assert_allclose(make_cv().fit(X, np.full(150, 7.0)).predict_interval(X), 7, atol=0.1)


@pytest.mark.parametrize("coverage", [0, 1, 90, np.nan, [0.9]])
def test_a_bad_coverage_is_refused(coverage):
    with pytest.raises(ValueError, match=r"coverage=.* is not valid.*0\.9 for 90%"):
        make_cv().predict_interval([[0]], coverage)
