"""A digest of values that also covers the code they would run.

Pickle, and so `joblib.hash`, records a function or class by its name alone. A scorer that was
edited, or a library that was upgraded, would then pass for the old one.
"""

import functools
import hashlib
import importlib.metadata
import pickle
import site
import sys
import sysconfig
from collections.abc import Callable
from pathlib import Path
from types import CodeType, FunctionType, MemberDescriptorType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from .. import _version

_NUMERICAL_LIBRARIES = ("numba", "numpy", "pandas", "scikit-learn", "scipy", "skorch", "torch")
_PACKAGE = Path(_version.__file__).parent


def fingerprint(*values: Any) -> str:
    """Digest values, with your own code by its content and library code by its version."""
    digest = hashlib.sha256()
    _Describer(digest.update).dump(values)
    return digest.hexdigest()


def environment() -> tuple[Any, ...]:
    """Describe the code that every fit may depend on."""
    return sys.version, _version.__version__, _installed_code()


@functools.cache
def _installed_code() -> tuple[Any, ...]:
    versions = [importlib.metadata.version(name) for name in _NUMERICAL_LIBRARIES]
    # In a checkout, the source changes while the version does not.
    sources = [path.read_bytes() for path in sorted(_PACKAGE.rglob("*.py"))]
    return *versions, fingerprint(sources)


class _Describer(pickle.Pickler):
    """A pickler whose output is never loaded, so it can put descriptions in place of objects."""

    def __init__(self, write: Callable[[Any], None]) -> None:
        super().__init__(SimpleNamespace(write=write), protocol=5)  # Streams arrays uncopied.
        # Holding each object keeps its id from being reused.
        self._described: dict[int, tuple[int, Any]] = {}

    def persistent_id(self, obj: Any) -> Any:
        # Pickle would tell equal strings and dtypes apart by identity, and sets by their order.
        if type(obj) is str:
            return obj.encode(errors="surrogatepass")
        if isinstance(obj, np.dtype):
            return "dtype", repr(obj)
        if type(obj) in (set, frozenset):
            return "set", sorted(map(fingerprint, obj))
        if isinstance(obj, np.memmap):
            return "memmap", np.asarray(obj)
        if id(obj) in self._described:  # Code may refer to itself.
            return self._described[id(obj)][0]
        if (description := _describe_code(obj)) is not None:
            self._described[id(obj)] = len(self._described), obj
        return description


def _describe_code(obj: Any) -> tuple[Any, ...] | None:
    """Return what determines the behaviour of a piece of code, or None for plain data."""
    if isinstance(obj, FunctionType):
        return _describe_function(obj)
    if isinstance(obj, type):
        return _describe_class(obj)
    if isinstance(obj, CodeType):
        arguments = obj.co_argcount, obj.co_kwonlyargcount, obj.co_varnames
        return obj.co_code, list(obj.co_consts), obj.co_names, obj.co_exceptiontable, arguments
    if isinstance(obj, ModuleType):
        return obj.__name__, _library_version(obj.__name__)
    if isinstance(obj, property):
        return obj.fget, obj.fset
    if isinstance(obj, functools.cached_property):
        return (obj.func,)
    if isinstance(obj, classmethod | staticmethod | functools._lru_cache_wrapper):
        return (obj.__wrapped__,)
    return None


def _describe_class(cls: type) -> tuple[Any, ...]:
    if version := _library_version(cls.__module__):
        return cls.__module__, cls.__qualname__, version
    members = {
        name: member
        for name, member in vars(cls).items()
        # The rest is Python's own bookkeeping.
        if isinstance(member, FunctionType)
        or not (name.startswith(("__", "_abc_")) or isinstance(member, MemberDescriptorType))
    }
    return cls.__qualname__, cls.__bases__, members


def _describe_function(function: FunctionType) -> tuple[Any, ...]:
    version = _library_version(function.__module__)
    if version and "<" not in function.__qualname__:  # Neither a closure nor a lambda.
        return function.__module__, function.__qualname__, version
    home_version = _library_version(function.__globals__.get("__name__"))
    names = _names_used(function.__code__)
    return (
        function.__code__,
        function.__defaults__,
        function.__kwdefaults__,
        [cell.cell_contents for cell in function.__closure__ or ()],
        home_version or _values_used(function.__globals__, names, seen=set()),
    )


def _names_used(code: CodeType) -> set[str]:
    nested = (_names_used(const) for const in code.co_consts if isinstance(const, CodeType))
    return set(code.co_names).union(*nested)


def _values_used(namespace: dict[str, Any], names: set[str], seen: set[int]) -> dict[str, Any]:
    """Look the names up in a module's namespace, and in the user's modules that it imports."""
    seen.add(id(namespace))
    values = {name: namespace[name] for name in sorted(names & namespace.keys())}
    for name, value in values.items():
        is_own_module = isinstance(value, ModuleType) and not _library_version(value.__name__)
        if is_own_module and id(vars(value)) not in seen:
            values[name] = _values_used(vars(value), names, seen)
    return values


def _library_version(module_name: str | None) -> str | None:
    """Return the version of the library that a module is part of, or None for the user's code."""
    package = (module_name or "").partition(".")[0]
    if package == "skdropout":
        return _version.__version__
    file = getattr(sys.modules.get(module_name or ""), "__file__", None)
    file = file or getattr(sys.modules.get(package), "__file__", None)
    if file is None:
        return sys.version if package in sys.stdlib_module_names else None
    if package == "__main__" or not file.startswith(_library_folders()):
        return None
    if package in sys.stdlib_module_names:
        return sys.version
    return str(getattr(sys.modules[package], "__version__", None) or _distribution_version(package))


@functools.cache
def _library_folders() -> tuple[str, ...]:
    return sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()


@functools.cache
def _distribution_version(package: str) -> list[str]:
    distributions = importlib.metadata.packages_distributions().get(package, [])
    return [importlib.metadata.version(name) for name in distributions]
