"""The matrix exponential, by scaling, a Taylor polynomial, and squaring.

The polynomial is evaluated by Paterson and Stockmeyer's method, so there are only matrix products
and nothing to solve. As Al-Mohy and Higham propose, the scaling follows from the norms of powers,
which for a matrix that is far from normal are much less than the powers of its norm.
"""

import math
from functools import reduce
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from ..._api.creation.basic import empty_like, eye
from ..._api.creation.matrices import tri
from ..._api.math.elementwise import (
    ceil,
    exp,
    exp2,
    greater,
    isfinite,
    log2,
    maximum,
    minimum,
    multiply,
    subtract,
    where,
)
from ..._core import execute
from ..._core.array import NDArray
from ..._ir import dtypes
from ..._ops import callbacks, elementwise, triangular
from ..._ops.matmul import matmul
from ..._planning.gather import highest_call
from .._dense import built_in_arrays, fused
from ._operands import matrices

_MATRIX = -2, -1
# By the bits of a float: how many powers are formed, and the polynomial's degree. That is a
# multiple of it, and of `MEASURED`.
_SCHEMES = {32: (4, 12), 64: (5, 20)}
MEASURED = 4  # The powers whose norms bound those of all others.


@fused
def _log_of_norm(a: NDArray) -> NDArray:
    """To base 2, for the largest sum of a column. The sum is of shares, so it cannot overflow."""
    n = a.shape[-1]
    return log2((abs(a) * (1 / n)).sum(-2, keepdims=True).max(-1, keepdims=True)) + math.log2(n)


@fused
def _halvings(log_of_size: NDArray, log_of_limit: float) -> NDArray:
    """A matrix that is not finite gets none, since its result is NaN anyway."""
    return where(isfinite(log_of_size), maximum(ceil(log_of_size - log_of_limit), 0), 0)


@fused
def _log_of_growth(degree: int, *logs: NDArray) -> NDArray:
    """A bound on `(|A^(k+1)| / |A|) ^ (1/k)` for the first terms that are left out.

    `logs` are of the norms of the first powers. A later one is a power of the last times another.
    """
    common = logs[-1] * (degree // MEASURED) - logs[0]
    return reduce(maximum, [(common + log) / (degree + k) for k, log in enumerate(logs)])


@fused
def _shift(diagonal: NDArray) -> NDArray:
    """Taking this from a diagonal that is all negative lessens the norm, and what cancels."""
    return minimum(diagonal.max(-1, keepdims=True), 0)


@fused
def _decayed(x: NDArray, shift: NDArray, halvings: NDArray) -> NDArray:
    return x * exp(shift * exp2(-halvings))


@fused
def _halved(x: NDArray, halvings: NDArray, times: int) -> NDArray:
    return x * exp2(halvings * -times)


@fused
def _with_terms(total: NDArray, first: int, *powers: NDArray) -> NDArray:
    """Add the powers, with the series' coefficients from number `first` on."""
    for k in reversed(range(len(powers))):
        total = total + powers[k] * (1 / math.factorial(first + k))
    return total


def _scaled_exponential(a: NDArray) -> tuple[NDArray, NDArray]:
    """The exponential of each matrix over a power of two, and that power's exponent."""
    info = np.finfo(a.dtype)
    width, degree = _SCHEMES[info.bits]
    # At this growth, the first term that is left out is an eighth of an epsilon of the matrix.
    log_of_radius = math.log2(float(info.eps) / 8 * math.factorial(degree + 1)) / degree

    shift, a = _shift(_diagonal(a).real), a.copy()
    subtract(_diagonal(a), shift, out=_diagonal(a))
    first = _halvings(_log_of_norm(a), info.maxexp // (width + 1))  # So that no power overflows.
    powers = [_halved(a, first, 1)]
    while len(powers) < width:
        powers.append(powers[-1] @ powers[0])
    more = _halvings(_log_of_growth(degree, *map(_log_of_norm, powers[:MEASURED])), log_of_radius)
    for k in range(width):
        powers[k] = _halved(powers[k], more, k + 1)

    highest, identity = powers.pop(), eye(a.shape[-1], dtype=a.dtype, device=a.device)
    total = highest * (1 / math.factorial(degree))
    for start in reversed(range(0, degree, width)):
        total = _with_terms(total, start, identity, *powers)
        total = total @ highest if start else total
    halvings = first + more
    return _decayed(total, shift, halvings), halvings.astype(dtypes.INT32)


def _diagonal(a: NDArray) -> NDArray:
    """As a row, which can be written."""
    return triangular.diagonals(a)[..., None, :]


def _square_repeatedly(
    x: NDArray,
    counts: NDArray,
    diagonal: NDArray,
    is_triangular: NDArray,
    *workspaces: NDArray,
) -> None:
    """Each matrix is squared in the last of the turns, as many as its count.

    A triangle's diagonal is known exactly. Setting it keeps its errors from doubling in each turn.
    """
    square, scaled, is_due = workspaces
    for left in reversed(range(execute.read_back(highest_call(counts._layout), counts)())):
        matmul(x, x, square)
        multiply(diagonal, 2.0**-left, out=scaled)
        elementwise.apply("exp", (scaled,), _diagonal(square), where=is_triangular)
        where(greater(counts, left, out=is_due), square, x, out=x)


@fused
def _is_zero_within(a: NDArray, mask: NDArray) -> NDArray:
    return ~((a != 0) & mask).any(_MATRIX, keepdims=True)


def expm(A: Any) -> NDArray:
    """The exponential of each square matrix."""
    (a,) = built_in_arrays(A)
    if (a.ndim < 2 and a.size != 1) or (a.ndim >= 2 and a.shape[-2] != a.shape[-1]):
        raise LinAlgError(f"expm needs square matrices, got shape {a.shape}")
    is_float = dtypes.kind(a.dtype) in "fc"
    a = matrices(a).astype(dtypes.widened(a.dtype) if is_float else dtypes.FLOAT64, "C", copy=False)
    if not a.size or a.shape[-1] == 1:
        return exp(a)
    is_below = tri(a.shape[-1], k=-1, dtype=bool, device=a.device).copy()
    is_upper, is_lower = (_is_zero_within(a, mask) for mask in (is_below, is_below.T.copy()))
    is_triangular, is_diagonal = is_upper | is_lower, is_upper & is_lower
    (x, counts), diagonal = _scaled_exponential(a), _diagonal(a).copy()
    workspaces = empty_like(x), empty_like(diagonal), empty_like(counts, bool)
    callbacks.run_each_time(_square_repeatedly, x, counts, diagonal, is_triangular, *workspaces)
    where(is_diagonal, 0, x, out=x)  # Zeros stay so, even beside an element that overflows.
    elementwise.apply("exp", (diagonal,), _diagonal(x), where=is_triangular)
    return x
