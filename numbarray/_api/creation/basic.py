"""Making arrays."""

import operator
import sys
from types import ModuleType
from typing import Any, SupportsIndex, cast

import numpy as np

from ..._core import convert, execute, sharing, storage, transfer, views
from ..._core.array import NDArray
from ..._fast import fast
from ..._ir import dtypes
from ..._ir.layout import as_order, dense, named_order
from ..._ir.shapes import ShapeLike, as_shape, check_dimensions, integers
from ..._ir.symbols import type_of
from ..._ops import deferring
from ..._runtime.device import DeviceLike, as_device

__all__ = [
    "array", "asanyarray", "asarray", "ascontiguousarray", "asfortranarray", "asnumpy", "empty",
    "empty_like", "eye", "from_dlpack", "full", "full_like", "get_array_module", "identity", "ones",
    "ones_like", "zeros", "zeros_like",
]  # fmt: skip


def asarray(
    a: Any,
    dtype: Any = None,
    order: str | None = None,
    *,
    device: DeviceLike | None = None,
    copy: bool | None = None,
) -> NDArray:
    """Convert to an array, sharing memory where that is possible and `copy` is not True.

    Host data goes to the default device. Our arrays, and other libraries' on a GPU, stay put.
    """
    if isinstance(a, NDArray) and dtype is order is device is None and not copy:
        return a
    wanted = None if dtype is None else dtypes.as_dtype(dtype)
    result = convert.asarray(a, wanted, None if device is None else as_device(device), copy)
    if order is None:
        return result
    ordered = result.astype(result.dtype, order, copy=False)
    if copy is False and ordered is not result:
        raise ValueError(f"copy=False, but strides {result.strides} are not in order {order!r}")
    return ordered


def asanyarray(
    a: Any,
    dtype: Any = None,
    order: str | None = None,
    *,
    device: DeviceLike | None = None,
    copy: bool | None = None,
) -> Any:
    """As `asarray`, but an array of a subclass of NumPy's, such as a masked one, stays that."""
    if isinstance(a, np.ndarray) and deferring.overrides(type(a)) and device is None:
        return np.asanyarray(a, dtype, cast(Any, order), copy=copy)
    return asarray(a, dtype, order, device=device, copy=copy)


def array(
    object: Any,
    dtype: Any = None,
    *,
    copy: bool | None = True,
    order: str | None = None,
    ndmin: SupportsIndex = 0,
    device: DeviceLike | None = None,
) -> NDArray:
    """Like `asarray`, but copying by default. Leading axes are added to reach `ndmin`."""
    check_dimensions(operator.index(ndmin))
    result = asarray(object, dtype, order, device=device, copy=copy)
    missing = operator.index(ndmin) - result.ndim
    return result[(None,) * missing] if missing > 0 else result


@fast()
def ascontiguousarray(a: Any, dtype: Any = None) -> NDArray:
    """An array in C order of at least one dimension, copied only if need be."""
    result = asarray(a).compact() if dtype is None else asarray(a, dtype, "C")
    return result if result.ndim else result.reshape(1)


def asfortranarray(a: Any, dtype: Any = None) -> NDArray:
    """An array in Fortran order of at least one dimension, copied only if need be."""
    result = asarray(a, dtype, "F")
    return result if result.ndim else result.reshape(1)


def asnumpy(x: Any) -> np.ndarray:
    """A NumPy array: a view of an array on the CPU, and a copy of one on a GPU."""
    return transfer.to_numpy(x if isinstance(x, NDArray) else asarray(x, device="cpu"))


def get_array_module(*args: Any) -> ModuleType:
    """numbarray if any argument is one of its arrays, and else NumPy, as in CuPy."""
    return sys.modules["numbarray"] if any(isinstance(x, NDArray) for x in args) else np


def from_dlpack(
    x: Any, /, *, device: DeviceLike | None = None, copy: bool | None = None
) -> NDArray:
    """Share the memory of any array that has `__dlpack__`."""
    return sharing.from_dlpack(x, None if device is None else as_device(device), copy)


@fast(extents=("shape",))
def empty(
    shape: ShapeLike, dtype: Any = None, order: str = "C", *, device: DeviceLike | None = None
) -> NDArray:
    """A new array whose elements are not set. The dtype defaults to float64."""
    extents = as_shape(shape)
    axes = None if as_order(order, "C", "CF") == "C" else tuple(reversed(range(len(extents))))
    return storage.empty(dense(extents, dtypes.as_dtype(dtype), as_device(device), axes))


def construct(
    shape: ShapeLike,
    dtype: Any,
    buffer: Any,
    offset: SupportsIndex,
    strides: ShapeLike | None,
    order: str | None,
) -> NDArray:
    """The array that calling its class gives. A buffer is host memory, or one of our arrays."""
    if buffer is None and strides is None:
        return empty(shape, dtype, as_order(order, "C", "CF"))
    extents, element = as_shape(shape), dtypes.as_dtype(dtype)
    if isinstance(buffer, NDArray):
        if not (buffer._layout.c_contiguous or buffer._layout.f_contiguous):
            raise ValueError(f"a buffer must be contiguous, got strides {buffer.strides}")
        base = buffer
    elif buffer is None:
        base, offset = empty(extents, element), 0
    else:
        base = asarray(np.frombuffer(buffer, np.uint8), device="cpu")
    axes = None if as_order(order, "C", "CF") == "C" else tuple(reversed(range(len(extents))))
    layout, start = dense(extents, element, base.device, axes), operator.index(offset)
    if strides is not None:
        if len(steps := integers(strides)) != len(extents):
            raise ValueError(f"strides {steps} do not match shape {extents}")
        layout = layout.view(extents, steps)
    if start + layout.low < 0 or start + layout.high > base.nbytes:
        kind = TypeError if strides is None else ValueError  # As in NumPy.
        raise kind(
            f"a buffer of {base.nbytes} bytes is too small for shape {extents} "
            f"with strides {layout.strides} at offset {start}"
        )
    view = storage.over(base._buffer, base._address + start, layout, base._writeable)
    if not storage.is_aligned(view):
        raise ValueError(
            f"offset {start} or strides {layout.strides} are not aligned for {element}"
        )
    return view


@fast(extents=("shape",))
def zeros(
    shape: ShapeLike, dtype: Any = None, order: str = "C", *, device: DeviceLike | None = None
) -> NDArray:
    """A new array of zeros."""
    return execute.fill(empty(shape, dtype, order, device=device), 0)


@fast(extents=("shape",))
def ones(
    shape: ShapeLike, dtype: Any = None, order: str = "C", *, device: DeviceLike | None = None
) -> NDArray:
    """A new array of ones."""
    return execute.fill(empty(shape, dtype, order, device=device), 1)


@fast(operands=("fill_value",), extents=("shape",))
def full(
    shape: ShapeLike,
    fill_value: Any,
    dtype: Any = None,
    order: str = "C",
    *,
    device: DeviceLike | None = None,
) -> NDArray:
    """A new array of `fill_value`, by default with that value's dtype."""
    if dtype is None and type_of(fill_value) is float:
        dtype = dtypes.FLOAT64
    elif dtype is None:
        dtype = (fill_value if isinstance(fill_value, NDArray) else np.asarray(fill_value)).dtype
    if device is None and isinstance(fill_value, NDArray):
        device = fill_value.device
    return _filled(empty(shape, dtype, order, device=device), fill_value)


def _filled(result: NDArray, value: Any) -> NDArray:
    # Unlike an assignment, NumPy's `full` casts a float that does not fit.
    result[...] = (
        np.asarray(value)
        if isinstance(value, float | complex) and result.dtype.kind in "iu"
        else value
    )
    return result


@fast(extents=("shape",))
def empty_like(
    x: Any,
    /,
    dtype: Any = None,
    order: str = "K",
    *,
    shape: ShapeLike | None = None,
    device: DeviceLike | None = None,
) -> NDArray:
    """A new array with the shape, dtype, order and device of `x`, whose elements are not set."""
    like = asarray(x)._layout
    extents = like.shape if shape is None else as_shape(shape)
    axes = named_order(order, like)
    if len(extents) != len(axes):
        is_fortran = order in ("F", "f") or (
            order in ("A", "a") and not like.c_contiguous and like.f_contiguous
        )
        axes = tuple(range(len(extents)))[:: -1 if is_fortran else 1]
    element = like.dtype if dtype is None else dtypes.as_dtype(dtype)
    return storage.empty(dense(extents, element, as_device(device or like.device), axes))


@fast(extents=("shape",))
def zeros_like(
    a: Any,
    dtype: Any = None,
    order: str = "K",
    *,
    shape: ShapeLike | None = None,
    device: DeviceLike | None = None,
) -> NDArray:
    """Zeros with the shape, dtype, order and device of `a`."""
    return execute.fill(empty_like(a, dtype, order, shape=shape, device=device), 0)


@fast(extents=("shape",))
def ones_like(
    a: Any,
    dtype: Any = None,
    order: str = "K",
    *,
    shape: ShapeLike | None = None,
    device: DeviceLike | None = None,
) -> NDArray:
    """Ones with the shape, dtype, order and device of `a`."""
    return execute.fill(empty_like(a, dtype, order, shape=shape, device=device), 1)


@fast(operands=("fill_value",), extents=("shape",))
def full_like(
    a: Any,
    fill_value: Any,
    dtype: Any = None,
    order: str = "K",
    *,
    shape: ShapeLike | None = None,
    device: DeviceLike | None = None,
) -> NDArray:
    """`fill_value` with the shape, dtype, order and device of `a`."""
    return _filled(empty_like(a, dtype, order, shape=shape, device=device), fill_value)


def eye(
    N: SupportsIndex,
    M: SupportsIndex | None = None,
    k: SupportsIndex = 0,
    dtype: Any = None,
    order: str = "C",
    *,
    device: DeviceLike | None = None,
) -> NDArray:
    """A matrix of `N` rows and `M` columns with ones on diagonal `k`, counted upwards."""
    result = zeros((N, N if M is None else M), dtype, order, device=device)
    execute.fill(views.diagonal(result, k, 0, 1), 1)
    return result


def identity(n: SupportsIndex, dtype: Any = None, *, device: DeviceLike | None = None) -> NDArray:
    """The square matrix with ones on its main diagonal."""
    return eye(n, dtype=dtype, device=device)
