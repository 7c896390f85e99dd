"""Where a sparse matrix has entries. Every format is a pattern of rows, or of its transpose."""

from typing import NamedTuple, TypeAlias

from ..._core import execute, views
from ..._core.array import NDArray
from ..._ir.dtypes import DType
from ..._jit.composite import Composite
from ..._ops import nonzeros, sorting
from ..._planning import sparse as planning
from ..._runtime.device import Device
from ._positions import filled, index_dtype, owners_of, stable_order, take

Extents: TypeAlias = tuple[int, int]


class Pattern(Composite):
    """Distinct entries in range, sorted by row and then by column. Matrices share patterns.

    Kernels trust these arrays. So nothing ever writes them, and a user sees only copies.
    """

    _parts = ("shape", "indices")
    _memos = (
        *("_indptr", "_rows", "_transposition", "_vector_tiles", "_column_tiles"),
        *("_shown_indices", "_shown_indptr", "_shown_rows"),
    )

    def __init__(
        self,
        shape: Extents,
        indices: NDArray,
        *,
        indptr: NDArray | None = None,
        rows: NDArray | None = None,
    ) -> None:
        """Either of `indptr` and `rows` will do. With `rows`, a huge shape takes no memory."""
        dtype = index_dtype(*shape, indices.size)
        self.shape, self.indices = shape, indices.astype(dtype, "C", copy=False)
        self._indptr, self._rows = (
            None if x is None else x.astype(dtype, "C", copy=False) for x in (indptr, rows)
        )
        self._transposition: tuple[Pattern, NDArray] | None = None
        self._vector_tiles = self._column_tiles = None
        self._shown_indices = self._shown_indptr = self._shown_rows = None

    @property
    def size(self) -> int:
        return self.indices.size

    @property
    def dtype(self) -> DType:
        return self.indices.dtype

    @property
    def device(self) -> Device:
        return self.indices.device

    @property
    def indptr(self) -> NDArray:
        if self._indptr is None:
            every_row = execute.iota(self.shape[0] + 1, self.dtype, self.device)
            self._indptr = sorting.searchsorted(self.rows, every_row).astype(self.dtype, copy=False)
        return self._indptr

    @property
    def rows(self) -> NDArray:
        """Each entry's row."""
        if self._rows is None:
            self._rows = owners_of(self.indptr, self.size).astype(self.dtype, copy=False)
        return self._rows

    @property
    def transposition(self) -> tuple["Pattern", NDArray]:
        """The pattern of the transpose, and for each of its entries the position of ours."""
        if self._transposition is None:
            self._transposition = grouped(self.shape[::-1], self.indices, self.rows)
        return self._transposition

    def tiles(self, is_for_vector: bool) -> tuple[NDArray, int]:
        """The table of tiles for a product with a dense array, and their length."""
        name, length = "_vector_tiles", planning.VECTOR_TILE
        if not is_for_vector:
            name, length = "_column_tiles", planning.column_tile(self.shape, self.size, self.device)
        if getattr(self, name) is None:
            call = planning.tiles_call(self.indptr._layout, self.size, length)
            setattr(self, name, execute.run(call, (self.indptr, 0)))
        return getattr(self, name), length

    def shown(self, name: str) -> NDArray:
        """A read-only view would not do: its flag can be set, and other libraries ignore it."""
        if getattr(self, memo := f"_shown_{name}") is None:
            setattr(self, memo, views.read_only(getattr(self, name).copy()))
        return views.read_only(getattr(self, memo))

    def locate(self, rows: NDArray, columns: NDArray) -> tuple[NDArray, NDArray]:
        """For each place in range: how many entries come before it, and whether one is there."""
        rows, columns = (x.astype(self.dtype, copy=False) for x in (rows, columns))
        call = planning.locate_call(rows._layout, columns._layout)
        return execute.run(call, (self.indptr, self.indices, rows, columns))

    def subset(self, positions: NDArray) -> "Pattern":
        """`positions` are in ascending order."""
        indices = take(self.indices, positions)
        if self._rows is not None:
            return Pattern(self.shape, indices, rows=take(self._rows, positions))
        return Pattern(self.shape, indices, indptr=sorting.searchsorted(positions, self.indptr))

    def to_device(self, device: Device) -> "Pattern":
        name, array = ("rows", self.rows) if self._indptr is None else ("indptr", self._indptr)
        return Pattern(
            self.shape, self.indices.to_device(device), **{name: array.to_device(device)}
        )


def grouped(shape: Extents, rows: NDArray, columns: NDArray) -> tuple[Pattern, NDArray]:
    """The pattern of entries that are in order within each row, and where each one came from."""
    order = stable_order(rows, shape[0])
    pattern = Pattern(shape, take(columns, order), rows=take(rows, order))
    return pattern, order.astype(pattern.dtype, copy=False)


class Rows(NamedTuple):
    """A matrix, as a pattern and the values of its entries."""

    pattern: Pattern
    data: NDArray

    @classmethod
    def empty(cls, shape: Extents, dtype: DType, device: Device) -> "Rows":
        nothing = filled((0,), 0, index_dtype(*shape), device)
        return cls(Pattern(shape, nothing, rows=nothing), filled((0,), 0, dtype, device))

    @classmethod
    def grouped(cls, shape: Extents, rows: NDArray, columns: NDArray, data: NDArray) -> "Rows":
        pattern, order = grouped(shape, rows, columns)
        return cls(pattern, take(data, order))

    def transposed(self) -> "Rows":
        pattern, order = self.pattern.transposition
        return Rows(pattern, take(self.data, order))

    def where(self, is_kept: NDArray) -> "Rows":
        positions = nonzeros.flatnonzero(is_kept)
        return Rows(self.pattern.subset(positions), take(self.data, positions))

    def without_zeros(self) -> "Rows":
        return self if self.data.all() else self.where(self.data != 0)
