"""Compiling the kernel on first use, and finding it on disk afterwards."""

import gc
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from hashlib import sha256
from types import FunctionType
from typing import Any

import numba
from numba.core import event
from numba.core.caching import FunctionCache

from .. import _settings
from ._jit import OPTIONS
from ._updates import updates


def _fingerprint() -> str:
    """A hash of all that shapes the machine code. Loaders also read zips and bare bytecode."""
    names = sorted(name for name in list(sys.modules) if name.startswith(f"{__package__}."))
    modules: list[Any] = [_settings, *(sys.modules[name] for name in names)]
    files = b"".join(module.__spec__.loader.get_data(module.__file__) for module in modules)
    build = repr((numba.__version__, numba.config.BOUNDSCHECK)).encode()  # type: ignore[attr-defined]
    return sha256(files + build).hexdigest()[:16]


# Numba names its cache files after the function, and notices edits only to the function's own file.
# The name is fixed on import, since an upgrade may replace the files before the first fit.
_CACHE_NAME = _fingerprint()


class _ForgivingCache(FunctionCache):
    """A damaged file or a full disk costs a compilation, and not the fit."""

    def load_overload(self, *arguments: Any) -> Any:
        try:
            return super().load_overload(*arguments)
        except Exception:  # Unpickling a damaged file can raise anything.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, *arguments: Any) -> None:
        try:
            super().save_overload(*arguments)
        except Exception as error:
            _say(f"could not store the compiled loop in {self.cache_path}: {error}")


class _Announcer(event.Listener):
    """Explains the pause if Numba starts to compile, which it does only on a cache miss."""

    announced = False

    def on_start(self, _: event.Event) -> None:
        if not self.announced:
            self.announced = True
            _say("compiling the training loop for this machine, once.")

    def on_end(self, _: event.Event) -> None:
        pass


def _say(message: str) -> None:
    print(f"skdropout: {message}", file=sys.stderr)


def _compiled_and_cached(function: Callable[..., Any]) -> Any:
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        raise RuntimeError(
            "NUMBA_DISABLE_JIT is set, but the compiled engine runs only as machine code. Unset "
            "it, or pass engine='torch'."
        )
    compiled = numba.njit(nogil=True, **OPTIONS)(function)
    with suppress(RuntimeError):  # With nowhere to write, each process compiles for itself.
        compiled._cache = _ForgivingCache(function)
    return compiled


@cache
def _kernel(extras: bool | None) -> Any:
    """Each build has its own cache files: processes that shared an index would race to fill it."""
    build = FunctionType(updates.__code__, updates.__globals__)
    build.__qualname__ = f"{_CACHE_NAME}_{'full' if extras else 'plain'}"
    return _compiled_and_cached(build)


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """The compiler makes so many objects that collecting would add a tenth to its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def run_updates(*arguments: Any) -> None:
    """Call `updates` as machine code."""
    kernel = _kernel(arguments[-1])
    if kernel.overloads:
        kernel(*arguments)
        return
    with event.install_listener("numba:compile", _Announcer()), _no_garbage_collection():
        kernel(*arguments)
