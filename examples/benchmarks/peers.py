"""The same network and training, in this library and in each alternative at its best."""

from functools import partial
from itertools import pairwise
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import skorch
import torch
from sklearn.neural_network import MLPClassifier

from skdropout import DropoutAutoencoder, DropoutClassifier, DropoutRegressor

RATE, DROPOUT = 1e-3, 0.5


class Shape(NamedTuple):
    widths: tuple[int, ...]
    batch_size: int
    n_rows: int
    n_epochs: int

    def data(self):
        """Standard normal features, with labels from a noisy linear rule."""
        generator = np.random.default_rng(0)
        X = generator.standard_normal((self.n_rows, self.widths[0]), dtype=np.float32)
        logits = X @ generator.standard_normal((X.shape[1], self.widths[-1])) / X.shape[1] ** 0.5
        return X, (2 * logits + generator.gumbel(size=logits.shape)).argmax(axis=1)


SHAPES = {
    "tiny": Shape((10, 100, 100, 2), 10, 1000, 20),
    "tabular": Shape((30, 128, 128, 2), 64, 5120, 20),
    "image": Shape((784, 128, 128, 128, 10), 128, 5120, 10),
    "wide": Shape((784, 1024, 1024, 10), 128, 1280, 10),
}


def ours(shape, task="classifier", **changes):
    hidden = shape.widths[1:-1]
    estimator = {
        "classifier": DropoutClassifier,
        "regressor": DropoutRegressor,
        "autoencoder": DropoutAutoencoder,
    }[task]
    return estimator(
        hidden_layer_sizes=hidden,
        dropout=DROPOUT,
        learning_rate_init=RATE,
        learning_rate="constant",
        weight_decay=0,
        batch_size=shape.batch_size,
        max_iter=shape.n_epochs,
        random_state=0,
    ).set_params(**changes)


def mlp(shape):
    """scikit-learn's MLP, which has no dropout to pay for, with its stopping rule off."""
    return MLPClassifier(
        shape.widths[1:-1],
        alpha=0,
        batch_size=shape.batch_size,
        max_iter=shape.n_epochs,
        n_iter_no_change=shape.n_epochs,
        random_state=0,
    )


def torch_module(widths, dropout=DROPOUT, code_site=None):
    layers = []
    for site, (n_in, n_out) in enumerate(pairwise(widths)):
        if site not in (0, code_site):
            layers += [torch.nn.ReLU(), torch.nn.Dropout(dropout)]
        layers.append(torch.nn.Linear(n_in, n_out))
    return torch.nn.Sequential(*layers)


class SlicedBatches:
    """A loader that slices whole batches, where torch's own collates them row by row."""

    def __init__(self, dataset, batch_size, shuffle):
        self.X, self.y = torch.as_tensor(dataset.X), torch.as_tensor(dataset.y)
        self.batch_size = batch_size

    def __iter__(self):
        for rows in torch.randperm(len(self.X)).split(self.batch_size):
            yield self.X[rows], self.y[rows]


def skorch_net(shape, task="classifier", *, sliced=False):
    """skorch with fused Adam, and without its validation split, callbacks and printing."""
    n_features, *hidden, n_classes = shape.widths
    settings = {
        "optimizer": torch.optim.Adam,
        "optimizer__fused": True,
        "lr": RATE,
        "batch_size": shape.batch_size,
        "max_epochs": shape.n_epochs,
        "iterator_train": SlicedBatches if sliced else torch.utils.data.DataLoader,
        "iterator_train__shuffle": True,
        "train_split": None,
        "callbacks": "disable",
        "verbose": 0,
    }
    if task == "classifier":
        return skorch.NeuralNetClassifier(
            torch_module,
            module__widths=shape.widths,
            criterion=torch.nn.CrossEntropyLoss,
            classes=np.arange(n_classes),
            **settings,
        )
    is_regressor = task == "regressor"
    decoder = [1] if is_regressor else [*hidden[-2::-1], n_features]
    return skorch.NeuralNetRegressor(
        torch_module,
        module__widths=(n_features, *hidden, *decoder),
        module__code_site=None if is_regressor else len(hidden),
        **settings,
    )


def _jax_loss(layers, x, labels, key):
    for (weight, bias), site_key in zip(
        layers[:-1], jax.random.split(key, len(layers) - 1), strict=True
    ):
        x = jax.nn.relu(x @ weight + bias)
        x = x * jax.random.bernoulli(site_key, 1 - DROPOUT, x.shape) / (1 - DROPOUT)
    log_p = jax.nn.log_softmax(x @ layers[-1][0] + layers[-1][1])
    return -jnp.take_along_axis(log_p, labels[:, None], axis=1).mean()


@partial(jax.jit, static_argnames="widths")
def _jax_scan(X, y, batches, key, widths):
    def update(state, inputs):
        (layers, means, squares), (rows, step) = state, inputs
        gradient = jax.grad(_jax_loss)(layers, X[rows], y[rows], jax.random.fold_in(key, step))
        means = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, means, gradient)
        squares = jax.tree.map(lambda s, g: 0.999 * s + 0.001 * g * g, squares, gradient)
        size = RATE * jnp.sqrt(1 - 0.999**step) / (1 - 0.9**step)
        layers = jax.tree.map(
            lambda w, m, s: w - size * m / (jnp.sqrt(s) + 1e-8), layers, means, squares
        )
        return (layers, means, squares), None

    layers = [
        (jax.random.uniform(key, (n_in, n_out), minval=-1) / n_in**0.5, jnp.zeros(n_out))
        for n_in, n_out in pairwise(widths)
    ]
    zeros = jax.tree.map(jnp.zeros_like, layers)
    steps = jnp.arange(1, len(batches) + 1)
    return jax.lax.scan(update, (layers, zeros, zeros), (batches, steps))[0][0]


def fit_with_jax(shape, X, y):
    """A whole fit in one compiled scan. The batch size must divide the number of rows."""
    generator = np.random.default_rng(0)
    order = [generator.permutation(len(X)) for _ in range(shape.n_epochs)]
    batches = np.reshape(order, (-1, shape.batch_size))
    return jax.block_until_ready(_jax_scan(X, y, batches, jax.random.key(0), shape.widths))
