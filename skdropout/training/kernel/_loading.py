"""Compiling the kernel on first use, and finding it on disk afterwards."""

import sys
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from numba import njit
from numba.core import event

from ._updates import updates


class _Announcer(event.Listener):
    """Explains the pause if Numba starts to compile, which it does only on a cache miss."""

    announced = False

    def on_start(self, _: event.Event) -> None:
        if not self.announced:
            self.announced = True
            print("skdropout: compiling the training loop for this machine, once.", file=sys.stderr)

    def on_end(self, _: event.Event) -> None:
        pass


@cache
def _kernel() -> Any:
    def kernel(*arguments: Any) -> None:
        updates(*arguments)

    # Numba names its cache files after the function, and notices edits only to this file.
    folder = Path(__file__).parent
    sources = [*sorted(folder.glob("*.py")), folder.parent / "_settings.py"]
    kernel.__qualname__ = sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:16]
    compiled = njit(nogil=True)(kernel)
    with suppress(RuntimeError):  # With nowhere to write, each process compiles for itself.
        compiled.enable_caching()
    return compiled


def run_updates(*arguments: Any) -> None:
    """Call `updates` as machine code."""
    kernel = _kernel()
    if kernel.overloads:
        kernel(*arguments)
        return
    with event.install_listener("numba:compile", _Announcer()):
        kernel(*arguments)
