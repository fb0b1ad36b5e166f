"""The three measures of complexity in Zhao (2021), section 5.1."""

from typing import Any

from ._docs import with_shared_docs
from .adapters import measurable


@with_shared_docs
def weight_norm(
    estimator: Any, X: Any = None, y: Any = None, *, sample_weight: Any = None
) -> float:
    """The sum over layers of the Frobenius norm of the weights.

    Parameters
    ----------
    {estimator}
    X, y, sample_weight : None
        Ignored. They let it be called as the other measures are.

    Returns
    -------
    float

    Examples
    --------
    {fitted_model}
    >>> weight_norm(model) > 0
    True
    """
    return float(measurable(estimator).weight_norm())


@with_shared_docs
def sharpness(estimator: Any, X: Any, y: Any = None, *, sample_weight: Any = None) -> float:
    """The curvature of the mean loss in the weights, each layer counting by its weights' size.

    It is the sum over layers of ``norm(W) * sqrt(trace(H))``, where H is the layer's block of the
    loss's Gauss-Newton matrix. Under ReLU that trace is the Hessian's. Biases are left out. It is
    exact, except that for a torch module with over 32 outputs it is estimated to within 2%.

    Parameters
    ----------
    {estimator}
    {X}
    {unused_y}
    {sample_weight}

    Returns
    -------
    float

    Examples
    --------
    {fitted_model}
    >>> sharpness(model, X[::2]) > 0
    True
    """
    return float(measurable(estimator).sharpness(X, sample_weight))


@with_shared_docs
def sensitivity(estimator: Any, X: Any, y: Any = None, *, sample_weight: Any = None) -> float:
    """The mean over rows of the Frobenius norm of the Jacobian in the features.

    The Jacobian is that of the probabilities, predictions or reconstructions, in the features as
    they reach the network. It is exact, except that for a torch module with over 32 outputs it is
    estimated to within 2%.

    Parameters
    ----------
    {estimator}
    {X}
    {unused_y}
    {sample_weight}

    Returns
    -------
    float

    Examples
    --------
    Rows near the border between two classes are the sensitive ones.

    {fitted_model}
    >>> sensitivity(model, X[y == 1]) > sensitivity(model, X[y == 0])
    True
    """
    return float(measurable(estimator).sensitivity(X, sample_weight))
