"""The loop kernel for sums of products along dense rows, as in a matrix times a vector.

The general reduction keeps its running results in memory, and sets them up and folds them for
each row. This keeps those of several rows in registers. It sums in the same way: a leaf at a time,
and the leaves with Kahan's compensation.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ..._codegen.lowering import call_external, value_type
from ..._codegen.target import Function
from .memory import I8, I32, I64, WORD, emit_prefetch, pointer_to, storer, tuple_loader
from .specs import CACHE_LINE, DOT_ROWS, LEAF, DotSpec
from .target import kernel
from .vectors import lanes_below


def _fold(builder: Any, values: Any) -> Any:
    """Add a vector's lanes as a tree."""
    while (half := values.type.count // 2) >= 1:
        low, high = (
            builder.shuffle_vector(values, values, ir.VectorType(I32, half)(list(lanes)))
            for lanes in (range(half), range(half, 2 * half))
        )
        values = builder.fadd(low, high)
    return builder.extract_element(values, I32(0))


def _row_summer(spec: DotSpec) -> Function:
    """Return `sums(left, left_down, right, right_down, rows, depth)`, a tuple of DOT_ROWS."""
    size, lanes, number = spec.dtype.itemsize, spec.lanes, value_type(spec.dtype)
    result = types.UniTuple(number, DOT_ROWS)

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, left_down, right, right_down, rows, depth = arguments
        vector = ir.VectorType(context.get_data_type(number), lanes)
        zero, last_row = vector(None), builder.sub(rows, I64(1))
        pairs = []
        for i in map(I64, range(DOT_ROWS)):  # Spare rows repeat the last.
            row = builder.select(builder.icmp_signed("<", i, rows), i, last_row)
            sides = (left, left_down), (right, right_down)
            pairs.append([builder.add(base, builder.mul(row, down)) for base, down in sides])
        # The same places in the next rows of whichever side is the matrix.
        is_left = builder.icmp_signed("!=", left_down, I64(0))
        gap = builder.mul(builder.select(is_left, left_down, right_down), I64(DOT_ROWS))
        coming = [builder.add(builder.select(is_left, *pair), gap) for pair in pairs]
        leaves, totals, errors = (
            [cgutils.alloca_once_value(builder, zero) for _ in pairs] for _ in range(3)
        )

        def multiply_add(offset: Any, mask: Any = None) -> None:
            for pair, leaf in zip(pairs, leaves, strict=True):
                places = [pointer_to(builder, vector, row, offset) for row in pair]
                factors = [builder.load(place, align=size) for place in places]
                if mask is not None:
                    factors = [builder.select(mask, zero, factor) for factor in factors]
                name, terms = f"llvm.fmuladd.v{lanes}f{8 * size}", [*factors, builder.load(leaf)]
                builder.store(call_external(builder, name, vector, terms), leaf)

        def accumulate() -> None:
            for leaf, total, error in zip(leaves, totals, errors, strict=True):
                before = builder.load(total)
                corrected = builder.fsub(builder.load(leaf), builder.load(error))
                after = builder.fadd(before, corrected)
                lost = builder.fsub(builder.fsub(after, before), corrected)
                # After an infinity the compensation is NaN, which must not reach the total.
                is_finite = builder.fcmp_ordered("==", builder.fsub(lost, lost), zero)
                builder.store(builder.select(is_finite, lost, zero), error)
                builder.store(after, total)
                builder.store(zero, leaf)

        nbytes, leaf_bytes = builder.mul(depth, I64(size)), LEAF * spec.vector_bytes
        leaves_end = builder.and_(nbytes, I64(-leaf_bytes))
        vectors_end = builder.and_(nbytes, I64(-spec.vector_bytes))
        with cgutils.for_range_slice(builder, I64(0), leaves_end, I64(leaf_bytes)) as (start, _):
            for offset in range(0, leaf_bytes, spec.vector_bytes):
                multiply_add(at := builder.add(start, I64(offset)))
                for row in coming if spec.fetches_ahead and offset % CACHE_LINE == 0 else ():
                    emit_prefetch(builder, pointer_to(builder, I8, row, at), level=2)
            accumulate()
        step = I64(spec.vector_bytes)
        with cgutils.for_range_slice(builder, leaves_end, vectors_end, step) as (start, _):
            multiply_add(start)
        # The last vector steps back, and leaves out the lanes that were counted.
        counted = builder.sub(I64(lanes), builder.and_(depth, I64(lanes - 1)))
        multiply_add(builder.sub(nbytes, step), lanes_below(builder, counted, lanes, size))
        accumulate()
        sums = [_fold(builder, builder.load(total)) for total in totals]
        return context.make_tuple(builder, result, sums)

    signature = result(*[WORD] * 6)
    return intrinsic(lambda _, left, left_down, right, right_down, rows, depth: (signature, lower))


def build(spec: DotSpec) -> Function:
    sum_rows, store, read_frame = _row_summer(spec), storer(spec.dtype), tuple_loader(6)

    @kernel
    def dot(frame: int, rows: int, depth: int) -> int:
        """`depth` is at least a vector's lanes."""
        out, left, right, out_down, left_down, right_down = read_frame(frame, 0)
        for top in range(0, rows, DOT_ROWS):
            count = min(DOT_ROWS, rows - top)
            sums = sum_rows(
                left + top * left_down,
                left_down,
                right + top * right_down,
                right_down,
                count,
                depth,
            )
            for i in range(DOT_ROWS):
                if i < count:
                    store(out, (top + i) * out_down, sums[i])
        return 0

    return dot
