"""The measures that compare two values of a metric, against scikit-learn's metrics."""

import numpy as np
import pytest
from autograd_references import Reference, tensor
from scipy import sparse
from sklearn import metrics
from small_problems import (
    ENGINES,
    TASKS,
    fit_and_see_rows,
    make_fitted,
    make_model,
    make_problem,
    make_weights,
)

from skdropout.metrics import coadaptation, dropout_penalty, generalization_gap
from skdropout.metrics.adapters import _passes
from skdropout.network import _sampling

TASKS_AND_METRICS = [
    *((task, metric) for task in TASKS for metric in ("score", "loss")),
    ("binary", "roc_auc"),
]


def goodness(task, metric, predictions, X, y, weights=None):
    """The metric of probabilities or predictions, negated if it is a loss."""
    options = {"sample_weight": weights}
    if task == "reconstruction":
        return -metrics.mean_squared_error(X, predictions, **options)
    if task == "poisson" and metric == "loss":
        by_output = zip(y.T, predictions.T, strict=True)
        return -np.mean([metrics.mean_poisson_deviance(*one, **options) for one in by_output]) / 2
    if task in ("regression", "multioutput", "poisson"):
        if metric == "score":
            return metrics.r2_score(y, predictions, **options)
        return -metrics.mean_squared_error(y, predictions, **options)
    if metric == "roc_auc":
        return metrics.roc_auc_score(y, predictions[:, 1], **options)
    if metric == "score":
        labels = predictions > 0.5 if task == "multilabel" else predictions.argmax(axis=1)
        return metrics.accuracy_score(y, labels, **options)
    if task == "multilabel":
        by_label = zip(y.T, predictions.T, strict=True)
        return -np.mean([metrics.log_loss(*label, **options) for label in by_label])
    return -metrics.log_loss(y, predictions, **options)


def goodness_on(rows, task, metric, model, X, y, weights):
    predictions = Reference(task, model).predictions(tensor(X[rows])).numpy()
    y, weights = (None if values is None else values[rows] for values in (y, weights))
    return goodness(task, metric, predictions, X[rows], y, weights)


@pytest.mark.parametrize("is_regularized", [False, True], ids=["plain", "regularized"])
@pytest.mark.parametrize(("task", "metric"), TASKS_AND_METRICS)
def test_the_gap_compares_with_the_rows_trained_on(task, metric, is_regularized):
    X, y = make_problem(task, n_rows=160)
    model, weights = make_model(task), None
    if is_regularized:
        weights = make_weights(len(X))
        model.set_params(dropout=0.2, nsdropout_p=0.2, penalty_lambda=0.2, early_stopping=True)
        if task in ("binary", "multiclass"):
            model.set_params(label_smoothing=0.1, class_weight={0: 3})
    train, test = (
        [None if values is None else values[part] for values in (X, y, weights)]
        for part in (slice(100), slice(100, None))
    )
    trained_on = fit_and_see_rows(model, *train).train

    expected = goodness_on(trained_on, task, metric, model, *train)
    expected -= goodness_on(slice(None), task, metric, model, *test)
    gap = generalization_gap(model, *test[:2], sample_weight=test[2], metric=metric)
    assert gap == pytest.approx(expected, abs=1e-5)
    assert abs(gap) > 1e-3


@pytest.mark.parametrize("engine", ENGINES)
def test_the_gap_follows_the_last_call_to_partial_fit(engine):
    X, y = make_problem("regression", n_rows=100)
    model = make_model("regression", engine=engine).fit(X[:50], y[:50]).partial_fit(X[50:], y[50:])
    expected = model.score(X[50:], y[50:]) - model.score(X[:50], y[:50])
    assert generalization_gap(model, X[:50], y[:50]) == pytest.approx(expected, abs=1e-5)


def test_the_auc_counts_ties_as_half():
    model, X, y = make_fitted("binary")
    tied = X[np.arange(len(X)) % 4]
    before, after = (metrics.roc_auc_score(y, model.predict_proba(x)[:, 1]) for x in (X, tied))
    assert generalization_gap(model, tied, y, metric="roc_auc") == pytest.approx(before - after)


def test_a_constant_test_target_scores_as_in_scikit_learn():
    model, X, y = make_fitted("multioutput")
    constant = np.where([True, False, False], 2.0, y)
    expected = model.score(X, y) - model.score(X, constant)
    assert generalization_gap(model, X, constant) == pytest.approx(expected, abs=1e-5)


def test_an_unseen_class_counts_as_wrong_but_has_no_loss():
    model, X, y = make_fitted("multiclass")
    unseen = np.where(y == 2, 7, y)
    expected = model.score(X, y) - model.score(X, unseen)
    assert generalization_gap(model, X, unseen) == pytest.approx(expected)
    with pytest.raises(ValueError, match=r"not in the training rows.*stratified"):
        generalization_gap(model, X, unseen, metric="loss")


@pytest.mark.parametrize("measure", [generalization_gap, coadaptation])
@pytest.mark.parametrize(
    ("task", "only_label"), [("multiclass", None), ("regression", None), ("binary", 0)]
)
def test_the_auc_needs_two_classes(measure, task, only_label):
    model, X, y = make_fitted(task)
    with pytest.raises(ValueError, match="binary classifier and rows of both"):
        measure(
            model, X, y if only_label is None else np.full_like(y, only_label), metric="roc_auc"
        )


@pytest.mark.parametrize(("task", "metric"), TASKS_AND_METRICS)
def test_coadaptation_matches_dropout_done_by_hand(task, metric):
    X, y = make_problem(task, n_rows=1000)
    model = make_model(task, nsdropout_p=0.2, max_steps=200).fit(X, y)
    weights = make_weights(len(X))
    network, generator = Reference(task, model), np.random.default_rng(1)
    sites = [1, 3] if task == "reconstruction" else [1, 2]
    # At the default rate, an exponential output has tails too heavy to compare means.
    rate, n, n_samples = (0.05, 200, 400) if task == "poisson" else (0.5, 30, 100)
    options = {"dropout": rate, "n_samples": n_samples} if task == "poisson" else {}

    def goodness_under(factors):
        return goodness(
            task, metric, network.predictions(tensor(X), factors).numpy(), X, y, weights
        )

    def draw_factors():
        shapes = {site: (len(X), len(network.weights[site])) for site in sites}
        return {
            site: tensor((generator.random(shape) >= rate) / (1 - rate))
            for site, shape in shapes.items()
        }

    drops = goodness_under({}) - np.array([goodness_under(draw_factors()) for _ in range(n)])
    tolerance = 4 * drops.std() * np.sqrt(1 / n + 1 / n_samples)
    found = coadaptation(model, X, y, sample_weight=weights, metric=metric, **options)
    assert found == pytest.approx(drops.mean(), abs=tolerance)
    assert tolerance < drops.mean() / 5


@pytest.mark.parametrize("task", TASKS)
def test_the_dropout_penalty_converges_on_the_sum_over_all_masks(task):
    rates = (0.1, 0.4, 0, 0) if task == "reconstruction" else (0.1, 0.4, 0)
    X, y = make_problem(task, n_features=2)
    model = make_model(task, hidden_layer_sizes=(4, 3), activation="tanh", dropout=rates).fit(X, y)
    network = Reference(task, model)

    def loss_under(factors):
        return -goodness(task, "loss", network.predictions(tensor(X), factors).numpy(), X, y)

    expected = sum(chance * loss_under(factors) for chance, factors in network.all_masks(rates))
    many_X, many_y = (None if v is None else np.repeat(v, 100, axis=0) for v in (X, y))
    found = dropout_penalty(model, many_X, many_y, n_samples=100)
    assert found == pytest.approx(expected - loss_under({}), rel=0.03)


def test_a_linear_regressors_dropout_penalty_is_the_ridge_term():
    model, X, y = make_fitted("regression", hidden_layer_sizes=())
    expected = 0.2 / 0.8 * np.mean(X**2 @ model.coefs_[0] ** 2)
    found = dropout_penalty(model, np.tile(X, (400, 1)), np.tile(y, 400), dropout=0.2)
    assert found == pytest.approx(expected, rel=0.02)


def test_without_dropout_there_is_no_penalty():
    assert dropout_penalty(*make_fitted("multiclass", dropout=0.0)) == 0


def test_taking_auc_samples_in_rounds_changes_nothing(monkeypatch):
    model, X, y = make_fitted("binary")
    monkeypatch.setattr(_sampling, "_VALUES_IN_CACHE", 1)  # Stacking would reorder the draws.
    at_once = coadaptation(model, X, y, metric="roc_auc", n_samples=10)
    monkeypatch.setattr(_passes, "_MOST_STORED_MARGINS", 3 * len(X))
    assert coadaptation(model, X, y, metric="roc_auc", n_samples=10) == at_once


@pytest.mark.parametrize("dropout", [0.3, (0.3, 0.3, 0, 0)])
def test_sparse_rows_get_the_same_values(dropout):
    model, X, _ = make_fitted("reconstruction", dropout=dropout)
    X = X * (X > 0)
    for measure in (generalization_gap, coadaptation, dropout_penalty):
        assert measure(model, sparse.csr_array(X)) == pytest.approx(measure(model, X))
