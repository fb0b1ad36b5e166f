"""The elementwise work on either side of a product: gathering, activations, noise, gates."""

import numpy as np

from ._arguments import LOGISTIC, RELU, TANH, Data
from ._intrinsics import BLOCK, matrix, prefetch
from ._jit import HALF, ONE, TWO, ZERO, jit
from ._masks import is_kept, standard_normal

_ROWS_AHEAD = 4
_TANH_IS_ONE = np.float32(10)
_NUMERATOR = tuple(np.float32(term / 135135) for term in (17325, 378, 1))
_DENOMINATOR = tuple(np.float32(term / 135135) for term in (62370, 3150, 28))


@jit
def _scaled(value: np.float32, scaling: np.ndarray, column: int) -> np.float32:
    if not scaling.size:
        return value
    clipped = min(max(value, scaling[0, column]), scaling[1, column])
    return (clipped - scaling[2, column]) * scaling[3, column]


@jit
def take_rows(table: np.ndarray, rows: np.ndarray, scaling: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(rows)):
        row, upcoming = rows[i], rows[min(i + _ROWS_AHEAD, len(rows) - 1)]
        for j in range(0, out.shape[1], BLOCK):
            prefetch(table, upcoming * out.shape[1] + j)
        for j in range(out.shape[1]):
            out[i, j] = _scaled(table[row, j], scaling, j)


@jit
def gather(data: Data, rows: np.ndarray, out: np.ndarray) -> None:
    """Copy the features of `rows` into a dense batch, and scale them."""
    values, n_columns = data.values, out.shape[1]
    if len(data.row_starts):
        out.fill(ZERO)
        for i in range(len(rows)):
            for entry in range(data.row_starts[rows[i]], data.row_starts[rows[i] + 1]):
                out[i, data.columns[entry]] = values[entry]
    elif data.column_stride == 1:
        take_rows(matrix(values, 0, len(values) // n_columns, n_columns), rows, data.scaling, out)
    else:
        # Every value is on a cache line of its own, so ask for a column's worth of lines ahead.
        for j in range(n_columns):
            for i in range(len(rows)):
                index = j * data.column_stride + rows[i]
                prefetch(values, index + data.column_stride)
                out[i, j] = _scaled(values[np.uintp(index)], data.scaling, j)


@jit
def _tanh(x: np.float32) -> np.float32:
    """tanh to float32 precision, in arithmetic that vectorizes, as the C library's does not.

    It is the (7, 6) Padé approximant at x / 4, taken twice through the double-angle formula.
    """
    u = min(max(x, -_TANH_IS_ONE), _TANH_IS_ONE) * (HALF * HALF)
    s = u * u
    top = u * (ONE + s * (_NUMERATOR[0] + s * (_NUMERATOR[1] + s * _NUMERATOR[2])))
    bottom = ONE + s * (_DENOMINATOR[0] + s * (_DENOMINATOR[1] + s * _DENOMINATOR[2]))
    top, bottom = TWO * top * bottom, top * top + bottom * bottom
    return TWO * top * bottom / (top * top + bottom * bottom)


@jit
def activate(activation: int, bias: np.ndarray, values: np.ndarray, gates: np.ndarray) -> None:
    """Add the bias and apply the activation in place, leaving its slope in `gates`."""
    for i in range(len(values)):
        for j in range(values.shape[1]):
            values[i, j] += bias[0, j]
    # Flat loops have no remainder at the end of each row.
    z, slope = values.flat, gates.flat
    if activation == RELU:
        for k in range(len(z)):
            slope[k] = ONE if z[k] > ZERO else ZERO
            z[k] *= slope[k]
    elif activation == TANH:
        for k in range(len(z)):
            z[k] = _tanh(z[k])
            slope[k] = ONE - z[k] * z[k]
    elif activation == LOGISTIC:
        for k in range(len(z)):
            z[k] = HALF + HALF * _tanh(HALF * z[k])
            slope[k] = z[k] * (ONE - z[k])
    else:
        gates.fill(ONE)


@jit
def multiply_by_masks(
    masks: np.ndarray, labels: np.ndarray, rows: np.ndarray, values: np.ndarray, gates: np.ndarray
) -> None:
    """Apply the one row of factors in `masks` to every row, or else the one of each row's class."""
    for i in range(len(values)):
        mask = np.uintp(labels[rows[i]] if len(masks) > 1 else 0)
        for j in range(values.shape[1]):
            values[i, j] *= masks[mask, j]
            gates[i, j] *= masks[mask, j]


@jit
def multiply_by_noise(
    is_gaussian: bool,
    rate: float,
    key: tuple[int, int, int],
    positions: np.ndarray,
    values: np.ndarray,
    gates: np.ndarray,
) -> None:
    """Apply a draw of its own to each value."""
    scale, deviation = np.float32(1 / (1 - rate)), np.float32(np.sqrt(rate / (1 - rate)))
    flat_values, flat_gates, flat_positions = values.flat, gates.flat, positions.flat
    for k in range(len(flat_values)):
        if is_gaussian:
            factor = ONE + deviation * standard_normal(flat_positions[k], key)
        else:
            factor = scale if is_kept(flat_positions[k], key) else ZERO
        flat_values[k] *= factor
        flat_gates[k] *= factor


@jit
def pass_gates(gates: np.ndarray, deltas: np.ndarray) -> None:
    flat_gates, flat_deltas = gates.flat, deltas.flat
    for k in range(len(flat_deltas)):
        flat_deltas[k] *= flat_gates[k]


@jit
def sum_rows(terms: np.ndarray, out: np.ndarray) -> None:
    """Set the one row of `out`."""
    out.fill(ZERO)
    for i in range(len(terms)):
        for j in range(terms.shape[1]):
            out[0, j] += terms[i, j]


@jit
def accumulate(factor: np.float32, term: np.ndarray, total: np.ndarray) -> None:
    flat_term, flat_total = term.flat, total.flat
    for k in range(len(flat_total)):
        flat_total[k] += factor * flat_term[k]
