"""Fitted networks behind their encoders: how they predict together, and how they are saved."""

from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from sklearn.pipeline import Pipeline

from ...data import to_dense
from ...network import Loss
from ...preprocessing import TableEncoder, encode_together, take_rows
from .._base import BaseDropoutEstimator
from ._fitting import outputs_of

Record: TypeAlias = dict[str, Any]

_ROWS_AT_A_TIME = 2048


class Ensemble(NamedTuple):
    """Network k reads the output of `encoders[sources[k]]`. Sparse rows have no encoders."""

    encoders: list[TableEncoder]
    networks: list[BaseDropoutEstimator]
    sources: list[int]
    weights: np.ndarray

    @classmethod
    def of(
        cls,
        encoders: list[TableEncoder | None],
        networks: list[BaseDropoutEstimator],
        weights: np.ndarray,
    ) -> "Ensemble":
        """From an encoder for each network. Those that are one object will encode only once."""
        distinct = list(dict.fromkeys(encoders))
        sources = [distinct.index(encoder) for encoder in encoders]
        return cls([each for each in distinct if each is not None], networks, sources, weights)

    def pipelines(self) -> list[Pipeline]:
        first_steps = [[("encoder", encoder)] for encoder in self.encoders] or [[]]
        return [
            Pipeline([*first_steps[source], ("network", network)])
            for source, network in zip(self.sources, self.networks, strict=True)
        ]

    def predictions(self, table: Any, loss: Loss) -> np.ndarray:
        """The weighted mean of the networks' probabilities or predictions, on a checked table."""
        parts = []
        for _, rows in in_chunks(table):
            encoded = encode_together(self.encoders, to_dense(rows)) if self.encoders else [rows]
            features = [each.astype(np.float64) for each in encoded]
            outputs = [
                outputs_of(network, features[source])
                for source, network in zip(self.sources, self.networks, strict=True)
            ]
            # One call serves all the networks, which matters when there is a single row.
            predictions = loss.predictions(np.asfortranarray(np.concatenate(outputs)))
            by_network = predictions.reshape(len(outputs), -1)
            parts.append((self.weights @ by_network).reshape(outputs[0].shape))
        return np.concatenate(parts)

    def to_record(self) -> Record:
        return {
            "encoders": [encoder.__getstate__() for encoder in self.encoders],
            "networks": [network.__getstate__() for network in self.networks],
            "sources": self.sources,
            "weights": self.weights,
        }

    @classmethod
    def from_record(cls, record: Record, network_class: type[BaseDropoutEstimator]) -> "Ensemble":
        return cls(
            [restored(TableEncoder, state) for state in record["encoders"]],
            [restored(network_class, state) for state in record["networks"]],
            record["sources"],
            record["weights"],
        )


def in_chunks(table: Any) -> Iterator[tuple[slice, Any]]:
    n_rows = table.shape[0]
    for start in range(0, n_rows, _ROWS_AT_A_TIME):
        span = slice(start, start + _ROWS_AT_A_TIME)
        yield span, table if n_rows <= _ROWS_AT_A_TIME else take_rows(table, span)


def restored(kind: type, state: Record) -> Any:
    estimator = kind()
    estimator.__setstate__(state)
    return estimator
