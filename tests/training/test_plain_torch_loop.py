"""The compiled engine against a float64 torch loop that shares no code with the library."""

import numpy as np
import pytest
import torch
from autograd_references import Reference, target_tensor, tensor
from numpy.testing import assert_allclose
from small_problems import (
    TASKS,
    fit_and_see_rows,
    make_model,
    make_problem,
    make_untrained,
    make_weights,
)


def train_by_hand(network, model, X, targets, weights, batches, factors_of=lambda rows: None):
    """Train `network` in place as `model`'s parameters say, and return each batch's loss."""
    parameters = [value.requires_grad_() for value in [*network.weights, *network.biases]]
    shared = {"lr": model.learning_rate_init, "weight_decay": model.weight_decay}
    if model.solver == "adam":
        betas = (model.beta_1, model.beta_2)
        optimizer = torch.optim.AdamW(parameters, betas=betas, eps=model.epsilon, **shared)
    else:
        optimizer = torch.optim.SGD(parameters, momentum=model.momentum, **shared)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, len(batches))

    history = []
    for rows in batches:
        *_, inputs, outputs = network.sites(tensor(X[rows]), factors_of(rows))
        losses = network.losses(outputs, targets[rows], getattr(model, "label_smoothing", 0))
        losses = losses + model.penalty_lambda * network.penalties(inputs, outputs, targets[rows])
        loss = (tensor(weights[rows]) * losses).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
        with torch.no_grad():
            for weight in network.weights:
                weight *= (model.max_norm / weight.norm(dim=0)).clamp(max=1)
        history.append(loss.item())
    return np.array(history)


def initial_network(task, X, y, **settings):
    """The initial weights, which give a regressor's targets in standard units."""
    if task in ("regression", "multioutput"):
        y = (y - y.mean(axis=0)) / y.std(axis=0)
    if task == "poisson":
        y = y / y.mean(axis=0)
    return Reference(task, make_untrained(task, X, y, **settings))


@pytest.mark.parametrize(
    "solver_settings",
    [
        {"solver": "adam", "activation": "tanh", "beta_1": 0.8, "beta_2": 0.95, "epsilon": 1e-3},
        {"solver": "sgd", "activation": "relu", "momentum": 0.7, "learning_rate_init": 0.1},
    ],
    ids=["adam", "sgd"],
)
@pytest.mark.parametrize("task", TASKS)
def test_whole_fit(task, solver_settings):
    X, y = make_problem(task)
    sample_weight = make_weights(len(X))
    settings = {"penalty_lambda": 0.8, "weight_decay": 0.05, "max_norm": 0.6, **solver_settings}
    weights = sample_weight.copy()
    if task in ("binary", "multiclass", "multilabel"):
        settings["label_smoothing"] = 0.1
    if task == "binary":
        settings["class_weight"] = {0: 1, 1: 3}
        weights[y == 1] *= 3
    model = make_model(task, max_iter=10, engine="compiled", **settings)
    batches = fit_and_see_rows(model, X, y, sample_weight).batches

    targets, mean, scale = target_tensor(task, X, y), 0, 1
    if task in ("regression", "multioutput"):
        mean = tensor(np.average(targets, axis=0, weights=weights))
        scale = tensor(np.average((targets - mean) ** 2, axis=0, weights=weights)).sqrt()
        targets = (targets - mean) / scale
    if task == "poisson":
        unit = tensor(np.average(targets, axis=0, weights=weights))
        targets, mean = targets / unit, unit.log()
    network = initial_network(task, X, y, **settings)
    losses = train_by_hand(
        network, model, X, targets, weights / weights[weights > 0].mean(), batches
    )

    expected = [*network.weights[:-1], network.weights[-1] * scale]
    expected += [*network.biases[:-1], network.biases[-1] * scale + mean]
    for ours, theirs in zip([*model.coefs_, *model.intercepts_], expected, strict=True):
        assert_allclose(ours, theirs.detach(), rtol=0, atol=1e-5)
    sizes = np.reshape([len(rows) for rows in batches], (10, -1))
    by_epoch = np.average(losses.reshape(sizes.shape), axis=1, weights=sizes)
    assert_allclose(model.history_["train_loss"], by_epoch, rtol=1e-5)


@pytest.mark.filterwarnings("ignore:nsdropout_mode='per_class'")
@pytest.mark.parametrize("mode", ["shared", "per_class"])
def test_an_epoch_behind_nsdropout_masks(mode):
    X, y = make_problem("multiclass", n_rows=200)
    settings = {"nsdropout_p": (0.2, 0.5, 0.3), "penalty_lambda": 0.5, "max_norm": 10.0}
    model = make_model("multiclass", nsdropout_mode=mode, solver="sgd", max_iter=1, **settings)
    batches = fit_and_see_rows(model, X, y).batches
    factors = {
        site: tensor(keep / keep.mean(axis=1, keepdims=True))
        for site, keep in model.nsdropout_masks_.items()
    }

    def factors_of(rows):
        return {site: f[y[rows] if mode == "per_class" else 0] for site, f in factors.items()}

    network = initial_network("multiclass", X, y)
    train_by_hand(network, model, X, torch.tensor(y), np.ones(len(X)), batches, factors_of)

    average = {site: by_mask.mean(dim=0) for site, by_mask in factors.items()}
    expected = network.predictions(tensor(X), average).detach()
    assert_allclose(model.predict_proba(X), expected, rtol=0, atol=1e-6)
