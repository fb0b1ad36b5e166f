"""Turning down the features that a pilot network barely uses, before the real one trains.

Trees ignore a useless column, but a network fits its noise. Scaling each feature by a power of the
pilot's mean squared gradient is the diagonal form of a recursive feature machine.
"""

import numpy as np

from ..network import ACTIVATIONS, Loss, Network, forward

_POWER_OF_MEAN_SQUARE = 0.375


def refocused(
    factors: np.ndarray, pilot: Network, loss: Loss, x: np.ndarray, generator: np.random.Generator
) -> np.ndarray:
    """New factors for the features of the rows `x`, given a `pilot` trained on `x * factors`."""
    *sites, outputs = forward(pilot, x * factors)
    # One random direction a row measures all the outputs at once.
    gradients = generator.choice(np.array([-1, 1], np.float32), outputs.shape)
    if loss.has_labels:  # A softmax ignores what the logits share.
        gradients -= gradients.mean(axis=1, keepdims=True)
    for site in reversed(range(len(sites))):
        gradients = gradients @ pilot.weights[site].T
        if site:
            gradients *= ACTIVATIONS[pilot.activations[site - 1]].slope_at_output(sites[site])
    mean_squares = np.square(gradients * factors, dtype=np.float64).mean(axis=0)
    new, variances = mean_squares**_POWER_OF_MEAN_SQUARE, x.var(axis=0)
    if not (variance := new**2 @ variances):
        return factors
    # The features keep their total variance, and so the learning rate keeps its meaning.
    return (new * np.sqrt(variances.sum() / variance)).astype(np.float32)
