"""A digest of estimators and scorers that changes with the code they would run."""

import functools
import io
import sys
from contextlib import ExitStack
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import joblib


def fingerprint(*values: Any) -> str:
    """Digest values, with your own code by its content and a library's by its release."""
    describer = _Describer(buffer := io.BytesIO())
    describer.libraries, describer.cleanup = set(), ExitStack()
    with describer.cleanup:
        describer.dump(values)
    return joblib.hash((buffer.getvalue(), {name: release(name) for name in describer.libraries}))


def release(package: str) -> Any:
    """A library's version, and its source text unless it is installed in site-packages."""
    module = sys.modules[package]
    roots = [root for root in getattr(module, "__path__", ()) if "site-packages" not in root]
    files = [file for root in roots for file in sorted(Path(root).rglob("*.py"))]
    return str(module.__version__), [file.read_bytes() for file in files]


class _Describer(cloudpickle.Pickler):
    """Nothing loads this pickler's output, so it leaves out whatever differs from run to run."""

    libraries: set[str]
    cleanup: ExitStack

    def persistent_id(self, obj: Any) -> Any:
        if type(obj) is str:  # Pickle tells equal strings apart by identity, and sets by order.
            return obj.encode(errors="surrogatepass")
        return sorted(map(fingerprint, obj)) if type(obj) in (set, frozenset) else None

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
        package = home.partition(".")[0]
        if all(hasattr(sys.modules.get(package), name) for name in ("__path__", "__version__")):
            self.libraries.add(package)
        elif package not in sys.stdlib_module_names and home in sys.modules:
            if isinstance(obj, ModuleType):
                return object, (), {k: v for k, v in vars(obj).items() if not k.startswith("__")}
            if home not in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(sys.modules[home])
                self.cleanup.callback(cloudpickle.unregister_pickle_by_value, sys.modules[home])
        reduced = super().reducer_override(obj)
        if reduced is NotImplemented or len(reduced) < 3:
            return reduced
        reduced[2][0].pop("__firstlineno__", None)  # Moving a class does not change it.
        # cloudpickle tags each class with a random number, which its state does not hold.
        return object, (), (obj.__bases__ if isinstance(obj, type) else obj.__code__, reduced[2])
