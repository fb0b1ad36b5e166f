"""The measures of a skorch net."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

import numpy as np
from scipy.special import logit
from sklearn.utils.validation import check_is_fitted
from skorch import NeuralNetBinaryClassifier
from torch import nn

from ....data import Chunk, Examples
from ....network import Metric, Rates
from ....nn import ScaleFeatures
from .._nesting import Unwrapped
from .._passes import room_for_samples, score_passes
from .._protocol import Sampling, refuse_unrecorded_gap
from ._gradients import InputGradients, WeightGradients, to_float64
from ._layers import check_rows_are_independent, weight_matrices
from ._probes import Directions, Probes, estimate
from ._runner import Runner
from ._twin import modules_of, seed_generators, twin_of


class TorchAdapter:
    def __init__(self, found: Unwrapped) -> None:
        self.found, self.net = found, found.model
        check_is_fitted(self.net, "module_")

    @contextmanager
    def _runner(self, X: Any) -> Iterator[Runner]:
        X = self.found.transform(X)
        with twin_of(self.net) as twin:
            yield Runner(twin, X)

    def weight_norm(self) -> float:
        with twin_of(self.net) as twin:
            return sum(weight.norm().item() for weight in weight_matrices(modules_of(twin)))

    def sharpness(self, X: Any, sample_weight: Any) -> float:
        with self._runner(X) as runner:
            check_rows_are_independent(modules_of(runner.twin))
            runner.check_weights_are_in_layers()
            if not runner.keeps_rows_first:  # Its layers' inputs cannot be split by row.
                runner.chunk_size = 1
            shares = runner.shares(sample_weight)

            def measure(probes: Probes) -> np.ndarray:
                traces: dict[Hashable, Any] = defaultdict(float)
                norms: dict[Hashable, float] = {}
                for rows, batch in runner.chunks():
                    gradients = WeightGradients(runner.forward, batch)
                    diagonal, centre = runner.loss.hessian(to_float64(gradients.outputs))
                    sums = probes.sums(gradients, Directions(np.sqrt(diagonal), centre))
                    for key, trace in zip(gradients.uses, (shares[rows] @ sums).T, strict=True):
                        traces[key] += trace
                    norms |= gradients.weight_norms()
                return np.sum([norms[key] * np.sqrt(traces[key]) for key in norms], axis=0)

            return estimate(measure, runner.n_outputs)

    def sensitivity(self, X: Any, sample_weight: Any) -> float:
        with self._runner(X) as runner:
            check_rows_are_independent(modules_of(runner.twin))
            shares, loss = runner.shares(sample_weight), runner.loss
            scaler = _take_out_scaler(runner.twin.module_)

            def measure(probes: Probes) -> np.ndarray:
                total = np.zeros(1)
                for rows, batch in runner.chunks():
                    gradients = InputGradients(runner.forward, scaler(batch))
                    outputs = to_float64(gradients.outputs)
                    directions = Directions(loss.slopes(outputs), loss.hessian(outputs).centre)
                    norms = np.sqrt(probes.sums(gradients, directions)[..., 0])
                    total = total + norms @ shares[rows]
                return total

            return estimate(measure, runner.n_outputs)

    def training_score(self, metric: Metric) -> NoReturn:
        refuse_unrecorded_gap(self.net)

    def score(self, X: Any, y: Any, sample_weight: Any, metric: Metric) -> float:
        with self._runner(X) as runner:
            examples = runner.examples(self.found.transform_targets(y), sample_weight, metric)
            return self._scores(runner, examples, metric, 1)[0]

    def changes_under_dropout(
        self, X: Any, y: Any, sample_weight: Any, metric: Metric, sampling: Sampling
    ) -> np.ndarray:
        with self._runner(X) as runner:
            examples = runner.examples(self.found.transform_targets(y), sample_weight, metric)
            without = self._scores(runner, examples, metric, 1)
            if not runner.switch_on_dropout(sampling.dropout):
                return np.zeros(sampling.n_samples)
            seed_generators(self.net, sampling.seed)
            return self._scores(runner, examples, metric, sampling.n_samples) - without

    def _scores(
        self, runner: Runner, examples: Examples, metric: Metric, n_passes: int
    ) -> np.ndarray:
        # A binary net may decide at a threshold of its own, and a tally decides at a logit of 0.
        has_threshold = isinstance(self.net, NeuralNetBinaryClassifier) and metric == "score"
        shift = logit(self.net.threshold) if has_threshold else 0

        def passes(count: int) -> Iterator[tuple[slice, Chunk, np.ndarray]]:
            for index, rows, outputs in runner.passes(count):
                outputs[:, -1] -= shift
                yield slice(index, index + 1), examples.take(rows), outputs

        return score_passes(passes, n_passes, runner.loss, examples, metric)

    def is_random(self, X: Any, dropout: Rates | None) -> bool:
        with self._runner(X) as runner:
            return runner.switch_on_dropout(dropout)

    def sample_predictions(self, X: Any, sampling: Sampling) -> np.ndarray:
        with self._runner(X) as runner:
            runner.switch_on_dropout(sampling.dropout)
            seed_generators(self.net, sampling.seed)
            shape = (sampling.n_samples, runner.n_rows)
            samples = room_for_samples((*shape, runner.n_outputs), runner.dtype)
            for index, rows, outputs in runner.passes(sampling.n_samples):
                samples[index, rows] = runner.loss.predictions(outputs)
        samples = self.found.in_outer_units(samples)
        return samples.reshape(*shape, *runner.row_shape)


def _take_out_scaler(module: nn.Module) -> nn.Module:
    """The `module_` of a skdropout estimator may start with what counts as a pipeline's scaler."""
    scaler: nn.Module = nn.Identity()
    if isinstance(module, nn.Sequential) and isinstance(module[0], ScaleFeatures):
        scaler, module[0] = module[0], scaler
    return scaler
