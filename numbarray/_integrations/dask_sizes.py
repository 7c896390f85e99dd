"""The size of an array, by which Dask places tasks and decides what to spill."""

import math

from dask.sizeof import sizeof

from .._array import NDArray


@sizeof.register(NDArray)
def _stored_bytes(x: NDArray) -> int:
    """As Dask counts NumPy's arrays: a broadcast axis takes no room."""
    extents = (n if stride else min(n, 1) for n, stride in zip(x.shape, x.strides, strict=True))
    return math.prod(extents) * x.itemsize
