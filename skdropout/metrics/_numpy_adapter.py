"""Measuring skdropout's own networks, in NumPy."""

from math import prod
from typing import Any

import numpy as np
from sklearn.base import is_regressor

from ..data import Examples, check_memory
from ..estimators import BaseDropoutEstimator, fitted_state, network_examples, network_inputs
from ..network import Metric, Network, Passes, Tally, check_outputs, evaluate, sample_outputs
from ._jacobians import hessian_traces, mean_jacobian_norm
from ._nesting import unwrap

_MOST_STORED_MARGINS = 2**22


class NumpyAdapter:
    def __init__(self, estimator: Any) -> None:
        self.found = unwrap(estimator)
        self.model = self.found.model
        if not isinstance(self.model, BaseDropoutEstimator):
            raise TypeError(
                f"Found {type(self.model).__name__} where a skdropout estimator was expected. Pass "
                "one, or a fitted Pipeline, TransformedTargetRegressor or refitted search that "
                "ends in one."
            )
        self.state = fitted_state(self.model)
        self.loss = self.state.architecture.loss

    def inputs(self, X: Any, sample_weight: Any = None) -> Examples:
        return network_inputs(self.model, self.found.transform(X), sample_weight)

    def examples(self, X: Any, y: Any, sample_weight: Any, metric: Metric) -> Examples:
        """The rows and targets as they reach the network, if they have a value of `metric`."""
        X, y = self.found.transform(X), self.found.transform_targets(y)
        examples = network_examples(self.model, X, y, sample_weight, for_loss=metric != "score")
        if metric == "roc_auc" and not (
            self.state.architecture.is_binary and np.ptp(examples.targets_and_weights()[0])
        ):
            raise ValueError(
                f"{metric=} needs a binary classifier and rows of both its classes. "
                "Use stratified splits, or metric='score' or 'loss'."
            )
        return examples

    def weight_norms(self) -> np.ndarray:
        return np.array([np.linalg.norm(weight) for weight in self.state.predictor().weights])

    def hessian_traces(self, X: Any, sample_weight: Any) -> np.ndarray:
        examples = self.inputs(X, sample_weight)
        return hessian_traces(self.state.predictor(examples.dtype), self.loss, examples)

    def mean_jacobian_norm(self, X: Any, sample_weight: Any) -> float:
        examples = self.inputs(X, sample_weight)
        return mean_jacobian_norm(self.state.predictor(examples.dtype), self.loss, examples)

    def training_score(self, metric: Metric) -> float:
        return self.state.training_metrics.get(metric, np.nan)

    def score(self, X: Any, y: Any, sample_weight: Any, metric: Metric) -> float:
        examples = self.examples(X, y, sample_weight, metric)
        return evaluate(self.state.predictor(examples.dtype), self.loss, examples, metric)

    def changes_under_dropout(
        self, X: Any, y: Any, sample_weight: Any, metric: Metric, passes: Passes
    ) -> np.ndarray:
        examples = self.examples(X, y, sample_weight, metric)
        network = self.state.predictor(examples.dtype)
        values = self.values_under_dropout(network, examples, metric, passes)
        return values - evaluate(network, self.loss, examples, metric)

    def values_under_dropout(
        self, network: Network, examples: Examples, metric: Metric, passes: Passes
    ) -> np.ndarray:
        if not (rates := self.state.dropout_rates(passes.dropout)).any():
            return np.full(passes.n_samples, evaluate(network, self.loss, examples, metric))
        # Only the AUC keeps a number per row, so only it has to take its samples in rounds.
        at_once = _MOST_STORED_MARGINS // len(examples) if metric == "roc_auc" else passes.n_samples
        generator, values = np.random.default_rng(passes.seed), list[float]()
        while n_left := min(max(at_once, 1), passes.n_samples - len(values)):
            tallies = [Tally(self.loss, examples, [metric]) for _ in range(n_left)]
            for k, chunk, outputs in sample_outputs(network, examples, rates, n_left, generator):
                tallies[k].add(chunk, outputs)
            values += [tally.value(metric) for tally in tallies]
        return np.array(values)

    def sample_predictions(self, X: Any, passes: Passes) -> np.ndarray:
        dropout, n_samples, seed = passes
        if not (rates := self.state.dropout_rates(dropout)).any():
            raise ValueError(
                f"{dropout=} gives a rate of zero at every site, so all samples would be the same. "
                "Fit the model with dropout, or pass a rate such as dropout=0.2."
            )
        examples, architecture = self.inputs(X), self.state.architecture
        shape = (n_samples, len(examples), architecture.widths[-1])
        needs = {f"samples of shape {shape}": prod(shape) * np.dtype(examples.dtype).itemsize}
        check_memory("Sampling", needs, "Lower n_samples, or pass the rows a part at a time.")

        network, generator = self.state.predictor(examples.dtype), np.random.default_rng(seed)
        samples = np.empty(shape, examples.dtype)
        with np.errstate(over="ignore", invalid="ignore"):
            for k, chunk, outputs in sample_outputs(network, examples, rates, n_samples, generator):
                samples[k, chunk.rows] = self.loss.predictions(check_outputs(outputs, chunk.x))
        if self.found.target_transformers:
            samples = np.stack([self.found.in_outer_units(sample) for sample in samples])
        return samples[..., 0] if is_regressor(self.model) and shape[-1] == 1 else samples
