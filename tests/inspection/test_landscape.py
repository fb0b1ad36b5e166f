from itertools import product

import matplotlib.pyplot as plt
import numpy as np
import pytest
from scipy import sparse
from scipy.special import log_softmax
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skdropout import DropoutAutoencoder, DropoutClassifier, DropoutRegressor
from skdropout.inspection import expected_under_dropout, loss_profile, loss_surface
from skdropout.metrics import dropout_penalty

X = np.random.default_rng(0).normal(size=(60, 3))
TARGET = 50 + 10 * X @ [1, -2, 0.5]
LABELS = np.digitize(X[:, 0], [-0.5, 0.5])
BRIEF = {"max_steps": 100, "learning_rate_init": 0.03, "weight_decay": 0, "random_state": 0}


@pytest.fixture(scope="module")
def classifier():
    return DropoutClassifier(hidden_layer_sizes=(4,), dropout=0.25, **BRIEF).fit(X, LABELS)


def enumerated_loss(model, changes, p, weights=None):
    """The mean and standard deviation of the loss, over all 16 masks of each row's hidden units."""
    coefs, (b0, b1) = model.coefs_, model.intercepts_
    for (layer, i, j), value in changes.items():
        coefs[layer][i, j] = value
    masks = np.array(list(product([0, 1], repeat=4)))
    chances = np.where(masks, 1 - p, p).prod(axis=1)
    logits = (np.maximum(X @ coefs[0] + b0, 0) * masks[:, None] / (1 - p)) @ coefs[1] + b1
    losses = -log_softmax(logits, axis=2)[:, np.arange(len(X)), LABELS]
    means = chances @ losses
    variances = chances @ (losses - means) ** 2
    return np.average(means, weights=weights), np.sqrt(variances.sum()) / len(X)


@pytest.mark.parametrize("weight", [(0, 2, 1), (1, 3, 0)])
def test_profile_and_spread_match_the_sum_over_all_masks(classifier, weight):
    values, n_samples = [-2, 0.3, 1.5], 1000
    profile = loss_profile(classifier, X, LABELS, weight=weight, values=values, n_samples=n_samples)

    loss, spread = np.transpose([enumerated_loss(classifier, {weight: v}, 0.25) for v in values])
    assert (abs(profile.loss - loss) < 4 * spread / np.sqrt(n_samples)).all()
    assert profile.spread == pytest.approx(spread, rel=0.1)
    assert profile.fitted_weight == classifier.coefs_[weight[0]][weight[1:]]


def test_without_dropout_the_profile_is_the_weighted_loss(classifier):
    weights = np.arange(len(X)) % 3
    profile = loss_profile(
        classifier, X, LABELS, weight=(1, 0, 2), dropout=0, sample_weight=weights
    )

    expected = [enumerated_loss(classifier, {(1, 0, 2): v}, 0, weights)[0] for v in profile.values]
    assert profile.loss == pytest.approx(expected)
    assert not profile.spread.any()
    assert profile.values[0] < profile.fitted_weight < profile.values[-1]


def test_linear_profile_is_the_loss_plus_the_thesis_penalty():
    model = DropoutRegressor(hidden_layer_sizes=(), dropout=0.2, **BRIEF).fit(X, TARGET)
    profile = loss_profile(model, X, TARGET, weight=(0, 1, 0), values=[-30, 5], n_samples=1000)

    for value, loss in zip(profile.values, profile.loss, strict=True):
        w = model.coefs_[0][:, 0]
        w[1] = value
        plain = np.mean((X @ w + model.intercepts_[0] - TARGET) ** 2)
        assert loss == pytest.approx(plain + 0.2 / 0.8 * np.mean(X**2 @ w**2), rel=0.02)


def test_surface_has_a_row_per_value_of_the_second_weight(classifier):
    first, second, x, y = (0, 0, 1), (1, 1, 2), [-1, 0, 2], [-3, 1]
    surface = loss_surface(classifier, X, LABELS, weights=[first, second], values=[x, y], dropout=0)

    expected = [[enumerated_loss(classifier, {first: a, second: b}, 0)[0] for a in x] for b in y]
    np.testing.assert_allclose(surface.loss, expected)
    assert surface.fitted_weights == (classifier.coefs_[0][0, 1], classifier.coefs_[1][1, 2])


def test_all_points_share_their_masks_and_the_model_is_untouched(classifier):
    before = classifier.predict_proba(X)
    options = {"n_samples": 5, "random_state": None}
    repeated = loss_profile(classifier, X, LABELS, weight=(0, 0, 0), values=[9, 9], **options)
    profile = loss_profile(classifier, X, LABELS, weight=(0, 0, 0), values=[1, 2], n_samples=5)
    surface = loss_surface(
        classifier,
        X,
        LABELS,
        weights=[(0, 0, 0), (1, 0, 0)],
        values=[[1, 2], [classifier.coefs_[1][0, 0]]],
        n_samples=5,
    )

    assert repeated.loss[0] == repeated.loss[1]
    np.testing.assert_array_equal(surface.loss, [profile.loss])
    np.testing.assert_array_equal(classifier.predict_proba(X), before)


def test_profile_sees_through_pipelines_and_target_transformers():
    inner = make_pipeline(StandardScaler(), DropoutRegressor(hidden_layer_sizes=(4,), **BRIEF))
    model = TransformedTargetRegressor(inner, func=np.cbrt, inverse_func=lambda t: t**3)
    scaler, network = model.fit(5 * X + 3, TARGET).regressor_
    options = {"weight": (1, 0, 0), "values": [-1, 1], "dropout": 0.5, "n_samples": 5}

    bare = loss_profile(network, scaler.transform(5 * X + 3), np.cbrt(TARGET), **options)
    assert loss_profile(model, 5 * X + 3, TARGET, **options).loss == pytest.approx(bare.loss)


def test_autoencoder_at_its_fitted_weight_has_its_loss_plus_the_dropout_penalty():
    model = DropoutAutoencoder(hidden_layer_sizes=(4, 2), dropout=0.3, **BRIEF).fit(X)
    rows = sparse.csr_array(X)
    profile = loss_profile(model, rows, weight=(2, 1, 3), values=[model.coefs_[2][1, 3]])

    assert profile.loss[0] == pytest.approx(dropout_penalty(model, rows) - model.score(X))


def test_results_draw_themselves(classifier):
    plt.switch_backend("agg")
    profile = loss_profile(classifier, X, LABELS, weight=(0, 0, 0), n_samples=2)
    surface = loss_surface(classifier, X, LABELS, weights=[(0, 0, 0), (0, 1, 0)], n_samples=1)
    curve, cross = profile.plot().ax_.lines[0], surface.plot().axes_[0].lines[0]
    plt.close("all")

    np.testing.assert_array_equal(curve.get_data(), [profile.values, profile.loss])
    assert tuple(cross.get_xydata()[0]) == surface.fitted_weights


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weight": (2, 0, 0)}, r"shapes \[\(3, 4\), \(4, 3\)\]"),
        ({"weight": (0, 3, 0)}, "not the position"),
        ({"weight": (0, 0, -1)}, "counting from 0"),
        ({"weight": (0, 0.5, 0)}, "not the position"),
        ({"weight": 0.7}, r"Pass \(layer, i, j\)"),
        ({"values": []}, "np.linspace"),
        ({"values": [0, np.nan]}, "finite numbers"),
        ({"values": 21}, "np.linspace"),
        ({"n_samples": 0}, "n_samples=0"),
        ({"dropout": 1}, "dropout=1"),
    ],
)
def test_profile_refuses(classifier, options, message):
    with pytest.raises(ValueError, match=message):
        loss_profile(classifier, X, LABELS, **{"weight": (0, 0, 0)} | options)


@pytest.mark.parametrize(
    ("weights", "message"), [([(0, 0, 0), [0, 0, 0]], "one weight twice"), ((0, 0, 0), "a pair")]
)
def test_surface_refuses(classifier, weights, message):
    with pytest.raises(ValueError, match=message):
        loss_surface(classifier, X, LABELS, weights=weights)


@pytest.mark.parametrize("p", [0, 0.25, 0.9])
def test_equation_5_2_turns_a_square_into_a_ridge_penalty(p):
    x, y = np.array([[-1, 0, 2]]), np.array([[0.5], [3]])
    found = expected_under_dropout(lambda a, b: (2 * a - b - 1) ** 2, x, y, dropout=p)

    np.testing.assert_allclose(found, (2 * x - y - 1) ** 2 + p / (1 - p) * (4 * x**2 + y**2))


def test_equation_5_2_leaves_the_origin_alone_without_dropout():
    assert expected_under_dropout(lambda a, b: a / b, 1, 4, dropout=0) == 0.25
    with pytest.raises(ValueError, match=r"dropout=1 .* \[0, 1\)"):
        expected_under_dropout(np.add, 1, 4, dropout=1)
