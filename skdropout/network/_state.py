"""Everything that a fit has learned, as one record of plain arrays."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..data import Moments
from ._architecture import Architecture, Rates
from ._forward import Network
from ._nsdropout import Masks, mask_factors


@dataclass(eq=False)
class ModelState:
    """A model, and what it takes to resume its training. It holds no rows of data.

    `parameters` are in training units: masks and the target scale are not folded in.
    Training returns a new state, so one that an estimator holds never changes.
    """

    architecture: Architecture
    seed: int
    generator_state: dict[str, Any]
    parameters: np.ndarray
    moments: np.ndarray  # One row for SGD's velocity, or two for Adam's moments.
    dropout: np.ndarray = field(default_factory=lambda: np.zeros(0))
    masks: Masks = field(default_factory=dict)
    targets: Moments = field(default_factory=lambda: Moments(0, np.zeros(1), np.zeros(1)))
    weight_decay: float = 0.0
    tuning: dict[str, Any] = field(default_factory=dict)  # What "auto" chose, if anything.
    n_updates: int = 0
    n_rows_seen: int = 0
    n_epochs_of_last_fit: int = 0
    history: dict[str, np.ndarray] = field(default_factory=dict)
    training_metrics: dict[str, float] = field(default_factory=dict)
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

    def dropout_rates(self, dropout: Rates | None) -> np.ndarray:
        """`dropout` by site, where None stands for the rates of training."""
        return self.dropout if dropout is None else self.architecture.site_rates("dropout", dropout)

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

    def predictor(self, dtype: type = np.float64) -> Network:
        """The network as it predicts, with masks and target scale folded in."""
        if dtype not in self._predictors:
            weights, biases, activations = self.masked_network()
            self._predictors[dtype] = Network(
                [*weights[:-1], weights[-1] * self.targets.scale],
                [*biases[:-1], biases[-1] * self.targets.scale + self.targets.mean],
                activations,
            ).astype(dtype)
        return self._predictors[dtype]
