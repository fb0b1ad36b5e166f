"""The audit of per-class NSDropout: the only code in which a test label may choose a mask."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..data import Examples, seed_from
from ..metrics import own_network
from ..network import ModelState, Network, forward, mask_factors

_MEANINGS = {
    "leaked": "as published: the true label chooses the mask. Not a real accuracy.",
    "leaked_shuffled": "the same mask on another row's features: what the mask alone gives away.",
    "label_free": "the average mask, as in predict: the model's real accuracy.",
}


@dataclass(frozen=True, eq=False, repr=False)
class LabelLeakAudit:
    """What `audit_label_leak` found.

    Attributes
    ----------
    accuracy : Series
        By protocol: "leaked", "leaked_shuffled" and "label_free". Only the last can be had on
        rows whose labels are unknown.
    predictions : DataFrame
        A column of predicted labels per protocol, in the order of `y`.

    Examples
    --------
    >>> import pandas as pd
    >>> predictions = pd.DataFrame({"leaked": [0, 1], "leaked_shuffled": [0, 1], "label_free": 0})
    >>> audit = LabelLeakAudit(predictions.eq([0, 1], axis=0).mean(), predictions)
    >>> audit.accuracy.to_dict()
    {'leaked': 1.0, 'leaked_shuffled': 1.0, 'label_free': 0.5}
    """

    accuracy: pd.Series
    predictions: pd.DataFrame

    def __repr__(self) -> str:
        lines = [f"{name:<16}{self.accuracy[name]:.4f}  {text}" for name, text in _MEANINGS.items()]
        return "\n".join(["Label-leak audit of per-class NSDropout", *lines])


def audit_label_leak(estimator: Any, X: Any, y: Any, *, random_state: Any = 0) -> LabelLeakAudit:
    """Score a per-class NSDropout classifier with and without leaking the test labels to it.

    Shunk (2022) evaluates each test row under the mask of its true class. The audit repeats that
    ("leaked"), then shuffles the rows against their labels and masks ("leaked_shuffled"), where
    anything above chance is read off the mask, and last predicts as usual ("label_free").

    Parameters
    ----------
    estimator : fitted estimator
        A DropoutClassifier with `nsdropout_mode="per_class"` and `nsdropout_p` above 0.
    X, y : array-like
        Test rows and their labels.
    random_state : int or RandomState, default=0
        Seeds the shuffle.

    Returns
    -------
    LabelLeakAudit

    Examples
    --------
    >>> import warnings
    >>> from sklearn.datasets import load_iris
    >>> from skdropout import DropoutClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = DropoutClassifier(nsdropout_p=0.5, nsdropout_mode="per_class", weight_decay=0)
    >>> with warnings.catch_warnings(action="ignore"):  # fit warns that this mode predicts badly.
    ...     model = model.set_params(max_steps=200, random_state=0).fit(X[::2], y[::2])
    >>> accuracy = audit_label_leak(model, X[1::2], y[1::2]).accuracy
    >>> bool(accuracy["leaked"] > accuracy["label_free"])
    True
    """
    adapter = own_network(estimator)
    model, state = adapter.found.model, adapter.state
    if not any(len(keep) > 1 for keep in state.masks.values()):
        raise ValueError(
            f"This {type(model).__name__} has no mask per class, so no label can leak and "
            "its score is its real one. The audit is for a DropoutClassifier fitted with "
            "nsdropout_mode='per_class' and nsdropout_p above 0."
        )
    examples = adapter.examples(X, y, None, "loss")
    labels, _ = examples.targets_and_weights()
    shuffled = np.random.default_rng(seed_from(random_state)).permutation(len(labels))
    predicted = {
        "leaked": _predict_given_labels(state, examples, labels),
        "leaked_shuffled": _predict_given_labels(state, replace(examples, rows=shuffled), labels),
        "label_free": _most_probable(state.predictor(), examples),
    }
    return LabelLeakAudit(
        pd.Series({name: np.mean(indices == labels) for name, indices in predicted.items()}),
        pd.DataFrame({name: model.classes_[indices] for name, indices in predicted.items()}),
    )


def _predict_given_labels(state: ModelState, examples: Examples, labels: np.ndarray) -> np.ndarray:
    """Predict the k-th of the rows under the masks of class `labels[k]`."""
    network, predicted = state.unmasked_network(), np.empty_like(labels)
    factors = {site: mask_factors(keep) for site, keep in state.masks.items()}
    for label in np.unique(labels):
        masked = network.with_scaled_inputs({site: rows[label] for site, rows in factors.items()})
        of_class = replace(examples, rows=examples.indices[labels == label])
        predicted[labels == label] = _most_probable(masked, of_class)
    return predicted


def _most_probable(network: Network, examples: Examples) -> np.ndarray:
    network = network.astype(examples.dtype)
    chunks = examples.chunks(network.widest_layer)
    return np.concatenate([forward(network, chunk.x)[-1].argmax(axis=1) for chunk in chunks])
