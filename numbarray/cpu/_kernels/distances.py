"""The loop kernel for the distances between two sets of points, a tile of registers at a time.

A block of the second set is packed into panels as wide as a tile, in which a vector holds one
coordinate of neighbouring points. It stays in the cache while the first set passes over it.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ..._codegen import metrics
from ..._codegen.target import Function
from ..._ir.dtypes import FLOAT64
from .atomics import fence
from .distance_specs import DistanceSpec
from .float_vectors import ON_VECTORS, Vector
from .memory import I32, I64, WORD, loader, pointer_to, stack_allocator, storer, tuple_loader
from .target import inlined, kernel
from .vectors import broadcast

# The result, the two sets, the weights, the exponent, the words and the thread's panels.
OPERANDS = 7
DOUBLE = ir.DoubleType()


def _tile_measurer(spec: DistanceSpec) -> Function:
    """Return `measure(outs, points, (step, panel, depth, weights, exponent, is_streamed))`.

    The first two have an address for each row of the tile.
    """
    accumulate, finish = metrics.steps(ON_VECTORS, spec.metric)
    kind, places = ir.VectorType(DOUBLE, spec.lanes), range(spec.vectors)

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        outs, points, rest = (cgutils.unpack_tuple(builder, x) for x in arguments)
        step, panel, depth, weights, exponent_address, is_streamed = rest

        def repeated(base: Any, offset: Any) -> Vector:
            value = builder.load(pointer_to(builder, DOUBLE, base, offset), align=8)
            return Vector(builder, broadcast(builder, value, spec.lanes))

        def vector_at(base: Any, j: int) -> Any:
            return pointer_to(builder, kind, base, I64(j * spec.vector_bytes))

        exponent, weight = repeated(exponent_address, I64(0)), Vector(builder, kind(1.0))
        totals = [[cgutils.alloca_once_value(builder, kind(None)) for _ in places] for _ in outs]
        with cgutils.for_range(builder, depth) as loop:
            row = builder.add(panel, builder.mul(loop.index, I64(8 * spec.columns)))
            others = [Vector(builder, builder.load(vector_at(row, j), align=8)) for j in places]
            if spec.metric.is_weighted:
                weight = repeated(weights, builder.mul(loop.index, I64(8)))
            for point, slots in zip(points, totals, strict=True):
                own = repeated(point, builder.mul(loop.index, step))
                for other, slot in zip(others, slots, strict=True):
                    total = Vector(builder, builder.load(slot))
                    builder.store(accumulate(total, own, other, weight, exponent).value, slot)

        results = [
            (vector_at(out, j), finish(Vector(builder, builder.load(slots[j])), exponent).value)
            for out, slots in zip(outs, totals, strict=True)
            for j in places
        ]
        with builder.if_else(builder.icmp_signed("!=", is_streamed, I64(0))) as (streamed, plain):
            with streamed:
                for pointer, value in results:
                    store = builder.store(value, pointer, align=spec.vector_bytes)
                    store.set_metadata("nontemporal", builder.module.add_metadata([I32(1)]))
            with plain:
                for pointer, value in results:
                    builder.store(value, pointer, align=8)
        return context.get_dummy_value()

    addresses = types.UniTuple(WORD, spec.rows)
    signature = types.void(addresses, addresses, types.UniTuple(WORD, 6))
    return intrinsic(lambda _, outs, points, rest: (signature, lower))


def build(spec: DistanceSpec) -> Function:
    height, width, row_bytes, streams = spec.rows, spec.columns, 8 * spec.columns, spec.streams
    measure, allocate_edge = _tile_measurer(spec), stack_allocator(height * row_bytes)
    alignment = spec.vector_bytes
    read_frame, read_words = tuple_loader(OPERANDS), tuple_loader(3)
    load, reload, store = loader(FLOAT64), loader(FLOAT64, "output"), storer(FLOAT64)

    @inlined
    def pack(panels: int, points: int, between: int, step: int, count: int, depth: int) -> None:
        for j in range(count + -count % width):
            panel = panels + j // width * depth * row_bytes + j % width * 8
            point = points + min(j, count - 1) * between
            for k in range(depth):
                store(panel, k * row_bytes, load(point, k * step))

    @inlined
    def four_rows(first: int, down: int, last: int) -> tuple:
        """Rows past the last are repeats of it."""
        return first, first + min(1, last) * down, first + min(2, last) * down, first + last * down

    @kernel
    def distances(frame: int, rows: int, columns: int) -> int:
        out, left, right, weights, exponent, words, panels = read_frame(frame, 0)
        down, across = read_frame(frame, OPERANDS), read_frame(frame, 2 * OPERANDS)
        (depth, left_step, right_step), edge = read_words(words, 0), allocate_edge()
        pack(panels, right, across[2], right_step, columns, depth)
        is_streamed = streams and (out | down[0]) % alignment == 0
        for row in range(0, rows, height):
            last = min(height, rows - row) - 1
            points, panel = four_rows(left + row * down[1], down[1], last), panels
            for column in range(0, columns, width):
                corner, is_whole = out + row * down[0] + column * 8, column + width <= columns
                measure(
                    four_rows(corner, down[0], last) if is_whole else four_rows(edge, row_bytes, 3),
                    points,
                    (left_step, panel, depth, weights, exponent, int(is_streamed & is_whole)),
                )
                if not is_whole:
                    for i in range(last + 1):
                        for j in range(columns - column):
                            store(corner, i * down[0] + j * 8, reload(edge, i * row_bytes + j * 8))
                panel += depth * row_bytes
        if is_streamed:
            fence()  # Such stores are not otherwise ordered with those that tell other threads.
        return 0

    return distances


BUILDERS: dict[Any, Any] = {DistanceSpec: build}
