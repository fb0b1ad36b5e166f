import runpy
import sys
from pathlib import Path

import joblib
import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def toy_data(tmp_path_factory):
    """A folder for --data: 300 training and 100 test images per set, and 400 districts."""
    folder, rng = tmp_path_factory.mktemp("data"), np.random.default_rng(0)
    shapes = {"mnist": (28, 28), "fashion_mnist": (28, 28), "cifar10_subset": (32, 32, 3)}
    for name, shape in shapes.items():
        y = np.arange(400, dtype=np.uint8) % 10
        X = (
            rng.integers(128, size=(10, *shape))[y] + rng.integers(128, size=(400, *shape))
        ).astype(np.uint8)
        np.savez(folder / name, X_train=X[:300], y_train=y[:300], X_test=X[300:], y_test=y[300:])
    houses = pd.DataFrame(rng.normal(size=(400, 8))).add_prefix("x")
    (folder / "tabular").mkdir()
    houses.assign(target=houses.sum(axis=1)).to_csv(
        folder / "tabular" / "california_housing.csv.gz", index=False
    )
    return folder


@pytest.fixture
def importable_examples(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)


@pytest.fixture
def run_paper_script(importable_examples, toy_data, tmp_path, monkeypatch):
    """Run a module such as "examples.thesis.penalty" at toy size. Return its output folder."""
    matplotlib.use("agg")

    def run(module, *options):
        shared = ["--toy", "--data", toy_data, "--out", tmp_path]
        monkeypatch.setattr(sys, "argv", [module, *map(str, [*shared, *options])])
        with joblib.parallel_config(backend="sequential"):  # Workers are slow to start.
            runpy.run_module(module, run_name="__main__")
        return tmp_path / "toy"

    yield run
    plt.close("all")
