import numpy as np
import pytest
from numpy.testing import assert_array_equal
from raw_tables import QUICK, make_cv, make_table
from sklearn.model_selection import GroupKFold, KFold, RepeatedKFold, TimeSeriesSplit

from skdropout import DropoutClassifierCV
from skdropout.data import Examples, Partition
from skdropout.tuning import blend, every_fold

MEMORIZING = QUICK | {"hidden_layer_sizes": [(64,)], "max_steps": [200], "dropout": [0]}


@pytest.mark.parametrize("seed", range(10))
def test_folds_keep_groups_whole_and_every_class_in_training(seed):
    generator = np.random.default_rng(seed)
    labels = np.unique(generator.zipf(2, 60), return_inverse=True)[1]
    groups = generator.integers(20, size=60) if seed % 2 else np.arange(60)
    examples = Examples(np.zeros((60, 1), np.float32))

    folds = every_fold(examples, Partition(labels, True, groups), seed, 5)

    all_held = np.concatenate([held for _, held in folds])
    assert len(set(all_held)) == len(all_held) >= 30
    for kept, held in folds:
        assert sorted([*kept, *held]) == list(range(60))
        assert set(labels[kept]) == set(labels)
        assert not set(groups[kept]) & set(groups[held])


@pytest.mark.parametrize("n_groups", [2, 5, 30])
def test_every_row_is_held_out_once(n_groups):
    partition = Partition(np.zeros(30, int), False, np.arange(30) % n_groups)

    folds = every_fold(Examples(np.zeros((30, 1), np.float32)), partition, 0, 5)

    assert len(folds) == min(n_groups, 5)
    assert sorted(np.concatenate([held for _, held in folds])) == list(range(30))


@pytest.mark.parametrize("balanced", [False, True])
def test_out_of_fold_outputs_are_blind_to_their_own_targets(balanced, monkeypatch):
    X, y = make_table()
    options = {"cv": KFold(3), "param_grid": QUICK | {"n_pilots": [1], "weight_decay": ["auto"]}}
    seen = []

    def noting_blend(loss, outputs, *arguments, **keywords):
        seen.append(outputs[0])
        return blend(loss, outputs, *arguments, **keywords)

    monkeypatch.setattr("skdropout.estimators.cv._search.blend", noting_blend)
    for targets in (y, np.concatenate([-y[:50], y[50:]])):
        if balanced:
            model = DropoutClassifierCV(**options, class_weight="balanced", random_state=0)
            model.fit(X, targets > np.quantile(y, 0.7))
        else:
            make_cv(**options).fit(X, targets)

    assert_array_equal(seen[0][:50], seen[1][:50])
    assert not np.allclose(seen[0][50:], seen[1][50:])


@pytest.mark.parametrize("cv", [3, GroupKFold(3)])
def test_a_groups_secret_does_not_reach_its_score(cv):
    generator = np.random.default_rng(0)
    groups = np.repeat(np.arange(30), 5)
    X = generator.normal(size=(30, 8))[groups] + generator.normal(scale=0.01, size=(150, 8))
    y = generator.normal(size=30)[groups]

    grouped = make_cv(param_grid=MEMORIZING, cv=cv).fit(X, y, groups=groups)
    leaky = make_cv(param_grid=MEMORIZING).fit(X, y)

    assert grouped.cv_results_["mean_test_score"][0] < 0.2
    assert leaky.cv_results_["mean_test_score"][0] > 0.8


@pytest.mark.parametrize("cv", [3, KFold(3)])
def test_a_class_of_one_row_survives(cv):
    X, y = make_table("multiclass")
    y[0] = 99

    model = make_cv("multiclass", cv=cv).fit(X, y)

    assert model.classes_.tolist() == [0, 10, 20, 99]
    assert all(each.predict_proba(X).shape == (150, 4) for each in model.estimators_)
    assert np.isfinite(model.cv_results_["mean_test_score"]).all()


def test_time_ordered_folds_still_learn_from_the_latest_rows():
    X, y = make_table()
    X.loc[120:, "color"], y[120:] = "green", y[120:] + 30

    model = make_cv(cv=TimeSeriesSplit(3)).fit(X, y)

    assert np.abs(model.predict(X[120:]) - y[120:]).mean() < 6
    assert model.cv_results_["split2_test_score"].max() < 0


@pytest.mark.parametrize(("cv", "n_folds"), [(None, 5), (10**9, 8)])
def test_the_number_of_folds_has_a_default_and_a_limit(cv, n_folds):
    assert len(make_cv(param_grid=QUICK, cv=cv).fit(*make_table(n_rows=8)).weights_) == n_folds


def test_a_repeated_splitter_gives_a_network_for_each_split():
    cv = RepeatedKFold(n_splits=2, n_repeats=2, random_state=0)

    model = make_cv(param_grid=QUICK, cv=cv).fit(*make_table())

    assert len(model.estimators_) == 4
    assert model.score(*make_table(seed=1)) > 0.85


def test_probabilities_on_pure_noise_stay_near_the_base_rate():
    generator = np.random.default_rng(0)
    X, y = generator.normal(size=(600, 10)), generator.random(600) < 0.2

    model = make_cv("binary", param_grid=MEMORIZING).fit(X[:300], y[:300])

    assert np.abs(model.predict_proba(X[300:])[:, 1] - 0.2).mean() < 0.08


def test_predictions_on_pure_noise_stay_near_the_mean():
    generator = np.random.default_rng(0)
    X, y = generator.normal(size=(1200, 10)), 50 + 3 * generator.normal(size=1200)

    model = make_cv(param_grid=MEMORIZING).fit(X[:200], y[:200])

    assert model.best_score_ < -0.3
    assert model.score(X[200:], y[200:]) > -0.05


def test_splits_that_part_whole_classes_are_refused():
    with pytest.raises(ValueError, match="parts whole classes"):
        make_cv("multiclass", cv=KFold(3)).fit(make_table()[0], np.repeat([0, 1, 2], 50))
