"""A second, small model, of how far off the regressor is likely to be on each row."""

from math import ceil
from typing import Any, NamedTuple

import numpy as np

from ...data import Examples, Partition, to_dense
from ...preprocessing import TableEncoder, encode_together
from ...tuning import Calibration, calibrate, every_fold
from .._base import BaseDropoutEstimator
from .._regressor import DropoutRegressor
from ._ensemble import Record, in_chunks, restored
from ._fitting import Candidate, fit_members, held_out_outputs, outputs_of
from ._problem import Problem

_N_FOLDS, _MOST_ROWS, _MOST_CELLS, _BINS_OF_A_PREDICTION = 4, 50_000, 2**25, 8
_NETWORK = {"hidden_layer_sizes": (32,), "learning_rate_init": 0.01, "batch_size": 128}
_LEAST_UPDATES, _EPOCHS, _DECAY_TIMES_ROWS, _MOST_DECAY = 150, 8, 2000, 10


class ErrorModel(NamedTuple):
    """Its networks read the encoded predictions, and the encoded table unless that is sparse."""

    encoders: list[TableEncoder]
    networks: list[BaseDropoutEstimator]
    calibrations: list[Calibration]  # By output.

    @classmethod
    def learn(
        cls,
        problem: Problem,
        rows: np.ndarray,
        predictions: np.ndarray,
        generator: np.random.Generator,
        n_jobs: int | None,
    ) -> "ErrorModel":
        """From the out-of-fold `predictions` for `rows`, which a repeated splitter repeats."""
        table_encoder, features = problem.encoding(0)
        width = 1 if table_encoder is None else features.shape[1]
        places = generator.permutation(np.unique(rows, return_index=True)[1])
        places = places[: min(_MOST_ROWS, _MOST_CELLS // width)]
        rows, predictions = rows[places], predictions[places]
        targets, weights = problem.weighted.take(rows)[1:3]
        errors = np.abs(targets - predictions)

        encoders = [TableEncoder(_BINS_OF_A_PREDICTION).fit(predictions)]
        [X] = encode_together(encoders, predictions)
        if table_encoder is not None:
            encoders, X = [*encoders, table_encoder], np.hstack([X, features[rows]])
        groups = None if problem.groups is None else problem.groups[rows]
        partition = Partition(np.zeros(len(rows), np.int64), False, groups)
        folds = every_fold(Examples(X, errors), partition, int(generator.integers(2**63)), _N_FOLDS)

        # The calibration must see predictions of the errors that are out of fold too.
        roots, networks = np.zeros_like(errors), []
        if folds:
            candidate = Candidate(_network(len(rows)), 0, X, np.sqrt(errors), weights, None)
            kept = [each for each, _ in folds]
            members = fit_members({0: candidate}, kept, generator, n_jobs=n_jobs)[0]
            assert isinstance(members, list)
            roots[np.concatenate([held for _, held in folds])] = held_out_outputs(members, folds)
            networks = [member.network for member in members]
        pairs = zip(errors.T, roots.T, strict=True)
        return cls(encoders, networks, [calibrate(*pair, weights) for pair in pairs])

    def half_widths(self, table: Any, predictions: np.ndarray, coverage: float) -> np.ndarray:
        roots = np.zeros_like(predictions)
        for span, rows in in_chunks(table):
            parts = encode_together(self.encoders[:1], predictions[span])
            if self.encoders[1:]:
                parts += encode_together(self.encoders[1:], to_dense(rows))
            X = np.hstack(parts)
            roots[span] = sum(outputs_of(each, X) / len(self.networks) for each in self.networks)
        pairs = zip(self.calibrations, roots.T, strict=True)
        return np.column_stack([each.half_widths(column, coverage) for each, column in pairs])

    def to_record(self) -> Record:
        return {
            "encoders": [encoder.__getstate__() for encoder in self.encoders],
            "networks": [network.__getstate__() for network in self.networks],
            "calibrations": [calibration._asdict() for calibration in self.calibrations],
        }

    @classmethod
    def from_record(cls, record: Record) -> "ErrorModel":
        return cls(
            [restored(TableEncoder, state) for state in record["encoders"]],
            [restored(DropoutRegressor, state) for state in record["networks"]],
            [Calibration(**fields) for fields in record["calibrations"]],
        )


def _network(n_rows: int) -> DropoutRegressor:
    return DropoutRegressor(scale_features=False).set_params(
        **_NETWORK,
        max_steps=max(_LEAST_UPDATES, ceil(_EPOCHS * n_rows / 128)),
        weight_decay=min(_DECAY_TIMES_ROWS / n_rows, _MOST_DECAY),
    )
