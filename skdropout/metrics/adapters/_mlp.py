"""scikit-learn's MLPClassifier and MLPRegressor, read as dense networks."""

from typing import Any, NoReturn

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ...data import (
    Examples,
    assemble,
    check_features,
    check_has_target,
    check_labels,
    check_numbers,
    check_targets_match,
    encode_labels,
)
from ...network import LOSSES, Architecture, Metric, Network
from ._dense import DenseAdapter
from ._nesting import Unwrapped
from ._protocol import refuse_unrecorded_gap


class MLPAdapter(DenseAdapter):
    """A binary classifier's one logit is read as two, of which the first is fixed at zero."""

    def __init__(self, found: Unwrapped) -> None:
        check_is_fitted(mlp := found.model)
        weights, biases, output_step = list(mlp.coefs_), list(mlp.intercepts_), mlp.out_activation_
        self.has_one_logit = output_step == "logistic" and mlp.n_outputs_ == 1
        if self.has_one_logit:
            weights[-1], biases[-1] = (
                np.pad(weights[-1], [(0, 0), (1, 0)]),
                np.pad(biases[-1], (1, 0)),
            )
            output_step = "softmax"
        loss = next(loss for loss in LOSSES.values() if loss.out_activation == output_step)
        architecture = Architecture((*map(len, weights), len(biases[-1])), mlp.activation, loss)
        self.layers = Network(weights, biases, architecture.activations)
        super().__init__(found, architecture, np.zeros(len(weights)))

    def network(self, dtype: type = np.float64) -> Network:
        return self.layers.astype(dtype)

    def inputs(self, X: Any, sample_weight: Any = None) -> Examples:
        X = check_features(self.found.model, self.found.transform(X), reset=False)
        return assemble(X, None, sample_weight)

    def _with_targets(self, X: Any, y: Any, sample_weight: Any, *, for_loss: bool) -> Examples:
        check_has_target(mlp := self.found.model, y)
        if self.loss.classifies:
            targets = encode_labels(check_labels(y), mlp.classes_)
        else:
            targets = check_numbers("y", y).astype(np.float64).reshape(len(y), -1)
        examples = assemble(check_features(mlp, X, reset=False), targets, sample_weight)
        shape = () if self.loss.has_labels else self.architecture.widths[-1:]
        check_targets_match(examples, shape, "y", allow_new_classes=not for_loss)
        if for_loss:
            self.loss.check_targets(targets)
        return examples

    def _hessian_traces(self, examples: Examples) -> np.ndarray:
        traces = super()._hessian_traces(examples)
        if self.has_one_logit:  # The fixed logit's weights are not parameters, and hold half.
            traces[-1] /= 2
        return traces

    def training_score(self, metric: Metric) -> NoReturn:
        refuse_unrecorded_gap(self.found.model)
