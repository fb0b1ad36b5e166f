import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skdropout import DropoutAutoencoder, DropoutClassifier
from skdropout.inspection import score_drops, score_without_features
from skdropout.metrics import coadaptation

X = np.random.default_rng(0).normal(size=(200, 3))
Y = (X @ [1, 0.5, 0] > 0).astype(int)
FRAME = pd.DataFrame(X + 10, columns=["a", "b", "c"])
BRIEF = {"max_steps": 100, "learning_rate_init": 0.03, "dropout": 0, "random_state": 0}


@pytest.fixture(scope="module")
def model():
    return DropoutClassifier(hidden_layer_sizes=(8,), **BRIEF).fit(X, Y)


def test_drops_of_a_one_feature_model_are_binomial():
    x, y = np.repeat([[-1.0], [1.0]], 100, axis=0), np.repeat([0, 1], 100)
    model = DropoutClassifier(hidden_layer_sizes=(), **BRIEF).fit(x, y)
    drops = score_drops(model, x, y, dropout=0.3, n_samples=2000)

    # A row that loses its feature gets the biases' class, which is wrong for 100 of the rows.
    assert drops.shape == (2000,)
    assert drops.mean() == pytest.approx(100 * 0.3 / 200, rel=0.02)
    assert drops.std() == pytest.approx(np.sqrt(100 * 0.3 * 0.7) / 200, rel=0.06)


@pytest.mark.parametrize("options", [{}, {"metric": "loss", "sample_weight": np.arange(200)}])
def test_drops_average_to_the_measure(model, options):
    assert score_drops(model, X, Y, **options).mean() == coadaptation(model, X, Y, **options)


@pytest.mark.parametrize("features", [0, -2, [], [0, 2], np.array([1]), range(3)])
def test_ignoring_features_equals_zeroing_them(model, features):
    zeroed, weights = X.copy(), np.arange(len(X))
    zeroed[:, features] = 0
    p = model.predict_proba(zeroed)[:, 1]
    expected = {
        "score": model.score(zeroed, Y, sample_weight=weights),
        "loss": log_loss(Y, p, sample_weight=weights),
        "roc_auc": roc_auc_score(Y, p, sample_weight=weights),
    }

    for metric, value in expected.items():
        options = {"features": features, "sample_weight": weights, "metric": metric}
        assert score_without_features(model, X, Y, **options) == pytest.approx(value)


def test_names_follow_their_columns_through_a_search_over_nested_pipelines():
    reorder = make_column_transformer(("passthrough", ["c", "a"]), verbose_feature_names_out=False)
    inner = make_pipeline(StandardScaler(), DropoutClassifier(hidden_layer_sizes=(8,), **BRIEF))
    search = GridSearchCV(make_pipeline(reorder, inner), {}, cv=2).fit(FRAME, Y)

    at_its_mean = search.score(FRAME.assign(a=FRAME["a"].mean()), Y)
    assert at_its_mean < search.score(FRAME, Y) - 0.2
    assert score_without_features(search, FRAME, Y, features="a") == pytest.approx(at_its_mean)
    assert score_without_features(search, FRAME, Y, features=1) == pytest.approx(at_its_mean)
    with pytest.raises(ValueError, match=r"'b', but the names .* \['c', 'a'\]"):
        score_without_features(search, FRAME, Y, features="b")


def test_autoencoder_must_still_rebuild_the_ignored_feature():
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    model = DropoutAutoencoder(hidden_layer_sizes=(2,), **BRIEF).fit(frame)

    error = np.mean((model.predict(frame.assign(b=0.0)) - X) ** 2)
    assert score_without_features(model, frame, features=["b"]) == pytest.approx(-error)


@pytest.mark.parametrize("features", [3, -4, 0.5, None, [True, False, False], "a"])
def test_what_is_not_a_feature_is_refused(model, features):
    with pytest.raises(ValueError, match=r"features holds .* position"):
        score_without_features(model, X, Y, features=features)
