"""A digest of values that also covers the code they would run.

`joblib.hash` records a function or class by its name alone, so an edited scorer would pass for the
old one. Here cloudpickle supplies the content of the user's code, and a library adds its version.
"""

import functools
import io
import pickle
import sys
from importlib.metadata import version
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import joblib
from joblib.hashing import NumpyHasher

_NUMERICAL_LIBRARIES = ("numba", "numpy", "pandas", "scikit-learn", "scipy", "skorch", "torch")


def fingerprint(*values: Any) -> str:
    """Digest values, with your own code by its content and a library's by its version."""
    hasher = _Hasher(coerce_mmap=True)
    digest = hasher.hash(values)
    return joblib.hash((digest, {name: _release(name) for name in hasher.libraries}))


def environment() -> tuple[Any, ...]:
    """Describe the code that every fit may depend on."""
    return sys.version, _release("skdropout"), *map(version, _NUMERICAL_LIBRARIES)


class _Hasher(NumpyHasher):
    """The pickler behind `joblib.hash`. Nothing loads its output, so any description will do."""

    dispatch_table = cloudpickle.Pickler.dispatch_table

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.libraries: set[str] = set()

    def save(self, obj: Any) -> None:
        try:
            super().save(set(obj) if type(obj) is frozenset else obj)  # joblib orders only sets.
        except TypeError as error:  # Inside a dict, joblib would swallow it and skip the object.
            raise pickle.PicklingError(error) from error

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, CodeType):  # A notebook renames its cells at each restart.
            return self.dispatch_table[CodeType](obj.replace(co_filename="", co_firstlineno=1))
        if isinstance(obj, functools._lru_cache_wrapper):
            return object, (), obj.__wrapped__
        if isinstance(obj, functools.cached_property):
            return object, (), obj.func
        if not isinstance(obj, FunctionType | type | ModuleType):
            return NotImplemented

        home = obj.__name__ if isinstance(obj, ModuleType) else str(obj.__module__)
        if _is_library(package := home.partition(".")[0]):
            self.libraries.add(package)
            reduced = _reduce(obj)  # By content only if it is a closure or a wrapper.
        elif isinstance(obj, ModuleType):
            return object, (), {k: v for k, v in vars(obj).items() if not k.startswith("__")}
        else:
            reduced = _reduce(obj, by_content=sys.modules.get(home))
        if reduced is NotImplemented or len(reduced) < 3:
            return reduced
        # cloudpickle builds a class from a random number, so only its state is of use.
        origin = obj.__bases__ if isinstance(obj, type) else obj.__code__
        return object, (), (origin, reduced[2])


def _reduce(obj: Any, by_content: ModuleType | None = None) -> Any:
    """Return cloudpickle's description of `obj`, treating one module as not importable."""
    reduce = cloudpickle.Pickler(io.BytesIO()).reducer_override
    if by_content is None or by_content.__name__ in cloudpickle.list_registry_pickle_by_value():
        return reduce(obj)
    cloudpickle.register_pickle_by_value(by_content)
    try:
        return reduce(obj)
    finally:
        cloudpickle.unregister_pickle_by_value(by_content)


def _is_library(package: str) -> bool:
    module = sys.modules.get(package)
    has_version = hasattr(module, "__version__") or package in sys.stdlib_module_names
    return package != "__main__" and (has_version or _is_installed(module))


def _is_installed(module: ModuleType | None) -> bool:
    return any(f"{kind}-packages" in repr(module) for kind in ("site", "dist"))


def _release(package: str) -> Any:
    """A library's version, and its source text where that can change under the same version."""
    module = sys.modules.get(package)
    stated = str(getattr(module, "__version__", ""))
    if module is None or package in sys.stdlib_module_names or (stated and _is_installed(module)):
        return stated
    roots = [Path(root) for root in getattr(module, "__path__", None) or [str(module.__file__)]]
    files = sorted(file for root in roots for file in [root, *root.rglob("*.py")])
    return stated, [file.read_bytes() for file in files if file.is_file()]
