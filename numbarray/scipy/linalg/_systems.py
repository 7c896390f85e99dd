"""SciPy's spellings of solving, inverting, determinants and norms."""

from typing import Any

import numpy as np

from ... import linalg
from ..._api.creation.basic import eye
from ..._api.creation.matrices import tri
from ..._api.math.elementwise import isfinite, where
from ..._core.array import NDArray
from ..._ir import dtypes
from ..._ir.errors import UnsupportedError
from ..._ops.triangular import adjoint
from ._cholesky import cho_factor, cho_solve
from ._operands import as_floats, matrices, operands
from ._triangular import solve_triangular

_GENERAL = (None, "gen", "general", "banded")
_MIRRORS = {"sym": False, "symmetric": False, "her": True, "hermitian": True}  # If conjugated.


def whole(a: NDArray, is_lower: bool, is_conjugated: bool) -> NDArray:
    """The symmetric or Hermitian matrix that has one triangle of `a`."""
    is_kept = tri(a.shape[-1], dtype=bool, device=a.device)
    return where(is_kept if is_lower else is_kept.T, a, adjoint(a) if is_conjugated else a.mT)


def _solve(a: NDArray, b: NDArray, assume_a: str | None, lower: bool) -> NDArray:
    if assume_a in ("pos", "positive definite"):
        return cho_solve(cho_factor(a, lower, check_finite=False), b, check_finite=False)
    if assume_a in ("lower triangular", "upper triangular"):
        return solve_triangular(a, b, lower=assume_a == "lower triangular", check_finite=False)
    if assume_a in ("diagonal", "tridiagonal"):
        raise UnsupportedError(f"we lack assume_a={assume_a!r}")
    if assume_a in _MIRRORS:
        return linalg.solve(whole(a, lower, _MIRRORS[assume_a]), b)
    if assume_a not in _GENERAL:
        raise ValueError(f"{assume_a} is not a recognized matrix structure")
    return linalg.solve(a, b)


def solve(
    a: Any,
    b: Any,
    lower: bool = False,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    assume_a: str | None = None,
    transposed: bool = False,
) -> NDArray:
    """The `x` for which `a @ x = b`. `assume_a` may say that only a triangle of `a` counts."""
    matrix, given = as_floats((a, b), check_finite)
    matrix = matrices(matrix, is_square=True)
    if transposed and (matrix.dtype.kind == "c" or assume_a not in _GENERAL):
        raise UnsupportedError("only a real, general matrix can be transposed")
    given = given if given.ndim else given[None]
    return _solve(matrix.mT if transposed else matrix, given, assume_a, lower)


def inv(
    a: Any,
    overwrite_a: bool = False,
    check_finite: bool = True,
    *,
    assume_a: str | None = None,
    lower: bool = False,
) -> NDArray:
    """The inverse of each matrix. `assume_a` is as in `solve`."""
    matrix = matrices(as_floats((a,), check_finite)[0], is_square=True)
    if assume_a in _GENERAL:
        return linalg.inv(matrix)
    identity = eye(matrix.shape[-1], dtype=matrix.dtype, device=matrix.device)
    return _solve(matrix, identity, assume_a, lower)


def det(a: Any, overwrite_a: bool = False, check_finite: bool = True) -> NDArray:
    """The determinant of each matrix, in double precision."""
    matrix = matrices(operands((a,), check_finite)[0], is_square=True)
    return linalg.det(matrix.astype(dtypes.promote(matrix.dtype, dtypes.FLOAT64), copy=False))


def norm(
    a: Any, ord: Any = None, axis: Any = None, keepdims: bool = False, check_finite: bool = True
) -> NDArray:
    """As `numbarray.linalg.norm`, except that the length of a vector does not overflow."""
    (x,) = operands((a,), check_finite)
    is_length = x.ndim == 1 and ord in (None, 2) and axis is None and not keepdims
    if not (is_length and x.size and x.dtype.char in "fdFD"):
        return linalg.norm(x, ord, axis, keepdims)
    largest = abs(x).max()
    scale = where(isfinite(largest) & (largest > 0), largest, 1)
    return linalg.norm(x / scale) * scale


def pinv(
    a: Any,
    *,
    atol: float | None = None,
    rtol: float | None = None,
    return_rank: bool = False,
    check_finite: bool = True,
) -> Any:
    """The pseudo-inverse, without the singular values up to `atol + rtol * largest`."""
    matrix = matrices(as_floats((a,), check_finite)[0])
    if rtol is None:
        rtol = max(matrix.shape[-2:]) * float(np.finfo(matrix.dtype).eps)
    if rtol < 0 or (atol or 0) < 0:
        raise ValueError("atol and rtol must not be negative")
    left, values, right = linalg.svd(matrix, full_matrices=False)
    is_kept = values > values[..., :1] * rtol + (atol or 0)
    inverse = (adjoint(right) * where(is_kept, 1 / values, 0)[..., None, :]) @ adjoint(left)
    return (inverse, is_kept.sum(-1)) if return_rank else inverse


def lstsq(
    a: Any,
    b: Any,
    cond: float | None = None,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    lapack_driver: str | None = None,
) -> tuple[NDArray, ...]:
    """The least-squares solution of `a @ x = b`, its residuals, and `a`'s rank and spectrum."""
    matrix, given = as_floats((a, b), check_finite)
    if max(matrix.ndim, given.ndim) > 2 or lapack_driver not in (None, "gelsd", "gelss"):
        raise UnsupportedError("lstsq takes one matrix, and goes by its singular values")
    if cond is None:
        cond = float(np.finfo(matrix.dtype).eps)
    x, residuals, rank, values = linalg.lstsq(matrix, given, cond)
    return x, residuals[0] if given.ndim == 1 and residuals.size else residuals, rank, values
