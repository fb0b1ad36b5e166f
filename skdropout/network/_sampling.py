"""A network's outputs under dropout at test time."""

from collections.abc import Iterator, Sequence
from math import prod
from typing import Any, TypeAlias

import numpy as np

from ..data import Chunk, Examples
from ._forward import Network, forward
from ._noise import Noise, noise_variance

_VALUES_IN_CACHE = 2**17

SiteRates: TypeAlias = np.ndarray | Sequence[np.ndarray]  # Per site: a rate, or its units' rates.
Samples: TypeAlias = Iterator[tuple[slice, Chunk, np.ndarray]]


def sample_outputs(
    network: Network,
    examples: Examples,
    noise: Noise,
    rates: SiteRates,
    n_samples: int,
    generator: np.random.Generator,
) -> Samples:
    """Yield (samples, chunk, outputs), with outputs of shape (those samples, rows, units)."""
    noisy = {site: rate for site, rate in enumerate(rates) if np.any(rate)}
    sample = _with_noise_by_row if noise.by_row else _with_shared_noise
    return sample(network, examples, noise, noisy, n_samples, generator)


def _with_shared_noise(
    network: Network,
    examples: Examples,
    noise: Noise,
    rates: dict[int, Any],
    n_samples: int,
    generator: np.random.Generator,
) -> Samples:
    """Each sample is one perturbed network, which reads all the rows."""
    perturb = network.with_scaled_weights if noise.on_weights else network.with_scaled_inputs
    for sample in range(n_samples):
        factors = {}
        for site, rate in rates.items():
            weight = network.weights[site]
            kept = _kept(noise.shape(1, *weight.shape), rate, generator).astype(weight.dtype)
            factors[site] = noise.factors(kept, float(noise_variance(rate)))
        perturbed = perturb(factors)
        for chunk in examples.chunks(network.widest_layer):
            yield slice(sample, sample + 1), chunk, forward(perturbed, chunk.x)[-1][None]


def _with_noise_by_row(
    network: Network,
    examples: Examples,
    noise: Noise,
    rates: dict[int, Any],
    n_samples: int,
    generator: np.random.Generator,
) -> Samples:
    """The layers behind the noise run in float32, whose rounding is far below it."""
    # The layers before the first noisy site give the same values in every sample.
    first = min(rates, default=len(network.weights))
    variances = {site: noise_variance(rate) for site, rate in rates.items()}
    # Masks are cheapest as booleans, with the factor of the kept units folded into the weights.
    masked = [] if noise.is_gaussian else list(rates)
    rescaled = network.with_scaled_inputs({s: noise.factors(1, variances[s]) for s in masked})
    before, (after, scale, offset) = rescaled.layers(stop=first), _in_float32(rescaled, first)

    # A mask can do the work of the ReLU before it, for less than the ReLU costs.
    fused = [s - first for s in masked[1:] if network.activations[s - 1] == "relu"]
    activations = ["identity" if s in fused else a for s, a in enumerate(after.activations, 1)]
    after = after._replace(activations=activations)

    def drop(site: int, values: np.ndarray) -> np.ndarray:
        if first + site not in rates:
            return values
        if noise.is_gaussian:
            draws = generator.standard_normal(values.shape, np.float32)
            return values * noise.factors(draws, np.float32(variances[first + site]))
        kept = _kept(values.shape, rates[first + site], generator)
        if site in fused:
            kept &= values > 0
        return np.multiply(values, kept, out=values if site else None)

    for chunk in examples.chunks(network.widest_layer, dense=0 in rates):
        unmasked = forward(before, chunk.x)[-1]
        # Few rows are stacked for several samples, to spread the cost of each call.
        n_rows = len(unmasked)
        at_once = min(
            n_samples, max(1, _VALUES_IN_CACHE // n_rows // max(map(len, network.weights)))
        )
        stacked = np.tile(unmasked.astype(np.float32) if rates else unmasked, (at_once, 1))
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
