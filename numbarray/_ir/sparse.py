"""The plans of products with sparse matrices, whose arrays are all compact.

Design note: tiles. A matrix's *path* lists each row's entries and then a mark for the row's end.
Tiles are equal stretches of it, so they are equal work however the entries are spread (Merrill and
Garland's merge path). A table has each tile's first row and first entry, as int64, and a last pair
for the matrix's end. A tile that would begin inside a short row begins with that row instead.

A tile stores the sum of each row that ends in it. What it has of a row that goes on is its *carry*,
and a second launch adds each long row's carries in order. No sum depends on the number of threads.
"""

from typing import NamedTuple

from .dtypes import DType

SHORT_ROW = 32  # The most entries of a row that is never split.
MOST_TILE_ENTRIES = 2048  # In a product with a vector. A GPU's block holds so many terms.
MOST_MERGED = 32  # The entries of a row of the left factor that a GPU's warp can merge.
LEFT_OUT = -1  # In place of the length of a row that a GPU does not merge.


class TileProductPlan(NamedTuple):
    """Operands: the result, the carries, the tiles, indptr, indices, values, the dense factor."""

    dtype: DType  # That of the result and of the dense factor.
    stored: DType  # That of the matrix's values.
    index_dtype: DType
    tiles: int
    tile_length: int
    depth: int  # The rows of the dense factor.
    columns: int


class RowProductPlan(NamedTuple):
    """One of the two passes over the rows of a product of two sparse matrices.

    The first gives the rows' lengths as int64, from indptr and indices of each factor. The second
    gives indices and values, from those four, the result's indptr as int64, and both values.
    """

    dtype: DType | None  # None in the first pass.
    index_dtype: DType
    shape: tuple[int, int]
    entries: int  # Of both factors.
    longest_row: int  # Of the left factor.
