"""The network that the torch engine trains."""

from collections.abc import Iterator
from functools import partial
from itertools import repeat

import numpy as np
import torch

from ...network import NOISES, Masks, ModelState, Network, forward, mask_factors
from .._settings import Settings
from ._torch_batches import site_noise

# Molchanov, Ashukha and Vetrov's (2017) fit to the divergence from the log-uniform prior.
_DIVERGENCE_FIT = 0.63576, 1.87320, 1.48695


class TrainableNetwork(torch.nn.Module):
    """NSDropout's masks are buffers, so that a checkpoint restores them with the weights."""

    def __init__(self, state: ModelState, settings: Settings, device: torch.device) -> None:
        super().__init__()
        tensor = partial(torch.tensor, dtype=torch.float32, device=device)
        self.architecture, self.settings = state.architecture, settings
        self.seed, self.noise = state.seed, NOISES[state.noise]
        self.noisy_sites = np.flatnonzero(settings.dropout).tolist()
        self.masked_sites = np.flatnonzero(settings.nsdropout_p).tolist()
        widths, network = state.architecture.widths, state.unmasked_network()
        self.weights = torch.nn.ParameterList(map(tensor, network.weights))
        self.biases = torch.nn.ParameterList(map(tensor, network.biases))
        # Reading a ParameterList is slow. Loading a checkpoint fills these same parameters.
        self.network = Network(list(self.weights), list(self.biases), network.activations)

        n_masks = widths[-1] if settings.masks_per_class else 1
        for site in self.masked_sites:
            self.register_buffer(f"mask_{site}", tensor(np.ones((n_masks, widths[site]))))
        self.load_masks(state.masks)

        if self.noise.learns_rates:
            self.noisy_widths = [widths[site] for site in self.noisy_sites]
            self.log_variances = torch.nn.Parameter(tensor(state.log_variances))
            # Kingma et al. cap the variance at 1, since a noisier unit never recovers.
            caps = tensor(state.initial_log_variances()).clamp(min=0)
            self.register_buffer("log_variance_caps", caps, persistent=False)

    def paired_with(
        self, layers: np.ndarray, log_variances: np.ndarray
    ) -> list[tuple[torch.nn.Parameter, np.ndarray]]:
        """Each parameter, with the part that matches it of vectors in the model's layout."""
        weights, biases, _ = self.architecture.unflatten(layers)
        pairs = list(zip([*self.weights, *self.biases], [*weights, *biases], strict=True))
        return [*pairs, (self.log_variances, log_variances)] if self.noise.learns_rates else pairs

    def load_masks(self, masks: Masks) -> None:
        for site, keep in masks.items():
            self._factors(site).copy_(torch.from_numpy(mask_factors(keep)))

    def masks(self) -> Masks:
        return {site: self._factors(site).numpy(force=True) > 0 for site in self.masked_sites}

    def _factors(self, site: int) -> torch.Tensor:
        return getattr(self, f"mask_{site}")

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """The outputs as predicted: no random dropout, and no mask chosen by a label."""

        def average_mask(site: int, values: torch.Tensor) -> torch.Tensor:
            return values * self._factors(site).mean(0) if site in self.masked_sites else values

        return forward(self.network, x, average_mask)[-1]

    def noise_for(self, steps: torch.Tensor, batch_size: int) -> Iterator[tuple[torch.Tensor, ...]]:
        """For each of `steps`, what `training_pass` needs to perturb the noisy sites."""
        by_site = [
            site_noise(
                self.noise,
                self.noise.shape(batch_size, *self.network.weights[site].shape),
                self.seed,
                site,
                float(self.settings.dropout[site]),
                steps,
            )
            for site in self.noisy_sites
        ]
        return zip(*by_site, strict=True) if by_site else repeat((), len(steps))

    def training_pass(
        self, x: torch.Tensor, targets: torch.Tensor, noise: tuple[torch.Tensor, ...]
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """The outputs under masks and noise, and each row's loss with its penalty."""
        settings, loss, network = self.settings, self.architecture.loss, self.network
        if self.noise.learns_rates:
            variances = self.log_variances.exp().split(self.noisy_widths)
            noise = tuple(map(self.noise.factors, noise, variances))
        factors = dict(zip(self.noisy_sites, noise, strict=True))
        if self.noise.on_weights:
            network, factors = network.with_scaled_weights(factors), {}

        def mask(site: int, values: torch.Tensor) -> torch.Tensor:
            if site in self.masked_sites:
                by_class = self._factors(site)
                values = values * (by_class[targets] if settings.masks_per_class else by_class)
            # An epoch's last batch may be short.
            return values * factors[site][: x.shape[0]] if site in factors else values

        *_, inputs, outputs = forward(network, x, mask)
        losses = loss.value(outputs, targets, settings.label_smoothing)
        if settings.penalty_lambda:
            penalties = loss.penalty(inputs, self.network.weights[-1], outputs)
            losses = losses + settings.penalty_lambda * penalties
        return outputs, losses

    def divergence(self) -> torch.Tensor:
        """The Kullback-Leibler divergence of the learned noise from its prior, up to a constant."""
        height, shift, slope = _DIVERGENCE_FIT
        step = torch.sigmoid(shift + slope * self.log_variances)
        return (torch.nn.functional.softplus(-self.log_variances) / 2 - height * step).sum()

    def apply_caps(self) -> None:
        if self.settings.max_norm:
            for weight in map(torch.Tensor.detach, self.network.weights):
                weight *= (self.settings.max_norm / weight.norm(dim=0)).clamp(max=1)
        if self.noise.learns_rates:
            self.log_variances.detach().clamp_(max=self.get_buffer("log_variance_caps"))
