"""The product of tiles of a sparse matrix and a dense matrix of floats."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ...._codegen.lowering import call_external, value_type
from ...._codegen.source import Source
from ...._codegen.target import Function
from ..memory import I8, I64, WORD, emit_prefetch, loader, pointer_to, tuple_loader, words_at
from ..sparse_specs import PanelProductSpec
from ..specs import CACHE_LINE
from ..target import TARGET, inlined, kernel
from ..vectors import broadcast

LEAF_ENTRIES = 32  # That are summed by themselves, since shorter chains round less.
AHEAD = 12  # The entries by which the dense rows are fetched early.


def _leaf_summer(spec: PanelProductSpec) -> Function:
    """Return `add_leaf(target, is_first, given, start, stop)`, for one panel."""
    size, index_size, number = (
        spec.dtype.itemsize,
        spec.index_dtype.itemsize,
        value_type(spec.dtype),
    )
    source = Source(TARGET, "values, k")
    stored = source.call(loader(spec.stored), "values", f"k * {spec.stored.itemsize}")
    load_value = source.finish(source.convert(stored, spec.stored, spec.dtype))

    @intrinsic
    def add_leaf(typing: Any, target: Any, is_first: Any, given: Any, start: Any, stop: Any) -> Any:
        callee = typing.resolve_value_type(load_value)
        called = callee.get_call_type(typing, (WORD, WORD), {})

        def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            target, is_first, given, start, stop = arguments
            indices, values, factor, pitch, last = cgutils.unpack_tuple(builder, given)
            vector = ir.VectorType(context.get_data_type(number), spec.width)
            total = cgutils.alloca_once(builder, vector)
            builder.store(vector(None), total)

            def row_offset(k: Any) -> Any:
                kind, at = ir.IntType(8 * index_size), builder.mul(k, I64(index_size))
                index = builder.load(pointer_to(builder, kind, indices, at))
                return builder.mul(builder.sext(index, I64), pitch)

            with cgutils.for_range_slice(builder, start, stop, I64(1)) as (k, _):
                later = builder.add(k, I64(AHEAD))
                coming = row_offset(builder.select(builder.icmp_signed("<", later, last), later, k))
                for line in range(0, spec.width * size, CACHE_LINE):
                    at = builder.add(coming, I64(line))
                    emit_prefetch(builder, pointer_to(builder, I8, factor, at))
                value = context.get_function(callee, called)(builder, [values, k])
                row = builder.load(pointer_to(builder, vector, factor, row_offset(k)), align=size)
                terms = [broadcast(builder, value, spec.width), row, builder.load(total)]
                name = f"llvm.fmuladd.v{spec.width}f{8 * size}"
                builder.store(call_external(builder, name, vector, terms), total)
            place = pointer_to(builder, vector, target, I64(0))
            with builder.if_then(builder.not_(is_first), likely=False):
                before = builder.load(place, align=size)
                builder.store(builder.fadd(before, builder.load(total)), total)
            builder.store(builder.load(total), place, align=size)
            return context.get_dummy_value()

        return types.void(WORD, types.boolean, types.UniTuple(WORD, 5), WORD, WORD), lower

    return add_leaf


def build(spec: PanelProductSpec) -> Function:
    add_leaf, read_arguments, read_tile = _leaf_summer(spec), tuple_loader(8), tuple_loader(4)
    load_index, index_size = loader(spec.index_dtype), spec.index_dtype.itemsize
    panel_bytes = spec.width * spec.dtype.itemsize

    @inlined
    def sum_row(target: int, given: Any, start: int, stop: int) -> None:
        indices, values, factor, pitch, end = given
        for offset in range(0, pitch, panel_bytes):
            at = min(offset, pitch - panel_bytes)  # The last panel steps back.
            panel = indices, values, factor + at, pitch, end
            for first in range(start, max(stop, start + 1), LEAF_ENTRIES):
                add_leaf(target + at, first == start, panel, first, min(first + LEAF_ENTRIES, stop))

    @kernel
    def panel_product(arguments: int, first_tile: int, end_tile: int) -> int:
        table, out, carries, tiles, indptr, indices, values, factor = read_arguments(arguments, 0)
        pitch, last = words_at(table)[0], words_at(tiles)[2 * end_tile + 1]
        given = indices, values, factor, pitch, last
        for tile in range(first_tile, end_tile):
            first_row, start, end_row, end = read_tile(tiles, 2 * tile)
            for row in range(first_row, end_row):
                stop = load_index(indptr, (row + 1) * index_size)
                sum_row(out + row * pitch, given, start, stop)
                start = stop
            if start < end:
                sum_row(carries + tile * pitch, given, start, end)
        return 0

    return panel_product
