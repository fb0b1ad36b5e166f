"""A network's outputs under dropout at test time."""

from collections.abc import Iterator
from math import prod

import numpy as np

from ..data import Chunk, Examples
from ._forward import Network, forward

_VALUES_IN_CACHE = 2**17


def sample_outputs(
    network: Network,
    examples: Examples,
    rates: np.ndarray,
    n_samples: int,
    generator: np.random.Generator,
) -> Iterator[tuple[slice, Chunk, np.ndarray]]:
    """Yield (samples, chunk, outputs), with outputs of shape (n_samples in the slice, rows, units).

    Each row of each sample has its own masks. The layers behind a mask run in float32, whose
    rounding is far below the masks' noise.
    """
    masked_sites = np.flatnonzero(rates).tolist()
    # The layers before the first mask give the same values in every sample.
    first = masked_sites[0] if masked_sites else len(rates)
    rescaled = network.with_scaled_inputs({site: 1 / (1 - rates[site]) for site in masked_sites})
    before, (after, scale, offset) = rescaled.layers(stop=first), _in_float32(rescaled, first)

    # A mask can do the work of the ReLU before it, for less than the ReLU costs.
    fused = [s - first for s in masked_sites[1:] if network.activations[s - 1] == "relu"]
    activations = ["identity" if s in fused else a for s, a in enumerate(after.activations, 1)]
    after = after._replace(activations=activations)

    def drop(site: int, values: np.ndarray) -> np.ndarray:
        rate = rates[first + site]
        if not rate:
            return values
        kept = _kept(values.shape, rate, generator)
        if site in fused:
            kept &= values > 0
        return np.multiply(values, kept, out=values if site else None)

    for chunk in examples.chunks(network.widest_layer, dense=rates[0] > 0):
        unmasked = forward(before, chunk.x)[-1]
        # Few rows are stacked for several samples, to spread the cost of each call.
        n_rows = len(unmasked)
        at_once = min(
            n_samples, max(1, _VALUES_IN_CACHE // n_rows // max(map(len, network.weights)))
        )
        stacked = np.tile(unmasked.astype(np.float32) if masked_sites else unmasked, (at_once, 1))
        for start in range(0, n_samples, at_once):
            count = min(at_once, n_samples - start)
            outputs = forward(after, stacked[: count * n_rows], drop)[-1]
            # By column, since arithmetic along a few outputs is slow.
            outputs = outputs.astype(scale.dtype, order="F") * scale + offset
            yield slice(start, start + count), chunk, outputs.reshape(count, n_rows, -1)


def _in_float32(network: Network, start: int) -> tuple[Network, np.ndarray, np.ndarray]:
    """The layers from site `start`, less the outputs' scale and offset, which may not fit."""
    weights, biases, activations = network.layers(start)
    if not weights:
        return Network([], [], []), np.ones(1), np.zeros(1)
    scale = np.abs(weights[-1]).max(axis=0)
    scale[scale == 0] = 1
    unit = Network([*weights[:-1], weights[-1] / scale], [*biases[:-1], 0 * scale], activations)
    return unit.astype(np.float32), scale, biases[-1]


def _kept(shape: tuple[int, ...], rate: float, generator: np.random.Generator) -> np.ndarray:
    """Raw bits cost a fraction of what uniform floats do, so draw as few as resolve the rate."""
    size = prod(shape)
    n_bytes = 1 if (rate * 2**8).is_integer() else 2 if 0.01 <= rate <= 0.99 else 4
    bits = generator.bit_generator.random_raw(size * n_bytes // 8 + 1).view(f"u{n_bytes}")
    return bits[:size].reshape(shape) >= round(rate * 2 ** (8 * n_bytes))
