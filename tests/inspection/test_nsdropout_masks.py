import io

import numpy as np
import pytest
import torch
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from skdropout import DropoutAutoencoder, DropoutClassifier, DropoutRegressor
from skdropout.inspection import audit_label_leak, thinned_module

DIGITS, NUMBERS = load_digits(return_X_y=True)
X, Y = DIGITS / 16, np.array(list("jihgfedcba"))[NUMBERS]
BRIEF = {"dropout": 0, "weight_decay": 0, "learning_rate_init": 0.01, "random_state": 0}


def fit_per_class(X, y, rates, *steps):
    model = DropoutClassifier(
        hidden_layer_sizes=(64, 32),
        nsdropout_p=rates,
        nsdropout_mode="per_class",
        scale_features=False,
        batch_size=32,
        max_steps=300,
        **BRIEF,
    )
    with pytest.warns(UserWarning, match="per_class"):
        return make_pipeline(*steps, model).fit(X[:500], y[:500])


@pytest.fixture(scope="module")
def per_class():
    return fit_per_class(DIGITS, Y, (0.2, 0.5, 0.25), MinMaxScaler())


def test_leaked_predictions_use_each_rows_own_masks(per_class):
    audit = audit_label_leak(per_class, DIGITS[500:], Y[500:])

    scaler, model = per_class
    h, labels = scaler.transform(DIGITS[500:]), np.searchsorted(model.classes_, Y[500:])
    for site, keep in model.nsdropout_masks_.items():
        # coefs_ holds the average mask, and has lost the weights of units that no class keeps.
        share = keep.mean(axis=0)
        own_over_average = keep[labels] / np.where(share > 0, share, 1)
        logits = (h * own_over_average) @ model.coefs_[site] + model.intercepts_[site]
        h = np.maximum(logits, 0)
    np.testing.assert_array_equal(audit.predictions["leaked"], model.classes_[logits.argmax(1)])
    np.testing.assert_array_equal(audit.predictions["label_free"], per_class.predict(DIGITS[500:]))
    assert audit.accuracy.to_dict() == audit.predictions.eq(Y[500:], axis=0).mean().to_dict()


def test_shuffled_accuracy_is_the_mean_over_all_pairs_of_a_row_and_a_label(per_class):
    audit = audit_label_leak(per_class, DIGITS[500:], Y[500:])

    labels, counts = np.unique(Y[500:], return_counts=True)
    all_given = [audit_label_leak(per_class, DIGITS[500:], [k] * counts.sum()) for k in labels]
    expected = np.average([each.accuracy["leaked"] for each in all_given], weights=counts)
    assert audit.accuracy["leaked_shuffled"] == pytest.approx(expected, abs=0.04)
    assert audit.accuracy["leaked"] > expected + 0.1


def test_audit_exposes_a_model_that_scores_on_pure_noise():
    rng = np.random.default_rng(0)
    noise, labels = rng.normal(size=(1500, 5)), rng.integers(3, size=1500)
    model = fit_per_class(noise, labels, (0, 0.5, 0))
    audit = audit_label_leak(model, sparse.csr_array(noise[500:]), labels[500:])

    assert audit.accuracy[["leaked", "leaked_shuffled"]].min() > 0.9
    assert audit.accuracy["label_free"] == pytest.approx(1 / 3, abs=0.06)
    assert "the true label chooses the mask. Not a real accuracy" in repr(audit)


def test_each_tool_refuses_the_other_kind_of_mask(per_class):
    shared = DropoutClassifier(hidden_layer_sizes=(8,), nsdropout_p=0.5, max_steps=2).fit(X, Y)

    with pytest.raises(ValueError, match=r"no label can leak.*'per_class'"):
        audit_label_leak(shared, X, Y)
    with pytest.raises(ValueError, match="nsdropout_mode='shared'"):
        thinned_module(per_class)
    with pytest.raises(ValueError, match="not in the training rows"):
        audit_label_leak(per_class, DIGITS[:2], ["a", "z"])


@pytest.mark.parametrize("activation", ["relu", "logistic"])
@pytest.mark.parametrize(
    ("estimator", "rates", "widths"),
    [
        (DropoutClassifier, 0, [64, 12, 8]),
        (DropoutClassifier, 0.5, [64, 6, 4]),
        (DropoutRegressor, (0.25, 0.5, 0), [48, 6, 8]),
        (DropoutAutoencoder, (0.5, 0, 0.25, 0.5), [32, 12, 6, 6]),
    ],
)
def test_thinned_module_is_smaller_and_predicts_the_same(estimator, rates, widths, activation):
    model = estimator(
        hidden_layer_sizes=(12, 8), activation=activation, nsdropout_p=rates, max_steps=300, **BRIEF
    ).fit(X[:200], NUMBERS[:200])
    module = thinned_module(make_pipeline(model))
    outputs = module(torch.tensor(X, dtype=torch.float32)).detach()

    assert [layer.in_features for layer in module if isinstance(layer, torch.nn.Linear)] == widths
    assert not any(layer.training for layer in module.modules())
    if estimator is DropoutClassifier:
        np.testing.assert_allclose(outputs.softmax(dim=1), model.predict_proba(X), atol=1e-5)
    else:
        np.testing.assert_allclose(outputs.squeeze(), model.predict(X), atol=1e-4)


@pytest.mark.parametrize("estimator", [DropoutRegressor, DropoutAutoencoder])
def test_thinned_module_takes_and_gives_the_users_units(estimator):
    table = np.float32(np.random.default_rng(0).normal(size=(80, 4)) * [1, 10, 100, 30] + 50)
    rates = (0.25, 0.5) if estimator is DropoutRegressor else (0.25, 0)
    model = estimator(hidden_layer_sizes=(6,), nsdropout_p=rates, max_steps=50, **BRIEF)
    outputs = thinned_module(model.fit(table, table[:, 1]))(torch.tensor(table)).detach()
    np.testing.assert_allclose(outputs.squeeze(), model.predict(table), rtol=1e-4, atol=1e-3)


def test_module_without_some_features_can_be_saved():
    model = DropoutRegressor(hidden_layer_sizes=(), nsdropout_p=0.5, max_steps=2).fit(X, NUMBERS)
    file = io.BytesIO()
    torch.save(thinned_module(model), file)
    file.seek(0)

    outputs = torch.load(file, weights_only=False)(torch.tensor(X, dtype=torch.float32))
    np.testing.assert_allclose(outputs.detach()[:, 0], model.predict(X), atol=1e-4)
