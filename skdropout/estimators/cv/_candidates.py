"""The settings to try: the built-in ones, suited to the table, or the user's grid."""

from math import ceil, sqrt
from typing import Any, NamedTuple, TypeAlias

from sklearn.model_selection import ParameterGrid

from ...training import even_batch_size

Params: TypeAlias = dict[str, Any]

# The recipes are stated for a fold of this many training rows. Longer ones get less decay and
# dropout and, from some length, fewer epochs.
_USUAL_ROWS, _ROWS_AT_FULL_EPOCHS = 2400, 12_000
_LEAST_EPOCHS, _LEAST_UPDATES_PER_EPOCH = 3, 10
_MOST_DECAY_PER_UPDATE = 0.1
_MOST_FIRST_LAYER_WEIGHTS, _NARROWEST_LAYER = 2**21, 16
_LABEL_SMOOTHING = 0.05

# Beyond both, one encoding serves all the candidates, and no pilot makes a copy of it.
_LARGE_TABLE_ROWS, _LARGE_TABLE_CELLS = 50_000, 2**21


class Recipe(NamedTuple):
    n_bins: int
    n_pilots: int
    hidden_layer_sizes: tuple[int, ...]
    dropout: float
    learning_rate_init: float
    epsilon: float
    epochs: int
    decay: float
    decay_power: float  # How steeply the decay rises on shorter tables.
    most_bins: int = 0  # If given, longer tables get more bins in proportion, up to this many.


# The slowest come first, so that workers finish together.
_RECIPES = [
    Recipe(16, 1, (128, 64), 0.1, 0.03, 1e-8, 40, 0.5, 1, most_bins=64),  # For most tables.
    Recipe(64, 0, (64, 64), 0.0, 0.012, 1e-8, 60, 0.35, 1),  # Fine detail, with little noise.
    Recipe(16, 3, (64, 64), 0.2, 0.03, 3e-3, 30, 0.15, 1),  # Few of the features matter.
    Recipe(0, 0, (64, 64), 0.05, 0.012, 1e-8, 60, 0.3, 0.3),  # Smooth.
    Recipe(0, 0, (), 0.0, 0.02, 1e-8, 30, 0.3, 0),  # Linear.
]
_LARGE_TABLE_RECIPES = [
    Recipe(32, 0, (128, 64), 0.1, 0.006, 1e-8, 30, 8.0, 1),
    Recipe(32, 0, (64, 64), 0.0, 0.006, 1e-8, 30, 15.0, 1),
    Recipe(32, 0, (64, 64), 0.4, 0.03, 1e-3, 30, 2.0, 1),
]


def built_in_candidates(
    n_rows: int, n_columns: int, *, classifies: bool, is_sparse: bool
) -> list[Params]:
    """Settings for folds of `n_rows` training rows, which have `n_columns` before any ramps."""
    about = min(max(n_rows // 6, 32), 128) if n_rows < 128**2 else min(round(sqrt(n_rows)), 512)
    batch_size = even_batch_size(n_rows, about)
    widest = max(_MOST_FIRST_LAYER_WEIGHTS // n_columns, _NARROWEST_LAYER)
    shortage, share_of_epochs = _USUAL_ROWS / n_rows, min(sqrt(_ROWS_AT_FULL_EPOCHS / n_rows), 1)
    is_large = n_rows > _LARGE_TABLE_ROWS and n_rows * n_columns > _LARGE_TABLE_CELLS
    candidates = []
    for recipe in _LARGE_TABLE_RECIPES if is_large else _RECIPES:
        params = recipe._asdict()
        epochs = max(params.pop("epochs") * share_of_epochs, _LEAST_EPOCHS)
        power = params.pop("decay_power")
        decay = params.pop("decay") * shortage ** (power if shortage > 1 else 1)
        decay = min(decay, _MOST_DECAY_PER_UPDATE / recipe.learning_rate_init)
        more_bins = min(round(recipe.n_bins / shortage), params.pop("most_bins"))
        params |= {
            "n_bins": max(recipe.n_bins, more_bins),
            "hidden_layer_sizes": tuple(min(width, widest) for width in recipe.hidden_layer_sizes),
            "dropout": float(f"{recipe.dropout * min(sqrt(shortage), 1):.1g}"),
            "weight_decay": float(f"{decay:.2g}"),
            "batch_size": batch_size,
            "max_steps": ceil(epochs * max(ceil(n_rows / batch_size), _LEAST_UPDATES_PER_EPOCH)),
        }
        if classifies:
            params["label_smoothing"] = _LABEL_SMOOTHING
        if is_sparse:
            del params["n_bins"], params["n_pilots"]
        candidates.append(params)
    return candidates


def grid_candidates(param_grid: Any) -> list[Params]:
    if not (candidates := list(ParameterGrid(param_grid))):
        raise ValueError(f"{param_grid=} has no candidate. Pass None for the built-in ones.")
    return candidates
