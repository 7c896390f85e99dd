"""Making arrays."""

import math
import operator
from functools import lru_cache
from typing import Any, SupportsIndex

import numpy as np

from .._array import NDArray, convert, execute, sharing, storage, transfer
from .._dispatch.elementwise import ramp_call
from .._logic import dtypes
from .._logic.dtypes import DType
from .._logic.layout import MEMO_SIZE, Layout, dense, named_order
from .._logic.shapes import ShapeLike, as_shape, integers
from .._runtime.device import Device, DeviceLike, as_device
from .._runtime.kernel_cache import counters

__all__ = [
    "arange", "array", "asarray", "ascontiguousarray", "asnumpy", "empty", "empty_like", "eye",
    "from_dlpack", "full", "full_like", "linspace", "ones", "ones_like", "zeros", "zeros_like",
]  # fmt: skip


def asarray(
    obj: Any,
    /,
    dtype: Any = None,
    order: str | None = None,
    *,
    device: DeviceLike | None = None,
    copy: bool | None = None,
) -> NDArray:
    """Convert to an array, sharing memory where that is possible and `copy` is not True.

    Host data goes to the default device. Our arrays, and other libraries' on a GPU, stay put.
    """
    if type(obj) is NDArray and dtype is order is device is None and not copy:
        return obj
    wanted = None if dtype is None else dtypes.as_dtype(dtype)
    result = convert.asarray(obj, wanted, None if device is None else as_device(device), copy)
    if order is None:
        return result
    ordered = result.astype(result.dtype, order, copy=False)
    if copy is False and ordered is not result:
        raise ValueError(f"copy=False, but strides {result.strides} are not in order {order!r}")
    return ordered


def array(
    obj: Any,
    /,
    dtype: Any = None,
    *,
    copy: bool | None = True,
    order: str | None = None,
    device: DeviceLike | None = None,
) -> NDArray:
    """Like `asarray`, but copying by default."""
    return asarray(obj, dtype, order, device=device, copy=copy)


def ascontiguousarray(a: Any, dtype: Any = None) -> NDArray:
    """An array in C order of at least one dimension, copied only if need be."""
    result = asarray(a, dtype, "C")
    return result if result.ndim else result.reshape(1)


def asnumpy(x: Any) -> np.ndarray:
    """A NumPy array: a view of an array on the CPU, and a copy of one on a GPU."""
    return transfer.to_numpy(x if isinstance(x, NDArray) else asarray(x, device="cpu"))


def from_dlpack(
    x: Any, /, *, device: DeviceLike | None = None, copy: bool | None = None
) -> NDArray:
    """Share the memory of any array that has `__dlpack__`."""
    return sharing.from_dlpack(x, None if device is None else as_device(device), copy)


def empty(
    shape: ShapeLike, dtype: Any = None, order: str = "C", *, device: DeviceLike | None = None
) -> NDArray:
    """A new array whose elements are not set. The dtype defaults to float64."""
    # Checked first, since 2.0 would otherwise find the layout that was memoised for 2.
    extents = (shape,) if type(shape) is int else integers(shape)
    return storage.empty(_new_layout(extents, dtype, order, as_device(device)))


@lru_cache(MEMO_SIZE)
def _new_layout(shape: tuple[int, ...], dtype: Any, order: str, device: Device) -> Layout:
    if order not in ("C", "F"):
        raise ValueError(f"order must be 'C' or 'F', got {order!r}")
    axes = None if order == "C" else tuple(reversed(range(len(shape))))
    return dense(as_shape(shape), dtypes.as_dtype(dtype), device, axes)


def zeros(
    shape: ShapeLike, dtype: Any = None, order: str = "C", *, device: DeviceLike | None = None
) -> NDArray:
    """A new array of zeros."""
    return execute.fill(empty(shape, dtype, order, device=device), 0)


def ones(
    shape: ShapeLike, dtype: Any = None, order: str = "C", *, device: DeviceLike | None = None
) -> NDArray:
    """A new array of ones."""
    return execute.fill(empty(shape, dtype, order, device=device), 1)


def full(
    shape: ShapeLike,
    fill_value: Any,
    dtype: Any = None,
    order: str = "C",
    *,
    device: DeviceLike | None = None,
) -> NDArray:
    """A new array of `fill_value`, by default with that value's dtype."""
    if dtype is None:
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
        axes = tuple(range(len(extents)))[:: -1 if order == "F" else 1]
    element = like.dtype if dtype is None else dtypes.as_dtype(dtype)
    return storage.empty(dense(extents, element, as_device(device or like.device), axes))


def zeros_like(
    x: Any,
    /,
    dtype: Any = None,
    order: str = "K",
    *,
    shape: ShapeLike | None = None,
    device: DeviceLike | None = None,
) -> NDArray:
    """Zeros with the shape, dtype, order and device of `x`."""
    return execute.fill(empty_like(x, dtype, order, shape=shape, device=device), 0)


def ones_like(
    x: Any,
    /,
    dtype: Any = None,
    order: str = "K",
    *,
    shape: ShapeLike | None = None,
    device: DeviceLike | None = None,
) -> NDArray:
    """Ones with the shape, dtype, order and device of `x`."""
    return execute.fill(empty_like(x, dtype, order, shape=shape, device=device), 1)


def full_like(
    x: Any,
    /,
    fill_value: Any,
    dtype: Any = None,
    order: str = "K",
    *,
    shape: ShapeLike | None = None,
    device: DeviceLike | None = None,
) -> NDArray:
    """`fill_value` with the shape, dtype, order and device of `x`."""
    return _filled(empty_like(x, dtype, order, shape=shape, device=device), fill_value)


def eye(
    n_rows: SupportsIndex,
    n_cols: SupportsIndex | None = None,
    /,
    k: SupportsIndex = 0,
    dtype: Any = None,
    *,
    device: DeviceLike | None = None,
) -> NDArray:
    """A matrix with ones on diagonal `k`, counted upwards from the main one."""
    result = zeros((n_rows, n_rows if n_cols is None else n_cols), dtype, device=device)
    offset = operator.index(k)
    corner = result[max(-offset, 0) :, max(offset, 0) :]
    diagonal = corner._layout.view((min(corner.shape),), (sum(result.strides),))
    execute.fill(storage.view(corner, diagonal), 1)
    return result


def _ramp(count: int, dtype: DType, device: DeviceLike | None) -> NDArray:
    """0, 1, 2 and so on."""
    result = empty(count, dtype, device=device)
    ramp_call(result._layout).launch(result._address, 0)
    counters.launched += 1
    return result


def _number(value: Any) -> Any:
    number = value.item() if isinstance(value, NDArray | np.ndarray | np.generic) else value
    if not isinstance(number, int | float | complex):
        raise TypeError(f"expected a number, got {type(value).__name__}")
    return number


def arange(
    start: Any,
    /,
    stop: Any = None,
    step: Any = 1,
    dtype: Any = None,
    *,
    device: DeviceLike | None = None,
) -> NDArray:
    """Values `step` apart, from `start` up to but not including `stop`."""
    if stop is None:
        start, stop = 0, start
    start, stop, step = map(_number, (start, stop, 1 if step is None else step))
    whole = all(isinstance(value, int) for value in (start, stop, step))
    fits = whole and all(-(2**63) <= value < 2**63 for value in (start, stop, step))
    element = dtypes.as_dtype((dtypes.INT64 if fits else None) if dtype is None else dtype)
    if step == 0:
        raise ZeroDivisionError("the step of arange must not be zero")
    length = -((start - stop) // step) if whole else (stop - start) / step
    if not whole and (math.isnan(length) or length == math.inf):
        raise ValueError(f"arange({start}, {stop}, {step}) has no finite length")
    count = math.ceil(max(length, 0))
    if start != stop and (start < stop) == (step > 0):
        count = max(count, 1)  # The length may have underflowed.
    if element == dtypes.BOOL and count > 2:
        raise TypeError(f"a range of booleans has at most 2 elements, not {count}")
    # As in NumPy, the step is the difference of the first two elements, in their own dtype.
    first_two = np.array([start, start + step][:count], element)
    if count <= 2:
        return asarray(first_two, device=device)
    computed = dtypes.widened(element)
    first, delta = first_two.astype(computed)[0], np.diff(first_two.astype(computed))[0]
    result = _ramp(count, computed, device)
    if delta != 1:
        result *= delta
    if first != 0:
        result += first
    return result.astype(element, copy=False)


def linspace(
    start: Any,
    stop: Any,
    /,
    num: SupportsIndex = 50,
    endpoint: bool = True,
    *,
    dtype: Any = None,
    device: DeviceLike | None = None,
) -> NDArray:
    """`num` evenly spaced values from `start` to `stop`, which are numbers."""
    count = operator.index(num)
    if count < 0:
        raise ValueError(f"the number of samples must not be negative, got {count}")
    ends: list[Any] = [getattr(end, "dtype", type(_number(end))) for end in (start, stop)]
    computed = dtypes.promote(float, *ends)
    first, last = computed.type(_number(start)), computed.type(_number(stop))
    intervals = count - 1 if endpoint else count
    result = _ramp(count, computed, device)
    with np.errstate(all="ignore"):
        distance = last - first
        step = distance / intervals if intervals > 0 else distance
    if step == 0 and intervals > 0:  # The step underflows, though its multiples may not.
        result /= intervals
        step = distance
    result *= step
    result += first
    if endpoint and count > 1:
        result[-1] = last
    element = computed if dtype is None else dtypes.as_dtype(dtype)
    if element.kind in "iu":
        result //= 1
    return result.astype(element, copy=False)
