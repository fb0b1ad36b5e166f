"""A fitted network, some rows, and the metric to judge it by on them."""

from typing import Any, NamedTuple, get_args

import numpy as np

from ..estimators import one_of, unwrap
from ..network import Examples, Metric, ModelState, Network, tally

METRIC = one_of(*get_args(Metric))


class Evaluation(NamedTuple):
    state: ModelState
    examples: Examples
    metric: Metric

    @classmethod
    def of(cls, estimator: Any, X: Any, y: Any, sample_weight: Any, metric: Metric) -> "Evaluation":
        METRIC.check("metric", metric)
        found = unwrap(estimator)
        examples = found.examples(X, y, sample_weight, for_loss=metric != "score")
        if metric == "roc_auc" and not (
            found.state.architecture.is_binary and np.ptp(examples.targets_and_weights()[0])
        ):
            raise ValueError(
                f"{metric=} needs a binary classifier and rows of both its classes. "
                "Use stratified splits, or metric='score' or 'loss'."
            )
        return cls(found.state, examples, metric)

    @property
    def network(self) -> Network:
        return self.state.predictor(self.examples.dtype)

    def value(self) -> float:
        totals = tally(self.network, self.state.architecture.task, self.examples, [self.metric])
        return totals.value(self.metric)

    def deterioration(self, before: Any, after: Any) -> Any:
        """How much worse `after` is than `before`."""
        return after - before if self.metric == "loss" else before - after
