"""Handing a finished result to a caller who may have given `out=`."""

from __future__ import annotations

from .._dispatch.call import check_shape
from .._dispatch.elementwise import Casting
from .._logic import dtypes
from . import execute, ndarray, storage


def deliver(
    result: ndarray.NDArray, out: ndarray.NDArray | None, casting: Casting = "same_kind"
) -> ndarray.NDArray:
    if out is None:
        return result
    storage.check_out(out, result)
    check_shape(out._layout, result.shape)
    if not dtypes.can_cast(result.dtype, out.dtype, casting):
        raise TypeError(f"cannot cast a result of {result.dtype} to an out of {out.dtype}")
    return execute.copy_into(out, result)
