"""Products of vectors and matrices, and the diagonals of stacks of them."""

import operator
from collections.abc import Sequence
from typing import Any, SupportsIndex

from numpy.linalg import LinAlgError

from .._api.creation.basic import asarray, zeros_like
from .._api.linear_algebra.factorizations import inv
from .._api.manipulation.shapes import moveaxis
from .._api.math import products
from .._core import convert, views
from .._core.array import NDArray


def diagonal(x: Any, /, *, offset: SupportsIndex = 0) -> NDArray:
    """A read-only view of a diagonal of each matrix, counted upwards from the main one."""
    return asarray(x).diagonal(offset, -2, -1)


def trace(x: Any, /, *, offset: SupportsIndex = 0, dtype: Any = None) -> NDArray:
    """The sum along a diagonal of each matrix."""
    return asarray(x).trace(offset, -2, -1, dtype)


def outer(x1: Any, x2: Any, /) -> NDArray:
    """The matrix of every product of an element of one vector and one of another."""
    a, b = convert.arrays((x1, x2))
    if a.ndim != 1 or b.ndim != 1:
        raise ValueError(f"linalg.outer needs two vectors, got shapes {a.shape} and {b.shape}")
    return a[:, None] * b


def cross(x1: Any, x2: Any, /, *, axis: SupportsIndex = -1) -> NDArray:
    """The cross product of the vectors of three elements along `axis`. Other axes broadcast."""
    left, right = convert.arrays((x1, x2))
    a, b = moveaxis(left, axis, -1), moveaxis(right, axis, -1)
    if a.shape[-1] != 3 or b.shape[-1] != 3:
        raise ValueError(
            f"a cross product needs 3 elements along axis {axis}, "
            f"got shapes {left.shape} and {right.shape}"
        )
    return products.cross(left, right, axis=axis)


def matrix_power(a: Any, n: SupportsIndex) -> NDArray:
    """Each square matrix to an integer power."""
    square = asarray(a)
    if square.ndim < 2 or square.shape[-1] != square.shape[-2]:
        raise LinAlgError(f"matrix_power needs square matrices, got shape {square.shape}")
    exponent = operator.index(n)
    if exponent == 0:
        identity = zeros_like(square)
        views.diagonal(identity, 0, -2, -1)[...] = 1
        return identity
    result = base = inv(square) if exponent < 0 else square
    for digit in f"{abs(exponent):b}"[1:]:
        result = result @ result
        if digit == "1":
            result = result @ base
    return result


def _cheapest_splits(sides: Sequence[int]) -> dict[tuple[int, int], int]:
    """Where to cut each run of factors in two. Factor k is `sides[k]` by `sides[k + 1]`."""
    count = len(sides) - 1
    costs, splits = {(k, k + 1): 0 for k in range(count)}, {}
    for length in range(2, count + 1):
        for start in range(count - length + 1):
            stop = start + length
            costs[start, stop], splits[start, stop] = min(
                (costs[start, k] + costs[k, stop] + sides[start] * sides[k] * sides[stop], k)
                for k in range(start + 1, stop)
            )
    return splits


def multi_dot(arrays: Sequence[Any], *, out: NDArray | None = None) -> NDArray:
    """The product of a chain of matrices, in the cheapest order. Its ends may be vectors."""
    if len(arrays) < 2:
        raise ValueError(f"multi_dot needs at least two arrays, got {len(arrays)}")
    factors = convert.arrays(list(arrays), out)
    if len(factors) == 2:
        return products.dot(factors[0], factors[1], out)
    first, *middle, last = factors
    if any(x.ndim != 2 for x in middle) or not {first.ndim, last.ndim} <= {1, 2}:
        shapes = ", ".join(str(x.shape) for x in factors)
        raise LinAlgError(f"multi_dot needs matrices, or vectors at the ends, got shapes {shapes}")
    rows, columns = first.shape[0] if first.ndim == 2 else 1, last.shape[1:] or (1,)
    splits = _cheapest_splits([rows, *(x.shape[0] for x in factors[1:]), *columns])
    return _chain_product(factors, splits, 0, len(factors), out)


def _chain_product(
    factors: Sequence[NDArray],
    splits: dict[tuple[int, int], int],
    start: int,
    stop: int,
    out: NDArray | None = None,
) -> NDArray:
    if stop == start + 1:
        return factors[start]
    cut = splits[start, stop]
    left = _chain_product(factors, splits, start, cut)
    return products.dot(left, _chain_product(factors, splits, cut, stop), out)
