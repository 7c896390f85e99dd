"""The innermost step of a matrix product, as LLVM vector code that keeps a tile in registers."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ..._codegen.lowering import call_external, value_type
from ..._codegen.target import Function
from ..._logic import dtypes
from .memory import I8, I32, I64, WORD, emit_prefetch, pointer_to
from .specs import MatmulSpec


def tile_multiplier(spec: MatmulSpec) -> Function:
    """Return `multiply(depth, left_panel, right_panel, tile, row_stride, add)`.

    It stores the product of two packed panels in a tile of the result, or adds it. It sees
    complex panels as real ones, and `depth` counts real numbers.
    """
    dtype = dtypes.component(spec.summed)
    size, lanes = dtype.itemsize, spec.vector_bytes // dtype.itemsize
    rows, vectors = range(spec.tile_rows), range(spec.tile_vectors)

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        depth, left, right, tile, row_stride, adding = arguments
        scalar = context.get_data_type(value_type(dtype))
        vector = ir.VectorType(scalar, lanes)
        zero = ir.Constant(vector, None)
        add = {"f": builder.fadd, "b": builder.or_}.get(dtype.kind, builder.add)

        def at(kind: Any, base: Any, index: Any, stride: int, offset: int) -> Any:
            return pointer_to(
                builder, kind, base, builder.add(builder.mul(index, I64(stride)), I64(offset))
            )

        def multiply_add(x: Any, y: Any, total: Any) -> Any:
            if dtype.kind == "f":
                name = f"llvm.fmuladd.v{lanes}f{8 * size}"
                return call_external(builder, name, vector, [x, y, total])
            return add((builder.and_ if dtype.kind == "b" else builder.mul)(x, y), total)

        for i in rows:  # Fetch the tile while the loop runs.
            for offset in range(0, len(vectors) * spec.vector_bytes + 1, 64):
                emit_prefetch(builder, at(I8, tile, row_stride, i, max(offset - 1, 0)))

        sums = {(i, j): cgutils.alloca_once_value(builder, zero) for i in rows for j in vectors}
        right_row = len(vectors) * spec.vector_bytes
        with cgutils.for_range(builder, depth) as loop:
            ys = [
                builder.load(
                    at(vector, right, loop.index, right_row, j * spec.vector_bytes), align=size
                )
                for j in vectors
            ]
            for i in rows:
                x = builder.load(at(scalar, left, loop.index, len(rows) * size, i * size))
                spread = builder.shuffle_vector(
                    builder.insert_element(zero, x, I32(0)),
                    zero,
                    ir.Constant(ir.VectorType(I32, lanes), None),
                )
                for j in vectors:
                    builder.store(multiply_add(spread, ys[j], builder.load(sums[i, j])), sums[i, j])

        with builder.if_else(adding) as branches:
            for branch, is_adding in zip(branches, (True, False), strict=True):
                with branch:
                    for (i, j), slot in sums.items():
                        target = at(vector, tile, row_stride, i, j * spec.vector_bytes)
                        value = builder.load(slot)
                        if is_adding:
                            value = add(value, builder.load(target, align=size))
                        builder.store(value, target, align=size)
        return context.get_dummy_value()

    signature = types.void(WORD, WORD, WORD, WORD, WORD, types.boolean)
    return intrinsic(lambda _, depth, left, right, tile, row_stride, add: (signature, lower))


def byte_copier(nbytes: int) -> Function:
    """Return `copy(target, source)`, as whole vectors and with no test for overlap."""
    chunk = ir.VectorType(I8, nbytes)

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        target, source = (pointer_to(builder, chunk, address, I64(0)) for address in arguments)
        builder.store(builder.load(source, align=1), target, align=1)
        return context.get_dummy_value()

    return intrinsic(lambda _, target, source: (types.void(WORD, WORD), lower))
