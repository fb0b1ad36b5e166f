"""Early stopping on the validation loss."""

import numpy as np

from ..network import Masks, ModelState


class BestEpoch:
    """Remembers the weights, masks and learned rates with the lowest validation loss so far."""

    def __init__(self, patience: int, tol: float) -> None:
        self.patience, self.tol = patience, tol
        self.loss = np.inf
        self.loss_to_beat = np.inf
        self.epochs_without_gain = 0
        self.best: tuple[np.ndarray, Masks, np.ndarray] | None = None

    def observe(self, loss: float, state: ModelState) -> None:
        if loss < self.loss:
            self.loss, self.best = loss, (state.parameters.copy(), state.masks, state.log_variances)
        if loss < self.loss_to_beat:
            self.loss_to_beat, self.epochs_without_gain = loss - self.tol, 0
        else:
            self.epochs_without_gain += 1

    @property
    def out_of_patience(self) -> bool:
        return self.epochs_without_gain >= self.patience

    def restore(self, state: ModelState) -> None:
        if self.best is not None:
            state.parameters, state.masks, state.log_variances = self.best
