"""The kinds of noise. Each multiplies by factors of mean 1 and, at rate p, variance p / (1 - p)."""

from typing import NamedTuple

from ._forward import Array


def noise_variance(rate: Array) -> Array:
    return rate / (1 - rate)


class Noise(NamedTuple):
    """Its methods work on NumPy arrays and on torch tensors."""

    code: int  # For the kernel.
    is_gaussian: bool = False
    by_row: bool = True  # Otherwise all the rows of a batch, or of a sample, share a draw.
    on_weights: bool = False  # Those that leave the site, in place of its units.
    learns_rates: bool = False

    def shape(self, n_rows: int, n_inputs: int, n_outputs: int) -> tuple[int, int]:
        """The shape of the factors at the site that a layer reads."""
        if self.on_weights:
            return n_inputs, n_outputs
        return n_rows if self.by_row else 1, n_inputs

    def factors(self, draws: Array, variance: Array) -> Array:
        """`draws` are standard normal, or else 1 for what is kept and 0 for what is dropped."""
        return 1 + draws * variance**0.5 if self.is_gaussian else draws * (1 + variance)


NOISES = {
    "bernoulli": Noise(0),
    "gaussian": Noise(1, is_gaussian=True),
    "batchwise": Noise(2, by_row=False),
    "dropconnect": Noise(3, by_row=False, on_weights=True),
    "variational": Noise(4, is_gaussian=True, learns_rates=True),
}
