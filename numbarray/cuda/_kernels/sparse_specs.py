"""What selects a kernel of sparse matrices."""

from dataclasses import dataclass

from ..._ir.dtypes import DType
from .specs import Role, Spec

_ARRAY: tuple[Role, ...] = ("array",)


@dataclass(frozen=True)
class VectorProductSpec(Spec):
    """A block takes a tile of a sparse matrix, times a vector."""

    dtype: DType
    stored: DType
    index_dtype: DType
    entries: int  # The most in a tile.

    @property
    def roles(self) -> tuple[Role, ...]:
        return _ARRAY * 7

    @property
    def writes(self) -> tuple[int, ...]:
        return 0, 1


@dataclass(frozen=True)
class RowMergeSpec(Spec):
    """Some lanes of a warp make a row of a product of two sparse matrices, or only count it."""

    dtype: DType | None
    index_dtype: DType
    lanes: int

    @property
    def roles(self) -> tuple[Role, ...]:
        return _ARRAY * (5 if self.dtype is None else 9)

    @property
    def writes(self) -> tuple[int, ...]:
        return (0,) if self.dtype is None else (0, 1)
