"""Packages import in one direction and by the front door, and heavy libraries load on demand."""

import ast
import subprocess
import sys
from collections import Counter
from importlib.util import resolve_name
from pathlib import Path

import pytest

import skdropout

PACKAGE = Path(skdropout.__file__).parent
ORDER = [
    *("_version", "datasets", "data", "preprocessing", "network", "nn", "training", "tuning"),
    *("estimators", "metrics", "plotting", "study", "inspection", "export"),
]
SOURCES = [path for path in sorted(PACKAGE.rglob("*.py")) if path != PACKAGE / "__init__.py"]


def imported_names(path):
    """Each name that a file imports from skdropout, as the parts of its path below the root."""
    package = ".".join(path.parent.relative_to(PACKAGE.parent).parts)
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom):
            root, *parts = resolve_name("." * node.level + (node.module or ""), package).split(".")
            if root == "skdropout":
                yield from ([*parts, alias.name] for alias in node.names)


@pytest.mark.parametrize("path", SOURCES, ids=lambda path: str(path.relative_to(PACKAGE)))
def test_a_module_uses_only_the_public_names_of_earlier_packages(path):
    home = path.relative_to(PACKAGE).with_suffix("").parts[0]
    for package, *inside in imported_names(path):
        assert ORDER.index(package) <= ORDER.index(home)
        if package not in (home, "_version"):
            assert not any(part.startswith("_") for part in inside), inside
    if home not in ("estimators", "preprocessing"):
        tree = ast.parse(path.read_text("utf-8"))
        attributes = {node.attr for node in ast.walk(tree) if isinstance(node, ast.Attribute)}
        assert not attributes & {"_state", "_fitted", "_features", "_encode"}


USE = """
import pickle, sys
from pathlib import Path
import numpy as np
import skdropout

def loaded():
    return sys.modules.keys() & {"torch", "skorch", "numba", "matplotlib", "onnx", "skl2onnx"}

X = np.random.default_rng(0).normal(size=(20, 3))
model = pickle.loads(Path(sys.argv[1]).read_bytes())
model.predict(X)
for name in ("neg_sharpness", "neg_sensitivity", "neg_coadaptation", "neg_generalization_gap"):
    skdropout.get_scorer(name)(model, X, X[:, 0])
assert not loaded(), loaded()

skdropout.DropoutRegressor(nsdropout_p=0.1, early_stopping=True).fit(X, X[:, 0])
assert loaded() == {"numba"}, loaded()
"""


def test_only_a_fit_imports_numba_and_nothing_imports_torch_unasked():
    saved = Path(__file__).parent / "estimators/saved/format_1/tuned_regressor.pkl"
    result = subprocess.run([sys.executable, "-c", USE, saved], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_no_folder_holds_more_than_twelve_modules():
    counts = Counter(path.parent for path in SOURCES if path.name != "__init__.py")
    assert max(counts.values()) <= 12
