"""NumPy's rules for the arguments of the distributions."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core import convert, storage
from .._core.array import NDArray
from .._ir import dtypes
from .._ir.dtypes import FLOAT32, FLOAT64, INT64, UINT64, DType
from .._ir.shapes import Shape, ShapeLike, as_shape, broadcast_shapes
from .._ir.symbols import type_of
from .._ops.checks import refuse
from .._planning import random as plans
from .._runtime.device import Device, DeviceLike, as_device
from ._stream import Stream


def device_for(device: DeviceLike | None, *parameters: Any) -> Device:
    """The device that is named, or else that of the parameters, or else the default one."""
    arrays = [x for x in parameters if isinstance(x, NDArray)]
    remote = [x.device for x in arrays if x.device.type != "cpu"]
    local = [x.device for x in arrays if x.ndim]
    target = as_device(next(iter(remote + local), None) if device is None else device)
    for other in remote:  # Like a source of an assignment, a parameter may come from the host.
        if other is not target:
            raise storage.device_mismatch(target, other)
    return target


def parameter(name: str, value: Any, device: Device) -> Any:
    """An array on `device` if it has axes, and else a Python number."""
    if type_of(value) in (int, float):
        return value
    is_ours = isinstance(value, NDArray)
    array = value if is_ours else convert.asarray(value, device=as_device("cpu"))
    if array.dtype.kind == "c":
        raise TypeError(f"{name} must be real, got dtype {array.dtype}")
    return array.to_device(device) if array.ndim else array.item()


def shape_for(size: ShapeLike | None, parameters: Sequence[Any]) -> Shape:
    shapes = [x.shape for x in parameters if isinstance(x, NDArray)]
    if size is None:
        return broadcast_shapes(*shapes)
    shape = as_shape(size)
    if shapes and broadcast_shapes(shape, *shapes) != shape:
        raise ValueError(f"parameters of shapes {shapes} do not broadcast to size {shape}")
    return shape


def standard(
    stream: Stream,
    name: str,
    size: ShapeLike | None,
    dtype: Any,
    out: NDArray | None,
    device: DeviceLike | None,
) -> NDArray:
    element = dtypes.as_dtype(dtype)
    if element not in (FLOAT32, FLOAT64):
        raise TypeError(f"{name} numbers are drawn as float32 or float64, not {element}")
    distribution = plans.standard(name, element)
    if out is None:
        return stream.sample(distribution, shape_for(size, ()), element, as_device(device))
    layout = storage.prepare_write(out)
    if layout.dtype != element:
        raise TypeError(f"out has dtype {layout.dtype}, but the numbers have dtype {element}")
    if not (layout.c_contiguous or layout.f_contiguous):
        raise ValueError(f"out must be contiguous, got strides {layout.strides}")
    if size is not None and as_shape(size) != layout.shape:
        raise ValueError(f"out has shape {layout.shape}, but size is {size}")
    if device is not None and as_device(device) is not layout.device:
        raise storage.device_mismatch(as_device(device), layout.device)
    return stream.fill(distribution, out)


def _floats(device: Device, **parameters: Any) -> list[Any]:
    values = [parameter(name, value, device) for name, value in parameters.items()]
    return [x.astype(FLOAT64, copy=False) if isinstance(x, NDArray) else float(x) for x in values]


def _scaled(
    stream: Stream, name: str, shift: Any, scale: Any, size: ShapeLike | None, device: Device
) -> NDArray:
    shape = shape_for(size, (shift, scale))
    if isinstance(shift, float) and isinstance(scale, float):
        return stream.sample(plans.scaled(name, FLOAT64), shape, FLOAT64, device, shift, scale)
    result = stream.sample(plans.standard(name, FLOAT64), shape, FLOAT64, device)
    result *= scale
    result += shift
    return result


def uniform(
    stream: Stream,
    low: Any,
    high: Any,
    size: ShapeLike | None,
    device: DeviceLike | None,
    may_descend: bool = False,
) -> NDArray:
    target = device_for(device, low, high)
    low, high = _floats(target, low=low, high=high)
    width = high - low
    refuse((width != width) | (abs(width) == math.inf), "high - low is not finite", OverflowError)
    if not may_descend:
        refuse(width < 0, "high - low < 0")
    return _scaled(stream, "uniform", low, width, size, target)


def normal(
    stream: Stream, loc: Any, scale: Any, size: ShapeLike | None, device: DeviceLike | None
) -> NDArray:
    target = device_for(device, loc, scale)
    loc, scale = _floats(target, loc=loc, scale=scale)
    refuse(scale < 0, "scale < 0")
    return _scaled(stream, "normal", loc, scale, size, target)


def _whole(bound: Any) -> Any:
    """As in NumPy, a bound that is a float is truncated."""
    if not isinstance(bound, NDArray):
        return int(bound)
    return bound if bound.dtype.kind in "iu" else bound.astype(INT64)


def _check_bounds(low: Any, high: Any, dtype: DType, endpoint: bool) -> None:
    limits = (0, 1) if dtype == dtypes.BOOL else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    lowest = int(low.min()) if isinstance(low, NDArray) else low
    highest = int(high.max()) if isinstance(high, NDArray) else high
    if lowest < limits[0]:
        raise ValueError(f"low is out of bounds for {dtype}: {lowest}")
    if highest - (not endpoint) > limits[1]:
        raise ValueError(f"high is out of bounds for {dtype}: {highest}")
    message = f"low {'>' if endpoint else '>='} high, so there is no integer to draw"
    refuse(low > high if endpoint else low >= high, message)


def _wrapped(bound: Any, device: Device) -> NDArray:
    """The bound modulo 2**64, where the distance between any two fits."""
    return convert.asarray(bound if isinstance(bound, NDArray) else bound % 2**64, UINT64, device)


def integers(
    stream: Stream,
    low: Any,
    high: Any,
    size: ShapeLike | None,
    dtype: Any,
    endpoint: bool,
    device: DeviceLike | None,
) -> NDArray:
    element = dtypes.as_dtype(dtype)
    if element.kind not in "biu":
        raise TypeError(f"integers need an integer or boolean dtype, got {element}")
    if high is None:
        low, high = 0, low
    target = device_for(device, low, high)
    low, high = _whole(parameter("low", low, target)), _whole(parameter("high", high, target))
    shape = shape_for(size, (low, high))
    if 0 in shape:  # As in NumPy, the bounds of no numbers are not checked.
        return stream.integers(shape, element, target, 0, 0)
    _check_bounds(low, high, element, endpoint)
    if isinstance(low, int) and isinstance(high, int):
        return stream.integers(shape, element, target, low % 2**64, high - low - (not endpoint))
    first = _wrapped(low, target)
    distance = _wrapped(high, target) - first
    return stream.integers(shape, element, target, first, distance if endpoint else distance - 1)
