"""Matrix products of arrays."""

from __future__ import annotations

from functools import partial
from typing import Any

from .._dispatch.matmul import matmul_call
from . import convert, execute, ndarray


def matmul(a: Any, b: Any, out: ndarray.NDArray | None = None) -> ndarray.NDArray:
    array_type = ndarray.NDArray
    if out is None and type(a) is type(b) is array_type and a._layout.device is b._layout.device:
        return execute.run(matmul_call(a._layout, b._layout, None), (a, b))
    a, b = convert.arrays((a, b), out)
    return execute.run_into(partial(matmul_call, a._layout, b._layout), (a, b), out)


def matmul_as(
    a: Any, b: Any, out: ndarray.NDArray | None = None, dtype: Any = None
) -> ndarray.NDArray:
    """The product of the factors after a cast to `dtype`, if that is given."""
    if dtype is not None:
        a, b = (x.astype(dtype, "K", "same_kind", copy=False) for x in convert.arrays((a, b), out))
    return matmul(a, b, out)
