"""A network's outputs under dropout at test time."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..data import Chunk, Examples, count, seed_from
from ._architecture import Rates
from ._forward import Network, forward


class Passes(NamedTuple):
    """Passes over the rows with dropout on. `dropout=None` means the rates of training."""

    dropout: Rates | None
    n_samples: int
    seed: int

    @classmethod
    def of(cls, dropout: Rates | None, n_samples: int, random_state: Any) -> "Passes":
        count(100).check("n_samples", n_samples)
        return cls(dropout, int(n_samples), seed_from(random_state))


def sample_outputs(
    network: Network,
    examples: Examples,
    rates: np.ndarray,
    n_samples: int,
    generator: np.random.Generator,
) -> Iterator[tuple[int, Chunk, np.ndarray]]:
    """Yield (sample, chunk, outputs) for every chunk and sample, each row under its own masks."""
    masked_sites = np.flatnonzero(rates).tolist()
    first = masked_sites[0] if masked_sites else 0
    rescaled = network.with_scaled_inputs({site: 1 / (1 - rates[site]) for site in masked_sites})
    # The layers before the first mask give the same values in every sample.
    before, after = rescaled.layers(stop=first), rescaled.layers(start=first)

    def drop(site: int, values: np.ndarray) -> np.ndarray:
        rate = rates[first + site]
        if not rate:
            return values
        # Raw bits cost a fraction of what uniform floats do.
        bits = generator.bit_generator.random_raw((values.size + 1) // 2).view(np.uint32)
        return values * (bits[: values.size].reshape(values.shape) >= int(rate * 2**32))

    for chunk in examples.chunks(network.widest_layer, dense=rates[0] > 0):
        unmasked = forward(before, chunk.x)[-1]
        for sample in range(n_samples):
            yield sample, chunk, forward(after, unmasked, drop)[-1]
