"""Matrix products of arrays."""

from __future__ import annotations

from functools import partial
from typing import Any

from .._dispatch.matmul import matmul_call
from . import convert, execute, ndarray, storage


def matmul(a: Any, b: Any, out: ndarray.NDArray | None = None) -> ndarray.NDArray:
    array_type = ndarray.NDArray
    is_plain = out is None and isinstance(a, array_type) and isinstance(b, array_type)
    if is_plain and a._layout.device is b._layout.device:
        call, left, right = matmul_call(a._layout, b._layout, None), a._address, b._address
        buffer = call.take()
        call.launch(buffer.address, left, right)
        execute.count_launch()
        return storage.over(buffer, buffer.address, call.layout, True)
    a, b = convert.arrays((a, b), out)
    return execute.run_into(partial(matmul_call, a._layout, b._layout), (a, b), out)


def matmul_as(
    a: Any, b: Any, out: ndarray.NDArray | None = None, dtype: Any = None
) -> ndarray.NDArray:
    """The product of the factors after a cast to `dtype`, if that is given."""
    if dtype is not None:
        a, b = (x.astype(dtype, "K", "same_kind", copy=False) for x in convert.arrays((a, b), out))
    return matmul(a, b, out)
