"""The product of tiles of a sparse matrix and a vector: the item function, with prefetches.

Fetching the vector's elements early halves the time where columns are scattered, and costs a
quarter more where each row is like the last, as in a stencil. So each tile is sampled first. Both
ways give the same bits.
"""

from typing import Any

from ...._codegen.items.sparse import Hints, build_tile_product, index_loader
from ...._codegen.target import Function
from ...._ir.items import ItemFunction
from ..batch import PLAIN_KIT
from ..memory import prefetch, tuple_loader, words_at
from ..sparse_specs import VectorProductSpec
from ..target import inlined, kernel

STREAM_AHEAD, COLUMN_AHEAD = 256, 48  # In entries.
SAMPLES, NEAR_COLUMNS = 4, 32


def _tile_function(spec: VectorProductSpec, is_scattered: bool) -> Function:
    index, size = index_loader(PLAIN_KIT, spec.index_dtype), spec.dtype.itemsize
    index_size, stored_size = spec.index_dtype.itemsize, spec.stored.itemsize

    @inlined
    def fetch_streams(given: Any, k: int) -> None:
        prefetch(given[0] + (k + STREAM_AHEAD) * index_size, 0, 1)
        prefetch(given[1] + (k + STREAM_AHEAD) * stored_size, 0, 1)

    @inlined
    def fetch_column(given: Any, k: int) -> None:
        if is_scattered:
            prefetch(given[2] + index(given[0], k + COLUMN_AHEAD) * size, 0, 1)

    function = ItemFunction("tile_product", spec.dtype, (spec.stored, spec.index_dtype))
    item = build_tile_product(PLAIN_KIT, function, Hints(fetch_streams, fetch_column))
    return kernel(lambda operands: item(operands, (size,), 0, 0))


def build(spec: VectorProductSpec) -> Function:
    regular, scattered = _tile_function(spec, False), _tile_function(spec, True)
    index, size = index_loader(PLAIN_KIT, spec.index_dtype), spec.dtype.itemsize
    read_arguments, read_tile = tuple_loader(8), tuple_loader(4)

    @inlined
    def is_scattered(indptr: int, indices: int, first_row: int, end_row: int) -> bool:
        """Whether the first rows, which are in the cache by now, have middles far apart."""
        near = 0
        for row in range(first_row, min(first_row + SAMPLES, end_row - 1)):
            start, middle, stop = index(indptr, row), index(indptr, row + 1), index(indptr, row + 2)
            distance = index(indices, (middle + stop) >> 1) - index(indices, (start + middle) >> 1)
            near += abs(distance) <= NEAR_COLUMNS
        return 2 * near < SAMPLES

    @kernel
    def vector_product(arguments: int, first_tile: int, end_tile: int) -> int:
        """The words are the number of tiles, and whether the second cache holds the vector."""
        table, out, carries, tiles, indptr, indices, values, factor = read_arguments(arguments, 0)
        entries, is_cached = words_at(tiles)[2 * words_at(table)[0] + 1], words_at(table)[1]
        for tile in range(first_tile, end_tile):
            first_row, _, end_row, end = read_tile(tiles, 2 * tile)
            own = out, carries + tile * size, tiles + 16 * tile, indptr, indices, values, factor
            may_look_ahead = not is_cached and end + COLUMN_AHEAD < entries
            if may_look_ahead and is_scattered(indptr, indices, first_row, end_row):
                scattered(own)
            else:
                regular(own)
        return 0

    return vector_product
