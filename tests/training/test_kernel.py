"""What can go wrong only in machine code."""

import errno
import os
import py_compile
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock
from zipfile import ZipFile

import numba
import numpy as np
import pytest
import torch
from numba.core.caching import IndexDataCacheFile
from numpy.testing import assert_allclose
from scipy import sparse, stats
from small_problems import TASKS, make_fitted, make_model, make_problem
from threadpoolctl import threadpool_info

import skdropout
from skdropout.training.kernel import _loading, mask_key, standard_normal

TESTS = Path(__file__).parents[1]

FITS_UNDER_BOUNDS_CHECKS = """
from itertools import product

import numpy as np
import pytest
from scipy import sparse

from skdropout.training import Plan
from skdropout.training.engines import _scratch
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

# Sub-matrices, of every size from none of a site's units to all, and layers that are transposed.
_scratch._skipping_units_pays = lambda *_: True
for task, layout, noise in product(TASKS, layouts[:3], ["bernoulli", "gaussian", "batchwise"]):
    X, y = make_problem(task, 90)
    model = make_model(task, hidden_layer_sizes=(64, 2, 19), batch_size=40, max_iter=3)
    model.set_params(noise=noise, dropout=0.4, penalty_lambda=0.1, scale_features=True)
    model.set_params(nsdropout_p=0.0 if noise == "batchwise" else 0.3, engine="compiled")
    model.fit(layout(X.astype(np.float32)), y)

# The checks are really on: a row that does not exist is caught.
draw = Plan.batches
Plan.batches = lambda plan, rows, *rest: draw(plan, rows + 1, *rest)
with pytest.raises(IndexError):
    make_model("multiclass").fit(*make_problem("multiclass"))
"""


ON_BLAS_WITH_64_BIT_INTEGERS = """
import ctypes, sys

import numpy as np
from llvmlite.binding import add_symbol

import skdropout.training.kernel
from small_problems import make_fitted

sgemm = ctypes.CDLL(sys.argv[1]).scipy_sgemm_64_
add_symbol("skdropout_sgemm", ctypes.cast(sgemm, ctypes.c_void_p).value)
np.save(sys.argv[2], make_fitted("multiclass")[0]._state.parameters)
"""


def run_python(script, *arguments, **environment):
    """Return what the script wrote to standard error."""
    command = [sys.executable, "-c", script, *arguments]
    result = subprocess.run(
        command, cwd=TESTS, env=os.environ | environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return result.stderr


def test_a_zip_of_bytecode_fits_with_no_index_out_of_bounds(tmp_path):
    # The two claims share this test because each needs the kernel to be compiled afresh.
    package, archive = Path(skdropout.__file__).parent, tmp_path / "bytecode.zip"
    with ZipFile(archive, "w") as bytecode:
        for source in package.rglob("*.py"):
            name = source.relative_to(package.parent)
            compiled = py_compile.compile(source, tmp_path / "module.pyc", f"nowhere/{name}")
            bytecode.write(compiled, name.with_suffix(".pyc"))
    script = (
        f"import skdropout; assert 'bytecode.zip' in skdropout.__file__{FITS_UNDER_BOUNDS_CHECKS}"
    )
    said = run_python(script, NUMBA_BOUNDSCHECK="1", PYTHONPATH=str(archive))
    assert said.count("compiling the training loop") == 2  # Without and with the extras.


def test_a_later_process_loads_the_kernel_even_onto_blas_with_64_bit_integers(tmp_path):
    # NumPy's wheels bring such a BLAS.
    paths = [
        pool["filepath"] for pool in threadpool_info() if "scipy_openblas64_" in pool["filepath"]
    ]
    if not paths:
        pytest.skip("No BLAS with 64-bit integers is installed.")
    expected = make_fitted("multiclass")[0]._state.parameters
    said = run_python(ON_BLAS_WITH_64_BIT_INTEGERS, paths[0], tmp_path / "parameters.npy")
    assert "compiling" not in said
    assert_allclose(np.load(tmp_path / "parameters.npy"), expected, atol=1e-5)


def test_an_upgrade_never_finds_the_old_machine_code(tmp_path, monkeypatch):
    name = _loading._fingerprint()
    assert name in _loading._kernel(None)._cache._cache_file._index_name
    folder = Path(_loading.__file__).parent
    for source in [*folder.glob("_[!_]*.py"), folder.parent / "_settings.py"]:
        [module] = {m for m in list(sys.modules.values()) if vars(m).get("__file__") == str(source)}
        (tmp_path / source.name).write_bytes(source.read_bytes() + b"\n")
        with monkeypatch.context() as patch:
            patch.setattr(module, "__file__", str(tmp_path / source.name))
            assert _loading._fingerprint() != name
    monkeypatch.setattr(numba, "__version__", "another")
    assert _loading._fingerprint() != name


def doubled(x):
    return 2 * x


@pytest.fixture
def is_found_in_cache(tmp_path, monkeypatch):
    """Calls a small function as a new process would call the kernel."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))

    def call():
        compiled = _loading._compiled_and_cached(doubled)
        assert compiled(21) == 42
        return bool(compiled.stats.cache_hits)

    return call


@pytest.mark.parametrize("share_left", [0, 0.5])
@pytest.mark.parametrize("files", ["*.nbi", "*.nbc"])
def test_a_truncated_cache_is_replaced(is_found_in_cache, tmp_path, files, share_left):
    assert not is_found_in_cache()
    [path] = tmp_path.rglob(files)
    os.truncate(path, int(share_left * path.stat().st_size))
    assert not is_found_in_cache()
    assert is_found_in_cache()


@pytest.mark.parametrize("write", ["_save_index", "_save_data"])
def test_a_full_disk_costs_only_the_cache(is_found_in_cache, monkeypatch, capsys, write):
    with monkeypatch.context() as patch:
        full = OSError(errno.ENOSPC, "No space left on device")
        patch.setattr(IndexDataCacheFile, write, Mock(side_effect=full))
        assert not is_found_in_cache()
    assert "No space left" in capsys.readouterr().err
    assert not is_found_in_cache()
    assert is_found_in_cache()


def test_without_the_compiler_the_error_names_the_cure(monkeypatch):
    monkeypatch.setattr(numba.config, "DISABLE_JIT", 1)
    monkeypatch.setattr(_loading, "_kernel", _loading._kernel.__wrapped__)
    with pytest.raises(RuntimeError, match=r"NUMBA_DISABLE_JIT.*engine='torch'"):
        make_fitted("binary", engine="compiled")


def test_gaussian_draws_are_normal_and_independent():
    positions = torch.arange(200_000)
    draws = [standard_normal(positions, mask_key(7, step, 1, 0.5)).numpy() for step in (0, 1)]
    assert stats.kstest(draws[0], "norm").pvalue > 0.01
    assert draws[0].var() == pytest.approx(1, abs=0.01)
    assert stats.kurtosis(draws[0]) == pytest.approx(0, abs=0.04)
    for other in (draws[1], np.roll(draws[0], 1)):
        assert abs(np.corrcoef(draws[0], other)[0, 1]) < 0.01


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
    assert [len(_loading._kernel(extras).overloads) for extras in (None, True)] == [1, 1]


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
