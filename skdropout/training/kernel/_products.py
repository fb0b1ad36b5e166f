"""Matrix products, through the BLAS that SciPy ships."""

import numpy as np
from llvmlite.binding import add_symbol
from numba import types
from numba.extending import get_cython_function_address

from ._arguments import Data
from ._intrinsics import BLOCK, matrix, transpose_block
from ._jit import ZERO, jit

# np.dot takes neither tiles of a matrix nor a sum to add to. Calling by name and not by
# address keeps the machine code cacheable.
add_symbol("skdropout_sgemm", get_cython_function_address("scipy.linalg.cython_blas", "sgemm"))
_sgemm = types.ExternalFunction("skdropout_sgemm", types.void(*[types.uintp] * 13))

PLAIN, TRANSPOSED = np.int32(ord("N")), np.int32(ord("T"))

# Below a million multiplications, OpenBLAS can often skip repacking its operands, so middling
# products run faster as tiles. Large ones repay repacking and threads, and go to it whole.
_LARGEST_TILE, _TILE_COLUMNS, _TILE_DEPTH = 10**6, 64, 128
LARGEST_TILED_PRODUCT = 2**24
_ROWS_TO_REPAY_TRANSPOSING = 32

_ZERO_AND_ONE = np.array([0, 1], np.float32)


@jit
def multiply(
    a: np.ndarray, a_is: int, b: np.ndarray, b_is: int, out: np.ndarray, arguments: np.ndarray
) -> None:
    """Set `out` to a @ b, each PLAIN or TRANSPOSED. `arguments` is room for eight int64.

    BLAS reads integers through pointers. Those of 32 bits are the low half of these, so one kernel
    serves a SciPy built with either size.
    """
    n_rows, n_columns = out.shape
    depth = a.shape[1] if a_is == PLAIN else a.shape[0]
    tile_rows, tile_columns, tile_depth = n_rows, n_columns, depth
    if _LARGEST_TILE < n_rows * n_columns * depth <= LARGEST_TILED_PRODUCT:
        tile_columns, tile_depth = _TILE_COLUMNS, _even_part(depth, _TILE_DEPTH)
        tile_rows = _even_part(n_rows, _LARGEST_TILE // (tile_columns * tile_depth))

    # BLAS is column-major, so it is asked for the transpose, b' @ a'.
    arguments[0], arguments[1] = b_is, a_is
    arguments[5], arguments[6], arguments[7] = b.shape[1], a.shape[1], n_columns
    for j in range(0, n_columns, tile_columns):
        for i in range(0, n_rows, tile_rows):
            for k in range(0, depth, tile_depth):
                arguments[2] = min(tile_columns, n_columns - j)
                arguments[3] = min(tile_rows, n_rows - i)
                arguments[4] = min(tile_depth, depth - k)
                _sgemm(
                    _address(arguments, 0),
                    _address(arguments, 1),
                    _address(arguments, 2),
                    _address(arguments, 3),
                    _address(arguments, 4),
                    _address(_ZERO_AND_ONE, 1),
                    _address(b, k * b.shape[1] + j if b_is == PLAIN else j * b.shape[1] + k),
                    _address(arguments, 5),
                    _address(a, i * a.shape[1] + k if a_is == PLAIN else k * a.shape[1] + i),
                    _address(arguments, 6),
                    _address(_ZERO_AND_ONE, min(k, 1)),  # Later tiles add to the first.
                    _address(out, i * n_columns + j),
                    _address(arguments, 7),
                )


@jit
def multiply_by_transpose(
    a: np.ndarray, b: np.ndarray, out: np.ndarray, room: np.ndarray, arguments: np.ndarray
) -> None:
    """Set `out` to a @ b.T, which OpenBLAS always repacks unless b is transposed beforehand."""
    height, width = b.shape
    b_is = TRANSPOSED
    # In whole tiles, both ways add the same terms in the same order.
    if len(a) >= _ROWS_TO_REPAY_TRANSPOSING and height % _TILE_COLUMNS == 0 and b.size <= len(room):
        turned, blocked_width = matrix(room, 0, width, height), width - width % BLOCK
        for j in range(0, blocked_width, BLOCK):
            for i in range(0, height, BLOCK):
                transpose_block(b, turned, i, j)
        for j in range(blocked_width, width):
            for i in range(height):
                turned[j, i] = b[i, j]
        b, b_is = turned, PLAIN
    multiply(a, PLAIN, b, b_is, out, arguments)


@jit
def _even_part(length: int, longest: int) -> int:
    n_parts = -(-length // longest)
    return -(-length // n_parts)


@jit
def _address(array: np.ndarray, index: int) -> np.uintp:
    return array.ctypes.data + np.uintp(index * array.itemsize)


@jit
def multiply_sparse(
    data: Data, rows: np.ndarray, x: np.ndarray, x_is: int, b: np.ndarray, out: np.ndarray
) -> None:
    """Set `out` to x @ b, visiting only the entries of the batch `x` that `data` stores."""
    out.fill(ZERO)
    for i, row in enumerate(rows):
        for column in data.columns[data.row_starts[row] : data.row_starts[row + 1]]:
            source, total = (b[column], out[i]) if x_is == PLAIN else (b[i], out[column])
            value = x[i, column]
            for j in range(len(total)):
                total[j] += value * source[j]
