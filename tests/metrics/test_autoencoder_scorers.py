"""The two scorers with which a search can choose an autoencoder's dropout."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.model_selection import GridSearchCV, ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from small_problems import make_fitted, make_model, make_problem, make_weights

from skdropout import get_scorer, get_scorer_names
from skdropout.metrics import anomaly_roc_auc, denoising_error


def test_the_auc_is_the_share_of_pairs_in_which_the_anomaly_is_rebuilt_worse():
    X, _ = make_problem("reconstruction")
    model = make_pipeline(StandardScaler(), make_model("reconstruction")).fit(X)
    odd, weights = np.arange(50) % 5 == 0, make_weights(50)
    X[odd] *= 1.5
    scores = model.score_samples(X)
    pairs = np.outer(weights[odd], weights[~odd])
    expected = np.average(scores[odd, None] < scores[~odd], weights=pairs)

    assert 0.6 < expected < 1
    for y, options in [
        (odd, {}),
        (np.where(odd, -1, 1), {}),
        (np.where(odd, "fraud", "fine"), {"pos_label": "fraud"}),
    ]:
        scorer = get_scorer("anomaly_roc_auc", **options)
        assert scorer(model, X, y, sample_weight=weights) == pytest.approx(expected)


def test_a_linear_autoencoders_denoising_error_matches_its_closed_form():
    model, X, _ = make_fitted("reconstruction", activation="identity")
    X = X * (X > 0)
    offset = model.predict(np.zeros((1, 7)))
    linear = model.predict(np.eye(7)) - offset
    variances = 0.3 * 0.7 * X**2 + 0.5**2
    expected = np.mean((0.7 * X @ linear + offset - X) ** 2 + variances @ linear**2)

    many = np.tile(X, (400, 1))
    found = denoising_error(model, many, masking=0.3, gaussian=0.5)
    assert found == pytest.approx(expected, rel=0.01)
    assert denoising_error(model, sparse.csr_array(many), gaussian=0.5) == pytest.approx(found)
    assert denoising_error(model, X, masking=0) == pytest.approx(-model.score(X))


def test_a_search_on_the_denoising_error_chooses_dropout_where_the_own_score_does_not():
    model = make_model("reconstruction", hidden_layer_sizes=(64, 16), max_iter=None, max_steps=1500)
    scoring = {"denoising": get_scorer("neg_denoising_error"), "own": lambda m, X: m.score(X)}
    grid, split = {"dropout": [0, (0.2, 0, 0, 0)]}, ShuffleSplit(1, random_state=0)
    search = GridSearchCV(model, grid, scoring=scoring, refit=False, cv=split)
    results = search.fit(load_digits().data / 16).cv_results_

    assert results["rank_test_own"].tolist() == [1, 2]
    assert results["rank_test_denoising"].tolist() == [2, 1]


def test_mistakes_are_named():
    (autoencoder, X, _), (classifier, _, y) = map(make_fitted, ["reconstruction", "multiclass"])
    for name in set(get_scorer_names(autoencoder=True)) - set(get_scorer_names()):
        with pytest.raises(TypeError, match=r"Found DropoutClassifier.*DropoutAutoencoder"):
            get_scorer(name)(classifier, X, y)
    for labels, message in [(None, "needs y"), (y, "pos_label"), (0 * y, "stratify")]:
        with pytest.raises(ValueError, match=message):
            anomaly_roc_auc(autoencoder, X, labels)
    with pytest.raises(ValueError, match="masking=30"):
        get_scorer("neg_denoising_error", masking=30)
