"""How a finished fit does on its own training rows."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ..data import Examples
from ..network import Metric, ModelState, Network, Tally, evaluate, forward
from ._loop import DivergenceError

_FAR_WORSE = 10
_ABOUT_AS_BAD = 0.95


def training_metrics(state: ModelState, examples: Examples) -> dict[str, float]:
    """The training side of the generalization gap, on targets in the user's units."""
    metrics: list[Metric] = ["score", "loss"]
    if state.architecture.is_binary:
        metrics.append("roc_auc")
    network, tally = state.masked_network(), Tally(state.architecture.loss, examples, metrics)
    factor, offset = state.output_units
    with np.errstate(over="ignore", invalid="ignore"):
        for chunk in examples.chunks(network.widest_layer):
            # The layers run in float32, which could not hold a small spread around a large mean.
            outputs = forward(network, chunk.x)[-1] * factor + offset
            tally.add(chunk, outputs)
        values: dict[str, float] = {metric: tally.value(metric) for metric in metrics}
    if not np.isfinite(values["loss"]):
        raise DivergenceError(
            "Training diverged: the network overflows on its own training rows. Lower "
            "learning_rate_init, and leave scale_features on unless the features are scaled."
        )
    return values


def warn_if_useless(state: ModelState, train: Examples, learning_rate: float) -> None:
    """Warn of a fit whose loss blew up, while staying finite, and never came back down.

    Such a fit ends either far worse than a constant or, with all its units dead, as one. Ending
    as one is no fault by itself, since the features may say nothing about the targets.
    """
    loss, n_outputs = state.architecture.loss, state.architecture.widths[-1]
    highest = state.history["train_loss"][-state.n_epochs_of_last_fit :].max()
    # A regressor's recorded loss is in the user's units, but its score tells the same.
    is_rescaled = state.targets.total_weight > 0
    at_end = 1 - state.training_metrics["score"] if is_rescaled else state.training_metrics["loss"]
    ceiling = _FAR_WORSE * loss.initial_value(train, n_outputs)
    if highest <= ceiling and at_end <= ceiling:
        return

    with np.errstate(over="ignore", invalid="ignore"):
        at_end = evaluate(state.masked_network(), loss, train, "loss")
    outputs = loss.best_constant(train, n_outputs)
    flat = Network([np.zeros((train.X.shape[1], n_outputs))], [outputs], ["identity"])
    if not at_end < _ABOUT_AS_BAD * (constant := evaluate(flat, loss, train, "loss")):
        warnings.warn(
            f"The model is no better than a constant: its training loss reached "
            f"{max(highest, at_end):.3g} and ended at {at_end:.3g}, where a constant gets "
            f"{constant:.3g}. Lower learning_rate_init={learning_rate!r} or train for longer, and "
            "leave scale_features on unless the features are scaled.",
            ConvergenceWarning,
            stacklevel=2,
        )
