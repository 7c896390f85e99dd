"""Taking floats apart."""

import math
from typing import Any

import numpy as np

from ..._core import convert, results
from ..._core.array import NDArray
from ..._ir import dtypes
from ..._ops import elementwise, ufuncs
from .elementwise import copysign, isinf, nextafter, trunc, where

__all__ = ["frexp", "modf", "spacing"]

Pair = tuple[NDArray, NDArray]


def _floats(x: Any, ufunc: np.ufunc) -> NDArray:
    """The operand, in the dtype that NumPy's function computes in."""
    (array,) = convert.arrays((x,))
    if dtypes.kind(array.dtype) == "f":
        return array
    return array.astype(ufunc.resolve_dtypes((array.dtype, *[None] * ufunc.nout))[0])


@ufuncs.compound
def frexp(x: Any, /, out1: Any = None, out2: Any = None) -> Pair:
    """A mantissa of a size from 0.5 up to 1, and the exponent of 2 that makes it `x`."""
    array = _floats(x, np.frexp)
    wide = array.astype(dtypes.widened(array.dtype), copy=False)
    mantissa, exponent = (elementwise.apply(name, (wide,)) for name in ("mantissa", "exponent"))
    mantissa = mantissa.astype(array.dtype, copy=False)
    return results.deliver(mantissa, out1), results.deliver(exponent, out2)


@ufuncs.compound
def modf(x: Any, /, out1: Any = None, out2: Any = None) -> Pair:
    """The fractional part and the whole part, both with the sign of `x`."""
    array = _floats(x, np.modf)
    whole = trunc(array)
    fraction = copysign(where(isinf(array), 0, array - whole), array)
    return results.deliver(fraction, out1), results.deliver(whole, out2)


@ufuncs.compound
def spacing(x: Any, /, out: Any = None) -> NDArray:
    """The step to the next float away from zero, or for float16, as in NumPy, to the next above."""
    array = _floats(x, np.spacing)
    if array.dtype == dtypes.FLOAT16:
        step = where(isinf(array), math.nan, nextafter(array, math.inf) - array)
    else:
        step = nextafter(array, copysign(math.inf, array + 0)) - array  # -0.0 + 0 is 0.0.
    return results.deliver(step, out)
