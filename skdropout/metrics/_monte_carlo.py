"""Monte Carlo dropout (Gal and Ghahramani, 2016)."""

from typing import Any

import numpy as np

from ..network import Rates
from ._docs import with_shared_docs
from .adapters import Sampling, measurable


@with_shared_docs
def sample_predictions(
    estimator: Any,
    X: Any,
    *,
    n_samples: int = 100,
    dropout: Rates | None = None,
    random_state: Any = None,
) -> np.ndarray:
    """Predict repeatedly with dropout left on.

    The spread of the samples is the model's uncertainty about its own weights. It leaves out
    the noise in the targets, so it is far narrower than a prediction interval. Of a model that
    holds several networks, each sample draws one.

    Parameters
    ----------
    {estimator}
    {X}
    {n_samples}
    dropout : float or sequence of floats, default=None
        The rates to sample at, with the kind of `noise` that the model trained with. None means
        the rates of training, which for a skorch net are its module's own dropout.
    random_state : int or RandomState, default=None
        Seeds the masks.

    Returns
    -------
    ndarray of shape (n_samples, n_rows, ...)
        Each sample is shaped as `predict_proba` of a classifier, or else as `predict`.

    Examples
    --------
    {fitted_model}
    >>> sample_predictions(model, X[:5], n_samples=30).shape
    (30, 5, 3)
    """
    sampling, model = Sampling.of(dropout, n_samples, random_state), measurable(estimator)
    if not model.is_random(X, dropout):
        raise ValueError(
            f"{dropout=} gives a rate of zero at every site, so all samples would be the same. "
            "Fit the model with dropout, or pass a rate such as dropout=0.2."
        )
    return model.sample_predictions(X, sampling)
