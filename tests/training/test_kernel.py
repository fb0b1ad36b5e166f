"""What can go wrong only in machine code."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from small_problems import TASKS, make_model, make_problem

from skdropout.training.kernel._loading import _kernel

TESTS = Path(__file__).parents[1]

FITS_UNDER_BOUNDS_CHECKS = """
from itertools import product

import numpy as np
import pytest
from scipy import sparse

from skdropout.training import Plan
from small_problems import ACTIVATIONS, TASKS, make_model, make_problem, make_weights

layouts = [
    lambda X: X,
    np.asfortranarray,
    lambda X: sparse.csr_array(X * (X > 0)),
    lambda X: sparse.csr_array(X * (X > 2)),
]
shapes = [(33, 1, (), 16), (20, 7, (1,), 1), (33, 12, (5, 17, 2), 5), (330, 131, (129,), 130)]
for seed, (task, layout, shape) in enumerate(product(TASKS, layouts, shapes)):
    n_rows, n_features, hidden, batch_size = shape
    X, y = make_problem(task, n_rows, n_features, seed=seed)
    n_sites = 2 * len(hidden) if task == "reconstruction" and hidden else len(hidden) + 1
    for regularized in (False, True):
        model = make_model(task, hidden_layer_sizes=hidden, batch_size=batch_size, max_iter=2)
        model.set_params(activation=ACTIVATIONS[seed // 4 % 4], engine="compiled")
        if regularized:
            rates = (0.3,) * n_sites
            model.set_params(dropout=rates, nsdropout_p=rates, penalty_lambda=0.1, max_norm=1.0)
            model.set_params(solver="sgd", learning_rate_init=0.001)
            if task == "multiclass":
                model.set_params(nsdropout_mode="per_class")
        model.fit(layout(X), y, make_weights(n_rows) if regularized else None)

# The checks are really on: a row that does not exist is caught.
draw = Plan.batches
Plan.batches = lambda plan, rows, *rest: draw(plan, rows + 1, *rest)
with pytest.raises(IndexError):
    make_model("multiclass").fit(*make_problem("multiclass"))
"""


def test_no_index_is_out_of_bounds(tmp_path):
    # Numba's cache does not know about bounds checks, so this build needs a cache of its own.
    environment = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    result = subprocess.run(
        [sys.executable, "-c", FITS_UNDER_BOUNDS_CHECKS],
        cwd=TESTS,
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    assert result.stderr.count("compiling the training loop") == 1
    assert list(tmp_path.rglob("*.nbc"))


def test_one_compilation_serves_every_kind_of_input():
    for task in TASKS:
        X, y = make_problem(task)
        read_only = X.astype(np.float32)
        read_only.flags.writeable = False
        for features in (X, read_only, np.asfortranarray(X), sparse.csr_array(X), X > 0):
            make_model(task, max_iter=1).fit(features, y)
        integers = {"weight_decay": 1, "max_norm": 2, "momentum": 0, "batch_size": np.int8(7)}
        make_model(task, max_iter=1, solver="sgd", nsdropout_p=0.5, **integers).fit(
            X, y, X[:, 0] > 0
        )
    assert len(_kernel().overloads) == 1


@pytest.mark.parametrize("weight_decay", [0.0, 1.0])
@pytest.mark.parametrize("solver", ["adam", "sgd"])
def test_a_long_fit_leaves_no_denormals(solver, weight_decay):
    # Units that NSDropout drops for good get no more gradient, so their moments only decay.
    settings = {"solver": solver, "weight_decay": weight_decay, "learning_rate": "constant"}
    model = make_model("multiclass", nsdropout_p=0.5, max_steps=20_000, **settings)
    state = model.fit(*make_problem("multiclass"))._state

    assert (state.moments == 0).any(axis=1).all()
    for values in (state.moments, state.parameters):
        assert np.abs(values[values != 0]).min() >= np.finfo(np.float32).smallest_normal
    # The processor has not been told to flush denormals, which would change everyone's results.
    assert np.finfo(np.float32).smallest_normal / np.float32(2) > 0
