"""Window functions, and the Bessel function that Kaiser's needs."""

import math
from collections.abc import Callable
from typing import Any

from ..._core import convert
from ..._core.array import NDArray
from ..._ir import dtypes
from ..._ops import elementwise
from ..._ops.on_host import or_numpys
from ..._runtime.device import DeviceLike
from ..._scalar.table import SPECIAL
from ..creation.basic import ones
from ..creation.ranges import arange
from .elementwise import cos, sqrt

__all__ = ["bartlett", "blackman", "hamming", "hanning", "i0", "kaiser"]


def _window(points: Any, device: DeviceLike | None, shape: Callable[[NDArray], NDArray]) -> NDArray:
    """`shape` is a function on the range from -1 to 1."""
    count = float(points)
    if count <= 1:
        return ones(int(count == 1), device=device)
    return shape(arange(1 - count, count, 2, device=device) / (count - 1))


@or_numpys
def bartlett(M: Any, *, device: DeviceLike | None = None) -> NDArray:
    """The triangular window of `M` points."""
    return _window(M, device, lambda x: 1 - abs(x))


@or_numpys
def blackman(M: Any, *, device: DeviceLike | None = None) -> NDArray:
    """Blackman's window of `M` points."""
    return _window(M, device, lambda x: 0.42 + 0.5 * cos(math.pi * x) + 0.08 * cos(math.tau * x))


@or_numpys
def hamming(M: Any, *, device: DeviceLike | None = None) -> NDArray:
    """Hamming's window of `M` points."""
    return _window(M, device, lambda x: 0.54 + 0.46 * cos(math.pi * x))


@or_numpys
def hanning(M: Any, *, device: DeviceLike | None = None) -> NDArray:
    """Hann's window of `M` points."""
    return _window(M, device, lambda x: 0.5 + 0.5 * cos(math.pi * x))


@or_numpys
def kaiser(M: Any, beta: Any, *, device: DeviceLike | None = None) -> NDArray:
    """Kaiser's window of `M` points, which is narrower for a larger `beta`."""

    def shape(x: NDArray) -> NDArray:
        return i0(beta * sqrt(1 - x * x)) / i0(convert.asarray(beta, x.dtype, x.device))

    return _window(M, device, shape)


@or_numpys
def i0(x: Any) -> NDArray:
    """The modified Bessel function of the first kind, of order 0."""
    (array,) = convert.arrays((x,))
    if array.dtype.kind == "c":
        raise TypeError(f"i0 needs real numbers, got {array.dtype}")
    dtype = dtypes.promote(array.dtype, float)
    return elementwise.apply(SPECIAL + "i0", (array,), None, dtypes.widened(dtype)).astype(
        dtype, copy=False
    )
