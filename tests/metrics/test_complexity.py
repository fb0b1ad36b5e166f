"""Weight norm, sharpness and sensitivity, against dense float64 autograd."""

import numpy as np
import pytest
import torch
from autograd_references import Reference, hessian, target_tensor, tensor
from scipy import sparse
from small_problems import ACTIVATIONS, TASKS, make_fitted, make_model, make_problem, make_weights
from torch.func import jacrev, vmap

from skdropout.metrics import sensitivity, sharpness, weight_norm


def sharpness_by_autograd(network, X, y, weights, *, gauss_newton):
    x, targets = tensor(X), target_tensor(network.task, X, y)
    shares = tensor(weights / weights.sum())
    total = 0
    for layer, weight in enumerate(network.weights):

        def outputs(flat, layer=layer, shape=weight.shape):
            replaced = list(network.weights)
            replaced[layer] = flat.reshape(shape)
            return network.sites(x, weights=replaced)[-1]

        flat = weight.ravel()
        if gauss_newton:
            jacobians = jacrev(outputs)(flat)
            in_outputs = network.output_hessians(outputs(flat), targets)
            block = torch.einsum("n,nki,nkl,nlj->ij", shares, jacobians, in_outputs, jacobians)
        else:
            block = hessian(lambda flat: shares @ network.losses(outputs(flat), targets))(flat)
        total += weight.norm() * block.trace().sqrt()
    return total.item()


def assert_measures_match_autograd(task, model, X, y, sample_weight=None):
    network = Reference(task, model)
    weights = np.ones(len(X)) if sample_weight is None else sample_weight
    is_smooth = model.activation in ("tanh", "logistic")
    jacobians = vmap(jacrev(network.predictions))(tensor(X))
    expected = {
        sharpness: sharpness_by_autograd(network, X, y, weights, gauss_newton=is_smooth),
        sensitivity: np.average(jacobians.norm(dim=(1, 2)), weights=weights),
        weight_norm: sum(weight.square().sum().sqrt().item() for weight in network.weights),
    }
    for measure, value in expected.items():
        for features, tolerance in [(X, 1e-9), (sparse.csr_array(X), 1e-9), (np.float32(X), 1e-4)]:
            found = measure(model, features, y, sample_weight=sample_weight)
            assert found == pytest.approx(value, rel=tolerance, abs=0)


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("task", TASKS)
def test_every_loss_and_activation(task, activation):
    assert_measures_match_autograd(task, *make_fitted(task, activation=activation))


@pytest.mark.parametrize("seed", range(30))
def test_random_shapes_with_masks_and_weights(seed):
    generator = np.random.default_rng(seed)
    task, depth = TASKS[seed % len(TASKS)], seed // len(TASKS) % 4
    n_features, n_outputs = generator.choice([1, 3, 9]), generator.choice([2, 4, 10])
    X, y = make_problem(task, 40, n_features, n_outputs, seed)
    model = make_model(
        task,
        hidden_layer_sizes=tuple(generator.choice([1, 3, 8], depth).tolist()),
        activation=str(generator.choice(ACTIVATIONS)),
        nsdropout_p=generator.choice([0, 0.3]),
        dropout=0.2,
    )
    assert_measures_match_autograd(task, model.fit(X, y), X, y, make_weights(len(X), seed))


@pytest.mark.parametrize(
    ("task", "hidden"), [("reconstruction", (16, 2)), ("multioutput", (3, 2, 16))]
)
def test_many_outputs_behind_a_narrow_layer(task, hidden):
    X, y = make_problem(task, n_rows=12, n_features=18, n_outputs=18)
    model = make_model(task, hidden_layer_sizes=hidden, activation="tanh").fit(X, y)
    assert_measures_match_autograd(task, model, X, y)


@pytest.mark.parametrize("scale", [1e-25, 1e25])
@pytest.mark.parametrize("measure", [sharpness, sensitivity])
def test_extreme_targets_do_not_overflow_float32_features(measure, scale):
    X, y = make_problem("regression")
    model = make_model("regression").fit(X, y * scale)
    assert measure(model, np.float32(X)) == pytest.approx(measure(model, X), rel=1e-4, abs=0)


@pytest.mark.parametrize("measure", [sharpness, sensitivity])
def test_float32_features_suit_a_confident_classifier(measure):
    X, y = make_problem("binary")
    X[:, 0] = 20 * y - 10
    model = make_model("binary", learning_rate_init=0.05).fit(X, y)
    assert model.predict_proba(X).max(axis=1).min() > 1 - 1e-7
    assert measure(model, np.float32(X)) == pytest.approx(measure(model, X), rel=1e-3, abs=0)


def test_rescaling_relu_layers_against_each_other_leaves_sharpness_alone():
    model, X, _ = make_fitted("multiclass")
    rescaled, _, _ = make_fitted("multiclass")
    weights, biases, _ = rescaled._state.unmasked_network()
    for values, factor in [(weights[0], 8), (biases[0], 8), (weights[1], 1 / 8)]:
        values *= factor

    assert weight_norm(rescaled) > 2 * weight_norm(model)
    assert sharpness(rescaled, X) == pytest.approx(sharpness(model, X))
