"""Running a skorch net over some rows, a chunk at a time, with or without dropout."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np
import torch
from skorch import NeuralNet
from skorch.dataset import get_len, unpack_data
from skorch.utils import is_dataset, to_tensor
from torch import Tensor
from torch.utils._pytree import tree_map_only

from ....data import Examples, assemble, check_sample_weight, check_targets_match
from ....network import Architecture, Metric, Rates
from .._passes import check_metric_applies
from ._gradients import to_float64
from ._layers import LayerCall, OnEachLayer, check_weights_are_in_layers
from ._outputs import encode_targets, read_outputs
from ._twin import generator_states, modules_of

_MOST_VALUES, _MOST_ROWS = 2**22, 512


class Runner:
    """`twin` is changed freely. A first look at two rows tells its layers and its outputs."""

    def __init__(self, twin: NeuralNet, X: Any) -> None:
        self.twin, self.X, self.dataset = twin, X, twin.get_dataset(X)
        self.n_rows = len(self.dataset)
        if not self.n_rows:
            raise ValueError("X has no rows. Pass at least one.")
        self.rates = np.zeros(0)
        self.chunk_size = 2
        rows, self.first_batch = next(self.chunks())

        shapes = []

        def note(call: LayerCall) -> Tensor:
            shapes.append((call.inputs.shape, (outputs := call.run()).numel()))
            return outputs

        with torch.no_grad(), OnEachLayer(note):
            values, self.loss, self.row_shape = read_outputs(
                twin, _copy(self.first_batch), rows.stop
            )
        self.n_outputs = values.shape[1]
        self.dtype = np.float64 if values.dtype == torch.float64 else np.float32
        self.site_widths = tuple(shape.numel() // rows.stop for shape, _ in shapes)
        self.keeps_rows_first = all(shape[0] == rows.stop for shape, _ in shapes)
        values_per_row = 1 + sum(self.site_widths) + sum(size for _, size in shapes) // rows.stop
        self.chunk_size = min(max(_MOST_VALUES // values_per_row, 1), _MOST_ROWS)

    def _batches(self) -> Iterator[tuple[Any, Any]]:
        """As the net's `predict` loads them, through its own dataset and iterator."""
        vars(self.twin)["iterator_valid__batch_size"] = self.chunk_size
        return map(unpack_data, self.twin.get_iterator(self.dataset, training=False))

    def chunks(self) -> Iterator[tuple[slice, Any]]:
        start = 0
        for batch, _ in self._batches():
            rows = slice(start, start := start + get_len(batch))
            yield rows, to_tensor(batch, self.twin.device)

    def forward(self, batch: Any) -> Tensor:
        """Logits or predictions, of shape (n_rows, n_outputs)."""
        return read_outputs(self.twin, _copy(batch), get_len(batch)).values

    def passes(self, n_passes: int) -> Iterator[tuple[int, slice, np.ndarray]]:
        for rows, batch in self.chunks():
            for index in range(n_passes):
                yield index, rows, self._one_pass(batch)

    @torch.no_grad()
    def _one_pass(self, batch: Any) -> np.ndarray:
        if not self.rates.any():
            return to_float64(self.forward(batch))
        sites = count()

        def drop(call: LayerCall) -> Tensor:
            # A module may call more layers on these rows than it did on the first two.
            rate = self.rates[min(next(sites), len(self.rates) - 1)]
            if not rate:
                return call.run()
            kept = torch.rand_like(call.inputs).ge_(rate)  # Faster than torch's own dropout.
            return call.run(inputs=kept.mul_(call.inputs).div_(1 - rate))

        with OnEachLayer(drop):
            return to_float64(self.forward(batch))

    def switch_on_dropout(self, dropout: Rates | None) -> bool:
        """Use these rates, or for None the module's own noise. Return whether there is any."""
        if dropout is not None:
            if not self.site_widths:
                raise TypeError(
                    f"{dropout=} applies to the inputs of linear and convolutional layers, and "
                    f"{type(self.twin.module_).__name__} calls none. Pass dropout=None for its own."
                )
            architecture = Architecture((*self.site_widths, self.n_outputs), "identity", self.loss)
            self.rates = architecture.site_rates("dropout", dropout)
            return bool(self.rates.any())
        for layer in modules_of(self.twin).modules():  # Normalization keeps its statistics.
            layer.training = not hasattr(layer, "running_mean")
        before = generator_states(self.twin)
        self._one_pass(self.first_batch)
        return not all(map(torch.equal, before, generator_states(self.twin)))

    def check_weights_are_in_layers(self) -> None:
        check_weights_are_in_layers(modules_of(self.twin), lambda: self.forward(self.first_batch))

    def shares(self, sample_weight: Any) -> np.ndarray:
        weights = check_sample_weight(sample_weight, self.n_rows)
        return np.full(self.n_rows, 1 / self.n_rows) if weights is None else weights / weights.sum()

    def examples(self, y: Any, sample_weight: Any, metric: Metric) -> Examples:
        """The targets and weights of all the rows. The features stay with the net's dataset."""
        # EpochScoring's cache replaces forward_iter, and gives y in the shuffled order of training.
        if is_dataset(self.X) and (y is None or "forward_iter" in vars(self.twin)):
            y = torch.cat([targets for _, targets in self._batches()])
        targets = encode_targets(self.twin, y, self.loss, self.n_outputs)
        examples = assemble(np.empty((self.n_rows, 0)), targets, sample_weight)
        shape = () if self.loss.has_labels else (self.n_outputs,)
        check_targets_match(examples, shape, "y")
        if metric == "loss":
            self.loss.check_targets(targets)
        is_binary = self.loss.has_labels and self.n_outputs == 2
        check_metric_applies(metric, examples, is_binary=is_binary)
        return replace(examples, rows=None)


def _copy(batch: Any) -> Any:
    """A module may change its inputs in place."""
    return tree_map_only(Tensor, torch.clone, batch)
