"""Polynomials, as vectors of coefficients from the highest power down."""

import operator
import warnings
from typing import Any, SupportsIndex

import numpy as np

from ..._core import convert
from ..._core.array import NDArray
from ..._ir import dtypes
from ..._ir.errors import UnsupportedError
from ..._ops import scan
from ..._ops.on_host import or_numpys
from ..creation.basic import eye, ones, zeros
from ..creation.ranges import arange
from ..linear_algebra.factorizations import eigvals, inv
from ..linear_algebra.least_squares import lstsq
from ..manipulation.joining import concat
from ..manipulation.rearranging import trim_zeros
from ..manipulation.shapes import atleast_1d
from ..sorting.ordering import sort
from .convolution import convolve
from .elementwise import sqrt

__all__ = [
    "poly", "polyadd", "polyder", "polydiv", "polyfit", "polyint", "polymul", "polysub", "roots",
    "vander",
]  # fmt: skip

NEGLIGIBLE = 1e-8  # NumPy drops a remainder's leading coefficients up to this size.


def _coefficients(*polynomials: Any) -> list[NDArray]:
    if any(isinstance(p, np.poly1d) for p in polynomials):
        raise UnsupportedError("a poly1d must give a poly1d")
    return [atleast_1d(p) for p in convert.arrays(polynomials)]


def _order(m: Any, what: str) -> int:
    if int(m) < 0:
        raise ValueError(f"the {what} must not be negative, got {m}")
    return int(m)


def _zeros(count: int, like: NDArray) -> NDArray:
    return zeros(count, like.dtype, device=like.device)


def _aligned(a1: Any, a2: Any) -> list[NDArray]:
    pair = _coefficients(a1, a2)
    length = max(map(len, pair))
    return [p if len(p) == length else concat((_zeros(length - len(p), p), p)) for p in pair]


def _without_leading_zeros(p: NDArray) -> NDArray:
    trimmed = trim_zeros(p, "f")
    return trimmed if trimmed.size else _zeros(1, p)


@or_numpys
def vander(x: Any, N: SupportsIndex | None = None, increasing: bool = False) -> NDArray:
    """The matrix whose columns are the first `N` powers of `x`, by default the highest first."""
    (points,) = convert.arrays((x,))
    if points.ndim != 1:
        raise ValueError(f"vander needs a vector, got shape {points.shape}")
    count = len(points) if N is None else operator.index(N)
    dtype = dtypes.promote(points.dtype, dtypes.INT64)
    result = ones((len(points), count), dtype, device=points.device)
    powers = (result if increasing else result[:, ::-1])[:, 1:]
    powers[...] = points[:, None]
    scan.accumulate("multiply", powers, 1, None, powers)
    return result


@or_numpys
def polyadd(a1: Any, a2: Any) -> NDArray:
    """The sum of two polynomials."""
    return operator.add(*_aligned(a1, a2))


@or_numpys
def polysub(a1: Any, a2: Any) -> NDArray:
    """The difference of two polynomials."""
    return operator.sub(*_aligned(a1, a2))


@or_numpys
def polymul(a1: Any, a2: Any) -> NDArray:
    """The product of two polynomials."""
    left, right = map(_without_leading_zeros, _coefficients(a1, a2))
    return convolve(left, right)


@or_numpys
def polydiv(u: Any, v: Any) -> tuple[NDArray, NDArray]:
    """The quotient and the remainder of two polynomials."""
    dividend, divisor = (p + 0.0 for p in _coefficients(u, v))
    rest, scale = dividend.astype(dtypes.promote(dividend.dtype, divisor.dtype)), 1 / divisor[0]
    steps = len(rest) - len(divisor) + 1
    quotient = _zeros(max(steps, 1), rest)
    for k in range(steps):
        quotient[k] = share = scale * rest[k]
        rest[k : k + len(divisor)] -= share * divisor
    matters = ~(abs(rest) <= NEGLIGIBLE)
    matters[-1] = True
    return quotient, rest[int(matters.argmax()) :]


@or_numpys
def polyder(p: Any, m: int = 1) -> NDArray:
    """The derivative of order `m`."""
    (result,) = _coefficients(p)
    for _ in range(_order(m, "order of a derivative")):
        result = result[:-1] * arange(len(result) - 1, 0, -1, device=result.device)
    return result


@or_numpys
def polyint(p: Any, m: int = 1, k: Any = None) -> NDArray:
    """The antiderivative of order `m`, with the constants `k`: one for all, or one for each."""
    (result, constants), order = _coefficients(p, 0.0 if k is None else k), _order(m, "order")
    if len(constants) != 1 and len(constants) < order:
        raise ValueError(f"k must be one number, or at least {order}, got {len(constants)}")
    for step in range(order):
        powers = arange(len(result), 0, -1, device=result.device)
        result = concat((result / powers, constants[step % len(constants), None]))
    return result


@or_numpys
def poly(seq_of_zeros: Any) -> Any:
    """The polynomial with these roots, or the characteristic polynomial of a square matrix."""
    (given,) = _coefficients(seq_of_zeros)
    is_square = given.ndim == 2 and given.shape[0] == given.shape[1] > 0
    if given.ndim != 1 and not is_square:
        raise ValueError(f"poly needs a vector or a square matrix, got shape {given.shape}")
    found = eigvals(given) if is_square else given.astype(np.mintypecode(given.dtype.char))
    if not found.size:
        return 1.0
    result = _zeros(len(found) + 1, found)
    result[0] = 1
    for root in found:
        result[1:] -= root * result[:-1]
    is_real = found.dtype.kind == "c" and (sort(found) == sort(found.conj())).all()
    return result.real.copy() if is_real else result


@or_numpys
def roots(p: Any) -> NDArray:
    """The roots of a polynomial: the eigenvalues of its companion matrix, real if they all are."""
    (given,) = convert.arrays((p,))
    if given.ndim > 1:
        raise ValueError(f"roots needs a vector, got shape {given.shape}")
    leading = trim_zeros(atleast_1d(given), "f")
    inner, found = trim_zeros(leading, "b"), zeros(0, device=given.device)
    if len(inner) > 1:
        dtype = dtypes.promote(inner.dtype, float)
        companion = eye(len(inner) - 1, k=-1, dtype=dtype, device=given.device)
        companion[0] = inner[1:].astype(dtype) / -inner[0].astype(dtype)
        found = eigvals(companion)
        if dtype.kind != "c" and not found.imag.any():
            found = found.real
    return concat((found, _zeros(len(leading) - len(inner), found)))


@or_numpys
def polyfit(
    x: Any,
    y: Any,
    deg: int,
    rcond: float | None = None,
    full: bool = False,
    w: Any = None,
    cov: Any = False,
) -> Any:
    """The polynomial of degree `deg` that fits the points by least squares, weighted by `w`.

    With `full` it comes with what `lstsq` reports, and with `cov` with its covariance matrix.
    """
    order = _order(deg, "degree") + 1
    points, values, *weights = (a + 0.0 for a in convert.arrays((x, y) if w is None else (x, y, w)))
    if points.ndim != 1 or not points.size or values.ndim > 2 or values.shape[:1] != points.shape:
        raise TypeError(f"polyfit: x of shape {points.shape} does not fit y of {values.shape}")
    if rcond is None:
        rcond = len(points) * np.finfo(points.dtype).eps
    matrix, each = vander(points, order), (slice(None), *[None] * (values.ndim - 1))
    for weight in weights:
        if weight.shape != points.shape:
            raise TypeError(f"polyfit: w of shape {weight.shape} does not fit x of {points.shape}")
        matrix *= weight[:, None]
        values *= weight[each]
    scale = sqrt((matrix * matrix).sum(0))  # Columns of one length condition the problem better.
    matrix /= scale
    solution, residuals, rank, spectrum = lstsq(matrix, values, rcond)
    solution = solution / scale[each]
    if full:
        return solution, residuals, rank, spectrum, rcond
    if rank != order:
        warnings.warn("Polyfit may be poorly conditioned", np.exceptions.RankWarning, 3)
    if not cov:
        return solution
    if cov != "unscaled" and len(points) <= order:
        raise ValueError(f"a scaled covariance needs more than {order} points, got {len(points)}")
    factor = 1 if cov == "unscaled" else residuals / (len(points) - order)
    covariance = inv(matrix.T @ matrix) / (scale[:, None] * scale)
    return solution, covariance[(slice(None), *each)] * factor
