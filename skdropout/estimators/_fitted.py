"""What a fitted estimator shows, computes and saves, all of it derived from one record."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from ..data import Chunk, Examples, Matrix, check_features, to_dense
from ..network import Masks, ModelState, Network, check_outputs, forward, from_record, to_record

if TYPE_CHECKING:
    import torch


class FittedModel(BaseEstimator):
    """`_documentation.py` says what each attribute means."""

    _state: ModelState

    def __sklearn_is_fitted__(self) -> bool:
        return "_state" in vars(self)

    def __getstate__(self) -> dict[str, Any]:
        attributes = dict(super().__getstate__())
        if "_state" in attributes:
            attributes["_state"] = to_record(self._state)
        return attributes

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        if "_state" in attributes:
            attributes = {**attributes, "_state": from_record(attributes["_state"])}
            # A model from before this parameter existed goes on without scaling.
            attributes.setdefault("scale_features", False)
        super().__setstate__(attributes)

    @property
    def _fitted(self) -> ModelState:
        if not self.__sklearn_is_fitted__():  # Asking first saves building the tags.
            check_is_fitted(self)
        return self._state

    def _features(self, X: Any) -> Matrix:
        """Check new rows against the fitted model."""
        _ = self._fitted
        return check_features(self, X, reset=False)

    def _apply(
        self,
        X: Matrix,
        finish: Callable[[np.ndarray, Chunk], np.ndarray] = lambda outputs, chunk: outputs,
        *,
        start: int = 0,
        stop: int | None = None,
        scores_rows: bool = False,
    ) -> np.ndarray:
        """Run the layers from site `start` to site `stop`, and `finish` each chunk's outputs."""
        scaling = None if start else self._fitted.scaling
        examples = Examples(X, scaling=scaling, limits_targets=not scores_rows)
        network = self._fitted.predictor(examples.dtype).layers(start, stop)
        results = None
        for chunk in examples.chunks(network.widest_layer):
            with np.errstate(over="ignore", invalid="ignore"):
                outputs = to_dense(forward(network, chunk.x)[-1])
                result = finish(check_outputs(outputs, chunk.x), chunk)
            if results is None:
                results = np.empty((len(examples), *result.shape[1:]), result.dtype)
            results[chunk.rows] = result
        assert results is not None
        return results

    def _in_user_units(self) -> Network:
        """The network with the feature scaling folded in, all but its limits."""
        network, scaling = self._fitted.outer_predictor(), self._fitted.scaling
        if scaling is None:
            return network
        network = network.with_scaled_inputs({0: 1 / scaling.scale})
        first, *later = network.biases
        return network._replace(biases=[first - scaling.center @ network.weights[0], *later])

    @property
    def coefs_(self) -> list[np.ndarray]:
        return [weight.copy() for weight in self._in_user_units().weights]

    @property
    def intercepts_(self) -> list[np.ndarray]:
        return [bias.copy() for bias in self._in_user_units().biases]

    @property
    def module_(self) -> "torch.nn.Sequential":
        from ..nn import to_module

        return to_module(self._fitted.outer_predictor(), self._fitted.scaling)

    @property
    def dropout_rates_(self) -> list[np.ndarray]:
        state = self._fitted
        return list(map(np.full, state.architecture.widths[:-1], state.dropout_rates()))

    @property
    def nsdropout_masks_(self) -> Masks:
        return {site: keep.copy() for site, keep in self._fitted.masks.items()}

    @property
    def history_(self) -> pd.DataFrame:
        return pd.DataFrame(self._fitted.history)

    @property
    def loss_curve_(self) -> list[float]:
        return self._fitted.history["train_loss"].tolist()

    @property
    def loss_(self) -> float:
        return self.loss_curve_[-1]

    @property
    def best_loss_(self) -> float:
        return min(self.loss_curve_)

    @property
    def weight_decay_(self) -> float:
        return self._fitted.weight_decay

    @property
    def tuned_params_(self) -> dict[str, float]:
        tuning = self._fitted.tuning
        return dict(tuning.parameters) if tuning else {}

    @property
    def n_iter_(self) -> int:
        return self._fitted.n_epochs_of_last_fit

    @property
    def n_updates_(self) -> int:
        return self._fitted.n_updates

    @property
    def t_(self) -> int:
        return self._fitted.n_rows_seen

    @property
    def n_layers_(self) -> int:
        return len(self._fitted.architecture.widths)

    @property
    def n_outputs_(self) -> int:
        return self._fitted.architecture.widths[-1]

    @property
    def out_activation_(self) -> str:
        return self._fitted.architecture.loss.out_activation
