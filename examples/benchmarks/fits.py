"""A whole `fit`, against skorch, scikit-learn's MLP and a hand-written JAX loop."""

from functools import partial

import numpy as np
import pandas as pd

from examples.benchmarks.peers import SHAPES, Shape, fit_with_jax, mlp, ours, skorch_net
from examples.benchmarks.timing import duration, race, times

# The kernel was not tuned on these.
OTHER_SHAPES = {
    "narrow": Shape((7, 24, 3), 32, 3200, 10),
    "deep": Shape((50, *[72] * 6, 5), 48, 2400, 10),
    "large batch": Shape((200, 300, 150, 20), 1000, 20_000, 3),
    "small batch": Shape((300, 700, 700, 4), 16, 800, 3),
}
SHOWN = ["skorch", "skorch, sliced", "MLPClassifier", "JAX"]


def row(name, shape, task):
    X, y = shape.data()
    if task != "classifier":
        y = X if task == "autoencoder" else y.astype(np.float32)[:, None]
    rivals = {
        "ours": partial(ours(shape, task).fit, X, y),
        "skorch": partial(skorch_net(shape, task).fit, X, y),
        "skorch, sliced": partial(skorch_net(shape, task, sliced=True).fit, X, y),
    }
    if task == "classifier":
        rivals["MLPClassifier"] = partial(mlp(shape).fit, X, y)
        rivals["JAX"] = partial(fit_with_jax, shape, X, y)
    seconds = race(rivals, rounds=3)
    n_updates = shape.n_epochs * shape.n_rows // shape.batch_size
    return {
        "Shape": name if task == "classifier" else f"{name} {task}",
        "Layers": "-".join(map(str, shape.widths)) if task == "classifier" else "",
        "Batch": shape.batch_size,
        "Updates": f"{n_updates:,}",
        "Our fit": duration(seconds["ours"]),
        **{f"vs {p}": times(seconds[p] / seconds["ours"]) if p in seconds else "" for p in SHOWN},
    }


def run():
    classifiers = [row(*entry, "classifier") for entry in (SHAPES | OTHER_SHAPES).items()]
    others = [
        row(*entry, task) for task in ("regressor", "autoencoder") for entry in SHAPES.items()
    ]
    return pd.DataFrame(classifiers + others)
