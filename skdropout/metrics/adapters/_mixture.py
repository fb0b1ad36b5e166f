"""Measuring a model that holds several networks, by weighted means over them."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ...network import Metric, Rates
from ._nesting import Unwrapped
from ._passes import room_for_samples
from ._protocol import Measurable, Sampling


class Mixture:
    def __init__(
        self,
        found: Unwrapped,
        members: list[Unwrapped],
        weights: np.ndarray,
        adapt: Callable[[Unwrapped], Measurable],
    ) -> None:
        used = np.flatnonzero(weights)
        self.found, self.shares = found, weights[used] / weights.sum()
        self.models = [members[position].model for position in used]
        self.members = [adapt(members[position]) for position in used]

    def _mean(self, values: Iterable[Any]) -> Any:
        return self.shares @ np.array(list(values))

    def weight_norm(self) -> float:
        return self._mean(member.weight_norm() for member in self.members)

    def sharpness(self, X: Any, sample_weight: Any) -> float:
        return self._mean(member.sharpness(X, sample_weight) for member in self.members)

    def sensitivity(self, X: Any, sample_weight: Any) -> float:
        return self._mean(member.sensitivity(X, sample_weight) for member in self.members)

    def score(self, X: Any, y: Any, sample_weight: Any, metric: Metric) -> float:
        return self._mean(member.score(X, y, sample_weight, metric) for member in self.members)

    def training_score(self, metric: Metric) -> float:
        return self._mean(member.training_score(metric) for member in self.members)

    def changes_under_dropout(
        self, X: Any, y: Any, sample_weight: Any, metric: Metric, sampling: Sampling
    ) -> np.ndarray:
        arguments = (X, y, sample_weight, metric, sampling)
        return self._mean(member.changes_under_dropout(*arguments) for member in self.members)

    def is_random(self, X: Any, dropout: Rates | None) -> bool:
        return len(self.members) > 1 or self.members[0].is_random(X, dropout)

    def sample_predictions(self, X: Any, sampling: Sampling) -> np.ndarray:
        """Each sample comes from one network, drawn by weight."""
        generator = np.random.default_rng(sampling.seed)
        drawn = generator.choice(len(self.members), sampling.n_samples, p=self.shares)
        samples = None
        for position, count in zip(*np.unique(drawn, return_counts=True), strict=True):
            its_own = Sampling(sampling.dropout, int(count), int(generator.integers(2**63)))
            part = self.members[position].sample_predictions(X, its_own)
            part = self._with_every_class(part, self.models[position])
            if samples is None:
                samples = room_for_samples((sampling.n_samples, *part.shape[1:]), part.dtype)
            samples[drawn == position] = part
        assert samples is not None
        return samples

    def _with_every_class(self, samples: np.ndarray, model: Any) -> np.ndarray:
        """A network whose fold lacked a class gives that class a probability of zero."""
        classes = getattr(self.found.model, "classes_", None)
        if classes is None or samples.shape[-1] == len(classes):
            return samples
        widened = np.zeros((*samples.shape[:-1], len(classes)), samples.dtype)
        own_labels = self.found.inside(model).transform_targets(classes)
        widened[..., np.isin(own_labels, model.classes_)] = samples
        return widened
