"""Everything that a fit has learned, as one versioned record of plain arrays."""

from dataclasses import dataclass, field, fields, replace
from typing import Any, TypeAlias

import numpy as np

from ._architecture import Architecture, Rates
from ._forward import Network

FORMAT_VERSION = 1

Masks: TypeAlias = dict[int, np.ndarray]  # By site, the units kept: shape (n_masks, width).


def mask_factors(keep: np.ndarray) -> np.ndarray:
    """What NSDropout multiplies each unit by: 0, or width / kept."""
    return (keep * (keep.shape[1] / keep.sum(axis=1, keepdims=True))).astype(np.float32)


@dataclass(eq=False)
class ModelState:
    """A model, and what it takes to resume its training. It holds no rows of data.

    `parameters` are in training units: masks and the target scale are not folded in.
    A fit changes only its own copy, so a state that an estimator holds never changes.
    """

    architecture: Architecture
    seed: int
    generator_state: dict[str, Any]
    parameters: np.ndarray
    moments: np.ndarray  # One row for SGD's velocity, or two for Adam's moments.
    dropout: np.ndarray
    masks: Masks = field(default_factory=dict)
    target_mean: np.ndarray = field(default_factory=lambda: np.zeros(1))
    target_variance: np.ndarray = field(default_factory=lambda: np.zeros(1))
    target_count: int = 0
    weight_decay: float = 0.0
    tuning: dict[str, Any] = field(default_factory=dict)  # What "auto" chose, if anything.
    n_updates: int = 0
    n_rows_seen: int = 0
    n_epochs_of_last_fit: int = 0
    history: dict[str, np.ndarray] = field(default_factory=dict)
    training_metrics: dict[str, float] = field(default_factory=dict)
    _predictors: dict[type, Network] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def initial(
        cls, architecture: Architecture, n_moments: int, dropout: np.ndarray, seed: int
    ) -> "ModelState":
        generator = np.random.Generator(np.random.SFC64(seed))
        parameters = architecture.initial_parameters(generator)
        moments = np.zeros((n_moments, len(parameters)), np.float32)
        generator_state = dict(generator.bit_generator.state)
        return cls(architecture, seed, generator_state, parameters, moments, dropout)

    def copy(self) -> "ModelState":
        """A state that can be trained further. Training changes only these two arrays in place."""
        return replace(self, parameters=np.array(self.parameters), moments=np.array(self.moments))

    def resumed(
        self, architecture: Architecture, n_moments: int, dropout: np.ndarray
    ) -> "ModelState":
        if architecture != self.architecture or n_moments != len(self.moments):
            change = (
                f"the network has changed from {self.architecture} to {architecture}"
                if architecture != self.architecture
                else "the solver has changed, and its state does not carry over"
            )
            raise ValueError(
                f"Training cannot resume: {change}. Restore the earlier parameters and kind of "
                "target, or start afresh with fit and warm_start=False."
            )
        return replace(self.copy(), dropout=dropout)

    def rates(self, dropout: Rates | None) -> np.ndarray:
        """`dropout` by site, where None stands for the rates of training."""
        return self.dropout if dropout is None else self.architecture.site_rates("dropout", dropout)

    @property
    def target_scale(self) -> np.ndarray:
        return np.sqrt(np.where(self.target_variance > 0, self.target_variance, 1.0))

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
                [*weights[:-1], weights[-1] * self.target_scale],
                [*biases[:-1], biases[-1] * self.target_scale + self.target_mean],
                activations,
            ).astype(dtype)
        return self._predictors[dtype]

    def to_record(self) -> dict[str, Any]:
        record = {entry.name: getattr(self, entry.name) for entry in fields(self) if entry.init}
        record["architecture"] = self.architecture._asdict()
        return {"format_version": FORMAT_VERSION, **record}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "ModelState":
        record = dict(record)
        version = record.pop("format_version")
        if version > FORMAT_VERSION:
            raise ValueError(
                f"This model was saved in format {version} by a newer skdropout, and the installed "
                f"one reads formats up to {FORMAT_VERSION}. Upgrade skdropout to load it."
            )
        return cls(architecture=Architecture(**record.pop("architecture")), **record)
