"""How a finished fit does on its own training rows."""

import warnings

import numpy as np
from scipy.special import entr
from sklearn.exceptions import ConvergenceWarning

from ..network import Examples, Metric, ModelState, Task, tally

_FAR_WORSE = 10
_ABOUT_AS_BAD = 0.95


def training_metrics(state: ModelState, examples: Examples) -> dict[str, float]:
    """The training side of the generalization gap, which no scorer could work out later."""
    task, is_binary = state.architecture.task, state.architecture.is_binary
    metrics: list[Metric] = ["score", "roc_auc"] if is_binary else ["score"]
    with np.errstate(over="ignore", invalid="ignore"):
        totals = tally(state.masked_network(), task, examples, [*metrics, "loss"])
        values = {str(metric): totals.value(metric) for metric in metrics}
        return values | {"loss": totals.loss(state.target_scale)}


def warn_if_useless(state: ModelState, train: Examples, learning_rate: float) -> None:
    """Warn of a fit whose loss blew up, while staying finite, and never came back down.

    Such a fit ends either far worse than a constant or, with all its units dead, as one. Ending
    as one is no fault by itself, since the features may say nothing about the targets.
    """
    task, n_outputs = state.architecture.task, state.architecture.widths[-1]
    # What an untrained network starts from, if the features are scaled.
    if task == "reconstruction":
        ordinary = _variance_of_features(train) or np.inf
    else:
        ordinary = {"multiclass": np.log(max(n_outputs, 2)), "multilabel": np.log(2)}.get(task, 1)
    in_epochs = state.history["train_loss"][-state.n_epochs_of_last_fit :].max()
    at_end = state.training_metrics["loss"]
    if task == "regression":  # Its recorded loss is in the user's units.
        at_end = 1 - state.training_metrics["score"]
    if in_epochs <= _FAR_WORSE * ordinary and at_end <= _FAR_WORSE * ordinary:
        return

    with np.errstate(over="ignore", invalid="ignore"):
        loss = tally(state.masked_network(), task, train, ["loss"]).loss()
    constant = ordinary if task == "reconstruction" else _loss_of_best_constant(task, train)
    if not loss < _ABOUT_AS_BAD * constant:
        warnings.warn(
            f"The model is no better than a constant: its training loss reached "
            f"{max(in_epochs, loss):.3g} and ended at {loss:.3g}, where a constant gets "
            f"{constant:.3g}. Scale the features, for example with StandardScaler in a pipeline. "
            f"If they are scaled, lower learning_rate_init={learning_rate!r} or train for longer.",
            ConvergenceWarning,
            stacklevel=2,
        )


def _loss_of_best_constant(task: Task, examples: Examples) -> float:
    if task == "multiclass":
        totals = np.bincount(*examples.targets_and_weights())
        return float(entr(totals / totals.sum()).sum())
    means, variances = examples.target_moments
    if task == "multilabel":
        shares = means.clip(0, 1)
        return float(np.mean(entr(shares) + entr(1 - shares)))
    return float(variances.mean())


def _variance_of_features(examples: Examples) -> float:
    """The mean of the columns' weighted variances."""
    # Measured from one of the rows, a large mean does not swamp a small variance.
    origin = examples.take(examples.indices[:1], dense=True).x.astype(np.float64)
    sums, squares, total_weight = np.zeros(origin.size), 0.0, 0.0
    for chunk in examples.chunks(origin.size, dense=True):
        deviations = chunk.x - origin
        sums += chunk.weights @ deviations
        squares += chunk.weights @ np.vecdot(deviations, deviations)
        total_weight += chunk.weights.sum()
    return max(0.0, float((squares - sums @ sums / total_weight) / total_weight / origin.size))
