"""The estimators inside scikit-learn's meta-estimators, searches and inspection tools."""

import joblib
import numpy as np
import pytest
import sklearn
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble, model_selection, multiclass, multioutput
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.feature_selection import RFE, SequentialFeatureSelector
from sklearn.frozen import FrozenEstimator
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, make_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_validate
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.semi_supervised import SelfTrainingClassifier
from small_problems import (
    TASKS,
    fit_and_see_rows,
    make_fitted,
    make_model,
    make_problem,
    make_weights,
)
from threadpoolctl import threadpool_info

from skdropout import get_scorer, sample_predictions
from skdropout.metrics import generalization_gap

GRID = {"dropout": [0.0, 0.2]}


def first_layer_norms(model):
    return np.linalg.norm(model.coefs_[0], axis=1)


def after_autoencoder(_):
    return make_pipeline(make_model("reconstruction", max_iter=60), LogisticRegression())


@pytest.mark.parametrize(
    ("task", "wrap"),
    [
        ("binary", lambda m: ensemble.BaggingClassifier(m, 3, random_state=0)),
        ("binary", lambda m: ensemble.AdaBoostClassifier(m, n_estimators=3, random_state=0)),
        ("binary", lambda m: ensemble.VotingClassifier([("a", m), ("b", m)], voting="soft")),
        ("binary", lambda m: ensemble.StackingClassifier([("a", m)])),
        ("binary", CalibratedClassifierCV),
        ("binary", model_selection.TunedThresholdClassifierCV),
        ("binary", multiclass.OneVsRestClassifier),
        ("binary", multiclass.OneVsOneClassifier),
        ("binary", lambda m: model_selection.RandomizedSearchCV(m, GRID, n_iter=2)),
        ("binary", lambda m: model_selection.HalvingGridSearchCV(m, GRID, random_state=0)),
        ("binary", lambda m: RFE(m, n_features_to_select=6, importance_getter=first_layer_norms)),
        ("binary", lambda m: make_pipeline(SequentialFeatureSelector(m, cv=2), m)),
        ("binary", after_autoencoder),
        ("multilabel", multioutput.MultiOutputClassifier),
        ("multilabel", multioutput.ClassifierChain),
        ("regression", lambda m: ensemble.BaggingRegressor(m, 3, random_state=0)),
        ("regression", lambda m: ensemble.StackingRegressor([("a", m)])),
        ("regression", lambda m: TransformedTargetRegressor(m, transformer=StandardScaler())),
        ("multioutput", multioutput.MultiOutputRegressor),
        ("multioutput", multioutput.RegressorChain),
    ],
)
def test_a_meta_estimator_learns_about_as_well_as_the_network_alone(task, wrap):
    X, y = make_problem(task, n_rows=500)

    alone, wrapped = (
        model.fit(X[:250], y[:250]).score(X[250:], y[250:])
        for model in (make_model(task), wrap(make_model(task)))
    )

    assert wrapped > alone - 0.1 > 0.2


def test_self_training_labels_the_unlabelled_rows():
    X, y = make_problem("binary", n_rows=300)

    model = SelfTrainingClassifier(make_model("binary")).fit(X, np.r_[y[:100], [-1] * 200])

    guessed = model.labeled_iter_ > 0
    assert guessed.sum() > 50
    assert np.mean(model.transduction_[guessed] == y[guessed]) > 0.7


def test_inspection_tools_find_the_feature_that_matters():
    X, _ = make_problem("regression", n_rows=300)
    model = make_model("regression", max_iter=60).fit(X, 3 * X[:, 2])

    importances = permutation_importance(model, X, 3 * X[:, 2], random_state=0).importances_mean
    dependence = partial_dependence(model, X, [2], grid_resolution=5)

    assert importances[2] > 20 * np.delete(importances, 2).max()
    assert_allclose(dependence["average"][0], 3 * dependence["grid_values"][0], atol=0.3)


@pytest.mark.parametrize("incremental", [False, True])
def test_a_learning_curve_rises(incremental):
    X, y = make_problem("binary", n_rows=600)

    _, _, scores = model_selection.learning_curve(
        make_model("binary"), X, y, train_sizes=[4, 400], exploit_incremental_learning=incremental
    )

    assert scores[1].mean() > scores[0].mean() + 0.1


def test_a_class_that_is_only_in_the_test_rows_counts_as_wrong_and_has_no_loss():
    X, y = make_problem("multiclass")
    model = make_model("multiclass").fit(X[y > 0], y[y > 0])
    in_training = model.score(X[y > 0], y[y > 0])

    assert generalization_gap(model, X, y) == pytest.approx(in_training * (y == 0).mean())
    with pytest.raises(ValueError, match=r"class that is not in the training rows.*stratified"):
        generalization_gap(model, X, y, metric="loss")


@pytest.mark.parametrize("routing", [False, True])
def test_weights_follow_their_rows_through_a_search_with_several_scorers(routing):
    X, y = make_problem("binary", n_rows=90)
    weights, settings = make_weights(90), {"early_stopping": True}
    train, test = np.arange(90).reshape(45, 2).T
    expected = make_model("binary", **settings).fit(X[train], y[train], weights[train])
    gap = get_scorer("neg_generalization_gap", metric="loss")

    with sklearn.config_context(enable_metadata_routing=routing):
        model, accuracy = make_model("binary", **settings), make_scorer(accuracy_score)
        if routing:
            model.set_fit_request(sample_weight=True)
            accuracy.set_score_request(sample_weight=True)
        scoring = {"accuracy": accuracy, "gap": gap}
        search = GridSearchCV(model, {}, scoring=scoring, cv=[(train, test)], refit=False)
        results = search.fit(X, y, sample_weight=weights).cv_results_

    held_out = {"X": X[test], "y": y[test], "sample_weight": weights[test]}
    assert results["mean_test_accuracy"] == pytest.approx([expected.score(**held_out)])
    assert results["mean_test_gap"] == pytest.approx([gap(expected, **held_out)])


def test_routed_groups_reach_both_the_splitter_and_the_fit():
    X, y = make_problem("regression", n_rows=90)
    groups, model = np.arange(90) // 6, make_model("regression", early_stopping=True)

    with sklearn.config_context(enable_metadata_routing=True):
        options = {"params": {"groups": groups}, "return_estimator": True, "return_indices": True}
        result = cross_validate(model, X, y, cv=GroupKFold(2), **options)

    train = result["indices"]["train"][0]
    rows = fit_and_see_rows(model, X[train], y[train], groups=groups[train])
    assert not set(groups[train][rows.train]) & set(groups[train][rows.validation])
    assert_array_equal(result["estimator"][0].predict(X), model.predict(X))


def test_a_pipeline_transforms_the_validation_rows():
    X, y = make_problem("regression", n_rows=90)
    X = 100 + 50 * X
    scaled = StandardScaler().fit(X[:60]).transform(X)
    expected = make_model("regression", early_stopping=True)
    expected.fit(scaled[:60], y[:60], X_val=scaled[60:], y_val=y[60:])

    with sklearn.config_context(enable_metadata_routing=True):
        steps = [("scale", StandardScaler()), ("net", sklearn.clone(expected))]
        pipeline = Pipeline(steps, transform_input=["X_val"])
        pipeline.fit(X[:60], y[:60], X_val=X[60:], y_val=y[60:])

    assert_allclose(pipeline[-1].history_, expected.history_, rtol=1e-5)


def thread_counts(*_):
    pools = {pool["filepath"]: pool["num_threads"] for pool in threadpool_info()}
    return pools, torch.get_num_threads()


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_a_parallel_search_gives_the_serial_results_within_its_thread_limits(backend):
    X, y = make_problem("regression")
    model = make_model("regression", nsdropout_p=0.2)
    scoring = {
        "r2": "r2",
        "threads": lambda *_: max(pool["num_threads"] for pool in threadpool_info()),
    }
    search = GridSearchCV(model, GRID, scoring=scoring, refit=False, cv=KFold(3))
    serial, before = search.fit(X, y).cv_results_, thread_counts()
    limit = {"inner_max_num_threads": 1} if backend == "loky" else {}

    with joblib.parallel_config(backend, **limit):
        parallel = search.set_params(n_jobs=2).fit(X, y).cv_results_

    assert_array_equal(parallel["mean_test_r2"], serial["mean_test_r2"])
    assert_array_equal(parallel["mean_test_threads"], 1 if limit else serial["mean_test_threads"])
    assert thread_counts() == before


@pytest.mark.parametrize("task", ["multiclass", "multioutput", "reconstruction"])
def test_the_module_exports_and_predicts_the_same(task):
    model, X, _ = make_fitted(task, dropout=0.3, nsdropout_p=0.2)
    rows, any_number = torch.tensor(X, dtype=torch.float32), {0: torch.export.Dim("rows")}

    exported = torch.export.export(model.module_, (rows[:5],), dynamic_shapes=(any_number,))
    outputs = exported.module()(rows).detach()

    if task == "multiclass":
        assert_allclose(outputs.softmax(dim=1).numpy(), model.predict_proba(X), atol=1e-5)
    else:
        assert_allclose(outputs.numpy(), model.predict(X), atol=1e-5)


@pytest.mark.parametrize("task", TASKS)
def test_samples_are_shaped_as_predictions_and_tend_to_them_as_dropout_vanishes(task):
    model, X, _ = make_fitted(task, dropout=0.3)
    expected = getattr(model, "predict_proba", model.predict)(X)

    samples = sample_predictions(model, X, n_samples=4, random_state=0)

    assert samples.shape == (4, *expected.shape)
    assert samples.std(axis=0).mean() > 0.01
    assert_array_equal(sample_predictions(model, X, n_samples=4, random_state=0), samples)
    sample = sample_predictions(model, X, dropout=1e-9, random_state=0)[0]
    assert_allclose(sample, expected, rtol=1e-6, atol=1e-6 * np.abs(expected).mean())


def test_samples_of_a_linear_model_have_the_variance_of_inverted_dropout():
    model, X, _ = make_fitted("regression", hidden_layer_sizes=(), dropout=0.25)

    samples = sample_predictions(model, X[:3], n_samples=5000, random_state=0)

    assert_allclose(samples.mean(axis=0), model.predict(X[:3]), atol=0.05)
    assert_allclose(samples.var(axis=0), X[:3] ** 2 @ model.coefs_[0][:, 0] ** 2 / 3, rtol=0.1)


def test_sampling_sees_through_nested_wrappers():
    X, y = make_problem("regression")
    pipeline = make_pipeline(StandardScaler(), "passthrough", make_model("regression"))
    in_logs = TransformedTargetRegressor(pipeline, func=np.log, inverse_func=np.exp)
    model = FrozenEstimator(GridSearchCV(in_logs, {}, cv=2).fit(X * 100, np.exp(y)))

    samples = sample_predictions(model, X * 100, n_samples=2, dropout=1e-9, random_state=0)

    assert_allclose(samples[1], model.predict(X * 100), rtol=1e-6)


def test_sampling_refuses_a_rate_of_zero_and_other_estimators():
    model, X, y = make_fitted("binary", dropout=0)

    with pytest.raises(ValueError, match=r"rate of zero.*dropout=0\.2"):
        sample_predictions(model, X)
    with pytest.raises(TypeError, match=r"LogisticRegression.*skdropout estimator"):
        sample_predictions(LogisticRegression().fit(X, y), X)
