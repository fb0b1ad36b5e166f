"""Three operations that Numba lacks, written as LLVM instructions for any processor."""
# Numba calls each function below with types, and gets a signature and a code generator.

from collections.abc import Iterator
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

BLOCK = 16  # A cache line of floats.

intrinsic: Any = extending.intrinsic  # Its annotations count the typing context as an argument.

_INT = ir.IntType(32)
_VECTOR = ir.VectorType(ir.FloatType(), BLOCK)


def _pointer(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [index])


@intrinsic
def matrix(_: Any, memory: Any, start: Any, n_rows: Any, n_columns: Any) -> Any:
    """View `memory` from `start` as a matrix. Unlike a slice and `reshape`, it costs nothing."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, first, height, width = arguments
        whole = context.make_array(memory)(context, builder, array)
        if context.enable_boundscheck:
            end = builder.add(first, builder.mul(height, width))
            cgutils.do_boundscheck(context, builder, end, builder.add(whole.nitems, end.type(1)))
        view = context.make_array(signature.return_type)(context, builder)
        context.populate_array(
            view,
            data=builder.gep(whole.data, [first]),
            shape=[height, width],
            strides=[builder.mul(width, whole.itemsize), whole.itemsize],
            itemsize=whole.itemsize,
            meminfo=None,
        )
        return view._getvalue()

    return memory.copy(ndim=2)(memory, types.intp, types.intp, types.intp), generate


@intrinsic
def prefetch(_: Any, memory: Any, index: Any) -> Any:
    """Ask for `memory.flat[index]` to be cached. An index out of range is harmless."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        pointer = _pointer(context, builder, memory, *arguments)
        function_type = ir.FunctionType(ir.VoidType(), [pointer.type, _INT, _INT, _INT])
        function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=function_type)
        to_read, into_level_2, as_data = _INT(0), _INT(2), _INT(1)
        builder.call(function, [pointer, to_read, into_level_2, as_data])

    return types.void(memory, types.intp), generate


@intrinsic
def transpose_block(_: Any, source: Any, out: Any, row: Any, column: Any) -> Any:
    """Transpose the square of side `BLOCK` at `source[row, column]` into `out[column, row]`."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        def lines(array_type: Any, array: Any, i: Any, j: Any) -> Iterator[Any]:
            shape = context.make_array(array_type)(context, builder, array).shape
            for k in range(BLOCK):
                line_start = builder.mul(builder.add(i, i.type(k)), builder.extract_value(shape, 1))
                first = _pointer(context, builder, array_type, array, builder.add(line_start, j))
                yield builder.bitcast(first, _VECTOR.as_pointer())

        def interleaved(a: Any, b: Any, start: int) -> Any:
            lanes = [start + k // 2 + k % 2 * BLOCK for k in range(BLOCK)]
            return builder.shuffle_vector(a, b, ir.VectorType(_INT, BLOCK)(lanes))

        source_value, out_value, i, j = arguments
        vectors = [builder.load(line, align=4) for line in lines(source, source_value, i, j)]
        half = BLOCK // 2
        for _ in range(half.bit_length()):  # log2(BLOCK) perfect shuffles make a transpose.
            pairs = zip(vectors[:half], vectors[half:], strict=True)
            vectors = [interleaved(a, b, start) for a, b in pairs for start in (0, half)]
        for vector, line in zip(vectors, lines(out, out_value, j, i), strict=True):
            builder.store(vector, line, align=4)

    return types.void(source, out, types.intp, types.intp), generate
