"""Each scorer inside scikit-learn's tools, against the measure of a bare model fitted by hand."""

import pickle
import tracemalloc

import numpy as np
import pytest
import sklearn
import torch
from numpy.testing import assert_allclose, assert_equal
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    cross_validate,
    learning_curve,
    validation_curve,
)
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from small_problems import (
    ONE_TASK_PER_ESTIMATOR,
    TASKS,
    make_fitted,
    make_model,
    make_problem,
    make_weights,
)

from skdropout import get_scorer, get_scorer_names, metrics, sample_predictions
from skdropout.data import _examples

MEASURES = [
    "coadaptation",
    "dropout_penalty",
    "generalization_gap",
    "sensitivity",
    "sharpness",
    "weight_norm",
]
SCORERS = {measure: get_scorer(f"neg_{measure}") for measure in MEASURES}
FOLDS = KFold(2)
RATES = [0.1, 0.4]

each_measure = pytest.mark.parametrize("measure", MEASURES)
each_estimator = pytest.mark.parametrize("task", ONE_TASK_PER_ESTIMATOR)


def unscaled_problem(task):
    X, y = make_problem(task, n_rows=60)
    return 10 * X + 3, y


def pipeline_for(task):
    return Pipeline([("scale", StandardScaler()), ("net", make_model(task, dropout=RATES[0]))])


def by_hand(measure, task, dropout=RATES[0], n_train=None, weights=None, scale=True):
    """The negated measure on each fold's test rows."""
    X, y = unscaled_problem(task)
    values = []
    for train, test in FOLDS.split(X):
        train = train[:n_train]
        scaled = (X - X[train].mean(axis=0)) / X[train].std(axis=0) if scale else X
        (*fitted_on, fit_weights), (*tested_on, test_weights) = (
            [None if column is None else column[rows] for column in (scaled, y, weights)]
            for rows in (train, test)
        )
        model = make_model(task, dropout=dropout).fit(*fitted_on, fit_weights)
        values.append(-getattr(metrics, measure)(model, *tested_on, sample_weight=test_weights))
    assert np.isfinite(values).all()
    return values


def assert_search_found(search, name, expected):
    by_fold = [search.cv_results_[f"split{fold}_test_{name}"] for fold in range(2)]
    assert_allclose(np.transpose(by_fold), expected, rtol=1e-6)


@each_measure
@each_estimator
def test_grid_search(task, measure):
    grid = {"net__dropout": RATES}
    search = GridSearchCV(pipeline_for(task), grid, scoring=SCORERS[measure], cv=FOLDS)
    search.fit(*unscaled_problem(task))

    expected = [by_hand(measure, task, rate) for rate in RATES]
    assert_search_found(search, "score", expected)
    assert search.best_index_ == np.mean(expected, axis=1).argmax()


@each_estimator
def test_grid_search_and_cross_validate_with_all_scorers_at_once(task):
    X, y = unscaled_problem(task)
    options = {"scoring": SCORERS, "cv": FOLDS, "return_train_score": True}
    search = GridSearchCV(pipeline_for(task), {"net__dropout": RATES}, refit=False, **options)
    search.fit(X, y)
    results = cross_validate(pipeline_for(task), X, y, **options)

    for measure in MEASURES:
        expected = [by_hand(measure, task, rate) for rate in RATES]
        assert_search_found(search, measure, expected)
        assert_allclose(results[f"test_{measure}"], expected[0], rtol=1e-6)
    assert_allclose(results["train_generalization_gap"], 0, atol=1e-6)


@each_measure
@each_estimator
def test_learning_and_validation_curves(task, measure):
    arguments = (pipeline_for(task), *unscaled_problem(task))
    options = {"scoring": SCORERS[measure], "cv": FOLDS}

    *_, by_size = learning_curve(*arguments, train_sizes=[20, 30], **options)
    assert_allclose(by_size, [by_hand(measure, task, n_train=n) for n in (20, 30)], rtol=1e-6)
    _, by_rate = validation_curve(
        *arguments, param_name="net__dropout", param_range=RATES, **options
    )
    assert_allclose(by_rate, [by_hand(measure, task, rate) for rate in RATES], rtol=1e-6)


@pytest.mark.parametrize("routing", [False, True], ids=["unrouted", "routed"])
@each_estimator
def test_a_search_passes_sample_weights_to_the_scorers(task, routing):
    (X, y), weights = unscaled_problem(task), make_weights(60)
    with sklearn.config_context(enable_metadata_routing=routing):
        model = (
            make_model(task).set_fit_request(sample_weight=True) if routing else make_model(task)
        )
        search = GridSearchCV(model, {"dropout": RATES[:1]}, cv=FOLDS, refit=False)
        together = clone(search).set_params(scoring=SCORERS).fit(X, y, sample_weight=weights)
        for measure, scorer in SCORERS.items():
            expected = [by_hand(measure, task, weights=weights, scale=False)]
            assert_search_found(together, measure, expected)
            search.set_params(scoring=scorer).fit(X, y, sample_weight=weights)
            assert_search_found(search, "score", expected)


@each_estimator
@sklearn.config_context(enable_metadata_routing=True)
def test_routing_carries_weights_through_a_pipeline_and_under_another_name(task):
    (X, y), weights = unscaled_problem(task), make_weights(60)
    pipeline = pipeline_for(task)
    pipeline["scale"].set_fit_request(sample_weight=False)
    pipeline["net"].set_fit_request(sample_weight=True)
    scoring = {
        **SCORERS,
        "declined": get_scorer("neg_sharpness").set_score_request(sample_weight=False),
        "renamed": get_scorer("neg_sharpness").set_score_request(sample_weight="ones"),
    }
    params = {"sample_weight": weights, "ones": np.ones(60)}
    results = cross_validate(pipeline, X, y, scoring=scoring, cv=FOLDS, params=params)

    for measure in MEASURES:
        expected = by_hand(measure, task, weights=weights)
        assert_allclose(results[f"test_{measure}"], expected, rtol=1e-6)
    assert_allclose(results["test_declined"], results["test_renamed"])
    assert not np.allclose(results["test_declined"], results["test_sharpness"])


@each_estimator
def test_scorers_see_through_a_search_and_nested_pipelines(task):
    inner = Pipeline([("skip", "passthrough"), ("rest", make_pipeline(make_model(task)))])
    grid = {f"rest__{inner['rest'].steps[0][0]}__dropout": RATES[:1]}
    nested = make_pipeline(StandardScaler(), GridSearchCV(inner, grid, cv=FOLDS))
    results = cross_validate(nested, *unscaled_problem(task), scoring=SCORERS, cv=FOLDS)
    for measure in MEASURES:
        assert_allclose(results[f"test_{measure}"], by_hand(measure, task), rtol=1e-6)


@each_measure
def test_under_a_target_transformer_both_sides_are_in_its_units(measure):
    X, y = unscaled_problem("regression")
    model = TransformedTargetRegressor(pipeline_for("regression"), func=np.log, inverse_func=np.exp)
    grid = {"regressor__net__dropout": RATES}
    search = GridSearchCV(model, grid, scoring=SCORERS[measure], cv=FOLDS).fit(X, np.exp(y))
    assert_search_found(search, "score", [by_hand(measure, "regression", rate) for rate in RATES])

    scaler, network = search.best_estimator_.regressor_
    expected = SCORERS[measure](network, scaler.transform(X[:20]), y[:20])
    for fitted in (search, FrozenEstimator(search)):
        assert SCORERS[measure](fitted, X[:20], np.exp(y[:20])) == pytest.approx(expected)


@pytest.mark.parametrize("task", TASKS)
def test_scoring_changes_nothing_and_repeats_exactly(task):
    model, X, y = make_fitted(task, dropout=0.2, nsdropout_p=0.2)
    X.flags.writeable = False

    def everything():
        numpy_state = np.random.get_state()  # noqa: NPY002
        return [pickle.dumps(model), model.coefs_, numpy_state, torch.get_rng_state().numpy()]

    before = everything()
    for scorer in SCORERS.values():
        value = scorer(model, X, y)
        assert type(value) is float
        assert scorer(model, X, y) == value
        assert pickle.loads(pickle.dumps(scorer))(pickle.loads(before[0]), X, y) == value
    assert_equal(everything(), before)


@pytest.mark.parametrize("measure", ["generalization_gap", "sensitivity", "sharpness"])
@pytest.mark.parametrize("task", TASKS)
def test_neither_chunks_nor_weights_for_repeats_change_a_value(task, measure, monkeypatch):
    model, X, y = make_fitted(task)
    counts = np.arange(len(X)) % 4
    repeated = [None if values is None else values.repeat(counts, axis=0) for values in (X, y)]
    expected = SCORERS[measure](model, *repeated)
    monkeypatch.setattr(_examples, "_MOST_VALUES", 100)
    assert SCORERS[measure](model, X, y, sample_weight=counts) == pytest.approx(expected)


@each_measure
def test_memory_does_not_grow_with_rows_times_width(measure):
    X, y = make_problem("multiclass", n_rows=40_000)
    model = make_model("multiclass", hidden_layer_sizes=(200,), dropout=0.2, max_steps=5).fit(X, y)
    options = {"n_samples": 2} if measure in ("coadaptation", "dropout_penalty") else {}
    tracemalloc.start()
    try:
        getattr(metrics, measure)(model, X, y, **options)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < len(X) * 200 * X.itemsize / 4


def test_options_reach_the_measure():
    model, X, y = make_fitted("binary")
    options = {"metric": "roc_auc", "dropout": [0.1, 0, 0.3], "n_samples": 7, "random_state": 3}
    scorer = get_scorer("neg_coadaptation", **options)

    assert scorer(model, X, y) == -metrics.coadaptation(model, X, y, **options)
    assert eval(repr(scorer))(model, X, y) == scorer(model, X, y)
    assert get_scorer_names() == [f"neg_{measure}" for measure in MEASURES]


@pytest.mark.parametrize(
    ("name", "options", "error", "message"),
    [
        ("sharpness", {}, ValueError, "Did you mean 'neg_sharpness'"),
        (None, {}, ValueError, "None is not one of the scorers"),
        ("neg_sharpness", {"metric": "loss"}, TypeError, r"does not take the options \['metric'\]"),
        ("neg_coadaptation", {"metric": "f1"}, ValueError, "metric='f1'.*'score', 'loss'"),
        ("neg_coadaptation", {"n_samples": 0}, ValueError, "n_samples=0.*from 1 up"),
        ("neg_coadaptation", {"dropout": 50}, ValueError, r"dropout=50.*\[0, 1\)"),
        ("neg_dropout_penalty", {"dropout": (0, 1)}, ValueError, r"dropout=\(0, 1\).*\[0, 1\)"),
        ("neg_dropout_penalty", {"random_state": "a"}, ValueError, "'a' cannot be used to seed"),
    ],
)
def test_a_bad_request_fails_before_any_fit(name, options, error, message):
    with pytest.raises(error, match=message):
        get_scorer(name, **options)


@each_measure
def test_only_a_fitted_network_can_be_measured(measure):
    X, y = make_problem("regression")
    with pytest.raises(NotFittedError):
        SCORERS[measure](make_model("regression"), X, y)
    with pytest.raises(TypeError, match="Found Ridge where a skdropout estimator"):
        SCORERS[measure](make_pipeline(Ridge()).fit(X, y), X, y)


@each_estimator
def test_an_estimators_own_scaling_counts_as_a_scaler_in_a_pipeline(task):
    X, y = unscaled_problem(task)
    own = make_model(task, dropout=RATES[0], scale_features=True).fit(X, y)
    pipeline = pipeline_for(task).fit(X, y)
    for scorer in SCORERS.values():
        assert scorer(own, X[:30], y if y is None else y[:30]) == pytest.approx(
            scorer(pipeline, X[:30], y if y is None else y[:30]), rel=1e-3, abs=1e-5
        )

    predictions = getattr(own, "predict_proba", own.predict)(X)
    assert_allclose(sample_predictions(own, X, dropout=1e-12)[0], predictions, atol=1e-4)
