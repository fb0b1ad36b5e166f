"""Monte Carlo dropout (Gal and Ghahramani, 2016)."""

from math import prod
from typing import Any

import numpy as np

from ..network import Rates, probabilities, sample_outputs
from ._fitted import check_outputs
from ._memory import check_memory
from ._nesting import unwrap
from ._parameters import count, seed_from


def sample_predictions(
    estimator: Any,
    X: Any,
    *,
    n_samples: int = 100,
    dropout: Rates | None = None,
    random_state: Any = None,
) -> np.ndarray:
    """Predict repeatedly with dropout left on.

    The spread of the samples is the model's uncertainty about its own weights. It leaves out
    the noise in the targets, so it is far narrower than a prediction interval.

    Parameters
    ----------
    estimator : fitted estimator
        A skdropout estimator, or a pipeline, search or target transformer that ends in one.
    X : array-like of shape (n_rows, n_features)
    n_samples : int, default=100
    dropout : float or sequence of floats, default=None
        The rates to sample at. None means those that the model was trained with.
    random_state : int or RandomState, default=None

    Returns
    -------
    ndarray of shape (n_samples, n_rows, ...)
        Each sample is shaped as `predict_proba` of a classifier, or else as `predict`.
    """
    count(100).check("n_samples", n_samples)
    found = unwrap(estimator)
    architecture, rates = found.state.architecture, found.state.rates(dropout)
    if not rates.any():
        raise ValueError(
            f"{dropout=} gives a rate of zero at every site, so all samples would be the same. "
            "Fit the model with dropout, or pass a rate such as dropout=0.2."
        )
    examples, task = found.features(X), architecture.task
    network = found.state.predictor(examples.dtype)
    generator = np.random.default_rng(seed_from(random_state))
    shape = (int(n_samples), len(examples), architecture.widths[-1])
    needs = {f"samples of shape {shape}": prod(shape) * np.dtype(examples.dtype).itemsize}
    check_memory("Sampling", needs, "Lower n_samples, or pass the rows a part at a time.")

    samples, is_classifier = np.empty(shape, examples.dtype), task in ("multiclass", "multilabel")
    with np.errstate(over="ignore", invalid="ignore"):
        for index, chunk, outputs in sample_outputs(network, examples, rates, n_samples, generator):
            check_outputs(outputs, chunk.x)
            samples[index, chunk.rows] = probabilities(task, outputs) if is_classifier else outputs
    if task != "regression":
        return samples
    if found.target_transformers:
        samples = np.stack([found.in_outer_units(sample) for sample in samples])
    return samples[..., 0] if samples.shape[-1] == 1 else samples
