"""The forward pass, the losses and the penalty, against float64 torch."""

import numpy as np
import pytest
import torch
from autograd_references import Reference, target_tensor, tensor
from numpy.testing import assert_allclose
from small_problems import ACTIVATIONS, TASKS, make_fitted

from skdropout.network import LOSSES

on_arrays_and_tensors = pytest.mark.parametrize("convert", [np.asarray, torch.as_tensor])


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("task", TASKS)
def test_predictions_coefs_and_module_describe_one_network(task, activation):
    model, X, _ = make_fitted(task, activation=activation, dropout=0.2, nsdropout_p=0.3)
    network = Reference(task, model)
    predictions = getattr(model, "predict_proba", model.predict)(X).reshape(len(X), -1)

    assert_allclose(predictions, network.predictions(tensor(X)), rtol=1e-10, atol=1e-12)
    from_module = model.module_(tensor(X).float()).detach()
    assert_allclose(from_module, network.sites(tensor(X))[-1], rtol=1e-5, atol=1e-5)


@on_arrays_and_tensors
@pytest.mark.parametrize("smoothing", [0.0, 0.2])
@pytest.mark.parametrize("task", TASKS)
def test_losses(task, smoothing, convert):
    model, X, y = make_fitted(task)
    network, targets = Reference(task, model), target_tensor(task, X, y)
    outputs = network.sites(tensor(X))[-1]
    losses = model._state.architecture.loss.value(convert(outputs), convert(targets), smoothing)
    assert_allclose(losses, network.losses(outputs, targets, smoothing), rtol=1e-8, atol=1e-12)


@on_arrays_and_tensors
@pytest.mark.parametrize("task", ["multiclass", "multilabel"])
def test_huge_logits_do_not_overflow(task, convert):
    logits = convert(np.array([[1e4, -1e4]], np.float32))
    wrong = convert(np.array([1] if task == "multiclass" else [[0.0, 1.0]]))
    assert_allclose(LOSSES[task].predictions(logits), [[1, 0]])
    assert_allclose(LOSSES[task].value(logits, wrong), [2e4 if task == "multiclass" else 1e4])


@on_arrays_and_tensors
@pytest.mark.parametrize("task", TASKS)
def test_the_penalty_matches_dense_hessians(task, convert):
    model, X, y = make_fitted(task)
    network = Reference(task, model)
    *_, inputs, outputs = network.sites(tensor(X))
    arguments = map(convert, (inputs, network.weights[-1], outputs))
    assert_allclose(
        model._state.architecture.loss.penalty(*arguments),
        network.penalties(inputs, outputs, target_tensor(task, X, y)),
        rtol=1e-8,
        atol=1e-12,
    )


@pytest.mark.parametrize("task", ["regression", "multioutput", "reconstruction"])
def test_under_squared_error_the_penalty_is_exactly_dropout_at_the_last_site(task):
    model, X, y = make_fitted(task, hidden_layer_sizes=(5, 4), activation="tanh")
    network, targets, rate = Reference(task, model), target_tensor(task, X, y), 0.3
    *earlier, inputs, outputs = network.sites(tensor(X))

    loss_under_dropout = sum(
        chance * network.losses(network.sites(tensor(X), factors)[-1], targets)
        for chance, factors in network.all_masks([0] * len(earlier) + [rate])
    )
    penalty = LOSSES["regression"].penalty(inputs, network.weights[-1], outputs)
    expected = network.losses(outputs, targets) + rate / (1 - rate) * penalty
    assert_allclose(loss_under_dropout, expected, rtol=1e-10)
