"""The public classes: their constructors, their index arrays, and indexing."""

import operator
from collections.abc import Iterator
from typing import Any

from ..._api.creation.basic import asarray
from ..._core.array import NDArray
from ..._ir import dtypes
from ..._ir.dtypes import DType
from ..._ir.errors import UnsupportedError
from ..._ops import gathering, nonzeros, on_host
from ..._runtime.device import Device, DeviceLike, as_device
from . import _entering, _selecting
from ._arithmetic import SparseArithmetic
from ._base import CLASSES, SparseBase, is_scipys, is_scipys_matrix
from ._pattern import Extents, Rows
from ._positions import filled


def issparse(x: Any) -> bool:
    """Whether this is a sparse array of ours, or a sparse array or matrix of SciPy's."""
    return isinstance(x, SparseBase) or is_scipys(x)


def device_for(given: Any, device: DeviceLike | None = None) -> Device:
    """The one asked for, or else that of our arrays among the arguments, or the default one."""
    if device is None:
        device = _first_device(given, depth=2)
    if not on_host.is_built_in(found := as_device(device)):
        raise UnsupportedError(f"{found} has no kernels for sparse arrays")
    return found


def _first_device(given: Any, depth: int) -> Device | None:
    if isinstance(given, (NDArray, SparseBase)):
        return given.device
    if not depth or not isinstance(given, (tuple, list)):
        return None
    # A long list is of numbers, which are not worth a look.
    parts = given if isinstance(given, tuple) or depth == 2 else ()
    return next(filter(None, (_first_device(part, depth - 1) for part in parts[:64])), None)


def _is_integer(value: Any) -> bool:
    is_index = hasattr(value, "__index__") and not isinstance(value, bool)
    return is_index and not getattr(value, "ndim", 0)


class sparray(SparseArithmetic):
    """The base of `csr_array`, `csc_array` and `coo_array`.

    Each takes a dense array, a sparse array of ours or SciPy's, a shape, or `(data, (rows,
    columns))`. The compressed formats also take `(data, indices, indptr)`. Indices are checked,
    copied and sorted, and duplicates are added. Unless `copy`, the values may be shared.
    """

    has_sorted_indices = True

    def __init__(
        self,
        arg1: Any,
        shape: Any = None,
        dtype: Any = None,
        copy: bool = False,
        *,
        maxprint: int | None = None,
        device: DeviceLike | None = None,
    ) -> None:
        extents = None if shape is None else _entering.as_extents(shape)
        element = None if dtype is None else _entering.check_dtype(dtypes.as_dtype(dtype))
        target, by_columns = device_for(arg1, device), self.format == "csc"
        if is_scipys(arg1):
            arg1 = _from_scipy(arg1, target)
        if isinstance(arg1, SparseBase):
            made = arg1.to_device(target).asformat(self.format)
            made = made.astype(element or made.dtype, copy=copy)
            self._hold(made._stored, made._is_transposed)
        elif isinstance(arg1, tuple):
            self._hold(self._from_tuple(arg1, extents, element, copy, target), by_columns)
        else:
            matrix = asarray(arg1, element, device=target)
            if not matrix.ndim:
                raise ValueError("a sparse array cannot be made from a scalar")
            self._hold(_entering.from_dense(matrix.T if by_columns else matrix), by_columns)
        if extents not in (None, self.shape):
            raise ValueError(f"inconsistent shapes {extents} and {self.shape}")

    def _from_tuple(
        self, given: Any, shape: Extents | None, dtype: DType | None, copy: bool, device: Device
    ) -> Rows:
        step = -1 if self.format == "csc" else 1
        if all(map(_is_integer, given)):
            return Rows.empty(_entering.as_extents(given[::step]), dtype or dtypes.FLOAT64, device)
        if len(given) != 2 and (len(given) != 3 or self.format == "coo"):
            error = TypeError if self.format == "coo" else ValueError
            raise error(f"{self.format}_array cannot be made from a tuple of {len(given)} items")
        data = _entering.as_values(given[0], dtype, device, copy)
        if len(given) == 2:
            return _entering.from_triples(data, given[1], shape, step < 0)
        stored = shape and (shape[::-1] if step < 0 else shape)
        return _entering.from_compressed(data, given[1], given[2], stored)

    @property
    def has_canonical_format(self) -> bool:
        """True, except for coordinates that are in the order of the columns."""
        return self.format != "coo" or not self._is_transposed

    def sum_duplicates(self) -> None:
        """There never are any. This only puts coordinates in the order of the rows."""
        if not self.has_canonical_format:
            self._hold(self._oriented(), False)

    def _key(self, item: Any, extent: int) -> range | NDArray | None:
        """What a slice, a mask or a vector of integers selects along an axis."""
        if isinstance(item, slice):
            return range(extent)[item]
        if item is None or item is ... or issparse(item):
            return None
        chosen = gathering.as_index_array(item, self.device).to_device(self.device)
        if chosen.ndim != 1:
            return None
        if chosen.dtype == dtypes.BOOL:
            if chosen.size != extent:
                raise IndexError(f"a mask of length {chosen.size} does not fit {extent} elements")
            return nonzeros.flatnonzero(chosen)
        if chosen.size and not -extent <= int(chosen.min()) <= int(chosen.max()) < extent:
            raise IndexError(f"an index is out of range for an axis of length {extent}")
        return chosen.astype(dtypes.INT64) % max(extent, 1)

    def _element(self, *indices: Any) -> NDArray:
        places = []
        for index, extent in zip(map(operator.index, indices), self.shape, strict=True):
            if not -extent <= index < extent:
                raise IndexError(f"index {index} is out of range for an axis of length {extent}")
            places.append(filled((1,), index % extent, self._pattern.dtype, self.device))
        return _selecting.elements(self._stored, *places[:: -1 if self._is_transposed else 1])[0]

    def __getitem__(self, key: Any) -> Any:
        """An element, or some rows and columns. A result of one dimension is left to SciPy."""
        items = key if isinstance(key, tuple) else (key, slice(None))
        if len(items) != 2:
            return self._in_scipy("__getitem__", key)
        if all(map(_is_integer, items)):
            return self._element(*items)
        rows, columns = map(self._key, items, self.shape)
        if rows is None or columns is None or range not in (type(rows), type(columns)):
            return self._in_scipy("__getitem__", key)
        if self._is_transposed:
            rows, columns = columns, rows
        part = _selecting.select_columns(_selecting.select_rows(self._stored, rows), columns)
        return self._made(self.format, part, self._is_transposed)

    def __setitem__(self, key: Any, value: Any) -> None:
        self._change_in_scipy("__setitem__", key, value)

    def __iter__(self) -> Iterator[Any]:
        return self._in_scipy("__iter__")


class _Compressed(sparray):
    @property
    def indices(self) -> NDArray:
        """Each entry's column in CSR, or its row in CSC. It is a read-only copy."""
        return self._pattern.shown("indices")

    @property
    def indptr(self) -> NDArray:
        """Where each row's entries start in CSR, or each column's in CSC. It is read-only."""
        return self._pattern.shown("indptr")

    def sort_indices(self) -> None:
        """Do nothing, since they always are sorted."""

    def sorted_indices(self) -> Any:
        """A copy."""
        return self.copy()


class csr_array(_Compressed):
    """Compressed sparse rows, the fastest format for `A @ x`. See `sparray` for the arguments."""

    format = "csr"


class csc_array(_Compressed):
    """Compressed sparse columns, the fastest for `x @ A`. See `sparray` for the arguments."""

    format = "csc"


class coo_array(sparray):
    """A row and a column for each entry. See `sparray` for the arguments."""

    format = "coo"

    @property
    def row(self) -> NDArray:
        """Each entry's row. It is a read-only copy."""
        return self._pattern.shown("indices" if self._is_transposed else "rows")

    @property
    def col(self) -> NDArray:
        """Each entry's column. It is a read-only copy."""
        return self._pattern.shown("rows" if self._is_transposed else "indices")

    @property
    def coords(self) -> tuple[NDArray, NDArray]:
        """`row` and `col`."""
        return self.row, self.col


CLASSES.update(csr=csr_array, csc=csc_array, coo=coo_array)


def _from_scipy(theirs: Any, device: Device) -> sparray:
    """The values are copied, since SciPy may later reorder its own in place."""
    _entering.check_dimensions(theirs.ndim)
    if theirs.format in ("csr", "csc"):
        arrays = theirs.data, theirs.indices, theirs.indptr
        return CLASSES[theirs.format](arrays, theirs.shape, copy=True, device=device)
    listed = theirs.tocoo()
    return coo_array(
        (listed.data, (listed.row, listed.col)), theirs.shape, copy=True, device=device
    )


def adopted(value: Any, device: Device) -> Any:
    """Our array for one of SciPy's. Its matrices stay, since their `*` is another product."""
    if is_scipys(value) and not is_scipys_matrix(value):
        is_supported = value.format in CLASSES and value.ndim == 2 and on_host.is_built_in(device)
        if is_supported and value.dtype in dtypes.SUPPORTED:
            return CLASSES[value.format](value, device=device)
    return value
