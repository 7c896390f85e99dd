"""Which elements of a result are right: the same bits, or within the error that rounding allows."""

import ml_dtypes
import numpy as np

from ..helpers import float_limits, kind, widen
from .differences import cast


def parts(x):
    return (x.real, x.imag) if x.dtype.kind == "c" else (x,)


def precise(x):
    x = widen(np.asarray(x))
    return x.astype(np.clongdouble if x.dtype.kind == "c" else np.longdouble)


def finite_size(x):
    """The modulus, with zero for any part that is not finite."""
    sizes = [np.where(np.isfinite(part), abs(part), 0) for part in parts(np.asarray(x))]
    return np.hypot(*sizes) if len(sizes) == 2 else sizes[0]


def accumulator(dtype):
    return np.dtype("float32") if kind(dtype) == "f" and dtype.itemsize == 2 else dtype


def ulp(exact, dtype):
    """A unit in the last place of each element, or of its larger part."""
    eps, tiny, _ = float_limits(dtype)
    size = np.maximum(np.max([finite_size(part) for part in parts(exact)], axis=0), tiny)
    return np.ldexp(eps, np.frexp(size)[1] - 1)


def same(got, wanted, signs=True):
    """Equal, or both NaN. Where `signs` is true, the signs of zeros count."""
    got, wanted = widen(np.asarray(got)), widen(np.asarray(wanted))
    if got.dtype.kind not in "fc":
        return np.asarray(got == wanted)
    right = True
    for x, y in zip(parts(got), parts(wanted), strict=True):
        flipped = (np.signbit(x) != np.signbit(y)) & signs
        right = right & (((x == y) & ~flipped) | (np.isnan(x) & np.isnan(y)))
    return np.asarray(right)


def within(got, exact, error, dtype):
    """Whether `got` is a value within `error` of `exact`, rounded to `dtype` and then stored."""
    exact = np.asarray(exact)

    def stored(x):
        x = x.astype(np.float64) if dtype.itemsize == 2 else x
        return widen(cast(cast(x, ml_dtypes.finfo(dtype).dtype), got.real.dtype))

    right = True
    for x, middle in zip(parts(got), (exact.real, exact.imag), strict=False):
        x, reach = widen(x), np.where(np.isfinite(middle), error, 0)
        low, high = stored(np.asarray(middle - reach)), stored(np.asarray(middle + reach))
        right = right & (((low <= x) & (x <= high)) | (np.isnan(x) & np.isnan(middle)))
    return np.asarray(right)
