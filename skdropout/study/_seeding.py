"""Seeding skorch nets, which have no `random_state` and draw from global generators."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock
from typing import Any

import numpy as np

from ..metrics import is_skorch_net

# Threads share the global generators, so such fits take turns.
_global_generators = RLock()


@contextmanager
def seeded_globals(estimator: Any, seed: int) -> Iterator[None]:
    """If there is a skorch net in `estimator`, seed torch and NumPy, and restore them after."""
    if not any(map(is_skorch_net, [estimator, *estimator.get_params(deep=True).values()])):
        yield
        return
    import torch

    with _global_generators, torch.random.fork_rng(range(torch.cuda.device_count())):
        before = np.random.get_state()  # noqa: NPY002
        np.random.seed(seed)  # noqa: NPY002
        torch.manual_seed(seed)
        try:
            yield
        finally:
            np.random.set_state(before)  # noqa: NPY002
