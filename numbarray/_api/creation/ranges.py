"""Evenly spaced values."""

import math
import operator
from typing import Any, SupportsIndex

import numpy as np

from ..._core import convert, execute, views
from ..._core.array import NDArray
from ..._ir import dtypes
from ..._ir.dtypes import DType
from ..._ir.errors import UnsupportedError
from ..._ir.shapes import broadcast_shapes, check_size
from ..._ir.symbols import type_of
from ..._ops import elementwise
from ..._runtime.device import DeviceLike, as_device
from ..data_types.queries import result_type
from .basic import asarray

__all__ = ["arange", "geomspace", "linspace", "logspace"]


def _number(value: Any) -> Any:
    number = value.item() if isinstance(value, NDArray | np.ndarray | np.generic) else value
    if not isinstance(number, int | float | complex):
        raise UnsupportedError(f"expected a number, got {type(value).__name__}")
    return number


def range_arguments(start: Any, stop: Any, step: Any) -> tuple[Any, Any, Any]:
    """The arguments of `arange` as Python numbers, with the omitted ones filled in."""
    if start is None and stop is None:
        raise TypeError("arange needs a stop")
    if stop is None:
        start, stop = 0, start
    elif start is None:
        start = 0
    return _number(start), _number(stop), _number(1 if step is None else step)


def range_length(start: Any, stop: Any, step: Any) -> int:
    """The number of values that `arange` gives for what `range_arguments` returns."""
    if step == 0:
        raise ZeroDivisionError("the step of arange must not be zero")
    whole = all(isinstance(value, int) for value in (start, stop, step))
    length = -((start - stop) // step) if whole else (stop - start) / step
    if not whole and (math.isnan(length) or length == math.inf):
        raise ValueError(f"arange({start}, {stop}, {step}) has no finite length")
    count: int = math.ceil(max(length, 0))
    if start != stop and (start < stop) == (step > 0):
        return max(count, 1)  # The length may have underflowed.
    return count


def arange(
    start: Any = None,
    stop: Any = None,
    step: Any = 1,
    dtype: Any = None,
    *,
    device: DeviceLike | None = None,
) -> NDArray:
    """Values `step` apart, from `start` up to but not including `stop`."""
    start, stop, step = range_arguments(start, stop, step)
    if complex in map(type, (start, stop, step)):
        raise UnsupportedError("arange has no kernel for complex ends or steps")
    fits = all(isinstance(x, int) and -(2**63) <= x < 2**63 for x in (start, stop, step))
    element = dtypes.as_dtype((dtypes.INT64 if fits else None) if dtype is None else dtype)
    count = range_length(start, stop, step)
    if element == dtypes.BOOL and count > 2:
        raise TypeError(f"a range of booleans has at most 2 elements, not {count}")
    # As in NumPy, the step is the difference of the first two elements, in their own dtype.
    first_two = np.array([start, start + step][:count], element)
    if count <= 2:
        return asarray(first_two, device=device)
    computed = dtypes.widened(element)
    first, delta = first_two.astype(computed)[0], np.diff(first_two.astype(computed))[0]
    result = execute.iota(count, computed, as_device(device))
    if delta != 1:
        result *= delta
    if first != 0:
        result += first
    return result.astype(element, copy=False)


def _ends(
    start: Any, stop: Any, count: int, device: DeviceLike | None
) -> tuple[Any, Any, DType, DeviceLike]:
    """The ends as arrays or NumPy scalars of one floating dtype, that dtype and their device."""
    device = device or next((x.device for x in (start, stop) if isinstance(x, NDArray)), None)
    ends = [
        x if type_of(x) in convert.SCALAR_TYPES else asarray(x, device=device)
        for x in (start, stop)
    ]
    dtype = result_type(0.0, *ends)
    if shapes := [x.shape for x in ends if isinstance(x, NDArray)]:
        check_size((count, *broadcast_shapes(*shapes)), dtype.itemsize)
    first, last = (x.astype(dtype) if isinstance(x, NDArray) else dtype.type(x) for x in ends)
    return first, last, dtype, as_device(device)


def linspace(
    start: Any,
    stop: Any,
    num: SupportsIndex = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Any = None,
    axis: SupportsIndex = 0,
    *,
    device: DeviceLike | None = None,
) -> Any:
    """`num` evenly spaced values from `start` to `stop`, and with `retstep` their spacing too.

    If the ends are arrays, the values lie along a new `axis`.
    """
    count = operator.index(num)
    if count < 0:
        raise ValueError(f"the number of samples must not be negative, got {count}")
    first, last, computed, device = _ends(start, stop, count, device)
    intervals = count - 1 if endpoint else count
    with np.errstate(all="ignore"):
        distance = last - first
        step = distance / intervals if intervals > 0 else distance
    result = execute.iota(count, computed, as_device(device))
    # A step may underflow, though its multiples do not.
    if isinstance(step, NDArray):
        iota = result.reshape(count, *[1] * step.ndim)
        scaled = iota / max(intervals, 1) * distance
        result = elementwise.apply("where", ((step == 0).any(), scaled, iota * step))
    elif step == 0 and intervals > 0:
        result /= intervals
        result *= distance
    else:
        result *= step
    result += first
    if endpoint and count > 1:
        result[-1] = last
    element = computed if dtype is None else dtypes.as_dtype(dtype)
    if element.kind in "iu":
        result //= 1
    result = views.move_axes(result.astype(element, copy=False), 0, axis)
    if retstep:
        return result, asarray(step if intervals > 0 else math.nan, device=device)
    return result


def logspace(
    start: Any,
    stop: Any,
    num: SupportsIndex = 50,
    endpoint: bool = True,
    base: Any = 10.0,
    dtype: Any = None,
    axis: SupportsIndex = 0,
    *,
    device: DeviceLike | None = None,
) -> NDArray:
    """The number `base` to the powers that `linspace` gives."""
    if type_of(base) in convert.SCALAR_TYPES or getattr(base, "ndim", None) == 0:
        powers = _number(base) ** linspace(start, stop, num, endpoint, axis=axis, device=device)
    else:
        given = [asarray(x, device=device) for x in (start, stop, base)] if device else None
        first, last, bases = given or convert.arrays((start, stop, base))
        shape = broadcast_shapes(first.shape, last.shape, bases.shape)
        exponents = linspace(views.broadcast_to(first, shape), last, num, endpoint)
        powers = views.move_axes(bases**exponents, 0, axis)
    return powers if dtype is None else powers.astype(dtype, copy=False)


def _in_ratios(
    start: NDArray, stop: NDArray, num: SupportsIndex, endpoint: bool, dtype: Any
) -> NDArray:
    if not (start.all() and stop.all()):
        raise ValueError("a geometric sequence cannot include zero")
    computed = result_type(start, stop, 0.0, dtype or 0.0)
    first, last = start.astype(computed), stop.astype(computed)
    direction = first / abs(first)
    low, high = (elementwise.apply("log10", (end / direction,)) for end in (first, last))
    result = logspace(low, high, num, endpoint) * direction
    result[:1] = first
    if endpoint and len(result) > 1:
        result[-1] = last
    return result


def geomspace(
    start: Any,
    stop: Any,
    num: SupportsIndex = 50,
    endpoint: bool = True,
    dtype: Any = None,
    axis: SupportsIndex = 0,
    *,
    device: DeviceLike | None = None,
) -> NDArray:
    """`num` values in a constant ratio. If the ends are arrays, they lie along a new `axis`."""
    if device is None:
        device = convert.operands((start, stop))[1]
    if np.ndim(start) or np.ndim(stop):
        ends = [asarray(x, device=device) for x in (start, stop)]
        result = views.move_axes(_in_ratios(ends[0], ends[1], num, endpoint, dtype), 0, axis)
        return result if dtype is None else result.astype(dtype, copy=False)
    computed = result_type(dtypes.FLOAT64, _number(start), _number(stop), dtype or 0.0)
    first, last = computed.type(_number(start)), computed.type(_number(stop))
    if first == 0 or last == 0:
        raise ValueError("a geometric sequence cannot include zero")
    direction = first / abs(first)
    with np.errstate(all="ignore"):
        exponents = np.log10(first / direction), np.log10(last / direction)
    result = logspace(*exponents, num, endpoint, device=device) * direction
    result[:1] = first
    if endpoint and result.size > 1:
        result[-1] = last
    return result if dtype is None else result.astype(dtype, copy=False)
