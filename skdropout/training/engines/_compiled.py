"""The compiled engine: it lays a fit out as the kernel wants it."""

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from scipy import sparse

from ...data import Examples
from ...network import mask_factors
from .. import kernel
from .._plan import Batches, Job
from ._engine import Engine

_CACHE_LINE_IN_FLOATS = 16
_DENSEST_FOR_SPARSE_PRODUCTS = 0.05


class CompiledEngine(Engine):
    """Takes many updates per call into machine code."""

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        state = self.state
        state.parameters, state.moments = _aligned(state.parameters), _aligned(state.moments)
        self.history = []
        self.kernel_data = _kernel_data(self.data.train)
        self.scratch = self._scratch()
        self.load_masks()

    def load_masks(self) -> None:
        state, architecture = self.state, self.state.architecture
        factors = [mask_factors(keep).ravel() for _, keep in sorted(state.masks.items())]
        self.model = kernel.Model(
            loss=kernel.LOSS_CODES[architecture.loss.name],
            seed=state.seed,
            widths=np.array(architecture.widths),
            activations=np.array([kernel.ACTIVATION_CODES[a] for a in architecture.activations]),
            parameters=state.parameters,
            first_moments=state.moments[0],
            second_moments=state.moments[1:].reshape(-1),
            n_masks=np.array([len(state.masks.get(s, ())) for s in range(architecture.n_sites)]),
            mask_factors=np.concatenate([np.empty(0, np.float32), *factors]),
        )

    def take_updates(self, batches: Batches) -> tuple[np.ndarray, np.ndarray]:
        losses = np.empty(len(batches.learning_rates))
        arguments = self.kernel_data, self.model, self.settings, self.scratch
        kernel.run_updates(*arguments, *batches, self.state.n_updates, losses)
        return losses, batches.learning_rates

    def _scratch(self) -> kernel.Scratch:
        widths, n_rows = self.state.architecture.widths, self.plan.batch_size
        n_inputs, n_outputs = widths[-2:]
        for_penalty = 3 * n_rows * n_inputs + 2 * (n_inputs + n_rows) * n_outputs
        return kernel.Scratch(
            batch_size=n_rows,
            gradient=_aligned_zeros(len(self.state.parameters)),
            values=_aligned_zeros(n_rows * sum(widths)),
            gates=_aligned_zeros(n_rows * sum(widths)),
            deltas=_aligned_zeros(n_rows * sum(widths)),
            shares=_aligned_zeros(n_rows),
            penalty=_aligned_zeros(for_penalty if self.settings.penalty_lambda else 0),
            blas=np.zeros(8, np.int32),
        )


def _kernel_data(examples: Examples) -> kernel.Data:
    X, targets = examples.X, examples.targets
    is_sparse = sparse.issparse(X)
    by_column = not is_sparse and X.flags.f_contiguous and not X.flags.c_contiguous
    n_rows, n_columns = X.shape
    has_labels = targets is not None and targets.ndim == 1
    return kernel.Data(
        values=_input(X.data if is_sparse else X.ravel("F" if by_column else "C"), np.float32),
        row_stride=1 if by_column else n_columns,
        column_stride=n_rows if by_column else 1,
        row_starts=_input(X.indptr if is_sparse else None, np.int64),
        columns=_input(X.indices if is_sparse else None, np.int32),
        use_sparse_products=bool(
            is_sparse and X.nnz < _DENSEST_FOR_SPARSE_PRODUCTS * n_rows * n_columns
        ),
        scaling=_input(_scaling_rows(examples), np.float32),
        labels=_input(targets if has_labels else None, np.int64),
        targets=_input([[]] if has_labels or targets is None else targets, np.float32),
        sample_weight=_input(examples.sample_weight, np.float32),
    )


def _scaling_rows(examples: Examples) -> ArrayLike:
    scaling = getattr(examples, "scaling", None)
    if scaling is None:
        return [[]]
    largest = np.finfo(np.float32).max
    rows = [scaling.low, scaling.high, scaling.center, 1 / scaling.scale]
    return np.clip(rows, -largest, largest)


def _input(values: ArrayLike | None, dtype: DTypeLike) -> np.ndarray:
    """A read-only array, as users' arrays may be: to Numba, a writable one is another type."""
    array = np.ascontiguousarray(() if values is None else values, dtype).view(np.ndarray)
    array.flags.writeable = False
    return array


def _aligned_zeros(size: int) -> np.ndarray:
    """Memory that starts on a cache line, so that no vector load straddles two."""
    memory = np.zeros(size + _CACHE_LINE_IN_FLOATS, np.float32)
    start = -(memory.ctypes.data // memory.itemsize) % _CACHE_LINE_IN_FLOATS
    return memory[start : start + size]


def _aligned(array: np.ndarray) -> np.ndarray:
    copy = _aligned_zeros(array.size).reshape(array.shape)
    copy[...] = array
    return copy
