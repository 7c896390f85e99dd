"""What a sparse array holds, and its conversions."""

import importlib
import importlib.util
import sys
from functools import partial
from typing import Any, ClassVar, Self

from ..._api.array.host import get
from ..._core import convert
from ..._core.array import NDArray
from ..._ir import dtypes
from ..._ir.dtypes import DType
from ..._jit.composite import Composite
from ..._ops import on_host
from ..._runtime.device import Device, DeviceLike, as_device
from .. import _fallback
from . import _entering
from ._pattern import Extents, Pattern, Rows
from ._positions import filled, put

CLASSES: dict[str, Any] = {}  # By format.


def scipys_sparse() -> Any:
    if importlib.util.find_spec("scipy") is None:
        raise ModuleNotFoundError("this needs SciPy's sparse arrays: pip install scipy")
    return importlib.import_module("scipy.sparse")


def is_scipys(value: Any) -> bool:
    """Without SciPy's module, there can be none of its objects."""
    theirs = sys.modules.get("scipy.sparse")
    return theirs is not None and theirs.issparse(value)


def is_scipys_matrix(value: Any) -> bool:
    return is_scipys(value) and sys.modules["scipy.sparse"].isspmatrix(value)


class SparseBase(_fallback.HasCounterpart, Composite):
    """Entries in canonical order, by rows or else by columns."""

    _parts = ("_pattern", "_data", "_is_transposed")
    _pattern: Pattern  # That of the transpose, if `_is_transposed`.
    _data: NDArray
    _is_transposed: bool
    format: ClassVar[str]
    ndim = 2
    __hash__ = None  # type: ignore[assignment]
    __array_priority__ = 10.1  # So NumPy's operators leave the work to the sparse operand.

    @staticmethod
    def _made(format: str, stored: Rows, is_transposed: bool = False) -> Any:
        """An array of the format, from its own rows or from those of its transpose."""
        if format != "coo" and is_transposed != (format == "csc"):
            stored, is_transposed = stored.transposed(), not is_transposed
        made = object.__new__(CLASSES[format])
        made._hold(stored, is_transposed)
        return made

    def _hold(self, stored: Rows, is_transposed: bool) -> None:
        self._pattern, self._is_transposed = stored.pattern, is_transposed
        self._data = stored.data

    @property
    def _stored(self) -> Rows:
        data = self._data
        if data.shape != self._pattern.indices.shape or not data._layout.c_contiguous:
            raise ValueError(f"data was resized or reshaped in place, to shape {data.shape}")
        return Rows(self._pattern, data)

    def _oriented(self, is_transposed: bool = False) -> Rows:
        """The rows of the array, or of its transpose."""
        return self._stored if is_transposed == self._is_transposed else self._stored.transposed()

    def _coordinates(self) -> tuple[NDArray, NDArray]:
        rows, columns = self._pattern.rows, self._pattern.indices
        return (columns, rows) if self._is_transposed else (rows, columns)

    def _with_data(self, data: NDArray, format: str | None = None) -> Any:
        _entering.check_dtype(data.dtype)
        stored = Rows(self._pattern, data.astype(data.dtype, "C", copy=False))
        return self._made(format or self.format, stored, self._is_transposed)

    @property
    def shape(self) -> Extents:
        """The numbers of rows and columns."""
        return self._pattern.shape[::-1] if self._is_transposed else self._pattern.shape

    @property
    def dtype(self) -> DType:
        """The type of the values."""
        return self._data.dtype

    @property
    def device(self) -> Device:
        """The device that holds the entries."""
        return self._data.device

    @property
    def nnz(self) -> int:
        """The number of entries, with those whose value is zero."""
        return self._pattern.size

    size = nnz

    @property
    def data(self) -> NDArray:
        """The entries' values. They can be written, or replaced by as many others."""
        return self._data

    @data.setter
    def data(self, given: Any) -> None:
        values = _entering.as_values(convert.on_device(given, None, self.device), None, self.device)
        if values.size != self.nnz:
            raise ValueError(f"data needs {self.nnz} values, got {values.size}")
        self._data = values

    @property
    def T(self) -> Any:
        """The transpose, which shares the values."""
        format = {"csr": "csc", "csc": "csr"}.get(self.format, self.format)
        return self._made(format, self._stored, not self._is_transposed)

    mT = T

    def transpose(self, axes: Any = None, copy: bool = False) -> Any:
        """The transpose. That of a CSR array is a CSC array, so no entry moves."""
        if axes is not None and tuple(axes) != (1, 0):
            raise ValueError(f"a sparse array's axes can only be swapped, got axes={axes!r}")
        return self.T.copy() if copy else self.T

    def copy(self) -> Self:
        """An array with values of its own."""
        return self._with_data(self._stored.data.copy())

    def astype(self, dtype: Any, casting: Any = "unsafe", copy: bool = True) -> Self:
        """The same entries in another dtype."""
        data = self._stored.data.astype(dtypes.as_dtype(dtype), casting=casting, copy=copy)
        return self if data is self._data else self._with_data(data)

    def to_device(self, device: DeviceLike) -> Self:
        """The array on another device, or itself if it is there."""
        if (target := as_device(device)) is self.device:
            return self
        stored = Rows(self._pattern.to_device(target), self._stored.data.to_device(target))
        return self._made(self.format, stored, self._is_transposed)

    def asformat(self, format: str | None, copy: bool = False) -> Any:
        """Convert to "csr", "csc" or "coo". Any other format gives one of SciPy's arrays."""
        if format is None or format == self.format:
            return self.copy() if copy else self
        if format not in CLASSES:
            return self._in_scipy("asformat", format)
        made = self._made(format, self._stored, self._is_transposed)
        return made.copy() if copy and made._data is self._data else made

    def tocsr(self, copy: bool = False) -> Any:
        """Convert to compressed sparse rows."""
        return self.asformat("csr", copy)

    def tocsc(self, copy: bool = False) -> Any:
        """Convert to compressed sparse columns."""
        return self.asformat("csc", copy)

    def tocoo(self, copy: bool | None = None) -> Any:
        """Convert to coordinates. As in SciPy, another format's values are copied by default."""
        return self.asformat("coo", self.format != "coo" if copy is None else copy)

    def toarray(self, order: str | None = None, out: Any = None) -> NDArray:
        """The dense array. By default it is in Fortran order only if this is a CSC array."""
        if out is not None and order is not None:
            raise ValueError("give order or out, not both")
        if out is not None and (out.shape, out.dtype) != (self.shape, self.dtype):
            raise ValueError(f"out must be {self.dtype} of shape {self.shape}")
        if order not in (None, "C", "F", "c", "f"):
            raise ValueError(f"order must be 'C' or 'F', got {order!r}")
        is_fortran = self.format == "csc" if order is None else order in "Ff"
        result = filled(self.shape[:: -1 if is_fortran else 1], 0, self.dtype, self.device)
        result = put(result.T if is_fortran else result, self._stored.data, *self._coordinates())
        if out is None:
            return result
        out[...] = result
        return out

    todense = toarray

    def _arrays(self) -> tuple[Any, ...]:
        """What the constructor of this format takes."""
        if self.format == "coo":
            return self._stored.data, self._coordinates()
        return self._stored.data, self._pattern.indices, self._pattern.indptr

    def get(self) -> Any:
        """A copy on the host, as SciPy's array of the same format."""
        data, *structure = self._arrays()
        indices = (tuple(map(get, structure[0])),) if self.format == "coo" else map(get, structure)
        kind = getattr(scipys_sparse(), f"{self.format}_array")
        return kind((get(data), *indices), shape=self.shape)

    _to_scipy = get

    def _in_scipy(self, method: str, *arguments: Any, **options: Any) -> Any:
        def call(theirs: Any, *arguments: Any, **options: Any) -> Any:
            return getattr(theirs, method)(*arguments, **options)

        name = f"{self.format}_array.{method}"
        return _fallback.through_scipy(name, call, (self, *arguments), options)

    def _change_in_scipy(self, method: str, *arguments: Any, **options: Any) -> None:
        def change(theirs: Any, *arguments: Any, **options: Any) -> Any:
            getattr(theirs, method)(*arguments, **options)
            return theirs

        name = f"{self.format}_array.{method}"
        changed = _fallback.through_scipy(name, change, (self, *arguments), options)
        changed = changed.to_device(self.device)
        self._hold(changed._stored, changed._is_transposed)

    def __getattr__(self, name: str) -> Any:
        """A method that only SciPy's array has runs there."""
        if not name.startswith("_") and importlib.util.find_spec("scipy"):
            kind = getattr(scipys_sparse(), f"{self.format}_array")
            if callable(getattr(kind, name, None)):
                is_in_place = name in ("resize", "setdiag")
                return partial(self._change_in_scipy if is_in_place else self._in_scipy, name)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __reduce__(self) -> tuple[Any, ...]:
        """Only the public constructor is named, so any release can open and check a pickle."""
        data, *structure = self._arrays()
        copies = on_host.mapped(lambda x: x.copy(), tuple(structure))
        return type(self), ((data, *copies), self.shape)

    def __repr__(self) -> str:
        entries = f"{self.nnz} stored element{'s' * (self.nnz != 1)}"
        kind = f"{self.format}_array of {self.dtype}"
        return f"<{kind}, shape {self.shape}, {entries}, on {self.device}>"

    def __len__(self) -> int:
        raise TypeError("a sparse array's length is ambiguous: use nnz or shape[0]")

    def __bool__(self) -> bool:
        if self.shape != (1, 1):
            raise ValueError("the truth value of an array of several elements is ambiguous")
        return bool(self._data.any())
