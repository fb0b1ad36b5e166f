"""The settings to try: the built-in ones, suited to the table, or the user's grid."""

from math import ceil, sqrt
from typing import Any, NamedTuple, TypeAlias

from sklearn.model_selection import ParameterGrid

from ...training import even_batch_size

Params: TypeAlias = dict[str, Any]

# The recipes are stated for a fold of this many training rows.
_USUAL_ROWS = 2400
_MOST_ROWS_AT_FULL_EPOCHS, _LEAST_EPOCHS, _LEAST_UPDATES_PER_EPOCH = 12_000, 3, 10
_MOST_DECAY_PER_UPDATE = 0.1
_MOST_FIRST_LAYER_WEIGHTS, _NARROWEST_LAYER = 2**21, 16
_LABEL_SMOOTHING = 0.05

# Beyond both, one encoding serves all the candidates, and no pilot makes a copy of it.
_LARGE_TABLE_ROWS, _LARGE_TABLE_CELLS = 50_000, 2**21


class Recipe(NamedTuple):
    layers: tuple[int, ...]
    dropout: float
    decay: float
    epochs: int
    learning_rate: float
    n_bins: int = 0
    most_bins: int = 0  # If given, longer tables get more bins in proportion, up to this many.
    n_pilots: int = 0
    epsilon: float = 1e-8
    decay_power: float = 1  # How steeply the decay rises on shorter tables.

    def for_table(self, n_rows: int, n_columns: int) -> Params:
        """A longer table gets less decay and dropout and, from some length, fewer epochs."""
        length = n_rows / _USUAL_ROWS
        widest = max(_MOST_FIRST_LAYER_WEIGHTS // n_columns, _NARROWEST_LAYER)
        dropout = self.dropout / sqrt(max(length, 1))
        decay = self.decay / length ** (self.decay_power if length < 1 else 1)
        decay = min(decay, _MOST_DECAY_PER_UPDATE / self.learning_rate)
        epochs = self.epochs * min(sqrt(_MOST_ROWS_AT_FULL_EPOCHS / n_rows), 1)
        batch_size = _batch_size(n_rows)
        updates_per_epoch = max(ceil(n_rows / batch_size), _LEAST_UPDATES_PER_EPOCH)
        return {
            "n_bins": max(self.n_bins, min(round(self.n_bins * length), self.most_bins)),
            "n_pilots": self.n_pilots,
            "hidden_layer_sizes": tuple(min(width, widest) for width in self.layers),
            "dropout": float(f"{dropout:.1g}"),
            "weight_decay": float(f"{decay:.2g}"),
            "learning_rate_init": self.learning_rate,
            "epsilon": self.epsilon,
            "batch_size": batch_size,
            "max_steps": ceil(max(epochs, _LEAST_EPOCHS) * updates_per_epoch),
        }


# The slowest come first, so that workers finish together.
_RECIPES = {
    "general": Recipe((128, 64), 0.1, 0.5, 40, 0.03, n_bins=16, most_bins=64, n_pilots=1),
    "detailed": Recipe((64, 64), 0.0, 0.35, 60, 0.012, n_bins=64),
    "selective": Recipe((64, 64), 0.2, 0.15, 30, 0.03, n_bins=16, n_pilots=3, epsilon=3e-3),
    "smooth": Recipe((64, 64), 0.05, 0.3, 60, 0.012, decay_power=0.3),
    "linear": Recipe((), 0.0, 0.3, 30, 0.02, decay_power=0),
}
_LARGE_TABLE_RECIPES = {
    "general": Recipe((128, 64), 0.1, 8.0, 30, 0.006, n_bins=32),
    "detailed": Recipe((64, 64), 0.0, 15.0, 30, 0.006, n_bins=32),
    "selective": Recipe((64, 64), 0.4, 2.0, 30, 0.03, n_bins=32, epsilon=1e-3),
}


def built_in_candidates(
    n_rows: int, n_columns: int, *, classifies: bool, is_sparse: bool
) -> list[Params]:
    """Settings for folds of `n_rows` training rows, which have `n_columns` before any ramps."""
    is_large = n_rows > _LARGE_TABLE_ROWS and n_rows * n_columns > _LARGE_TABLE_CELLS
    recipes = _LARGE_TABLE_RECIPES if is_large else _RECIPES
    candidates = [recipe.for_table(n_rows, n_columns) for recipe in recipes.values()]
    for params in candidates:
        if classifies:
            params["label_smoothing"] = _LABEL_SMOOTHING
        if is_sparse:
            del params["n_bins"], params["n_pilots"]
    return candidates


def _batch_size(n_rows: int) -> int:
    about = min(max(n_rows // 6, 32), 128)
    return even_batch_size(n_rows, max(about, min(round(sqrt(n_rows)), 512)))


def grid_candidates(param_grid: Any) -> list[Params]:
    if not (candidates := list(ParameterGrid(param_grid))):
        raise ValueError(f"{param_grid=} has no candidate. Pass None for the built-in ones.")
    return candidates
