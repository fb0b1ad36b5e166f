"""Making a skorch net load every row once, in the order given."""

from skorch import NeuralNet

_REORDERING = {f"iterator_valid__{option}" for option in ("shuffle", "drop_last", "sampler")}


def with_rows_in_order(net: NeuralNet) -> NeuralNet:
    """A shallow copy of `net` whose loader for prediction neither shuffles nor skips rows."""
    copy = object.__new__(type(net))  # copy.copy would pickle the module and optimizer.
    vars(copy).update({name: value for name, value in vars(net).items() if name not in _REORDERING})
    return copy
