"""Keeping thread pools out of each other's way during a fit.

NumPy's and SciPy's wheels each bring an OpenBLAS, whose idle threads spin. A fit alternates between
the two, and with both pools awake it runs several times slower than on one thread.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache
from itertools import pairwise
from pathlib import Path
from threading import Lock

import numpy as np
from threadpoolctl import ThreadpoolController

from ..network import Architecture

# The limit is global. Were two overlapping fits to set it, the second would "restore" one thread.
_right_to_limit = Lock()


def limited_threads(architecture: Architecture, batch_size: int) -> AbstractContextManager[None]:
    """Hold NumPy's BLAS to one thread, and SciPy's too unless the products repay more."""
    from .kernel import LARGEST_TILED_PRODUCT  # Which imports Numba.

    largest_product = batch_size * max(a * b for a, b in pairwise(architecture.widths))
    return one_blas_thread(only_numpy=largest_product > LARGEST_TILED_PRODUCT)


@contextmanager
def one_blas_thread(*, only_numpy: bool = False) -> Iterator[None]:
    """Limit BLAS, unless a fit or study that began earlier already does."""
    pools = _numpy_pool() if only_numpy else _blas_pools()
    with ExitStack() as stack:
        if _right_to_limit.acquire(blocking=False):
            stack.callback(_right_to_limit.release)
            stack.enter_context(pools.limit(limits=1))
        yield


@cache
def _blas_pools() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@cache
def _numpy_pool() -> ThreadpoolController:
    """The BLAS in `numpy/` or `numpy.libs/`. One from elsewhere is shared with the kernel."""
    folder = str(Path(np.__file__).resolve().parent)
    paths = [pool["filepath"] for pool in _blas_pools().info()]
    return _blas_pools().select(filepath=[path for path in paths if path.startswith(folder)])
