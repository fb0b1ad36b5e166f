"""What each step of the torch engine reads, made on its device for several steps at a time."""

from collections.abc import Iterator
from math import prod

import numpy as np
import torch

from ...data import Examples
from ...network import Noise, noise_variance
from ..kernel import is_kept, mask_key, standard_normal

# A block spreads the cost of each call over several steps. On the CPU it must stay in the cache.
_VALUES_PER_BLOCK_ON_CPU, _VALUES_PER_BLOCK_ON_DEVICE = 2**16, 2**23
_SHARE_OF_FREE_CUDA_MEMORY = 0.4
_ROOM_ELSEWHERE_IN_BYTES = 2**26


class DeviceRows:
    """Rows as tensors of features, targets and weights, kept on the device if they fit."""

    def __init__(self, examples: Examples, device: torch.device) -> None:
        self.examples, self.device = examples, device
        n_targets = 0 if examples.targets is None else examples.targets[0].size
        self.values_per_row = examples.X.shape[1] + n_targets + 1
        fits = 4 * self.values_per_row * len(examples) <= _room_in_bytes(device)
        self.resident = None
        if fits:
            self.places = np.zeros(examples.X.shape[0], np.int64)  # Of each row, in `resident`.
            self.places[examples.indices] = np.arange(len(examples))
            self.resident = self._copy_all()

    def batches(self, order: np.ndarray, bounds: np.ndarray) -> Iterator[tuple[torch.Tensor, ...]]:
        """Yield the features, targets and weights of each `order[bounds[k]:bounds[k + 1]]`."""
        at_once = _steps_per_block(self.values_per_row * int(bounds[1] - bounds[0]), self.device)
        for start in range(0, len(bounds) - 1, at_once):
            edges = bounds[start : start + at_once + 1]
            x, *targets, weights = self._gather(order[edges[0] : edges[-1]])
            parts, sizes = (x, *(targets or [x]), weights), np.diff(edges).tolist()
            yield from zip(*(part.split(sizes) for part in parts), strict=True)

    def _gather(self, rows: np.ndarray) -> list[torch.Tensor]:
        if self.resident is None:
            return self._upload(rows)
        places = torch.from_numpy(self.places[rows]).to(self.device)
        return [part.index_select(0, places) for part in self.resident]

    def _upload(self, rows: np.ndarray) -> list[torch.Tensor]:
        """The rows' tensors, less the targets if those are the features themselves."""
        x, targets, weights, _ = self.examples.take(rows, dense=True)
        parts = (x, weights) if targets is x else (x, targets, weights)
        return [as_tensor(part).to(self.device) for part in parts]

    def _copy_all(self) -> list[torch.Tensor]:
        """Copy a block at a time, so that the host never holds all the rows dense."""
        rows = self.examples.indices
        whole = [part.new_empty(len(rows), *part.shape[1:]) for part in self._upload(rows[:1])]
        at_once = _steps_per_block(self.values_per_row, self.device)
        for start in range(0, len(rows), at_once):
            span = slice(start, start + at_once)
            for destination, part in zip(whole, self._upload(rows[span]), strict=True):
                destination[span] = part
        return whole


def as_tensor(array: np.ndarray) -> torch.Tensor:
    return torch.as_tensor(array, dtype=torch.int64 if array.dtype.kind == "i" else torch.float32)


def site_noise(
    noise: Noise, shape: tuple[int, int], seed: int, site: int, rate: float, steps: torch.Tensor
) -> Iterator[torch.Tensor]:
    """Yield a site's factors for each of `steps`, from the draws that the kernel would make.

    Learned rates change at each step, so for those it yields the draws themselves.
    """
    draw = standard_normal if noise.is_gaussian else is_kept
    positions = torch.arange(prod(shape), device=steps.device)
    firsts, seconds, threshold = mask_key(seed, steps[:, None], site, rate)
    at_once = _steps_per_block(prod(shape), steps.device)
    for first, second in zip(firsts.split(at_once), seconds.split(at_once), strict=True):
        draws = draw(positions, (first, second, threshold)).float().view(-1, *shape)
        yield from draws if noise.learns_rates else noise.factors(draws, noise_variance(rate))


def _steps_per_block(values_per_step: int, device: torch.device) -> int:
    size = _VALUES_PER_BLOCK_ON_CPU if device.type == "cpu" else _VALUES_PER_BLOCK_ON_DEVICE
    return max(1, size // values_per_step)


def _room_in_bytes(device: torch.device) -> float:
    if device.type == "cuda":
        return _SHARE_OF_FREE_CUDA_MEMORY * torch.cuda.mem_get_info(device)[0]
    return _ROOM_ELSEWHERE_IN_BYTES
