"""Finding and replacing NaN and infinities, and comparing within a tolerance."""

from typing import Any

import numpy as np

from ..._core import convert
from ..._core.array import NDArray
from ..._ir import dtypes
from ..._ops import elementwise
from ..creation.basic import asarray
from ..data_types.limits import finfo
from ..math.elementwise import isfinite, isinf, isnan, signbit

__all__ = [
    "allclose", "array_equal", "array_equiv", "isclose", "isneginf", "isposinf",
    "nan_to_num",
]  # fmt: skip


def isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> NDArray:
    """Whether `abs(a - b) <= atol + rtol * abs(b)`. Infinities are close only if equal."""
    (x, y, rtol, atol), device = convert.operands((a, b, rtol, atol))
    if not (isinstance(x, NDArray) or isinstance(y, NDArray)):
        x = asarray(x, device=device)
    # As floats, integers cannot wrap in the difference.
    if isinstance(y, NDArray | np.generic):
        y = y.astype(dtypes.promote(y.dtype, float), copy=False)
    elif isinstance(y, int):
        y = float(y)
    is_finite = isfinite(y) if isinstance(y, NDArray) else np.isfinite(y)
    close = (abs(x - y) <= atol + rtol * abs(y)) & is_finite | (x == y)
    return close | (x != x) & (y != y) if equal_nan else close


def allclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> bool:
    """Whether `isclose` holds for every element."""
    return bool(isclose(a, b, rtol, atol, equal_nan).all())


def array_equal(a1: Any, a2: Any, equal_nan: bool = False) -> bool:
    """Whether two arrays have the same shape and elements."""
    x, y = convert.arrays((a1, a2))
    if x.shape != y.shape:
        return False
    return bool(((x == y) | isnan(x) & isnan(y) if equal_nan else x == y).all())


def array_equiv(a1: Any, a2: Any) -> bool:
    """Whether two arrays are equal once they are broadcast."""
    x, y = convert.arrays((a1, a2))
    sides = zip(reversed(x.shape), reversed(y.shape), strict=False)
    return all(m == n or 1 in (m, n) for m, n in sides) and bool((x == y).all())


def isposinf(x: Any, out: NDArray | None = None) -> NDArray:
    """Whether each element is positive infinity."""
    return elementwise.apply("logical_and", (isinf(x), ~signbit(x)), out)


def isneginf(x: Any, out: NDArray | None = None) -> NDArray:
    """Whether each element is negative infinity."""
    return elementwise.apply("logical_and", (isinf(x), signbit(x)), out)


def nan_to_num(
    x: Any, copy: bool = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None
) -> NDArray:
    """Replace NaN and the infinities, by default with 0 and the dtype's limits."""
    result = asarray(x, copy=True if copy else None)
    if dtypes.kind(result.dtype) not in "fc":
        return result
    limits = finfo(result.dtype)
    values = nan, limits.max if posinf is None else posinf, limits.min if neginf is None else neginf
    for part in (result.real, result.imag) if result.dtype.kind == "c" else (result,):
        # All are found first, since a replacement may be infinite itself.
        for found, value in zip(
            (part != part, part == np.inf, part == -np.inf), values, strict=True
        ):
            elementwise.apply("where", (found, value, part), part)
    return result
