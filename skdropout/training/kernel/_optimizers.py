"""One step of each solver, as torch takes it, and the cap on weight norms."""

import numpy as np

from .._settings import Settings
from ._arguments import Model
from ._jit import ONE, ZERO, flushed, inlined, jit

# Far below anything that moves a weight, and far enough above the denormals that products of
# two such values stay clear of them too.
_SMALLEST_VALUE = np.float32(1e-18)
_SMALLEST_SQUARE = np.float32(1e-34)


@inlined
def adamw(
    model: Model, gradient: np.ndarray, settings: Settings, learning_rate: float, step: int
) -> None:
    parameters, means, squares = model.parameters, model.first_moments, model.second_moments
    mean_gain, square_gain = np.float32(1 - settings.beta_1), np.float32(1 - settings.beta_2)
    root_of_correction = np.sqrt(1 - settings.beta_2 ** (step + 1.0))
    step_size = np.float32(
        learning_rate * root_of_correction / (1 - settings.beta_1 ** (step + 1.0))
    )
    epsilon = np.float32(settings.epsilon * root_of_correction)
    shrink = np.float32(1 - learning_rate * settings.weight_decay)
    for k in range(len(parameters)):
        mean = flushed(means[k] + mean_gain * (gradient[k] - means[k]), _SMALLEST_VALUE)
        square = squares[k] + square_gain * (gradient[k] * gradient[k] - squares[k])
        means[k], squares[k] = mean, flushed(square, _SMALLEST_SQUARE)
        moved = shrink * parameters[k] - step_size * mean / (np.sqrt(square) + epsilon)
        parameters[k] = flushed(moved, _SMALLEST_VALUE)


@inlined
def sgd(model: Model, gradient: np.ndarray, settings: Settings, learning_rate: float) -> None:
    parameters, velocities = model.parameters, model.first_moments
    momentum, decay = np.float32(settings.momentum), np.float32(settings.weight_decay)
    step_size = np.float32(learning_rate)
    for k in range(len(parameters)):
        velocity = momentum * velocities[k] + gradient[k] + decay * parameters[k]
        velocities[k] = flushed(velocity, _SMALLEST_VALUE)
        parameters[k] = flushed(parameters[k] - step_size * velocity, _SMALLEST_VALUE)


@jit
def cap_norms(weight: np.ndarray, max_norm: np.float32, per_unit: np.ndarray) -> None:
    """Shrink each column of `weight` that is longer than `max_norm`."""
    per_unit.fill(ZERO)
    for i in range(len(weight)):
        for j in range(len(per_unit)):
            per_unit[j] += weight[i, j] * weight[i, j]
    for j in range(len(per_unit)):
        per_unit[j] = min(ONE, max_norm / np.sqrt(per_unit[j]))
    for i in range(len(weight)):
        for j in range(len(per_unit)):
            weight[i, j] *= per_unit[j]
