"""The elementwise kernel for operands whose dense axes cross, such as a transposed copy.

A block covers a tile. Its threads go along the columns, except that they read a crossed input
along the rows and turn it in shared memory, so that every access to global memory is coalesced.
A thread's place is `(axes, rows, columns)`, with the extents that are left from the tile's corner.
"""

from functools import cache
from typing import Any

import numpy as np

from ..._codegen.target import Function
from ..._logic.dtypes import DType
from .access import divider, index_type, locator, operand_types, words
from .elementwise import thread_function
from .primitives import (
    cuda,
    device,
    guarded_loader,
    scalar_reader,
    shared_allocator,
    shared_loader,
    shared_storer,
    storer,
    unrolled,
)
from .specs import THREADS, Access, TiledSpec


@cache
def _cell_finder(length: int) -> Function:
    """Return `cell(k)`: the line of a thread's k-th element, and its place along that line."""
    shift = length.bit_length() - 1

    @device
    def cell(k: int) -> tuple[Any, Any]:
        thread = cuda.threadIdx.x
        return np.int32((thread >> shift) + k * (THREADS >> shift)), np.int32(thread & (length - 1))

    return cell


@cache
def _reader(
    dtype: DType, access: Access, height: int, width: int, rank: int, wide: bool
) -> Function:
    count, index, locate = height * width // THREADS, index_type(wide), locator(rank, wide)
    load, read_scalar = guarded_loader(dtype), scalar_reader(dtype)
    in_rows, in_columns = _cell_finder(width), _cell_finder(height)
    is_crossed = access == "crossed"
    if access == "scalar":
        return unrolled(device(lambda k, operand, strides, place: (read_scalar(operand),)), count)

    @device
    def fetch(k: int, address: int, strides: Any, place: Any) -> Any:
        (axes, rows, columns), (tile_strides, (down, across)) = place, strides
        corner = address + locate(index(cuda.blockIdx.x), axes, tile_strides)
        if is_crossed:
            column, row = in_columns(k)
        else:
            row, column = in_rows(k)
        inside = (row < rows) & (column < columns)
        return (load(corner + index(row * down + column * across), inside),)

    fetch_all = unrolled(fetch, count)
    if not is_crossed:
        return fetch_all

    pitch = height + 1  # So that a row's elements are in different banks.
    allocate = shared_allocator(dtype, width * pitch)
    put, get = shared_storer(dtype), shared_loader(dtype, 1)

    @device
    def stage(k: int, tile: Any, values: Any) -> int:
        column, row = in_columns(k)
        put(tile, np.int32(column * pitch + row), values[k][0])
        return 0

    @device
    def collect(k: int, tile: Any) -> Any:
        row, column = in_rows(k)
        return get(tile, np.int32(column * pitch + row))

    stage_all, collect_all = unrolled(stage, count), unrolled(collect, count)

    @device
    def read(arguments: Any) -> Any:
        tile, values = allocate(), fetch_all(arguments)
        cuda.syncthreads()  # Inputs of one dtype take turns in the same array.
        stage_all((tile, values))
        cuda.syncthreads()
        return collect_all((tile,))

    return read


@cache
def _writer(
    dtype: DType, access: Access, height: int, width: int, rank: int, wide: bool
) -> Function:
    index, locate = index_type(wide), locator(rank, wide)
    store, in_rows = storer(dtype), _cell_finder(width)

    @device
    def write(k: int, address: int, strides: Any, place: Any, values: Any) -> int:
        (axes, rows, columns), (tile_strides, (down, across)) = place, strides
        corner = address + locate(index(cuda.blockIdx.x), axes, tile_strides)
        row, column = in_rows(k)
        if (row < rows) & (column < columns):
            store(corner + index(row * down + column * across), values[k][0])
        return 0

    return unrolled(write, height * width // THREADS)


def build(spec: TiledSpec) -> tuple[Any, tuple[Any, ...]]:
    expression, height, width, wide = spec.expression, spec.rows, spec.columns, spec.wide
    kinds = [_writer] * len(expression.outputs) + [_reader] * len(expression.inputs)
    dtypes = expression.output_dtypes + expression.inputs
    accessors = [
        make(dtype, access, height, width, spec.rank, wide)
        for make, dtype, access in zip(kinds, dtypes, spec.accesses, strict=True)
    ]
    apply = thread_function(expression, accessors, 1, height * width // THREADS)
    index, divide = index_type(wide), divider(wide)
    pair_up = unrolled(device(lambda i, first, second: (first[i], second[i])), len(accessors))

    @cuda.jit
    def tiled(
        rows: int, columns: int, axes: Any, tile_strides: Any, strides: Any, operands: Any
    ) -> None:
        rest, tile_column = divide(index(cuda.blockIdx.x), axes[0])
        _, tile_row = divide(rest, axes[1])
        place = axes, index(rows - tile_row * height), index(columns - tile_column * width)
        apply(operands, pair_up((tile_strides, strides)), place)

    return tiled, (
        *(words(wide), words(wide), words(wide, spec.rank, 3)),
        *(words(wide, len(accessors), spec.rank), words(wide, len(accessors), 2)),
        operand_types(spec.accesses),
    )
