"""The losses. Each knows its value, its curvature, its best constant and what outputs predict.

`value`, `hessian`, `penalty` and `predictions` work on NumPy arrays and on torch tensors.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from importlib import import_module
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ..data import Examples, Moments
from ._forward import Array


def _library(array: Array) -> Any:
    return np if isinstance(array, np.ndarray) else import_module("torch")


class Hessian(NamedTuple):
    """For each row, diag(`diagonal`) minus the outer product of `centre` with itself, if any."""

    diagonal: Array
    centre: Array | None = None


@dataclass(frozen=True)
class Loss(ABC):
    """A row's loss is the mean of its `terms`: one per output, or one in all under a softmax."""

    name: ClassVar[str]  # In saved files, and for the kernel.
    out_activation: ClassVar[str]
    classifies: ClassVar[bool] = False
    has_labels: ClassVar[bool] = False  # Whether a target is one class index.
    is_quadratic: ClassVar[bool] = False

    @abstractmethod
    def terms(self, outputs: Array, targets: Array, smoothing: float = 0.0) -> Array: ...

    @abstractmethod
    def predictions(self, outputs: Array) -> Array:
        """Probabilities, or expected targets."""

    @abstractmethod
    def slopes(self, outputs: Array) -> Array:
        """Prediction k's gradient in the outputs is slope k times (unit vector k - `centre`)."""

    @abstractmethod
    def best_constant(self, examples: Examples, n_outputs: int) -> np.ndarray:
        """The outputs that suit these rows best without a look at their features."""

    def hessian(self, outputs: Array) -> Hessian:
        return Hessian(self.slopes(outputs) / outputs.shape[1])

    def initial_value(self, examples: Examples, n_outputs: int) -> float:
        """About the mean loss that an untrained network starts from."""
        return float(examples.target_moments[1].mean()) or np.inf

    def target_units(self, targets: Moments) -> tuple[np.ndarray, np.ndarray]:
        """The factor and offset that take standardized targets to the user's."""
        return targets.scale, targets.mean

    def output_units(self, targets: Moments) -> tuple[np.ndarray, np.ndarray]:
        """The same for the outputs."""
        return self.target_units(targets)

    def check_targets(self, targets: np.ndarray) -> None:
        """Refuse numbers on which the loss is undefined."""
        return

    def value(self, outputs: Array, targets: Array, smoothing: float = 0.0) -> Array:
        """Each row's loss."""
        return self.terms(outputs, targets, smoothing).mean(axis=1)

    def penalty(self, inputs: Array, weight: Array, outputs: Array) -> Array:
        """Each row's closed-form dropout penalty (Wager, Wang and Liang, 2013).

        It is the sum over the output layer's inputs j of h_j^2 w_j' H w_j / 2.
        """
        diagonal, centre = self.hessian(outputs)
        curvature = diagonal @ (weight**2).T
        if centre is not None:
            curvature = curvature - (centre @ weight.T) ** 2
        return (inputs**2 * curvature).sum(axis=1) / 2

    def decisions(self, outputs: np.ndarray) -> np.ndarray:
        """What `predict` returns, with classes as their indices."""
        return self.predictions(outputs)

    def errors(self, outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Columns of errors by row, from whose means `score` follows."""
        return np.square(self.predictions(outputs) - targets, dtype=np.float64)

    def score(self, mean_errors: np.ndarray, examples: Examples) -> float:
        """The estimator's `score`. Here it is R²."""
        variances = examples.target_moments[1]
        # As in r2_score, a constant target scores 1 if it is hit exactly, and otherwise 0.
        unexplained = (mean_errors > 0).astype(float)
        np.divide(mean_errors, variances, out=unexplained, where=variances > 0)
        return float(1 - unexplained.mean())


class CrossEntropy(Loss):
    classifies = True

    @abstractmethod
    def log_probabilities(self, logits: Array) -> Array: ...

    def predictions(self, outputs: Array) -> Array:
        return _library(outputs).exp(self.log_probabilities(outputs))

    def initial_value(self, examples: Examples, n_outputs: int) -> float:
        return float(np.log(max(n_outputs, 2) if self.has_labels else 2))

    def errors(self, outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
        wrong = self.decisions(outputs) != targets
        return wrong.reshape(len(wrong), -1).any(axis=1, keepdims=True)

    def score(self, mean_errors: np.ndarray, examples: Examples) -> float:
        return float(1 - mean_errors[0])


class SoftmaxCrossEntropy(CrossEntropy):
    name, out_activation, has_labels = "multiclass", "softmax", True

    def log_probabilities(self, logits: Array) -> Array:
        xp = _library(logits)
        shifted = logits - xp.amax(logits, axis=1, keepdims=True)
        return shifted - xp.log(xp.exp(shifted).sum(axis=1, keepdims=True))

    def terms(self, outputs: Array, targets: Array, smoothing: float = 0.0) -> Array:
        log_p = self.log_probabilities(outputs)
        of_label = log_p[np.arange(len(log_p)), targets]
        return (-(1 - smoothing) * of_label - smoothing * log_p.mean(axis=1))[:, None]

    def value(self, outputs: Array, targets: Array, smoothing: float = 0.0) -> Array:
        if (xp := _library(outputs)) is np:
            return super().value(outputs, targets, smoothing)
        # One call, where `terms` takes a dozen and sends row numbers to the device.
        return xp.nn.functional.cross_entropy(
            outputs, targets, reduction="none", label_smoothing=smoothing
        )

    def hessian(self, outputs: Array) -> Hessian:
        p = self.predictions(outputs)
        return Hessian(p, p)

    def slopes(self, outputs: np.ndarray) -> np.ndarray:
        return self.predictions(outputs)

    def decisions(self, outputs: np.ndarray) -> np.ndarray:
        return outputs.argmax(axis=1)

    def best_constant(self, examples: Examples, n_outputs: int) -> np.ndarray:
        labels, weights = examples.targets_and_weights()
        half_row = weights.mean() / 2  # Keeps the logits of absent classes finite.
        log_counts = np.log(np.bincount(labels, weights, n_outputs) + half_row)
        return log_counts - log_counts.mean()


class SigmoidCrossEntropy(CrossEntropy):
    name, out_activation = "multilabel", "logistic"

    def log_probabilities(self, logits: Array) -> Array:
        xp = _library(logits)
        return -xp.logaddexp(-logits, xp.zeros_like(logits))

    def terms(self, outputs: Array, targets: Array, smoothing: float = 0.0) -> Array:
        smoothed = (1 - smoothing) * targets + smoothing / 2
        return (1 - smoothed) * outputs - self.log_probabilities(outputs)

    def slopes(self, outputs: Array) -> Array:
        p = self.predictions(outputs)
        return p * (1 - p)

    def decisions(self, outputs: np.ndarray) -> np.ndarray:
        return (outputs > 0).astype(int)

    def best_constant(self, examples: Examples, n_outputs: int) -> np.ndarray:
        targets, weights = examples.targets_and_weights()
        totals, half_row = weights @ targets, weights.mean() / 2
        return np.log((totals + half_row) / (weights.sum() - totals + half_row))


class SquaredError(Loss):
    name, out_activation, is_quadratic = "regression", "identity", True

    def terms(self, outputs: Array, targets: Array, smoothing: float = 0.0) -> Array:
        return (outputs - targets) ** 2

    def hessian(self, outputs: Array) -> Hessian:
        return Hessian(_library(outputs).full_like(outputs[:1], 2 / outputs.shape[1]))

    def predictions(self, outputs: Array) -> Array:
        return outputs

    def slopes(self, outputs: np.ndarray) -> float:
        return 1.0

    def best_constant(self, examples: Examples, n_outputs: int) -> np.ndarray:
        return examples.target_moments[0]


class ReconstructionError(SquaredError):
    """Squared error against the features themselves."""

    name = "reconstruction"

    def score(self, mean_errors: np.ndarray, examples: Examples) -> float:
        return -float(mean_errors.mean())


class PoissonDeviance(Loss):
    """Half the Poisson deviance. The outputs are the logarithms of the expected targets."""

    name, out_activation = "poisson", "exp"

    def terms(self, outputs: Array, targets: Array, smoothing: float = 0.0) -> Array:
        log_targets = _library(outputs).log(targets + (targets == 0))
        return targets * (log_targets - outputs - 1) + self.predictions(outputs)

    def predictions(self, outputs: Array) -> Array:
        return _library(outputs).exp(outputs)

    def slopes(self, outputs: Array) -> Array:
        return self.predictions(outputs)

    def best_constant(self, examples: Examples, n_outputs: int) -> np.ndarray:
        return np.log(np.maximum(examples.target_moments[0], 0.5 / len(examples)))

    def target_units(self, targets: Moments) -> tuple[np.ndarray, np.ndarray]:
        return np.where(targets.mean > 0, targets.mean, 1), np.zeros_like(targets.mean)

    def output_units(self, targets: Moments) -> tuple[np.ndarray, np.ndarray]:
        return np.ones_like(targets.mean), np.log(self.target_units(targets)[0])

    def check_targets(self, targets: np.ndarray) -> None:
        if targets.min() < 0:
            raise ValueError(
                f"y has the negative value {targets.min():g}, but loss='poisson' is for counts and "
                "other amounts from 0 up. Use loss='squared_error'."
            )


LOSSES: dict[str, Loss] = {
    loss.name: loss
    for loss in (
        SoftmaxCrossEntropy(),
        SigmoidCrossEntropy(),
        SquaredError(),
        ReconstructionError(),
        PoissonDeviance(),
    )
}
