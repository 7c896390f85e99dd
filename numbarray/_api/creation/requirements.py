"""Conversions that ask something of an array's layout or values."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..._core.array import NDArray
from ..._ir.errors import UnsupportedError
from ..._ops import checks, elementwise
from ..._ops.on_host import or_numpys
from .basic import asarray

__all__ = ["asarray_chkfinite", "isfortran", "real_if_close", "require"]

_FLAGS = {
    **dict.fromkeys(("C", "C_CONTIGUOUS", "CONTIGUOUS"), "C"),
    **dict.fromkeys(("F", "F_CONTIGUOUS", "FORTRAN"), "F"),
    **{name: name[0] for name in ("ALIGNED", "WRITEABLE", "OWNDATA", "ENSUREARRAY", *"AWOE")},
}


@or_numpys
def asarray_chkfinite(a: Any, dtype: Any = None, order: str | None = None) -> NDArray:
    """`asarray`, which raises `ValueError` for an infinity or a NaN."""
    array = asarray(a, dtype, order)
    checks.refuse(~elementwise.apply("isfinite", (array,)), "array must not contain infs or NaNs")
    return array


def isfortran(a: Any) -> bool:
    """Whether the array is contiguous in Fortran's order, and not in C's."""
    return a.flags.f_contiguous and not a.flags.c_contiguous


@or_numpys
def real_if_close(a: Any, tol: float = 100) -> NDArray:
    """The real part, if every imaginary part is below `tol`. Above 1, that counts epsilons."""
    array = asarray(a)
    if array.dtype.kind != "c":
        return array
    limit = tol * np.finfo(array.dtype).eps if tol > 1 else tol
    return array.real if (abs(array.imag) < limit).all() else array


@or_numpys
def require(
    a: Any, dtype: Any = None, requirements: Iterable[str] | None = None, *, like: Any = None
) -> NDArray:
    """`asarray`, with a copy if that lacks one of the flags."""
    if like is not None:
        raise UnsupportedError("like= is NumPy's to follow")
    flags = {_FLAGS[name.upper()] for name in requirements or ()}
    if {"C", "F"} <= flags:
        raise ValueError('an array cannot be required in both "C" and "F" order')
    array = asarray(a, dtype, min(flags & {"C", "F"}, default=None))
    return array if all(array.flags[name] for name in flags - {"E"}) else array.copy("A")
