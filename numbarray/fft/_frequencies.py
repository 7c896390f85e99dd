"""The frequencies of a transform's elements, and their order."""

import operator
from typing import Any, SupportsIndex

from .._api.creation.basic import asarray
from .._api.creation.ranges import arange
from .._api.manipulation.rearranging import roll
from .._core.array import NDArray
from .._ir import dtypes
from .._ir.shapes import AxesLike, as_axis, integers
from .._runtime.device import DeviceLike


def _window(n: SupportsIndex) -> int:
    if not hasattr(n, "__index__") or (length := operator.index(n)) < 0:
        raise ValueError(f"the length of a transform must be a positive integer, got {n!r}")
    return length


def _frequencies(cycles: NDArray, step: float, dtype: Any) -> NDArray:
    element = dtypes.as_dtype(dtype)
    if dtypes.kind(element) != "f":
        raise ValueError(f"frequencies need a real floating dtype, got {element}")
    cycles *= step
    return cycles.astype(element, copy=False)


def fftfreq(
    n: SupportsIndex, d: float = 1.0, device: DeviceLike | None = None, *, dtype: Any = None
) -> NDArray:
    """The frequency of each element of an `fft` of `n` samples that are `d` apart."""
    length = _window(n)
    cycles = arange(length, dtype=dtypes.FLOAT64, device=device)
    cycles[(length + 1) // 2 :] -= length
    return _frequencies(cycles, 1.0 / (length * float(d)), dtype)


def rfftfreq(
    n: SupportsIndex, d: float = 1.0, device: DeviceLike | None = None, *, dtype: Any = None
) -> NDArray:
    """The frequency of each element of an `rfft` of `n` samples that are `d` apart."""
    length = _window(n)
    cycles = arange(length // 2 + 1, dtype=dtypes.FLOAT64, device=device)
    return _frequencies(cycles, 1.0 / (length * float(d)), dtype)


def _shifted(x: Any, axes: AxesLike, sign: int) -> NDArray:
    array = asarray(x)
    chosen = range(array.ndim) if axes is None else [as_axis(a, array.ndim) for a in integers(axes)]
    return roll(array, [sign * (array.shape[axis] // 2) for axis in chosen], chosen)


def fftshift(x: Any, axes: AxesLike = None) -> NDArray:
    """A spectrum with its zero frequency moved to the middle of `axes`, by default of all."""
    return _shifted(x, axes, 1)


def ifftshift(x: Any, axes: AxesLike = None) -> NDArray:
    """The inverse of `fftshift`."""
    return _shifted(x, axes, -1)
