"""The size of an array, by which Dask places tasks and decides what to spill."""

import math

from .._core.array import NDArray


def stored_bytes(x: NDArray) -> int:
    """As Dask counts NumPy's arrays: a broadcast axis takes no room."""
    extents = (n if stride else min(n, 1) for n, stride in zip(x.shape, x.strides, strict=True))
    return math.prod(extents) * x.itemsize
