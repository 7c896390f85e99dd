"""What selects a kernel of sparse matrices."""

from ..._ir.dtypes import DType
from .specs import CACHE_LINE, Spec

BITMAP_LEVELS = 3  # Each has a bit for every word of the one below.


class VectorProductSpec(Spec):
    dtype: DType
    stored: DType
    index_dtype: DType


class PanelProductSpec(Spec):
    """A sparse matrix times a dense one, of which a *panel* of columns is summed in registers."""

    dtype: DType
    stored: DType
    index_dtype: DType
    width: int


class RowLengthSpec(Spec):
    index_dtype: DType


class RowProductSpec(Spec):
    dtype: DType
    index_dtype: DType


def bitmap_bytes(columns: int) -> list[int]:
    """Each level's, from the finest."""
    levels = range(1, BITMAP_LEVELS + 1)
    return [CACHE_LINE * ((columns >> (6 * level + 3)) + 1) for level in levels]
