"""The elementwise kernel for transposed operands, which are densest along different axes.

A block covers a tile. Its threads go along the columns, except that they read a transposed input
along the rows and transpose it in shared memory, so that every access to global memory is
coalesced. An operand's strides are the offset of the tile's corner and the steps down and across.

A thread's *place* describes the tile from its corner: the rows and columns that are left, the first
column that exists (zero or less), the first output's address and its step down, both in elements,
and the axis that divides by the number of columns.
"""

from functools import cache
from typing import Any

import numpy as np

from ..._codegen.target import Function
from ..._ir.dtypes import DType
from .access import divider, index_type, locator, words
from .elementwise import inputs_reader, thread_function
from .primitives import (
    address_of,
    cuda,
    device,
    guarded_loader,
    guarded_storer,
    pointers,
    scalar_reader,
    shared_allocator,
    shared_loader,
    shared_storer,
    unrolled,
)
from .specs import THREADS, Access, Tile, TiledSpec


@cache
def _line_finder(length: int) -> Function:
    """Return `find(k)`: the line of a thread's k-th element, and its place along that line."""
    shift = length.bit_length() - 1

    @device
    def find(k: int) -> tuple[Any, Any]:
        thread = cuda.threadIdx.x
        return np.int32((thread >> shift) + k * (THREADS >> shift)), np.int32(thread & (length - 1))

    return find


@cache
def _cell_finder(tile: Tile, wide: bool) -> Function:
    """Return `cell(k, place)`: the row and column of a thread's k-th result, and if it exists."""
    height, mask = tile.rows, max(tile.skew - 1, 0)
    index, divide, find = index_type(wide), divider(wide), _line_finder(tile.columns)

    @device
    def in_rows(k: int, place: Any) -> tuple[Any, Any, bool]:
        rows, columns, first_column, corner, pitch, _ = place
        row, column = find(k)
        if mask:
            column = np.int32(column - ((corner + row * pitch) & mask))
            return row, column, (row < rows) & (column < columns) & (column >= first_column)
        return row, column, (row < rows) & (column < columns)

    @device
    def in_one_run(k: int, place: Any) -> tuple[Any, Any, Any]:
        rows, columns, _, corner, _, column_axis = place
        number = np.int32(cuda.threadIdx.x + k * THREADS - (corner & mask))
        inside = (number >= 0) & (number < np.int32(min(rows, height) * columns))
        row, column = divide(index(number) if inside else index(0), column_axis)
        return np.int32(row), np.int32(column), inside

    return in_one_run if tile.is_one_run else in_rows


@cache
def _reader(dtype: DType, access: Access, tile: Tile, wide: bool) -> Function:
    count, index = tile.rows * tile.columns // THREADS, index_type(wide)
    load, read_scalar, cell = guarded_loader(dtype), scalar_reader(dtype), _cell_finder(tile, wide)
    if access == "scalar":
        return unrolled(device(lambda k, operand, strides, place: (read_scalar(operand),)), count)
    if access == "transposed":
        return _transposing_reader(dtype, tile, wide)

    @device
    def fetch(k: int, address: int, strides: Any, place: Any) -> Any:
        (corner, down, across), (row, column, inside) = strides, cell(k, place)
        return (load(address + corner + index(row * down + column * across), inside),)

    return unrolled(fetch, count)


def _transposing_reader(dtype: DType, tile: Tile, wide: bool) -> Function:
    index, load, cell = index_type(wide), guarded_loader(dtype), _cell_finder(tile, wide)
    margin = 0 if tile.is_one_run else tile.skew  # Skewed rows reach back this far.
    in_columns, pitch = _line_finder(tile.rows), tile.rows + 1  # A row's banks then differ.
    allocate = shared_allocator(dtype, (margin + tile.columns) * pitch)
    put, get = shared_storer(dtype), shared_loader(dtype, 1)

    @device
    def fetch(k: int, address: int, strides: Any, place: Any) -> Any:
        (corner, down, across), (line, row) = strides, in_columns(k)
        column = np.int32(line - margin)
        inside = (row < place[0]) & (column < place[1]) & (column >= place[2])
        return load(address + corner + index(row * down + column * across), inside)

    @device
    def stage(k: int, shared: Any, values: Any) -> int:
        line, row = in_columns(k)
        put(shared, np.int32(line * pitch + row), values[k])
        return 0

    @device
    def collect(k: int, shared: Any, place: Any) -> Any:
        row, column, _ = cell(k, place)
        return get(shared, np.int32((column + margin) * pitch + row))

    staged = tile.rows * (margin + tile.columns) // THREADS
    fetch_all, stage_all = unrolled(fetch, staged), unrolled(stage, staged)
    collect_all = unrolled(collect, tile.rows * tile.columns // THREADS)

    @device
    def read(arguments: Any) -> Any:
        shared, values = allocate(), fetch_all(arguments)
        cuda.syncthreads()  # Inputs of one dtype take turns in the same array.
        stage_all((shared, values))
        cuda.syncthreads()
        return collect_all((shared, arguments[2]))

    return read


@cache
def _writer(dtype: DType, access: Access, tile: Tile, wide: bool) -> Function:
    index, store, cell = index_type(wide), guarded_storer(dtype), _cell_finder(tile, wide)

    @device
    def write(k: int, address: int, strides: Any, place: Any, values: Any) -> int:
        (corner, down, across), (row, column, inside) = strides, cell(k, place)
        store(address + corner + index(row * down + column * across), inside, values[k][0])
        return 0

    return unrolled(write, tile.rows * tile.columns // THREADS)


def build(spec: TiledSpec) -> tuple[Any, tuple[Any, ...]]:
    expression, height, width, wide = spec.expression, spec.tile.rows, spec.tile.columns, spec.wide
    kinds = [_writer] * len(expression.outputs) + [_reader] * len(expression.inputs)
    dtypes = expression.output_dtypes + expression.inputs
    accessors = [
        make(dtype, access, spec.tile, wide)
        for make, dtype, access in zip(kinds, dtypes, spec.accesses, strict=True)
    ]
    outputs = len(expression.outputs)
    read = inputs_reader(outputs, *accessors[outputs:])
    apply = thread_function(expression, accessors[:outputs], read, 1, height * width // THREADS)
    index, divide, locate = index_type(wide), divider(wide), locator(spec.rank, wide)
    to_elements = dtypes[0].itemsize.bit_length() - 1

    @device
    def in_tile(i: int, axes: Any, tile_strides: Any, strides: Any) -> tuple[int, int, int]:
        return locate(index(cuda.blockIdx.x), axes, tile_strides[i]), strides[i][0], strides[i][1]

    all_in_tile = unrolled(in_tile, len(accessors))

    @cuda.jit
    def tiled(
        rows: int, column_axis: Any, axes: Any, tile_strides: Any, strides: Any, operands: Any
    ) -> None:
        rest, tile_column = divide(index(cuda.blockIdx.x), axes[0])
        _, tile_row = divide(rest, axes[1])
        steps, bases = all_in_tile((axes, tile_strides, strides)), pointers(operands)
        place = (
            index(rows - tile_row * height),
            index(column_axis[0] - tile_column * width),
            index(-tile_column * width),
            np.int32((address_of(bases[0]) + steps[0][0]) >> to_elements),
            np.int32(steps[0][1] >> to_elements),
            column_axis,
        )
        apply(bases, steps, place)

    return tiled, (
        *(words(wide), words(wide, 3), words(wide, spec.rank, 3)),
        *(words(wide, len(accessors), spec.rank), words(wide, len(accessors), 2)),
    )
