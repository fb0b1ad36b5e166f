"""A torch module without the units that NSDropout dropped."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ..metrics import own_network

if TYPE_CHECKING:
    import torch


def thinned_module(estimator: Any) -> "torch.nn.Sequential":
    """A smaller `module_` with the same outputs: the units that shared NSDropout dropped are gone.

    Like `module_`, it is the network alone, without a pipeline's other steps. If NSDropout dropped
    features, a layer before the first linear one picks out the rest.

    Parameters
    ----------
    estimator : fitted estimator
        A plain skdropout estimator, or a pipeline, search or other wrapper that ends in one.

    Returns
    -------
    torch.nn.Sequential

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from skdropout import DropoutClassifier
    >>> model = DropoutClassifier(hidden_layer_sizes=(32,), nsdropout_p=0.25, weight_decay=0)
    >>> model = model.set_params(max_steps=200).fit(*load_iris(return_X_y=True))
    >>> thinned_module(model)[-1].in_features
    24
    """
    from ..nn import KeepFeatures, to_module

    state = own_network(estimator).state
    if any(len(keep) > 1 for keep in state.masks.values()):
        raise ValueError(
            "This model has a mask per class and predicts with their average, so the units that "
            "one class drops are still in use. Fit it with nsdropout_mode='shared' to thin it."
        )
    network = state.outer_predictor()
    weights, biases = list(network.weights), list(network.biases)
    for site, [keep] in state.masks.items():
        weights[site] = weights[site][keep]
        if site > 0:
            weights[site - 1], biases[site - 1] = weights[site - 1][:, keep], biases[site - 1][keep]
    module = to_module(network._replace(weights=weights, biases=biases), state.scaling)
    if 0 in state.masks:
        module.insert(int(state.scaling is not None), KeepFeatures(np.flatnonzero(state.masks[0])))
    return module.eval()
