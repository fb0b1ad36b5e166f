"""Resuming refits what is missing, and never reuses what is stale."""

import functools
import importlib
import os
import shutil
import subprocess
import sys
import textwrap
import threading

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from pandas.testing import assert_frame_equal
from scipy import sparse
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import fbeta_score, make_scorer
from sklearn.tree import ExtraTreeClassifier

import skdropout
from skdropout.study._fingerprint import fingerprint


@pytest.fixture
def cached_study(small_study, data, tmp_path):
    defaults = {"estimator": ExtraTreeClassifier(), "X": data[0], "y": data[1], "memory": tmp_path}
    return lambda **options: small_study(**defaults | options).results_


@pytest.mark.parametrize("random_state", [0, None])
def test_a_finished_study_is_read_back_without_a_fit(cached_study, fits, random_state):
    first = cached_study(random_state=random_state)

    assert_frame_equal(cached_study(random_state=random_state), first, check_exact=True)
    assert len(fits) == 6


def test_an_extended_study_fits_only_what_is_new(cached_study, fits):
    extended = {"param_grid": {"max_depth": [2, None]}, "train_sizes": [20, 40, 60], "cv": 4}
    cached_study()
    resumed = cached_study(**extended)

    assert len(fits) == 2 * 3 * 4
    fresh = cached_study(**extended, memory=None)
    assert_frame_equal(resumed.drop(columns="fit_time"), fresh.drop(columns="fit_time"))


@pytest.mark.parametrize(
    "change",
    [
        lambda X, y: {"X": np.nextafter(X, 1)},
        lambda X, y: {"X": pd.DataFrame(X)},
        lambda X, y: {"y": 1 - y},
        lambda X, y: {"estimator": ExtraTreeClassifier(max_depth=2)},
        lambda X, y: {"scoring": "f1"},
        lambda X, y: {"params": {"sample_weight": y + 1}},
        lambda X, y: {"groups": np.arange(100) // 5},
        lambda X, y: {"random_state": 1},
    ],
)
def test_a_changed_input_is_fitted_again(cached_study, data, fits, change):
    cached_study()
    cached_study(**change(*data))

    assert len(fits) == 12


def test_a_measure_with_other_options_is_fitted_again(cached_study, fits):
    network = skdropout.DropoutClassifier(hidden_layer_sizes=(4,), max_steps=5, weight_decay=0)
    for n_samples in (2, 2, 3):
        cached_study(estimator=network, measures={"coadaptation": {"n_samples": n_samples}})

    assert len(fits) == 12


@pytest.mark.parametrize("library", [skdropout, sklearn])
def test_another_library_version_is_fitted_again(cached_study, fits, monkeypatch, library):
    cached_study()
    monkeypatch.setattr(library, "__version__", "99.0")
    cached_study()

    assert len(fits) == 12


def test_a_library_outside_site_packages_counts_by_its_source(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "checkout").mkdir()
    (tmp_path / "checkout/__init__.py").write_text(
        "import threading\n__version__ = '1'\nlock = threading.Lock()\ndef score(): return lock"
    )
    (tmp_path / "checkout/kernel.py").write_text("rate = 1")
    score = importlib.import_module("checkout").score
    before, again = fingerprint(score), fingerprint(score)
    (tmp_path / "checkout/kernel.py").write_text("rate = 2")

    assert before == again != fingerprint(score)


def test_failed_fits_are_tried_again(cached_study, fits):
    for _ in range(2):
        with pytest.warns(FitFailedWarning):
            cached_study(param_grid={"max_depth": [1, -1]})

    assert [fit.candidate.label for fit in fits[12:]] == ["max_depth=-1"] * 6


@pytest.mark.parametrize("text", ['{"fit_ti', "{}", "[]", "null", '["", {}]', '{"a": 1, "b": 2}'])
def test_a_damaged_file_is_fitted_again(cached_study, fits, tmp_path, text):
    first = cached_study()
    next(tmp_path.rglob("*.json")).write_text(text)

    assert cached_study()["test_score"].equals(first["test_score"])
    assert len(fits) == 7


def test_a_joblib_memory_keeps_and_clears_fits(cached_study, fits, tmp_path):
    memory = joblib.Memory(str(tmp_path), verbose=0)
    cached_study(memory=memory)
    cached_study(memory=memory)
    assert len(fits) == 6

    memory.clear(warn=False)
    cached_study(memory=memory)
    assert len(fits) == 12


def test_a_scorer_that_cannot_be_fingerprinted_is_fitted_again(cached_study, fits):
    lock = threading.Lock()
    for _ in range(2):
        with pytest.warns(UserWarning, match=r"lock.*can be pickled"):
            cached_study(scoring=lambda model, X, y: lock.locked())

    assert len(fits) == 12


@pytest.mark.parametrize("fault", ["cannot be made", "is deleted"])
def test_an_unusable_folder_gives_the_study_and_one_warning(cached_study, tmp_path, fault):
    folder = tmp_path / "cache"
    if fault == "cannot be made":
        folder.touch()

    def accuracy(model, X, y):
        shutil.rmtree(folder, ignore_errors=True)
        return model.score(X, y)

    with pytest.warns(UserWarning, match="needs a writable folder") as caught:
        results = cached_study(memory=folder, scoring=accuracy)

    assert len(caught) == 1
    assert results["test_score"].equals(cached_study(memory=None)["test_score"])


@pytest.mark.parametrize(
    "source",
    [
        "def thing(x): return x + VALUE",
        "thing = lambda x, *, k=VALUE: x + k",
        "K = VALUE\ndef thing(x): return [x + K for _ in range(2)]",
        "def helper(): return VALUE\ndef thing(x): return thing(x - 1) + helper()",
        "def make(k): return lambda x: x + k\nthing = make(VALUE)",
        "import functools\n@functools.cache\ndef thing(x): return VALUE",
        "import functools, sklearn.metrics as m\n@functools.wraps(m.f1_score)\n"
        "def thing(y, p): return VALUE",
        "import functools\ndef wrap(f): return functools.wraps(f)(lambda: f())\n"
        "@wrap\ndef thing(): return VALUE",
        "import functools\nclass thing:\n  @functools.cached_property\n  def k(self): return VALUE",
        "import enum\nclass Kind(enum.Enum):\n  A = VALUE\nthing = Kind.A",
        "import sklearn.metrics as m\nthing = m.make_scorer(lambda y, p: VALUE)",
        "import edited_helper\ndef thing(): return edited_helper.value()",
        "class Base:\n  @property\n  def k(self): return VALUE\nclass C(Base): pass\nthing = C()",
        "from sklearn.linear_model import Ridge\nclass Mine(Ridge):\n"
        "  def fit(self, X, y, sample_weight=None): return super().fit(X, y * VALUE)\n"
        "thing = Mine().fit",
        "import dataclasses\n@dataclasses.dataclass\nclass C:\n  k: int = 0\n"
        "  @staticmethod\n  def f(): return VALUE\nthing = C()",
    ],
)
def test_editing_the_users_code_changes_its_fingerprint(source, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def load(value, comment=""):
        (tmp_path / "edited.py").write_text(comment + source.replace("VALUE", value))
        (tmp_path / "edited_helper.py").write_text(f"def value(): return {value}")
        importlib.invalidate_caches()
        try:
            return fingerprint(importlib.import_module("edited").thing)
        finally:
            sys.modules.pop("edited")
            sys.modules.pop("edited_helper", None)

    assert load("1") == load("1", comment="# A remark.\n") != load("2")


@pytest.mark.parametrize(
    "container",
    [np.array, np.asfortranarray, pd.DataFrame, pl.DataFrame, sparse.csr_array, np.ndarray.tolist],
)
def test_one_changed_value_of_the_data_is_fitted_again(cached_study, fits, container):
    X = np.random.default_rng(0).normal(size=(100, 4))
    for change in (0, 0, 1e-9):
        X[43, 2] += change
        cached_study(X=container(X.copy()), cv=1, train_sizes=[20])

    assert len(fits) == 2


def test_options_of_a_library_scorer_are_in_its_fingerprint():
    for wrap in (make_scorer, functools.partial):
        one, same, other = (fingerprint(wrap(fbeta_score, beta=beta)) for beta in (1, 1, 2))
        assert one == same != other


SCRIPT = """
    import os
    from sklearn.tree import ExtraTreeClassifier
    from skdropout.datasets import make_problem
    from skdropout.study import learning_curve_study

    class Tree(ExtraTreeClassifier):
        def fit(self, X, y):
            with open("fits.log", "a") as log:
                log.write(".")
            if os.path.getsize("fits.log") == 7:
                os._exit(9)  # As abrupt as a kill: nothing is cleaned up.
            return super().fit(X, y)

    def accuracy(model, X, y):
        return model.score(X, y) if "a" in {"a", "b", "c", "d"} else 0

    X, y = make_problem("gaussian_2d", 100, random_state=0)
    study = learning_curve_study(
        Tree(), X, y, train_sizes=[20, 60], cv=6, scoring=accuracy, memory="cache"
    )
    study.results_.to_pickle("table.pkl")
"""


def test_a_killed_study_resumes_to_the_same_table(cached_study, tmp_path):
    (tmp_path / "script.py").write_text(textwrap.dedent(SCRIPT))
    exit_codes = [
        subprocess.run(
            [sys.executable, "script.py"], cwd=tmp_path, env=os.environ | {"PYTHONHASHSEED": seed}
        ).returncode
        for seed in "12"
    ]

    assert exit_codes == [9, 0]
    assert (tmp_path / "fits.log").read_text() == "." * 13  # Only the killed fit ran twice.
    same = ["train_size", "split", "train_score", "test_score"]
    uninterrupted = cached_study(cv=6, memory=None)
    assert_frame_equal(pd.read_pickle(tmp_path / "table.pkl")[same], uninterrupted[same])
