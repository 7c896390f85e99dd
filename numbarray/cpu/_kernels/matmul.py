"""The loop kernel for a block of a matrix product: packing and cache blocking, as in BLIS.

Packing converts dtypes and absorbs strides, so one microkernel serves every layout. A complex
product runs on the real one: a left element is packed as the two columns (re, im), and a right
element as the two rows (re, im) and (-im, re).
"""

from ..._codegen.source import scalar_function
from ..._codegen.target import Function
from ..._logic import dtypes
from ..._logic.expression import ExpressionBuilder, conversion
from ..._scalar.primitives import Scalar
from .memory import loader, stack_allocator, storer, tuple_loader
from .microkernel import byte_copier, tile_multiplier
from .specs import MatmulSpec
from .target import TARGET, inlined, kernel

PACKED_TOGETHER = 8  # Rows of the right matrix; a few at a time keeps both sides sequential.


def _left_packer(spec: MatmulSpec) -> Function:
    result, dtype, _ = spec.dtypes
    load, convert = loader(dtype), scalar_function(TARGET, conversion(dtype, result, spec.summed))
    part = dtypes.component(spec.summed)
    store, zero, height = storer(part), spec.summed.type(0), spec.tile_rows
    size, step = part.itemsize, height * spec.summed.itemsize

    if spec.parts == 2:

        @inlined
        def put(panel: int, offset: int, value: Scalar) -> None:
            store(panel, offset, value.real)
            store(panel, offset + height * size, value.imag)

    else:
        put = store

    @kernel
    def pack(panel: int, source: int, rows: int, depth: int, down: int, across: int) -> None:
        for top in range(0, rows, height):
            if top + height <= rows:
                for k in range(depth):
                    for i in range(height):
                        value = convert(load(source, i * down + k * across))
                        put(panel, k * step + i * size, value)
            else:  # The last panel is padded with zeros.
                for k in range(depth):
                    for i in range(height):
                        inside = top + i < rows
                        value = convert(load(source, i * down + k * across)) if inside else zero
                        put(panel, k * step + i * size, value)
            panel += depth * step
            source += height * down

    return pack


def _right_packer(spec: MatmulSpec) -> Function:
    result, _, dtype = spec.dtypes
    load, convert = loader(dtype), scalar_function(TARGET, conversion(dtype, result, spec.summed))
    store, zero, width = storer(spec.summed), spec.summed.type(0), spec.tile_columns
    size = spec.summed.itemsize
    step = width * size * spec.parts
    is_plain = dtype == spec.summed and dtype.kind in "iuf"
    copy_row = byte_copier(step)

    if spec.parts == 2:
        store_part = storer(dtypes.component(spec.summed))

        @inlined
        def put(panel: int, offset: int, value: Scalar) -> None:
            store(panel, offset, value)
            store_part(panel, offset + width * size, -value.imag)
            store_part(panel, offset + width * size + size // 2, value.real)

    else:
        put = store

    @kernel
    def pack(panels: int, source: int, columns: int, depth: int, down: int, across: int) -> None:
        for first in range(0, depth, PACKED_TOGETHER):
            last = min(depth, first + PACKED_TOGETHER)
            for left in range(0, columns, width):
                panel, start = panels + left // width * depth * step, source + left * across
                if is_plain and across == size and left + width <= columns:
                    for k in range(first, last):
                        copy_row(panel + k * step, start + k * down)
                    continue
                inside = min(width, columns - left)
                for k in range(first, last):
                    for j in range(inside):
                        put(panel, k * step + j * size, convert(load(start, k * down + j * across)))
                    for j in range(inside, width):
                        put(panel, k * step + j * size, zero)

    return pack


def _block_multiplier(spec: MatmulSpec) -> Function:
    multiply_tile, height, width = tile_multiplier(spec), spec.tile_rows, spec.tile_columns
    size, parts = spec.summed.itemsize, spec.parts
    load, store = loader(spec.summed, "output"), storer(spec.summed)
    allocate_edge = stack_allocator(height * width * size)
    builder = ExpressionBuilder(spec.summed, spec.summed)
    add = scalar_function(TARGET, builder.finish(builder.apply("add", (0, 1), spec.summed)))

    @kernel
    def multiply(
        out: int,
        down: int,
        left: int,
        right: int,
        rows: int,
        depth: int,
        columns: int,
        adding: bool,
    ) -> None:
        edge = allocate_edge()
        for column in range(0, columns, width):
            b = right + column * depth * size * parts
            for row in range(0, rows, height):
                a, tile = left + row * depth * size, out + row * down + column * size
                if row + height <= rows and column + width <= columns:
                    multiply_tile(depth * parts, a, b, tile, down, adding)
                    continue
                multiply_tile(depth * parts, a, b, edge, width * size, False)
                for i in range(min(height, rows - row)):
                    for j in range(min(width, columns - column)):
                        value, at = load(edge, (i * width + j) * size), i * down + j * size
                        store(tile, at, add(value, load(tile, at)) if adding else value)

    return multiply


def build(spec: MatmulSpec) -> Function:
    pack_left, pack_right, multiply = (
        _left_packer(spec),
        _right_packer(spec),
        _block_multiplier(spec),
    )
    block_rows, block_depth, block_columns = spec.block_rows, spec.block_depth, spec.block_columns
    staged, size = spec.staged, spec.summed.itemsize
    load_sum, store_result = loader(spec.summed, "output"), storer(spec.dtypes[0])
    narrow = scalar_function(TARGET, conversion(spec.summed, spec.dtypes[0]))
    read = tuple_loader(5)

    @kernel
    def matmul(frame: int, rows: int, columns: int) -> int:
        out, left, right, parameters, packed_left = read(frame, 0)
        out_down, left_down, _, _, _ = read(frame, 5)
        out_across, _, right_across, _, _ = read(frame, 10)
        depth, left_across, right_down, right_offset, stage_offset = read(parameters, 0)
        packed_right = packed_left + right_offset
        sums, down = (packed_left + stage_offset, columns * size) if staged else (out, out_down)

        for column in range(0, columns, block_columns):
            width = min(block_columns, columns - column)
            for k in range(0, depth, block_depth):
                deep = min(block_depth, depth - k)
                source = right + k * right_down + column * right_across
                pack_right(packed_right, source, width, deep, right_down, right_across)
                for row in range(0, rows, block_rows):
                    height = min(block_rows, rows - row)
                    source = left + row * left_down + k * left_across
                    pack_left(packed_left, source, height, deep, left_down, left_across)
                    block = sums + row * down + column * size
                    multiply(block, down, packed_left, packed_right, height, deep, width, k > 0)
        if staged:
            for row in range(rows):
                for column in range(columns):
                    value = narrow(load_sum(sums, row * down + column * size))
                    store_result(out, row * out_down + column * out_across, value)
        return 0

    return matmul
