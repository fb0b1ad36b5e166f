"""Ways to judge an autoencoder, whose own score is always best without dropout."""

from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

from ..data import check_labels, fraction, non_negative, seed_from
from ..estimators import DropoutAutoencoder
from ..network import Tally, forward
from ._docs import with_shared_docs
from .adapters import dense_network, unwrap

CORRUPTIONS = {"masking": fraction(0.3), "gaussian": non_negative(0.5)}


@with_shared_docs
def anomaly_roc_auc(
    estimator: Any, X: Any, y: Any, *, sample_weight: Any = None, pos_label: Any = None
) -> float:
    """The chance that an anomaly is rebuilt worse than a normal row.

    Parameters
    ----------
    estimator : fitted estimator
        A DropoutAutoencoder or anything else with `score_samples`, or a wrapper that ends in one.
    {X}
    y : array-like of shape (n_rows,)
        Which rows are anomalies.
    {sample_weight}
    pos_label : label, default=None
        The anomalies' label. None means 1 among the labels 0 and 1, and -1 among -1 and 1, as
        scikit-learn's outlier detectors have it.

    Returns
    -------
    float
        The area under the ROC curve: 0.5 by chance, and 1 at best.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from skdropout import DropoutAutoencoder
    >>> X, digit = load_digits(n_class=2, return_X_y=True)
    >>> model = DropoutAutoencoder(max_steps=100, random_state=0).fit(X[digit == 0] / 16)
    >>> anomaly_roc_auc(model, X / 16, digit == 1) > 0.9
    True
    """
    found = unwrap(estimator)
    if not hasattr(found.model, "score_samples"):
        raise TypeError(
            f"Found {type(found.model).__name__}, which gives no anomaly scores. Pass a "
            "DropoutAutoencoder; for a classifier, use scoring='roc_auc'."
        )
    is_anomaly, scores = _is_anomaly(y, pos_label), found.model.score_samples(found.transform(X))
    return float(roc_auc_score(is_anomaly, -scores, sample_weight=sample_weight))


def _is_anomaly(y: Any, pos_label: Any) -> np.ndarray:
    if y is None:
        raise ValueError("anomaly_roc_auc needs y. Pass it to the search's fit: 1 for anomalies.")
    y = check_labels(y)
    labels = set(np.unique(y).tolist())
    if pos_label is None and (labels <= {0, 1} or labels <= {-1, 1}):
        pos_label = -1 if -1 in labels else 1
    if pos_label not in labels or len(labels) < 2:
        raise ValueError(
            f"y has the labels {sorted(labels)[:10]} and {pos_label=}, but the AUC needs normal "
            "rows and anomalies. Name the anomalies' label by pos_label, and stratify the splits."
        )
    return y == pos_label


@with_shared_docs
def denoising_error(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    sample_weight: Any = None,
    masking: float = 0.3,
    gaussian: float = 0.0,
    random_state: Any = 0,
) -> float:
    """The mean squared error in rebuilding rows from corrupted copies (Vincent et al., 2008).

    The copies and the error are in the units of the features that reach the network. All models
    of the same rows get the same copies.

    Parameters
    ----------
    estimator : fitted estimator
        A DropoutAutoencoder, or a wrapper that ends in one.
    {X}
    {unused_y}
    {sample_weight}
    masking : float, default=0.3
        The chance that a value is set to zero, in [0, 1). The others are not rescaled.
    gaussian : float, default=0.0
        The standard deviation of the normal noise that is added to every value.
    random_state : int or RandomState, default=0
        Seeds the corruption.

    Returns
    -------
    float

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from skdropout import DropoutAutoencoder
    >>> X = load_digits().data / 16
    >>> model = DropoutAutoencoder(max_steps=100, random_state=0).fit(X)
    >>> denoising_error(model, X) > denoising_error(model, X, masking=0)
    True
    """
    for name, value in {"masking": masking, "gaussian": gaussian}.items():
        CORRUPTIONS[name].check(name, value)
    if not isinstance(model := unwrap(estimator).model, DropoutAutoencoder):
        raise TypeError(
            f"Found {type(model).__name__}, which does not rebuild rows. Pass a DropoutAutoencoder."
        )
    adapter = dense_network(estimator)
    examples, network = adapter.inputs(X, sample_weight), adapter.network()
    # With a generator each, the copies do not depend on the size of the chunks.
    masks, noise = np.random.default_rng(seed_from(random_state)).spawn(2)
    tally = Tally(adapter.loss, examples, ["loss"])
    for chunk in examples.chunks(network.widest_layer, dense=True):
        corrupted = np.where(masks.random(chunk.x.shape) < masking, 0.0, chunk.x)
        if gaussian:
            corrupted = corrupted + noise.normal(0, gaussian, corrupted.shape)
        tally.add(chunk, forward(network, corrupted)[-1])
    return tally.value("loss")
