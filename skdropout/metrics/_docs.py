"""The parts that the measures' docstrings share."""

from collections.abc import Callable
from inspect import cleandoc
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])

_PARTS = {
    "estimator": """estimator : fitted estimator
    A skdropout estimator, a skorch net or one of scikit-learn's MLPs, or a pipeline, search or
    other wrapper that ends in one.""",
    "dense_estimator": """estimator : fitted estimator
    A plain skdropout estimator or one of scikit-learn's MLPs, or a pipeline, search or other
    wrapper that ends in one.""",
    "X": """X : array-like of shape (n_rows, ...)
    Rows, as `estimator` takes them.""",
    "y": """y : array-like of shape (n_rows, ...), default=None
    Their targets. Only an autoencoder needs none.""",
    "unused_y": """y : None
    Ignored.""",
    "sample_weight": """sample_weight : array-like of shape (n_rows,), default=None
    How much each row counts.""",
    "metric": """metric : {"score", "loss", "roc_auc"}, default="score"
    "score" is accuracy, R², or an autoencoder's negated error. "loss" is the plain loss, with no
    smoothing, penalty or class weights. "roc_auc" is for binary problems.""",
    "test_time_dropout": """dropout : float, sequence of floats or None, default=0.5
    One rate for the hidden units, or a rate per site, at which units are dropped whatever
    noise the model trained with. None means the noise and the rates of training.""",
    "n_samples": """n_samples : int, default=100
    The number of passes with dropout on, up to 100,000. In a pass each row has its own masks.""",
    "random_state": """random_state : int or RandomState, default=0
    Seeds the masks.""",
    "fitted_model": """>>> from sklearn.datasets import load_iris
>>> from skdropout import DropoutClassifier
>>> X, y = load_iris(return_X_y=True)
>>> model = DropoutClassifier(hidden_layer_sizes=(32,), dropout=0.2, weight_decay=0, random_state=0)
>>> model = model.set_params(max_steps=300).fit(X[::2], y[::2])""",
}


def with_shared_docs(function: Function) -> Function:
    """Replace each line such as `{estimator}` in the docstring."""
    text = cleandoc(function.__doc__ or "")
    for name, part in _PARTS.items():
        text = text.replace(f"{{{name}}}", part)
    function.__doc__ = text
    return function
