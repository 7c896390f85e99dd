"""The assertions of `numbarray.testing`.

The two sides may be on different devices. They are compared on a GPU if either is on one.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._core import convert
from ..._core.array import NDArray
from ..._ir import dtypes
from ..creation.basic import asarray
from ..manipulation.shapes import broadcast_arrays
from .comparison import isclose

Comparison = Callable[[NDArray, NDArray], NDArray]


def _check(
    claim: str,
    holds: Comparison,
    actual: Any,
    desired: Any,
    err_msg: str,
    verbose: bool,
    strict: bool,
    equal_nan: bool = True,
) -> None:
    __tracebackhide__ = True
    sides = [
        asarray(x, device=None if convert.first_array(x) else "cpu") for x in (actual, desired)
    ]
    device = next((x.device for x in sides if x.device.type != "cpu"), sides[0].device)
    x, y = (side.to_device(device) for side in sides)
    if x.shape != y.shape and (strict or (x.ndim and y.ndim)):
        details = [f"Shapes {x.shape} and {y.shape} differ"]
    elif strict and x.dtype != y.dtype:
        details = [f"Dtypes {x.dtype} and {y.dtype} differ"]
    else:
        right = holds(x, y) | (x != x) & (y != y) if equal_nan else holds(x, y)
        if right.all():
            return
        details = _describe(x, y, ~right)
    shown = [f" ACTUAL: {x!r}", f" DESIRED: {y!r}"] if verbose else []
    raise AssertionError("\n".join(["", claim, *filter(None, [str(err_msg)]), *details, *shown]))


def _distance(x: NDArray, y: NDArray) -> NDArray:
    return abs(x.astype(dtypes.promote(x.dtype, y.dtype, float), copy=False) - y)


def _describe(actual: NDArray, desired: NDArray, wrong: NDArray) -> list[str]:
    x, y = broadcast_arrays(actual, desired)
    count, first = int(wrong.sum()), int(wrong.argmax())
    place = tuple(map(int, np.unravel_index(first, wrong.shape)))
    distance = _distance(x, y)
    absolute, relative = (
        float(error.max(initial=0, where=wrong)) for error in (distance, distance / abs(y * 1.0))
    )
    return [
        f"Mismatched elements: {count} / {wrong.size} ({count / wrong.size:.3%})",
        f"The first is at {place}: {x.item(first)} (ACTUAL), {y.item(first)} (DESIRED)",
        f"Max absolute difference among violations: {absolute:g}",
        f"Max relative difference among violations: {relative:g}",
    ]


def assert_allclose(
    actual: Any,
    desired: Any,
    rtol: float = 1e-7,
    atol: float = 0,
    equal_nan: bool = True,
    err_msg: str = "",
    verbose: bool = True,
    *,
    strict: bool = False,
) -> None:
    """Raise AssertionError unless the shapes match and `isclose` holds everywhere.

    A 0-d side matches any shape, unless `strict`, which also compares the dtypes.
    """
    __tracebackhide__ = True

    def holds(x: NDArray, y: NDArray) -> NDArray:
        return isclose(x, y, rtol, atol)

    claim = f"Not equal to tolerance rtol={rtol:g}, atol={atol:g}"
    _check(claim, holds, actual, desired, err_msg, verbose, strict, equal_nan)


def assert_array_equal(
    actual: Any, desired: Any, err_msg: str = "", verbose: bool = True, *, strict: bool = False
) -> None:
    """As `assert_allclose`, for equal elements. NaN equals NaN."""
    __tracebackhide__ = True
    _check("Arrays are not equal", operator.eq, actual, desired, err_msg, verbose, strict)


def assert_array_less(
    x: Any, y: Any, err_msg: str = "", verbose: bool = True, *, strict: bool = False
) -> None:
    """As `assert_allclose`, for `x < y`. NaN is allowed where both have it."""
    __tracebackhide__ = True
    _check("Arrays are not strictly ordered `x < y`", operator.lt, x, y, err_msg, verbose, strict)


def assert_array_almost_equal(
    actual: Any, desired: Any, decimal: int = 6, err_msg: str = "", verbose: bool = True
) -> None:
    """As `assert_allclose`, for differences below `1.5 * 10**-decimal`."""
    __tracebackhide__ = True

    def holds(x: NDArray, y: NDArray) -> NDArray:
        return (_distance(x, y) < 1.5 * 10.0**-decimal) | (x == y)

    claim = f"Arrays are not almost equal to {decimal} decimals"
    _check(claim, holds, actual, desired, err_msg, verbose, strict=False)


def assert_almost_equal(
    actual: Any, desired: Any, decimal: int = 7, err_msg: str = "", verbose: bool = True
) -> None:
    """`assert_array_almost_equal`, to 7 decimals by default."""
    __tracebackhide__ = True
    assert_array_almost_equal(actual, desired, decimal, err_msg, verbose)


def assert_equal(
    actual: Any, desired: Any, err_msg: str = "", verbose: bool = True, *, strict: bool = False
) -> None:
    """As `assert_array_equal`, for dicts, lists and tuples of arrays too, and for other objects."""
    __tracebackhide__ = True
    sides = actual, desired
    if all(isinstance(side, dict) for side in sides) and actual.keys() == desired.keys():
        keys: Any = desired
    elif all(isinstance(side, list | tuple) for side in sides) and len(actual) == len(desired):
        keys = range(len(desired))
    elif any(isinstance(side, NDArray) for side in sides):
        return assert_array_equal(actual, desired, err_msg, verbose, strict=strict)
    else:
        return np.testing.assert_equal(actual, desired, err_msg, verbose, strict=strict)
    for key in keys:
        assert_equal(actual[key], desired[key], f"item={key!r}\n{err_msg}", verbose, strict=strict)
