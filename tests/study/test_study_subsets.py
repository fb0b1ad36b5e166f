"""Which rows reach the estimator, seen from inside one."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit

from skdropout.study import learning_curve_study


@pytest.fixture
def observe():
    """Run a study on rows that hold their own index, and add the rows seen to its table."""

    def run(y, **options):
        seen = []

        class Spy(ClassifierMixin, BaseEstimator):
            def __init__(self, variant=0):
                self.variant = variant

            def fit(self, X, y, sample_weight=None, note=None):
                self.record_ = {"train": X[:, 0], "weights": sample_weight, "note": note}
                return self

            def score(self, X, y):
                seen.append(self.record_ | {"test": X[:, 0]})
                return len(seen) - 1

        X = np.arange(len(y))[:, None]
        defaults = {"cv": 3, "random_state": 0, "verbose": False}
        results = learning_curve_study(Spy(), X, y, **defaults | options).results_
        for name in seen[0]:
            results[name] = [seen[int(call)][name] for call in results["test_score"]]
        return results

    return run


@pytest.mark.parametrize("seed", range(8))
def test_subsets_are_shared_nested_stratified_and_apart_from_the_test_rows(observe, seed):
    rng = np.random.default_rng(seed)
    counts = rng.integers(20, 120, size=rng.integers(2, 5))
    y = np.repeat(np.arange(len(counts)), counts)  # Sorted by label.
    results = observe(y, param_grid={"variant": [0, 1]}, random_state=seed)

    for _, split in results.groupby("split"):
        pool, test = split["train"].iloc[-1], split["test"].iloc[0]
        assert sorted([*pool, *test]) == list(range(len(y)))
        assert len(test) == round(len(y) / 5)
        for fit in split.itertuples():
            assert_array_equal(fit.train, pool[: fit.train_size])
            assert_array_equal(fit.test, test)
            expected = fit.train_size * counts / len(y)
            assert np.abs(np.bincount(y[fit.train]) - expected).max() < 1.5
    assert len({tuple(test) for test in results["test"]}) == 3


def test_every_row_is_equally_likely_to_be_tested(observe):
    results = observe(np.repeat([0, 1], 10), cv=400, train_sizes=[4])
    times_tested = np.bincount(np.concatenate(results["test"]))

    assert np.abs(times_tested - 80).max() < 4 * np.sqrt(400 * 0.2 * 0.8)


@pytest.mark.parametrize("y", [["a"] * 50 + ["b"] * 50 + ["rare"], list(range(10)) * 2])
def test_rare_classes_are_in_every_training_subset(observe, y):
    for train in observe(y)["train"]:
        assert set(np.array(y)[train]) == set(y)


@pytest.mark.parametrize("cv", [5, GroupKFold(3)])
def test_groups_stay_on_one_side(observe, cv):
    rng = np.random.default_rng(0)
    groups = rng.choice(list("abcdefghijkl"), size=150)
    results = observe(rng.integers(2, size=150), groups=groups, cv=cv)

    for fit in results.itertuples():
        assert not set(groups[fit.train]) & set(groups[fit.test])
        assert len(fit.test) == np.isin(groups, groups[fit.test]).sum()
        assert 15 <= len(fit.test) <= 60


def test_a_fixed_test_set_gets_new_training_subsets_in_each_repeat(observe):
    results = observe(np.arange(100) % 2, cv=[(range(70), range(70, 100))] * 4, train_sizes=[10])

    assert len({frozenset(train) for train in results["train"]}) == 4
    assert np.concatenate(results["train"]).max() < 70
    assert all(list(test) == list(range(70, 100)) for test in results["test"])


def test_a_splitter_keeps_its_own_test_rows(observe):
    y, splitter = np.arange(60) % 2, KFold(4, shuffle=True, random_state=5)
    results = observe(y, cv=splitter, train_sizes=[10])

    for seen, (_, test) in zip(results["test"], splitter.split(y), strict=True):
        assert_array_equal(seen, test)


def test_an_unseeded_splitter_is_seeded_by_the_study_and_left_unchanged(observe):
    y, splitter = np.arange(60) % 2, ShuffleSplit(2)
    first, second = (np.concatenate(observe(y, cv=splitter)["test"]) for _ in range(2))

    assert_array_equal(first, second)
    assert splitter.random_state is None


def test_no_seed_varies_and_leaves_the_global_generator_alone(observe):
    state = np.random.get_state()[1:3]  # noqa: NPY002
    first, second = (observe(np.arange(60) % 2, random_state=None)["test"][0] for _ in range(2))

    assert list(first) != list(second)
    np.testing.assert_equal(np.random.get_state()[1:3], state)  # noqa: NPY002


def test_fit_arguments_follow_their_rows(observe):
    results = observe(np.arange(50) % 2, params={"sample_weight": np.arange(50) / 10, "note": "a"})

    for fit in results.itertuples():
        assert_array_equal(fit.weights, fit.train / 10)
        assert fit.note == "a"


def test_sizes_may_be_fractions_or_counts_in_any_order(observe):
    results = observe(np.arange(100) % 2, train_sizes=[1.0, 10, 0.5, 40])

    assert list(results["train_size"].unique()) == [10, 40, 80]


def test_default_sizes_are_log_spaced_up_to_all_training_rows(observe):
    sizes = observe(np.arange(5000) % 2, cv=1)["train_size"].to_numpy()

    assert (sizes[0], sizes[-1]) == (40, 4000)
    assert sizes[1:] / sizes[:-1] == pytest.approx([100**0.2] * 5, rel=0.05)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"train_sizes": [10, 81]}, "asks for 81 rows, but only 80 .* up to 80"),
        ({"train_sizes": [3, 10]}, "size of 3 .* each of the 4 classes.* at least 4"),
        ({"train_sizes": [0]}, "size of 0 is too small"),
        ({"train_sizes": [-5]}, "size of -5 is too small"),
        ({"train_sizes": [20.5]}, "20.5, which is neither .* pass integers"),
        ({"train_sizes": [np.nan]}, "nan, which is neither"),
        ({"train_sizes": []}, "not a list of sizes"),
        ({"train_sizes": 5}, "train_sizes=5 is not a list of sizes"),
        ({"cv": 0}, "cv=0 gives no split"),
        ({"cv": []}, "gives no split"),
        ({"cv": [(range(100), [])]}, "0 test rows"),
        ({"groups": np.zeros(100)}, "at least two groups"),
        ({"groups": np.arange(99)}, "inconsistent numbers of samples"),
    ],
)
def test_impossible_plans_are_refused_before_any_fit(observe, fits, options, message):
    with pytest.raises(ValueError, match=message):
        observe(np.arange(100) % 4, **options)
    assert fits == []


def test_a_quantity_given_to_a_classifier_is_refused(observe):
    with pytest.raises(ValueError, match=r"100 classes, but only 80 rows .* use a regressor"):
        observe(np.linspace(0, 1, 100))
