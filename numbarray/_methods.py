"""Gives `NDArray` its methods and operators. `_core/array.pyi` gives their types.

A method that takes what the public function of its name takes is that function.
"""

import itertools
import math
import operator
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np

from ._api.array import host, memory, raw_bytes, values
from ._api.array.flags import Flags
from ._api.array.flat import Flat
from ._api.creation import basic
from ._api.indexing import selecting, taking
from ._api.math import cumulative, products, rounding
from ._api.sorting import ordering, partitions
from ._api.statistics import reductions
from ._core import convert, execute, sharing, transfer, views
from ._core.array import NDArray
from ._exchange import dlpack
from ._fast import fast
from ._interop import guarding, numpy_functions, numpy_ufuncs, pickling, printing
from ._ir import dtypes
from ._ir.layout import as_order, reshaped
from ._ir.shapes import AxesLike, ShapeLike, integers, resolve_unknown
from ._ir.symbols import type_of
from ._ops import deferring, elementwise, indexing, matmul, on_host, shortcuts
from ._planning.elementwise import Casting
from ._runtime.device import DeviceLike, as_device
from .cuda import Stream

API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")


_operator: Any = fast(operands=("other", "b", "exponent"))


def _operators(name: str) -> tuple[Any, Any, Any]:
    plain = shortcuts.binary(name, is_operator=True)
    forward = shortcuts.with_simple_powers(plain) if name == "pow" else plain
    functions = forward, shortcuts.reflected(plain), shortcuts.in_place(name, forward)
    return tuple(map(_operator, functions))


def _product(a: Any, b: Any) -> Any:
    if type(a) is not NDArray or type(b) is not NDArray:
        if any(map(deferring.is_left_to, (a, b))):
            return NotImplemented
        if any(map(deferring.needs_numpy, (a, b))):
            return deferring.through_numpy("matmul", a, b)
    return matmul.matmul(a, b)


class _Methods(NDArray if TYPE_CHECKING else object):  # type: ignore[misc]
    """Only a namespace, which `attach` copies."""

    def __init__(
        self,
        shape: ShapeLike,
        dtype: Any = None,
        buffer: Any = None,
        offset: SupportsIndex = 0,
        strides: ShapeLike | None = None,
        order: str | None = None,
    ) -> None:
        if hasattr(self, "_layout"):
            raise TypeError("an array cannot be initialized again")
        made = basic.construct(shape, dtype, buffer, offset, strides, order)
        self._buffer, self._address = made._buffer, made._address
        self._layout, self._writeable = made._layout, made._writeable
        if isinstance(buffer, NDArray):
            self._base = getattr(buffer, "_base", buffer)

    def _set_shape(self, shape: ShapeLike) -> None:
        layout = reshaped(self._layout, resolve_unknown(integers(shape), self._layout.size))
        if layout is None:
            raise AttributeError(
                f"shape {self.shape} with strides {self.strides} cannot become {shape} in place: "
                "use reshape, which copies"
            )
        self._address  # noqa: B018 (a pending array has its own entry's shape)
        self._layout = layout

    shape = property(
        operator.attrgetter("_layout.shape"),
        _set_shape,
        doc="The length of each axis. Assigning to it reshapes the array in place.",
    )

    @property
    def flags(self) -> Flags:
        """Whether the array is contiguous, aligned and writeable."""
        return Flags(self)

    def setflags(self, write: bool | None = None) -> None:
        """Set `flags.writeable`."""
        if write is not None:
            self.flags.writeable = write

    @property
    def handle(self) -> Any:
        """The whole buffer as flat bytes: a Numba `DeviceNDArray` on CUDA, else NumPy's array."""
        return sharing.handle_of(self)

    # Memory

    base = property(memory.base)
    data = property(host.data)
    ctypes = property(host.ctypes)
    resize = memory.resize_in_place
    byteswap = raw_bytes.byteswap
    getfield = raw_bytes.getfield
    setfield = raw_bytes.setfield
    tofile = raw_bytes.tofile
    dump = raw_bytes.dump
    dumps = raw_bytes.dumps
    get = host.get
    set = host.set

    # Views

    @property
    @fast()
    def T(self) -> NDArray:
        """A view with the axes reversed."""
        return views.permute(self)

    @property
    @fast()
    def mT(self) -> NDArray:
        """A view with the last two axes swapped."""
        return views.swap_last_axes(self)

    @property
    @fast()
    def real(self) -> NDArray:
        """A view of the real parts."""
        return views.part(self, imaginary=False)

    @real.setter
    def real(self, value: Any) -> None:
        self.real[...] = value

    @property
    @fast()
    def imag(self) -> NDArray:
        """A view of the imaginary parts, or read-only zeros if the dtype is real."""
        return views.part(self, imaginary=True)

    @imag.setter
    def imag(self, value: Any) -> None:
        if self.dtype.kind != "c":
            raise TypeError(f"an array of dtype {self.dtype} has no imaginary part to set")
        self.imag[...] = value

    @property
    def flat(self) -> Flat:
        """The elements in C order, to iterate over, index or assign to."""
        return Flat(self)

    @flat.setter
    def flat(self, value: Any) -> None:
        Flat(self)[:] = value

    @fast()
    def transpose(self, *axes: Any) -> NDArray:
        """A view with the axes permuted, by default reversed."""
        return views.permute(self, axes[0] if len(axes) == 1 else axes or None)

    @fast(extents=("shape",))
    def reshape(self, *shape: Any, order: str = "C", copy: bool | None = None) -> NDArray:
        """The same elements in another shape; a view where the strides allow it."""
        if not shape:
            raise TypeError("reshape needs a shape")
        return views.reshape(self, shape[0] if len(shape) == 1 else shape, order, copy)

    @fast()
    def swapaxes(self, axis1: SupportsIndex, axis2: SupportsIndex, /) -> NDArray:
        """A view with two axes swapped."""
        return views.swap_axes(self, axis1, axis2)

    @fast()
    def ravel(self, order: str = "C") -> NDArray:
        """The elements as a vector without gaps; a view if they already lie so."""
        return views.ravel(self, order, copy=False)

    def diagonal(
        self, offset: SupportsIndex = 0, axis1: SupportsIndex = 0, axis2: SupportsIndex = 1
    ) -> NDArray:
        """A read-only view whose last axis is a diagonal, counted upwards from the main one."""
        return views.read_only(views.diagonal(self, offset, axis1, axis2))

    @fast()
    def squeeze(self, axis: AxesLike = None) -> NDArray:
        """A view without axes of length one."""
        return views.squeeze(self, axis)

    view = raw_bytes.view

    __getitem__ = fast(operands=("key",))(indexing.get_item)

    __setitem__ = fast(operands=("key", "value"))(indexing.set_item)

    def __delitem__(self, key: Any) -> None:
        raise ValueError("cannot delete array elements")

    @fast()
    def __len__(self) -> int:
        if not self._layout.shape:
            raise TypeError("len() of a 0-d array")
        return self._layout.shape[0]

    def __iter__(self) -> Iterator[NDArray]:
        if not self._layout.shape:
            raise TypeError("iteration over a 0-d array")
        return map(operator.getitem, itertools.repeat(self), range(len(self)))

    def __contains__(self, value: Any) -> bool:
        equal = self == value
        return isinstance(equal, NDArray) and bool(equal.any())

    # Copies

    def is_compact(self) -> bool:
        """Whether the elements lie in C order without gaps."""
        return self._layout.c_contiguous

    def compact(self) -> NDArray:
        """This array if it is compact, and else a compact copy."""
        return self if self._layout.c_contiguous else execute.copied(self, order="C")

    @fast()
    def copy(self, order: str = "C") -> NDArray:
        """A copy on the same device."""
        return execute.copied(self, order="C" if order is None else order)

    @fast()
    def flatten(self, order: str = "C") -> NDArray:
        """A copy as a vector."""
        return views.ravel(self, order, copy=True)

    @fast()
    def astype(
        self,
        dtype: Any,
        order: str = "K",
        casting: Casting = "unsafe",
        *,
        copy: bool = True,
    ) -> NDArray:
        """A copy with another dtype. With `copy=False`, this array if nothing has to change."""
        target, layout = dtypes.as_dtype(dtype), self._layout
        if casting != "unsafe" and not dtypes.can_cast(layout.dtype, target, casting):
            raise TypeError(f"cannot cast {layout.dtype} to {target} by the rule {casting!r}")
        if not copy and target == layout.dtype:
            c, f = layout.c_contiguous, layout.f_contiguous
            if {"C": c, "F": f, "A": c or f, "K": True}[as_order(order, "K")]:
                return self
        return execute.copied(self, target, order)

    @fast(operands=("value",))
    def fill(self, value: Any) -> None:
        """Set every element to `value`."""
        if type_of(value) not in convert.SCALAR_TYPES and (shape := np.shape(value)):
            raise ValueError(f"fill takes a single value, got shape {shape}")
        self[...] = value

    def to_device(self, device: DeviceLike, /, *, stream: Stream | None = None) -> NDArray:
        """This array if it is on `device` already, and else a copy there, made on `stream`."""
        if stream is not None and not isinstance(stream, Stream):
            raise ValueError(f"stream must be a numbarray.cuda.Stream or None, got {stream!r}")
        target = as_device(device)
        with stream or nullcontext():
            return self if target is self._layout.device else transfer.to_device(self, target)

    def __copy__(self) -> NDArray:
        return execute.copied(self)

    def __deepcopy__(self, memo: object) -> NDArray:
        return execute.copied(self)

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        return pickling.reduce(self, protocol)

    # Values

    item = values.item
    __bool__ = fast()(values.truth)
    __index__ = fast()(values.as_index)
    _as_symbol = values.as_index
    __round__ = values.rounded
    __hash__ = values.hashed
    is_integer = values.of_scalar("is_integer")
    as_integer_ratio = values.of_scalar("as_integer_ratio")
    bit_count = values.of_scalar("bit_count")
    hex = values.of_scalar("hex")
    numerator = values.of_scalar("numerator")
    denominator = values.of_scalar("denominator")

    def tolist(self) -> Any:
        """Nested lists of Python numbers."""
        return transfer.values_of(self).tolist()

    def tobytes(self, order: str = "C") -> bytes:
        """The elements' bytes, without gaps."""
        return transfer.values_of(self.ravel("C" if order in ("K", "k") else order)).tobytes()

    def __bytes__(self) -> bytes:
        return self.tobytes()

    @fast()
    def __int__(self) -> int:
        return values.scalar(self, int)

    @fast()
    def __float__(self) -> float:
        return values.scalar(self, float)

    def __complex__(self) -> complex:
        return complex(values.scalar(self))

    def __trunc__(self) -> int:
        return math.trunc(values.scalar(self))

    def __floor__(self) -> int:
        return math.floor(values.scalar(self))

    def __ceil__(self) -> int:
        return math.ceil(values.scalar(self))

    def __format__(self, spec: str) -> str:
        return format(values.scalar(self), spec) if spec else str(self)

    def __repr__(self) -> str:
        return printing.to_repr(self)

    def __str__(self) -> str:
        return printing.to_str(self)

    # Exchange

    def __array_namespace__(self, /, *, api_version: str | None = None) -> Any:
        if api_version is not None and api_version not in API_VERSIONS:
            raise ValueError(
                f"unknown array API version {api_version!r}: use one of {API_VERSIONS}"
            )
        return sys.modules["numbarray"]

    __array__ = to_numpy = host.as_numpy
    __array_interface__ = property(host.array_interface)
    __buffer__ = host.buffer

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        if isinstance(array, np.ndarray) and not on_host.fits(array):
            return array
        wrapped = convert.asarray(array, None, self.device)
        return wrapped[()] if return_scalar else wrapped

    @property
    def __pandas_priority__(self) -> int:
        # A DataFrame's operators refuse a matrix of ours, so they must leave it to ours. They take
        # a vector, and pandas' operators in place cannot defer.
        if self.ndim < 2:
            raise AttributeError("only a matrix takes precedence over pandas")
        return 5000

    @fast(operands=("inputs",))
    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return numpy_ufuncs.apply_ufunc(ufunc, method, inputs, options)

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        return numpy_functions.apply_function(self, function, types, arguments, options)

    def __dlpack__(
        self,
        /,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        return sharing.to_dlpack(self, stream, max_version, dl_device, copy)

    def __dlpack_device__(self) -> tuple[int, int]:
        return dlpack.device_code(self.device)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return sharing.to_cuda_interface(self, is_export=True)

    @property
    def _launch_interface(self) -> dict[str, Any]:
        return sharing.to_cuda_interface(self, is_export=False)

    # Arithmetic

    __add__, __radd__, __iadd__ = _operators("add")
    __sub__, __rsub__, __isub__ = _operators("subtract")
    __mul__, __rmul__, __imul__ = _operators("multiply")
    __truediv__, __rtruediv__, __itruediv__ = _operators("divide")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators("floor_divide")
    __mod__, __rmod__, __imod__ = _operators("remainder")
    __pow__, __rpow__, __ipow__ = _operators("pow")
    __and__, __rand__, __iand__ = _operators("bitwise_and")
    __or__, __ror__, __ior__ = _operators("bitwise_or")
    __xor__, __rxor__, __ixor__ = _operators("bitwise_xor")
    __lshift__, __rlshift__, __ilshift__ = _operators("bitwise_left_shift")
    __rshift__, __rrshift__, __irshift__ = _operators("bitwise_right_shift")
    __eq__: Any = _operator(shortcuts.binary("equal", is_operator=True))
    __ne__: Any = _operator(shortcuts.binary("not_equal", is_operator=True))
    __lt__ = _operator(shortcuts.binary("less", is_operator=True))
    __le__ = _operator(shortcuts.binary("less_equal", is_operator=True))
    __gt__ = _operator(shortcuts.binary("greater", is_operator=True))
    __ge__ = _operator(shortcuts.binary("greater_equal", is_operator=True))
    __neg__ = _operator(shortcuts.unary("negative"))
    __pos__ = _operator(shortcuts.unary("positive"))
    __abs__ = _operator(shortcuts.unary("abs"))
    __invert__ = _operator(shortcuts.unary("bitwise_invert"))

    def __divmod__(self, other: Any) -> tuple[NDArray, NDArray]:
        return NotImplemented if deferring.is_left_to(other) else (self // other, self % other)

    def __rdivmod__(self, other: Any) -> tuple[NDArray, NDArray]:
        return NotImplemented if deferring.is_left_to(other) else (other // self, other % self)

    @fast()
    def __matmul__(self, other: Any) -> NDArray:
        return _product(self, other)

    @fast()
    def __rmatmul__(self, other: Any) -> NDArray:
        return _product(other, self)

    def __imatmul__(self, other: Any) -> NDArray:
        if isinstance(other, np.ndarray) and deferring.needs_numpy(other):
            return deferring.through_numpy("matmul", self, other, is_in_place=True)
        return NotImplemented if deferring.defers_to(other) else matmul.matmul(self, other, self)

    @fast()
    def dot(self, other: Any, /, out: NDArray | None = None) -> NDArray:
        """The dot product, as `numbarray.dot` gives it."""
        return products.dot(self, other, out)

    @fast()
    def conj(self) -> NDArray:
        """The complex conjugate."""
        return elementwise.apply("conj" if self.dtype.kind == "c" else "real", (self,))

    conjugate = conj

    @fast(operands=("min", "max"))
    def clip(
        self, min: Any = None, max: Any = None, out: NDArray | None = None, **options: Any
    ) -> NDArray:
        """The elements, limited to the range from `min` to `max`. It takes `add`'s options."""
        return rounding.clip(self, min, max, out, **options)

    round = rounding.round

    # Selecting and ordering

    take = taking.take

    def put(self, indices: Any, values: Any, mode: str = "raise") -> None:
        """Set the elements at these flat positions."""
        taking.put(self, indices, values, mode)

    repeat = taking.repeat

    def compress(
        self, condition: Any, axis: SupportsIndex | None = None, out: NDArray | None = None
    ) -> NDArray:
        """The slices along `axis` where the vector `condition` is true."""
        return selecting.compress(convert.asarray(condition, None, self.device), self, axis, out)

    choose = selecting.choose

    nonzero = taking.nonzero

    def sort(
        self,
        axis: SupportsIndex = -1,
        kind: str | None = None,
        order: None = None,
        *,
        stable: bool | None = None,
        descending: bool = False,
    ) -> None:
        """Sort in place along `axis`."""
        self[...] = ordering.sort(
            self, operator.index(axis), kind, order, stable=stable, descending=descending
        )

    argsort = ordering.argsort

    def partition(
        self, kth: Any, axis: SupportsIndex = -1, kind: str = "introselect", order: None = None
    ) -> None:
        """Put element `kth` in its sorted place, after all smaller ones, in place."""
        self[...] = partitions.partition(self, kth, operator.index(axis), kind, order)

    argpartition = partitions.argpartition

    searchsorted = ordering.searchsorted

    # Reductions

    sum = reductions.sum
    prod = reductions.prod
    mean = reductions.mean
    var = reductions.var
    std = reductions.std
    max = reductions.max
    min = reductions.min
    any = reductions.any
    all = reductions.all
    argmax = reductions.argmax
    argmin = reductions.argmin
    cumsum = cumulative.cumsum
    cumprod = cumulative.cumprod

    def trace(
        self,
        offset: SupportsIndex = 0,
        axis1: SupportsIndex = 0,
        axis2: SupportsIndex = 1,
        dtype: Any = None,
        out: NDArray | None = None,
    ) -> NDArray:
        """The sum along a diagonal."""
        return reductions.sum(views.diagonal(self, offset, axis1, axis2), -1, dtype, out)


def attach() -> None:
    for name, member in {**vars(_Methods), **guarding.guard_methods(vars(_Methods))}.items():
        if name not in (
            "__module__",
            "__doc__",
            "__dict__",
            "__weakref__",
            "__annotations__",
        ):
            setattr(NDArray, name, member)
