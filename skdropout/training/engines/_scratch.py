"""The kernel's working memory for one fit."""

from collections.abc import Iterable
from itertools import accumulate, pairwise

import numpy as np

from .. import kernel
from .._plan import Job
from .._settings import Settings

_CACHE_LINE_IN_FLOATS = 16
# Copying a weight out and its gradient back takes about as long as its products with these rows.
_COPYING_COST_IN_ROWS = 24


def starts(sizes: Iterable[int]) -> list[int]:
    """Where each of these stretches starts when they lie end to end, and where the last ends."""
    return list(accumulate(sizes, initial=0))


def _starts_on_cache_lines(sizes: Iterable[int]) -> list[int]:
    return starts(size + -size % _CACHE_LINE_IN_FLOATS for size in sizes)


def aligned_zeros(*sizes: int) -> list[np.ndarray]:
    """Arrays that start on cache lines, so that no vector load straddles two."""
    *firsts, total = _starts_on_cache_lines(sizes)
    memory = np.zeros(total + _CACHE_LINE_IN_FLOATS, np.float32)
    memory = memory[-(memory.ctypes.data // memory.itemsize) % _CACHE_LINE_IN_FLOATS :]
    return [memory[first : first + size] for first, size in zip(firsts, sizes, strict=True)]


def make_scratch(job: Job, *, use_sparse_products: bool) -> kernel.Scratch:
    settings, parameters, widths = job.settings, job.state.parameters, job.state.architecture.widths
    n_rows, n_inputs, n_outputs = job.plan.batch_size, *widths[-2:]
    batch_rates = _batch_rates(settings)
    is_copy = (
        not use_sparse_products
        and not (settings.masks_per_class and settings.nsdropout_p.any())
        and _skipping_units_pays(widths, batch_rates, n_rows)
    )
    site_starts = _starts_on_cache_lines(width + 1 for width in widths)  # And a bias's row.
    largest_layer = max(a * b for a, b in pairwise(widths))
    for_penalty = 3 * n_rows * n_inputs + 2 * (n_inputs + n_rows) * n_outputs
    gradient, values, gates, deltas, shares, factors, transposed, penalty = aligned_zeros(
        len(parameters),
        *[n_rows * site_starts[-1]] * 3,
        n_rows,
        site_starts[-1],
        min(largest_layer, kernel.LARGEST_TILED_PRODUCT // n_rows),
        for_penalty if settings.penalty_lambda else 0,
    )
    units, copies = np.empty(0, np.uint32), [parameters, gradient]
    if is_copy:
        units = np.concatenate([np.arange(size, dtype=np.uint32) for size in np.diff(site_starts)])
        copies = aligned_zeros(len(parameters), len(parameters))
    widest_noise = max(widths[site] if rate else 0 for site, rate in enumerate(settings.dropout))
    return kernel.Scratch(
        batch_size=n_rows,
        site_starts=np.array(site_starts[:-1]),
        has_batch_mask=np.array(batch_rates, bool),
        kept=kernel.Subnetwork(is_copy, np.array(widths), units, factors, *copies),
        gradient=gradient,
        values=values,
        gates=gates,
        deltas=deltas,
        positions=np.arange(n_rows * widest_noise, dtype=np.uint32),
        shares=shares,
        transposed=transposed,
        penalty=penalty,
        blas=np.zeros(8, np.int64),
    )


def _batch_rates(settings: Settings) -> list[float]:
    """The share of each site's units that is dropped for all the rows of a batch."""
    is_shared, is_batchwise = not settings.masks_per_class, settings.noise == kernel.BATCHWISE
    rates = zip(settings.nsdropout_p.tolist(), settings.dropout.tolist(), strict=True)
    return [1 - (1 - is_shared * chosen) * (1 - is_batchwise * random) for chosen, random in rates]


def _skipping_units_pays(widths: tuple[int, ...], batch_rates: list[float], n_rows: int) -> bool:
    hidden = (width * (1 - rate) for width, rate in zip(widths[1:-1], batch_rates[1:], strict=True))
    n_weights, n_kept = (
        sum(a * b for a, b in pairwise(sides))
        for sides in (widths, (widths[0], *hidden, widths[-1]))
    )
    return n_rows * (n_weights - n_kept) > _COPYING_COST_IN_ROWS * n_kept
