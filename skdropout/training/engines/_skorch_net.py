"""The skorch net that takes the torch engine's steps, and that callbacks are given."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import torch
from scipy import sparse
from sklearn.utils import ClassifierTags, Tags
from skorch import NeuralNet
from skorch.dataset import Dataset

from ...data import Examples, FeatureScaling
from ...network import Loss
from ._callbacks import Notifier
from ._torch_batches import as_tensor


class Rows(Dataset):
    """A skorch dataset of rows in the network's units, which are read only on request."""

    def __init__(self, examples: Examples) -> None:
        self.examples = examples

    def __len__(self) -> int:
        return len(self.examples)

    def __getitem__(self, position: int) -> tuple[torch.Tensor, torch.Tensor]:
        x, targets, *_ = self.examples.take(self.examples.indices[[position]], dense=True)
        return as_tensor(x)[0], as_tensor(targets)[0]

    @property
    def X(self) -> Any:
        """The features as a tensor. Sparse ones stay in the dataset, on which a net predicts."""
        if sparse.issparse(self.examples.X):
            return self
        return as_tensor(self.examples.take(self.examples.indices).x)

    @property
    def y(self) -> np.ndarray:
        if self.examples.targets is None:
            return self.examples.take(self.examples.indices, dense=True).targets
        return self.examples.targets_and_weights()[0]


class Net(NeuralNet):
    """It reads tensors and `Rows` in the network's units, and other features in the user's.

    Its targets are class indices or standardized numbers.
    """

    scaling_: FeatureScaling | None

    @property
    def loss_(self) -> Loss:
        return self.module_.architecture.loss

    def get_default_callbacks(self) -> list[Any]:
        return []

    def initialize_callbacks(self) -> Self:
        self.notifier_ = Notifier()
        return super().initialize_callbacks()

    def notify(self, method_name: str, **arguments: Any) -> None:
        if method_name.startswith("on_train"):  # As in skorch, these cannot ask to stop.
            super().notify(method_name, **arguments)
        else:
            getattr(self, method_name)(self, **arguments)
            self.notifier_.notify(self, method_name, **arguments)

    def train_step_single(
        self, batch: Any, sample_weight: torch.Tensor, noise: Any, n_terms: int
    ) -> dict[str, Any]:
        """`n_terms` counts the terms of the training rows' likelihood, against the prior's one."""
        module = self.module_
        outputs, losses = module.training_pass(*batch, noise)
        loss = losses @ (sample_weight / sample_weight.shape[0])
        objective = loss + module.divergence() / n_terms if module.noise.learns_rates else loss
        objective.backward()
        return {"loss": loss.detach(), "y_pred": outputs.detach()}

    @torch.no_grad()
    def validation_step(self, batch: Any, sample_weight: torch.Tensor) -> dict[str, Any]:
        outputs = self.module_(batch[0])
        losses = self.loss_.value(outputs, batch[1])
        return {"loss": (sample_weight * losses).mean(), "y_pred": outputs}

    # skorch's scoring callbacks treat the net as an estimator, through what follows.

    @torch.no_grad()
    def forward_iter(self, X: Any, **_: Any) -> Iterator[torch.Tensor]:
        if isinstance(X, torch.Tensor):
            parts = iter(X.float().split(self.batch_size))
        else:
            chunks = self._as_examples(X).chunks(self.module_.network.widest_layer, dense=True)
            parts = (as_tensor(np.array(chunk.x)) for chunk in chunks)
        for x in parts:
            yield self.module_(x.to(self.device))

    def _as_examples(self, X: Any) -> Examples:
        if isinstance(X, Rows):
            return X.examples
        return Examples(X.tocsr() if sparse.issparse(X) else np.asarray(X), scaling=self.scaling_)

    def _outputs(self, X: Any) -> np.ndarray:
        return torch.cat(list(self.forward_iter(X))).numpy(force=True)

    def predict_proba(self, X: Any) -> np.ndarray:
        return self.loss_.predictions(self._outputs(X))

    def predict(self, X: Any) -> np.ndarray:
        return self.loss_.decisions(self._outputs(X))

    def score(self, X: Any, y: np.ndarray) -> float:
        mean_errors = self.loss_.errors(self._outputs(X), y).mean(axis=0)
        return self.loss_.score(mean_errors, Examples(y, y))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if self.loss_.classifies:
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        return tags

    @property
    def classes_(self) -> np.ndarray:
        return np.arange(self.module_.architecture.widths[-1])
