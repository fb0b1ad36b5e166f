"""Everything that a fit has learned, as one record of plain arrays."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from ..data import Columns, FeatureScaling, Moments
from ._architecture import Architecture
from ._forward import Network
from ._noise import NOISES, noise_variance
from ._nsdropout import Masks, mask_factors
from ._sampling import SiteRates


class Tuning(NamedTuple):
    """The parameters that trials chose, and the size of the fit that they were chosen for."""

    parameters: dict[str, float]
    n_rows: int
    n_updates: int


@dataclass(eq=False)
class ModelState:
    """A model, and what it takes to resume its training. It holds no rows of data.

    `parameters` are in training units: masks, `scaling` and the targets' scale are not folded in.
    The `shrinkage` of the outputs towards `constant` is.
    Training returns a new state, so one that an estimator holds never changes.
    """

    architecture: Architecture
    seed: int
    generator_state: dict[str, Any]
    parameters: np.ndarray
    moments: np.ndarray  # One row for SGD's velocity, or two for Adam's moments.
    dropout: np.ndarray = field(default_factory=lambda: np.zeros(0))
    noise: str = "bernoulli"
    # If the noise learns its rates: a value for each unit of each noisy site, and their moments.
    log_variances: np.ndarray = field(default_factory=lambda: np.zeros(0, np.float32))
    log_variance_moments: np.ndarray = field(default_factory=lambda: np.zeros((0, 0), np.float32))
    masks: Masks = field(default_factory=dict)
    targets: Moments = field(default_factory=lambda: Moments(0, np.zeros(1), np.zeros(1)))
    scaling: FeatureScaling | None = None
    columns: Columns | None = None  # What `scaling` was chosen from.
    shrinkage: float = 0.0
    constant: np.ndarray = field(default_factory=lambda: np.zeros(0))
    weight_decay: float = 0.0
    tuning: Tuning | None = None
    largest_batch: int = 0
    n_updates: int = 0
    n_rows_seen: int = 0
    n_epochs_of_last_fit: int = 0
    history: dict[str, np.ndarray] = field(default_factory=dict)
    training_metrics: dict[str, float] = field(default_factory=dict)
    callback_progress: dict[str, Any] = field(default_factory=dict)  # Names and plain numbers.
    _predictors: dict[type, Network] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def initial(cls, architecture: Architecture, n_moments: int, seed: int) -> "ModelState":
        generator = np.random.Generator(np.random.SFC64(seed))
        parameters = architecture.initial_parameters(generator)
        moments = np.zeros((n_moments, len(parameters)), np.float32)
        return cls(architecture, seed, dict(generator.bit_generator.state), parameters, moments)

    def with_scaled_outputs(self, factor: Any, offset: Any) -> "ModelState":
        """The model whose outputs are this one's, times `factor`, plus `offset`."""
        state = replace(self, parameters=self.parameters.copy())
        weights, biases, _ = state.unmasked_network()
        weights[-1][...] *= factor
        biases[-1][...] = biases[-1] * np.asarray(factor) + offset
        return state

    def with_shrinkage(self, shrinkage: float, constant: np.ndarray) -> "ModelState":
        """The model with this shrinkage of its outputs, in place of any that it has."""
        state = self
        if self.shrinkage:
            factor = 1 / (1 - self.shrinkage)
            state = state.with_scaled_outputs(factor, (1 - factor) * self.constant)
        if shrinkage:
            state = state.with_scaled_outputs(1 - shrinkage, shrinkage * constant)
        return replace(state, shrinkage=shrinkage, constant=constant)

    def with_noise(self, noise: str, dropout: np.ndarray) -> "ModelState":
        """A copy to train under this noise. Learned rates start afresh if their start changes."""
        state = replace(self, noise=noise, dropout=dropout)
        is_same = noise == self.noise and np.array_equal(dropout, self.dropout)
        if not (is_same and self.log_variances.size):
            state.log_variances = start = state.initial_log_variances()
            state.log_variance_moments = np.zeros((len(self.moments), len(start)), np.float32)
        return state

    def initial_log_variances(self) -> np.ndarray:
        by_unit = np.repeat(self.dropout, self.architecture.widths[:-1])
        learned = by_unit[(by_unit > 0) & NOISES[self.noise].learns_rates]
        return np.log(noise_variance(learned)).astype(np.float32)

    def dropout_rates(self) -> SiteRates:
        """The rates of training: `dropout`, or those that each site's units have learned."""
        if not self.log_variances.size:
            return self.dropout
        widths, variances = self.architecture.widths[:-1], np.exp(self.log_variances, dtype=float)
        by_unit = np.repeat(self.dropout, widths)
        by_unit[by_unit > 0] = variances / (1 + variances)
        return np.split(by_unit, np.cumsum(widths)[:-1])

    @property
    def n_epochs(self) -> int:
        return len(self.history.get("epoch", ()))

    def unmasked_network(self) -> Network:
        """Views of `parameters`."""
        return self.architecture.unflatten(self.parameters)

    def masked_network(self) -> Network:
        """The network in training units, behind each site's average mask."""
        factors = {site: mask_factors(keep).mean(axis=0) for site, keep in self.masks.items()}
        return self.unmasked_network().with_scaled_inputs(factors)

    @property
    def output_units(self) -> tuple[np.ndarray, np.ndarray]:
        return self.architecture.loss.output_units(self.targets)

    def predictor(self, dtype: type = np.float64) -> Network:
        """The network that predicts from scaled features, with masks and target units folded in."""
        if dtype not in self._predictors:
            network = self.masked_network().with_scaled_outputs(*self.output_units)
            self._predictors[dtype] = network.astype(dtype)
        return self._predictors[dtype]

    def outer_predictor(self) -> Network:
        """`predictor`, but an autoencoder's outputs are in the user's units and not the scaled."""
        if self.scaling is None or self.architecture.code_site is None:
            return self.predictor()
        return self.predictor().with_scaled_outputs(self.scaling.scale, self.scaling.center)
