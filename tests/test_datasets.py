import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from skdropout.datasets import PROBLEMS, bayes_accuracy, make_problem


@pytest.mark.parametrize("name", PROBLEMS)
def test_the_optimal_classifier_reaches_the_bayes_accuracy(name):
    # Discriminant analysis is optimal for two Gaussians with one covariance.
    model = LinearDiscriminantAnalysis().fit(*make_problem(name, 20_000, random_state=0))
    accuracy = model.score(*make_problem(name, 200_000, random_state=1))

    assert accuracy == pytest.approx(bayes_accuracy(name), abs=0.003)


@pytest.mark.parametrize(
    ("name", "mean", "variance"),
    [("gaussian_2d", [1, 1], 2), ("gaussian_10d", [1] * 10, 4), ("noise_10d", [0] * 9 + [1], 2)],
)
def test_classes_have_the_documented_moments(name, mean, variance):
    X, y = make_problem(name, 100_000, random_state=0)

    for label, sign in [(0, -1), (1, 1)]:
        assert_allclose(X[y == label].mean(axis=0), sign * np.array(mean), atol=0.04)
        assert_allclose(np.cov(X[y == label].T), variance * np.eye(len(mean)), atol=0.1)


def test_rows_are_balanced_shuffled_and_seeded():
    X, y = make_problem("gaussian_2d", 101, random_state=0)

    assert list(np.bincount(y)) == [51, 50]
    assert 30 < np.count_nonzero(np.diff(y)) < 70
    assert_array_equal(X, make_problem("gaussian_2d", 101, random_state=0)[0])


def test_bad_arguments_are_refused_with_a_cure():
    with pytest.raises(ValueError, match=r"'noise' .* Choose from .*'noise_10d'"):
        bayes_accuracy("noise")
    with pytest.raises(ValueError, match=r"n_samples=0.5 .* positive integer"):
        make_problem("noise_10d", 0.5)
