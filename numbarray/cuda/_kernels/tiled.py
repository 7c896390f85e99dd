"""The elementwise kernel for operands whose dense axes cross, such as a transposed copy.

A block covers a tile. Its threads go along the columns, except that they read a crossed input
along the rows and turn it in shared memory, so that every access to global memory is coalesced.
A thread's place is the rows and columns that are left from the tile's corner, and an operand's
strides are the corner's offset and the steps down and across.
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
    guarded_storer,
    scalar_reader,
    shared_allocator,
    shared_loader,
    shared_storer,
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
def _reader(dtype: DType, access: Access, height: int, width: int, wide: bool) -> Function:
    count, index = height * width // THREADS, index_type(wide)
    load, read_scalar = guarded_loader(dtype), scalar_reader(dtype)
    in_rows, in_columns = _cell_finder(width), _cell_finder(height)
    is_crossed = access == "crossed"
    if access == "scalar":
        return unrolled(device(lambda k, operand, strides, place: (read_scalar(operand),)), count)

    @device
    def fetch(k: int, address: int, strides: Any, place: Any) -> Any:
        (rows, columns), (corner, down, across) = place, strides
        if is_crossed:
            column, row = in_columns(k)
        else:
            row, column = in_rows(k)
        inside = (row < rows) & (column < columns)
        return (load(address + corner + index(row * down + column * across), inside),)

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
def _writer(dtype: DType, access: Access, height: int, width: int, wide: bool) -> Function:
    index, store, in_rows = index_type(wide), guarded_storer(dtype), _cell_finder(width)

    @device
    def write(k: int, address: int, strides: Any, place: Any, values: Any) -> int:
        (rows, columns), (corner, down, across) = place, strides
        row, column = in_rows(k)
        inside = (row < rows) & (column < columns)
        store(address + corner + index(row * down + column * across), inside, values[k][0])
        return 0

    return unrolled(write, height * width // THREADS)


def build(spec: TiledSpec) -> tuple[Any, tuple[Any, ...]]:
    expression, height, width, wide = spec.expression, spec.rows, spec.columns, spec.wide
    kinds = [_writer] * len(expression.outputs) + [_reader] * len(expression.inputs)
    dtypes = expression.output_dtypes + expression.inputs
    accessors = [
        make(dtype, access, height, width, wide)
        for make, dtype, access in zip(kinds, dtypes, spec.accesses, strict=True)
    ]
    apply = thread_function(expression, accessors, 1, height * width // THREADS)
    index, divide, locate = index_type(wide), divider(wide), locator(spec.rank, wide)

    @device
    def in_tile(i: int, axes: Any, tile_strides: Any, strides: Any) -> tuple[int, int, int]:
        return locate(index(cuda.blockIdx.x), axes, tile_strides[i]), strides[i][0], strides[i][1]

    all_in_tile = unrolled(in_tile, len(accessors))

    @cuda.jit
    def tiled(
        rows: int, columns: int, axes: Any, tile_strides: Any, strides: Any, operands: Any
    ) -> None:
        rest, tile_column = divide(index(cuda.blockIdx.x), axes[0])
        _, tile_row = divide(rest, axes[1])
        place = index(rows - tile_row * height), index(columns - tile_column * width)
        apply(operands, all_in_tile((axes, tile_strides, strides)), place)

    return tiled, (
        *(words(wide), words(wide), words(wide, spec.rank, 3)),
        *(words(wide, len(accessors), spec.rank), words(wide, len(accessors), 2)),
        operand_types(spec.accesses),
    )
