"""The measures of the CV estimators, against those of their networks."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from raw_tables import CV_TASKS, make_cv, make_table, soft_predictions
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss, mean_squared_error, roc_auc_score
from small_problems import make_weights

from skdropout import get_scorer, get_scorer_names, sample_predictions
from skdropout.inspection import loss_profile
from skdropout.metrics import generalization_gap, is_measurable, sharpness


@pytest.mark.parametrize("task", CV_TASKS)
def test_the_gap_is_the_ensembles_and_the_other_measures_are_weighted_means(task):
    (X, y), (X_test, y_test) = make_table(task), make_table(task, seed=1)
    model, weights = make_cv(task).fit(X, y), make_weights(len(X_test))

    expected = model.score(X, y) - model.score(X_test, y_test, weights)
    gap = generalization_gap(model, X_test, y_test, sample_weight=weights)
    assert gap == pytest.approx(expected, abs=1e-5)
    for name in set(get_scorer_names()) - {"neg_generalization_gap"}:
        scorer = get_scorer(name)
        values = [scorer(member, X_test, y_test) for member in model.estimators_]
        assert scorer(model, X_test, y_test) == pytest.approx(model.weights_ @ values)

    samples = sample_predictions(model, X_test[:5], dropout=0, n_samples=2000, random_state=0)
    standard_error = samples.std(axis=0) / np.sqrt(len(samples))
    error = samples.mean(axis=0, dtype=float) - soft_predictions(model, X_test[:5])
    assert (abs(error) < 5 * standard_error).all()


@pytest.mark.parametrize(
    ("task", "metric", "badness"),
    [
        ("regression", "loss", mean_squared_error),
        ("multiclass", "loss", log_loss),
        ("binary", "roc_auc", lambda y, p: -roc_auc_score(y, p[:, 1])),
    ],
)
def test_the_gap_in_other_metrics(task, metric, badness):
    sides = make_table(task, seed=1), make_table(task)
    model = make_cv(task).fit(*sides[1])
    on_test, in_training = (badness(y, soft_predictions(model, X)) for X, y in sides)
    assert_allclose(
        generalization_gap(model, *sides[0], metric=metric), on_test - in_training, 1e-3
    )


def test_it_must_be_fitted_and_has_no_single_landscape():
    (X, y), model = make_table(), make_cv()
    assert is_measurable(model)
    with pytest.raises(NotFittedError):
        sharpness(model, X)
    with pytest.raises(TypeError, match=r"DropoutRegressorCV.*pass a member"):
        loss_profile(model.fit(X, y), X, y, weight=(0, 0, 0))
