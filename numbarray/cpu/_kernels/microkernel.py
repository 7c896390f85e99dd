"""The innermost step of a matrix product, as LLVM vector code that keeps a tile in registers."""

from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ..._codegen.lowering import call_external, value_type
from ..._codegen.target import Function
from .memory import I8, I32, I64, WORD, emit_prefetch, pointer_to
from .specs import CACHE_LINE, TileSpec
from .vectors import broadcast, lanes_below

ROW_STEP = 2  # Tiles come in even heights only, which halves the code. A spare row is a repeat.


class _Arguments(NamedTuple):
    out: Any
    out_down: Any
    left: Any  # Its rows are dense, as are the others'.
    left_down: Any
    right: Any
    right_down: Any
    rows: Any
    depth: Any
    columns: Any
    adding: Any  # Whether the product is added to the tile, instead of stored there.
    upcoming: Any  # A row of the left matrix to fetch meanwhile.


def _emit_tile(
    builder: Any, spec: TileSpec, scalar: Any, given: _Arguments, height: int, width: int, mask: Any
) -> None:
    """Multiply `height` rows by `width` vectors, of which the last has the lanes in `mask`."""
    kind, size = spec.dtype.kind, spec.dtype.itemsize
    vector = ir.VectorType(scalar, spec.lanes)
    zero = ir.Constant(vector, None)
    suffix = f"v{spec.lanes}{'f' if kind == 'f' else 'i'}{8 * size}"
    add = {"f": builder.fadd, "b": builder.or_}.get(kind, builder.add)

    def multiply_add(x: Any, y: Any, total: Any) -> Any:
        if kind == "f":
            return call_external(builder, f"llvm.fmuladd.{suffix}", vector, [x, y, total])
        return add((builder.and_ if kind == "b" else builder.mul)(x, y), total)

    def load(row: Any, j: int) -> Any:
        pointer = pointer_to(builder, vector, row, I64(j * spec.vector_bytes))
        if mask is None or j < width - 1:
            return builder.load(pointer, align=1)
        arguments = [pointer, I32(1), mask, zero]
        return call_external(builder, f"llvm.masked.load.{suffix}.p0", vector, arguments)

    def store(row: Any, j: int, value: Any) -> None:
        pointer = pointer_to(builder, vector, row, I64(j * spec.vector_bytes))
        if mask is None or j < width - 1:
            builder.store(value, pointer, align=1)
        else:
            arguments = [value, pointer, I32(1), mask]
            call_external(builder, f"llvm.masked.store.{suffix}.p0", ir.VoidType(), arguments)

    numbers = [*map(I64, range(height - 1)), builder.sub(given.rows, I64(1))]
    outs = [builder.add(given.out, builder.mul(i, given.out_down)) for i in numbers]
    lefts = [builder.add(given.left, builder.mul(i, given.left_down)) for i in numbers]
    for out in outs:  # Fetch the tile while the loop runs.
        for offset in range(0, width * spec.vector_bytes + 1, CACHE_LINE):
            emit_prefetch(builder, pointer_to(builder, I8, out, I64(max(offset - 1, 0))))

    places = [(i, j) for i in range(height) for j in range(width)]
    sums = {place: cgutils.alloca_once_value(builder, zero) for place in places}
    with cgutils.for_range(builder, given.depth) as loop:
        along = builder.mul(loop.index, I64(size))
        emit_prefetch(builder, pointer_to(builder, I8, given.upcoming, along), level=2)
        right = builder.add(given.right, builder.mul(loop.index, given.right_down))
        ys = [load(right, j) for j in range(width)]
        for i, left in enumerate(lefts):
            x = broadcast(
                builder, builder.load(pointer_to(builder, scalar, left, along)), spec.lanes
            )
            for j, y in enumerate(ys):
                builder.store(multiply_add(x, y, builder.load(sums[i, j])), sums[i, j])

    # Every load comes before any store, since the last row may be a repeat.
    with builder.if_then(builder.icmp_signed("!=", given.adding, I64(0))):
        for i, j in places:
            builder.store(add(builder.load(sums[i, j]), load(outs[i], j)), sums[i, j])
    for i, j in places:
        store(outs[i], j, builder.load(sums[i, j]))


def tile_multiplier(spec: TileSpec) -> Function:
    """Return `multiply(arguments)`, for a tuple with the fields of `_Arguments`.

    It has a loop for each size of tile, so edges waste little. Without masks, it reads and writes
    whole vectors even where `columns` ends inside one.
    """

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        given = _Arguments(*cgutils.unpack_tuple(builder, arguments[0]))
        scalar = context.get_data_type(value_type(spec.dtype))

        def index_of_last(count: Any, step: int) -> Any:
            return builder.udiv(builder.sub(count, I64(1)), I64(step))

        # A mask costs an arithmetic slot on some processors, so whole tiles go without.
        sizes = [
            (height, width, spec.masked)
            for height in range(ROW_STEP, spec.rows + 1, ROW_STEP)
            for width in range(1, spec.vectors + 1)
        ] + [(spec.rows, spec.vectors, False)] * spec.masked
        last_vector = index_of_last(given.columns, spec.lanes)
        choice = builder.mul(index_of_last(given.rows, ROW_STEP), I64(spec.vectors))
        choice = builder.add(choice, last_vector)
        is_whole = builder.and_(
            builder.icmp_signed(">", given.rows, I64(spec.rows - ROW_STEP)),
            builder.icmp_signed("==", given.columns, I64(spec.vectors * spec.lanes)),
        )
        done = builder.append_basic_block()
        switch = builder.switch(builder.select(is_whole, I64(len(sizes) - 1), choice), done)
        for number, (height, width, masked) in enumerate(sizes):
            block = builder.append_basic_block()
            switch.add_case(I64(number), block)
            builder.position_at_end(block)
            rest = builder.sub(given.columns, I64((width - 1) * spec.lanes))
            mask = lanes_below(builder, rest, spec.lanes, spec.dtype.itemsize) if masked else None
            _emit_tile(builder, spec, scalar, given, height, width, mask)
            builder.branch(done)
        builder.position_at_end(done)
        return context.get_dummy_value()

    signature = types.void(types.UniTuple(WORD, len(_Arguments._fields)))
    return intrinsic(lambda _, arguments: (signature, lower))
