"""The elementwise work on either side of a product: gathering, activations, masks, gates."""

import numpy as np

from ._arguments import LOGISTIC, RELU, TANH, Data
from ._jit import HALF, ONE, TWO, ZERO, jit
from ._masks import is_kept, standard_normal

_TANH_IS_ONE = np.float32(10)
_NUMERATOR = tuple(np.float32(term / 135135) for term in (17325, 378, 1))
_DENOMINATOR = tuple(np.float32(term / 135135) for term in (62370, 3150, 28))


@jit
def gather(data: Data, rows: np.ndarray, out: np.ndarray) -> None:
    """Copy the features of `rows` into a dense batch, and scale them."""
    for i, row in enumerate(rows):
        if len(data.row_starts):
            out[i].fill(ZERO)
            for entry in range(data.row_starts[row], data.row_starts[row + 1]):
                out[i, data.columns[entry]] = data.values[entry]
            continue
        source = data.values[row * data.row_stride :]
        if data.column_stride == 1:  # On its own, so that it is vectorized.
            for j in range(out.shape[1]):
                out[i, j] = source[j]
        else:
            for j in range(out.shape[1]):
                out[i, j] = source[j * data.column_stride]
    if data.scaling.size:
        low, high, centre, factor = (
            data.scaling[0],
            data.scaling[1],
            data.scaling[2],
            data.scaling[3],
        )
        for i in range(len(rows)):
            for j in range(out.shape[1]):
                out[i, j] = (min(max(out[i, j], low[j]), high[j]) - centre[j]) * factor[j]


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
        for j in range(len(bias)):
            values[i, j] += bias[j]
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
def drop_at_random(
    rate: float, key: tuple[int, int, int], values: np.ndarray, gates: np.ndarray
) -> None:
    scale = np.float32(1 / (1 - rate))
    flat_values, flat_gates = values.flat, gates.flat
    for k in range(len(flat_values)):
        factor = scale if is_kept(k, key) else ZERO
        flat_values[k] *= factor
        flat_gates[k] *= factor


@jit
def multiply_by_normals(
    rate: float, key: tuple[int, int, int], values: np.ndarray, gates: np.ndarray
) -> None:
    deviation = np.float32(np.sqrt(rate / (1 - rate)))
    flat_values, flat_gates = values.flat, gates.flat
    for k in range(len(flat_values)):
        factor = ONE + deviation * standard_normal(k, key)
        flat_values[k] *= factor
        flat_gates[k] *= factor


@jit
def drop_chosen(
    factors: np.ndarray, labels: np.ndarray, rows: np.ndarray, values: np.ndarray, gates: np.ndarray
) -> None:
    """Apply NSDropout's shared mask, or the mask of each row's class."""
    for i, row in enumerate(rows):
        mask = labels[row] if len(factors) > 1 else 0
        for j in range(values.shape[1]):
            values[i, j] *= factors[mask, j]
            gates[i, j] *= factors[mask, j]


@jit
def pass_gates(gates: np.ndarray, deltas: np.ndarray) -> None:
    flat_gates, flat_deltas = gates.flat, deltas.flat
    for k in range(len(flat_deltas)):
        flat_deltas[k] *= flat_gates[k]


@jit
def sum_rows(matrix: np.ndarray, out: np.ndarray) -> None:
    out.fill(ZERO)
    for i in range(len(matrix)):
        for j in range(len(out)):
            out[j] += matrix[i, j]


@jit
def accumulate(factor: np.float32, term: np.ndarray, total: np.ndarray) -> None:
    flat_term, flat_total = term.flat, total.flat
    for k in range(len(flat_total)):
        flat_total[k] += factor * flat_term[k]
