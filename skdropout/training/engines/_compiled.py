"""The compiled engine: it lays a fit out as the kernel wants it."""

from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from scipy import sparse

from ...data import Examples, FeatureScaling
from ...network import mask_factors
from .. import kernel
from .._plan import Batches, Job
from ._engine import Engine
from ._scratch import aligned_zeros, make_scratch, starts

_DENSEST_FOR_SPARSE_PRODUCTS = 0.05
_LARGEST_FLOAT = float(np.finfo(np.float32).max)


class CompiledEngine(Engine):
    """Takes many updates per call into machine code."""

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        state = self.state
        parameters, moments = aligned_zeros(state.parameters.size, state.moments.size)
        parameters[:], moments[:] = state.parameters, state.moments.ravel()
        state.parameters, state.moments = parameters, moments.reshape(state.moments.shape)
        self.history = []
        self.kernel_data = _kernel_data(self.data.train)
        self.scratch = make_scratch(job, use_sparse_products=self.kernel_data.use_sparse_products)
        settings = self.settings
        has_masks = settings.nsdropout_p.any() or self.scratch.has_batch_mask.any()
        self.extras = True if has_masks or settings.penalty_lambda or settings.max_norm else None
        self.load_masks()

    def load_masks(self) -> None:
        state, architecture = self.state, self.state.architecture
        if state.masks:
            self.scratch.gradient.fill(0)  # The kernel will write only that of the kept units.
        no_masks = np.empty(0, np.float32)
        masks = [
            mask_factors(state.masks[site]) if site in state.masks else no_masks
            for site in range(architecture.n_sites)
        ]
        layer_sizes = ((n_in + 1) * n_out for n_in, n_out in pairwise(architecture.widths))
        self.model = kernel.Model(
            loss=kernel.LOSS_CODES[architecture.loss.name],
            seed=state.seed,
            widths=np.array(architecture.widths),
            activations=np.array([kernel.ACTIVATION_CODES[a] for a in architecture.activations]),
            layer_starts=np.array(starts(layer_sizes)),
            parameters=state.parameters,
            first_moments=state.moments[0],
            second_moments=state.moments[1:].reshape(-1),
            n_masks=np.array([len(factors) for factors in masks]),
            mask_starts=np.array(starts(factors.size for factors in masks)),
            mask_factors=np.concatenate(masks, axis=None),
        )

    def take_updates(self, batches: Batches) -> tuple[np.ndarray, np.ndarray]:
        losses = np.empty(len(batches.learning_rates))
        arguments = self.kernel_data, self.model, self.settings, self.scratch
        kernel.run_updates(*arguments, *batches, self.state.n_updates, losses, self.extras)
        return losses, batches.learning_rates


def _kernel_data(examples: Examples) -> kernel.Data:
    X, targets = examples.X, examples.targets
    is_sparse = sparse.issparse(X)
    by_column = not is_sparse and X.flags.f_contiguous and not X.flags.c_contiguous
    n_rows, n_columns = X.shape
    has_labels = targets is not None and targets.ndim == 1
    return kernel.Data(
        values=_input(X.data if is_sparse else X.ravel("F" if by_column else "C"), np.float32),
        column_stride=n_rows if by_column else 1,
        row_starts=_input(X.indptr if is_sparse else None, np.int64),
        columns=_input(X.indices if is_sparse else None, np.int32),
        use_sparse_products=bool(
            is_sparse and X.nnz < _DENSEST_FOR_SPARSE_PRODUCTS * n_rows * n_columns
        ),
        scaling=_input(_scaling_rows(examples.scaling), np.float32),
        labels=_input(targets if has_labels else None, np.int64),
        targets=_input([[]] if has_labels or targets is None else targets, np.float32),
        sample_weight=_input(examples.sample_weight, np.float32),
    )


def _scaling_rows(scaling: FeatureScaling | None) -> ArrayLike:
    if scaling is None:
        return [[]]
    rows = np.array([scaling.low, scaling.high, scaling.center, 1 / scaling.scale])
    return np.maximum(np.minimum(rows, _LARGEST_FLOAT), -_LARGEST_FLOAT)


def _input(values: ArrayLike | None, dtype: DTypeLike) -> np.ndarray:
    """A read-only array, as users' arrays may be: to Numba, a writable one is another type."""
    array = np.ascontiguousarray(() if values is None else values, dtype).view(np.ndarray)
    array.flags.writeable = False
    return array
