"""Measuring the CV estimators."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...estimators import ensemble_outputs, ensemble_training_metrics
from ...network import LOSSES, Metric, Tally
from ._dense import DropoutAdapter
from ._mixture import Mixture
from ._nesting import Unwrapped


class EnsembleAdapter(Mixture):
    """Both sides of the gap are those of the averaged prediction, and not of the networks."""

    def __init__(self, found: Unwrapped) -> None:
        members = [found.inside(member) for member in found.model.estimators_]
        super().__init__(found, members, found.model.weights_, DropoutAdapter)
        self.first = DropoutAdapter(members[0])

    def training_score(self, metric: Metric) -> float:
        return ensemble_training_metrics(self.found.model).get(metric, np.nan)

    def score(self, X: Any, y: Any, sample_weight: Any, metric: Metric) -> float:
        examples = self.first.examples(X, y, sample_weight, metric)  # All have the same targets.
        examples = replace(examples, X=np.empty((examples.X.shape[0], 0)), scaling=None)
        outputs = ensemble_outputs(self.found.model, self.found.transform(X))
        loss = self.first.loss if self.first.loss.classifies else LOSSES["regression"]
        tally = Tally(loss, examples, [metric])
        tally.add(examples.take(examples.indices), outputs[examples.indices])
        return tally.value(metric)
