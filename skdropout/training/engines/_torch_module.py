"""The network that the torch engine trains."""

from collections.abc import Iterator

import numpy as np
import torch

from ...network import Masks, ModelState, Network, forward, mask_factors
from .._settings import Settings
from ..kernel import is_kept, mask_key


class TrainableNetwork(torch.nn.Module):
    """NSDropout's masks are buffers, so that a checkpoint restores them with the weights."""

    def __init__(self, state: ModelState, settings: Settings) -> None:
        super().__init__()
        self.architecture, self.settings = state.architecture, settings
        self.seed, self.dropout = state.seed, settings.dropout.tolist()
        network = state.unmasked_network()
        self.weights = torch.nn.ParameterList(map(torch.tensor, network.weights))
        self.biases = torch.nn.ParameterList(map(torch.tensor, network.biases))
        self.load_masks(state.masks)

    def paired_with(self, flat: np.ndarray) -> Iterator[tuple[torch.nn.Parameter, np.ndarray]]:
        """Each parameter, with the part of a vector in the model's layout that matches it."""
        weights, biases, _ = self.architecture.unflatten(flat)
        return zip([*self.weights, *self.biases], [*weights, *biases], strict=True)

    def load_masks(self, masks: Masks) -> None:
        self.masked_sites = list(masks)
        for site, keep in masks.items():
            factors = torch.tensor(mask_factors(keep), device=self.biases[0].device)
            self.register_buffer(f"mask_{site}", factors)

    def masks(self) -> Masks:
        return {site: self._factors(site).numpy(force=True) > 0 for site in self.masked_sites}

    def _factors(self, site: int) -> torch.Tensor:
        return self.get_buffer(f"mask_{site}")

    def _network(self) -> Network:
        return Network(list(self.weights), list(self.biases), self.architecture.activations)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """The outputs as predicted: no random dropout, and no mask chosen by a label."""

        def average_mask(site: int, values: torch.Tensor) -> torch.Tensor:
            return values * self._factors(site).mean(0) if site in self.masked_sites else values

        return forward(self._network(), x, average_mask)[-1]

    def training_pass(
        self, x: torch.Tensor, targets: torch.Tensor, step: int
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """The outputs under the masks of update `step`, and each row's loss with its penalty."""
        settings, loss = self.settings, self.architecture.loss

        def mask(site: int, values: torch.Tensor) -> torch.Tensor:
            if site in self.masked_sites:
                values = values * self._factors(site)[targets if settings.masks_per_class else 0]
            if rate := self.dropout[site]:
                positions = torch.arange(values.numel(), device=values.device)
                kept = is_kept(positions, mask_key(self.seed, step, site, rate))
                values = values * kept.reshape(values.shape) / (1 - rate)
            return values

        *_, inputs, outputs = forward(self._network(), x, mask)
        losses = loss.value(outputs, targets, settings.label_smoothing)
        if settings.penalty_lambda:
            penalties = loss.penalty(inputs, self.weights[-1], outputs)
            losses = losses + settings.penalty_lambda * penalties
        return outputs, losses

    @torch.no_grad()
    def cap_norms(self) -> None:
        if self.settings.max_norm:
            for weight in self.weights:
                weight *= (self.settings.max_norm / weight.norm(dim=0)).clamp(max=1)
