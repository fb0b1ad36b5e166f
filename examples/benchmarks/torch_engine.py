"""The torch engine against skorch, and the kinds of noise, two of which need that engine."""

from functools import partial

import pandas as pd

from examples.benchmarks.peers import SHAPES, ours, skorch_net
from examples.benchmarks.timing import duration, race, times
from examples.noise_kinds import compare


def row(name, shape):
    X, y = shape.data()
    models = {
        "ours": ours(shape, engine="torch", weight_decay=0),
        "skorch": skorch_net(shape),
        "skorch, sliced": skorch_net(shape, sliced=True),
    }
    seconds = race({rival: partial(model.fit, X, y) for rival, model in models.items()}, rounds=3)
    our_time = seconds.pop("ours")
    return {
        "Shape": name,
        "Our fit": duration(our_time),
        **{f"vs {rival}": times(its_time / our_time) for rival, its_time in seconds.items()},
    }


def run():
    return pd.DataFrame([row(name, shape) for name, shape in SHAPES.items()])


def run_noise_kinds(data):
    return compare(data)
