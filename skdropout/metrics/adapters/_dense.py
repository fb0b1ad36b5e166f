"""Measuring a stack of dense layers in NumPy."""

from abc import ABC, abstractmethod
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import is_regressor

from ...data import Examples
from ...estimators import fitted_state, network_examples, network_inputs
from ...network import (
    NOISES,
    Architecture,
    Metric,
    Network,
    Noise,
    Rates,
    SiteRates,
    check_outputs,
    evaluate,
    sample_outputs,
)
from ._jacobians import hessian_traces, mean_jacobian_norm
from ._nesting import Unwrapped
from ._passes import Passes, check_metric_applies, room_for_samples, score_passes
from ._protocol import Sampling


class DenseAdapter(ABC):
    """A subclass says what the layers are, and how rows and targets reach them."""

    training_noise = NOISES["bernoulli"]

    def __init__(self, found: Unwrapped, architecture: Architecture, dropout: SiteRates) -> None:
        self.found, self.architecture, self.loss = found, architecture, architecture.loss
        self.training_rates = dropout

    @abstractmethod
    def network(self, dtype: type = np.float64) -> Network:
        """The network as it predicts."""

    @abstractmethod
    def inputs(self, X: Any, sample_weight: Any = None) -> Examples:
        """The rows as they reach the network, without targets."""

    @abstractmethod
    def _with_targets(self, X: Any, y: Any, sample_weight: Any, *, for_loss: bool) -> Examples:
        """Check rows and targets that have passed the wrappers. A loss needs known classes."""

    @abstractmethod
    def training_score(self, metric: Metric) -> float: ...

    def examples(self, X: Any, y: Any, sample_weight: Any, metric: Metric) -> Examples:
        """The rows and targets as they reach the network, if they have a value of `metric`."""
        X, y = self.found.transform(X), self.found.transform_targets(y)
        examples = self._with_targets(X, y, sample_weight, for_loss=metric != "score")
        check_metric_applies(metric, examples, is_binary=self.architecture.is_binary)
        return examples

    def rates(self, dropout: Rates | None) -> SiteRates:
        if dropout is None:
            return self.training_rates
        return self.architecture.site_rates("dropout", dropout)

    def passes(
        self, network: Network, examples: Examples, noise: Noise, sampling: Sampling
    ) -> Passes:
        """Passes with the noise on, of this network or of an altered copy."""
        generator = np.random.Generator(np.random.SFC64(sampling.seed))
        rates = self.rates(sampling.dropout)
        return partial(sample_outputs, network, examples, noise, rates, generator=generator)

    def scores_under_dropout(
        self, network: Network, examples: Examples, metric: Metric, sampling: Sampling
    ) -> np.ndarray:
        if not self.is_random(examples.X, sampling.dropout):
            return np.full(sampling.n_samples, evaluate(network, self.loss, examples, metric))
        # A given rate means ordinary dropout, so that models of any noise face the same test.
        noise = self.training_noise if sampling.dropout is None else NOISES["bernoulli"]
        passes = self.passes(network, examples, noise, sampling)
        return score_passes(passes, sampling.n_samples, self.loss, examples, metric)

    def _outer_network(self) -> Network:
        """`network`, with its outputs in the units of `predict`."""
        return self.network()

    def _layer_norms(self) -> np.ndarray:
        return np.array([np.linalg.norm(weight) for weight in self.network().weights])

    def _hessian_traces(self, examples: Examples) -> np.ndarray:
        return hessian_traces(self.network(examples.dtype), self.loss, examples)

    def weight_norm(self) -> float:
        return self._layer_norms().sum()

    def sharpness(self, X: Any, sample_weight: Any) -> float:
        return self._layer_norms() @ np.sqrt(self._hessian_traces(self.inputs(X, sample_weight)))

    def sensitivity(self, X: Any, sample_weight: Any) -> float:
        examples = self.inputs(X, sample_weight)
        return mean_jacobian_norm(self.network(examples.dtype), self.loss, examples)

    def score(self, X: Any, y: Any, sample_weight: Any, metric: Metric) -> float:
        examples = self.examples(X, y, sample_weight, metric)
        return evaluate(self.network(examples.dtype), self.loss, examples, metric)

    def changes_under_dropout(
        self, X: Any, y: Any, sample_weight: Any, metric: Metric, sampling: Sampling
    ) -> np.ndarray:
        examples = self.examples(X, y, sample_weight, metric)
        if not self.is_random(X, sampling.dropout):
            return np.zeros(sampling.n_samples)
        network = self.network(examples.dtype)
        scores = self.scores_under_dropout(network, examples, metric, sampling)
        return scores - evaluate(network, self.loss, examples, metric)

    def is_random(self, X: Any, dropout: Rates | None) -> bool:
        return any(map(np.any, self.rates(dropout)))

    def sample_predictions(self, X: Any, sampling: Sampling) -> np.ndarray:
        examples, n_outputs = self.inputs(X), self.architecture.widths[-1]
        samples = room_for_samples((sampling.n_samples, len(examples), n_outputs), examples.dtype)
        network = self._outer_network().astype(examples.dtype)
        passes = self.passes(network, examples, self.training_noise, sampling)
        with np.errstate(over="ignore", invalid="ignore"):
            for block, chunk, outputs in passes(sampling.n_samples):
                by_row = outputs.reshape(-1, n_outputs)
                samples[block, chunk.rows] = self.loss.predictions(by_row).reshape(outputs.shape)
                check_outputs(samples[block, chunk.rows], chunk.x)
        samples = self.found.in_outer_units(samples)
        return samples[..., 0] if is_regressor(self.found.model) and n_outputs == 1 else samples


class DropoutAdapter(DenseAdapter):
    """For skdropout's own three estimators."""

    def __init__(self, found: Unwrapped) -> None:
        self.state = fitted_state(found.model)
        super().__init__(found, self.state.architecture, self.state.dropout_rates())
        self.training_noise = NOISES[self.state.noise]

    def network(self, dtype: type = np.float64) -> Network:
        return self.state.predictor(dtype)

    def _outer_network(self) -> Network:
        return self.state.outer_predictor()

    def inputs(self, X: Any, sample_weight: Any = None) -> Examples:
        return network_inputs(self.found.model, self.found.transform(X), sample_weight)

    def _with_targets(self, X: Any, y: Any, sample_weight: Any, *, for_loss: bool) -> Examples:
        return network_examples(self.found.model, X, y, sample_weight, for_loss=for_loss)

    def training_score(self, metric: Metric) -> float:
        return self.state.training_metrics.get(metric, np.nan)
