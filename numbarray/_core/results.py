"""Handing a finished result to a caller who may have given `out=`."""

from .._ir import dtypes
from .._planning.call import check_shape
from .._planning.elementwise import Casting
from . import execute, storage
from .array import NDArray


def deliver(result: NDArray, out: NDArray | None, casting: Casting = "same_kind") -> NDArray:
    if out is None:
        return result
    storage.check_out(out, result)
    check_shape(out._layout, result.shape)
    if not dtypes.can_cast(result.dtype, out.dtype, casting):
        raise TypeError(f"cannot cast a result of {result.dtype} to an out of {out.dtype}")
    return execute.copy_into(out, result)
