"""The definitions, in dense float64 autograd. Nothing here comes from the library."""

from itertools import product

import numpy as np
import torch
from torch.func import jacrev, vmap
from torch.nn import functional

ACTIVATIONS = {
    "relu": torch.relu,
    "tanh": torch.tanh,
    "logistic": torch.sigmoid,
    "identity": lambda z: z,
}


def tensor(array):
    return torch.tensor(np.asarray(array), dtype=torch.float64)


def target_tensor(task, X, y):
    if task in ("binary", "multiclass"):
        return torch.tensor(y)
    return tensor(X if task == "reconstruction" else y).reshape(len(X), -1)


def hessian(function):
    return jacrev(jacrev(function))


class Reference:
    """A copy of a fitted estimator's `coefs_` and `intercepts_`."""

    def __init__(self, task, model):
        self.task = task
        self.weights = [tensor(weight) for weight in model.coefs_]
        self.biases = [tensor(bias) for bias in model.intercepts_]
        self.activations = [model.activation] * (len(self.weights) - 1) + ["identity"]
        if task == "reconstruction" and model.hidden_layer_sizes:
            self.activations[len(model.hidden_layer_sizes) - 1] = "identity"

    def sites(self, x, factors=None, weights=None):
        """Each layer's input, multiplied by its entry in `factors`, and last the outputs."""
        sites = []
        for site, weight in enumerate(weights or self.weights):
            sites.append(x * (factors or {}).get(site, 1))
            x = ACTIVATIONS[self.activations[site]](sites[-1] @ weight + self.biases[site])
        return [*sites, x]

    def predictions(self, x, factors=None):
        """Probabilities, predictions or reconstructions."""
        outputs = self.sites(x, factors)[-1]
        if self.task in ("binary", "multiclass"):
            return outputs.softmax(-1)
        if self.task == "poisson":
            return outputs.exp()
        return outputs.sigmoid() if self.task == "multilabel" else outputs

    def all_masks(self, rates):
        """Yield every outcome of dropout at these rates: its chance, and its factors by site."""
        sites = np.flatnonzero(rates).tolist()
        per_site = [map(np.array, product([0, 1], repeat=len(self.weights[s]))) for s in sites]
        for keeps in product(*per_site):
            chance, factors = 1.0, {}
            for site, keep in zip(sites, keeps, strict=True):
                chance *= np.where(keep, 1 - rates[site], rates[site]).prod()
                factors[site] = tensor(keep / (1 - rates[site]))
            yield chance, factors

    def losses(self, outputs, targets, smoothing=0.0):
        if self.task in ("binary", "multiclass"):
            return functional.cross_entropy(
                outputs, targets, reduction="none", label_smoothing=smoothing
            )
        if self.task == "multilabel":
            targets = targets.lerp(torch.full_like(targets, 0.5), smoothing)
            return functional.binary_cross_entropy_with_logits(
                outputs, targets, reduction="none"
            ).mean(-1)
        if self.task == "poisson":
            saturated = targets - torch.xlogy(targets, targets)
            return (
                functional.poisson_nll_loss(outputs, targets, reduction="none") - saturated
            ).mean(-1)
        return (outputs - targets).square().mean(-1)

    def output_hessians(self, outputs, targets):
        """Each row's Hessian of its loss in the outputs."""
        return vmap(hessian(lambda z, target: self.losses(z[None], target[None])[0]))(
            outputs, targets
        )

    def penalties(self, inputs, outputs, targets):
        hessians, weight = self.output_hessians(outputs, targets), self.weights[-1]
        return torch.einsum("nj,jk,nkl,jl->n", inputs**2, weight, hessians, weight) / 2
