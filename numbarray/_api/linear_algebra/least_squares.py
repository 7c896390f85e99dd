"""What leaves out a matrix's negligible singular values."""

from functools import partial
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from ..._core import convert
from ..._core.array import NDArray
from ..._ir import dtypes
from ..._ops import factorizing
from ..creation.basic import empty
from ..math.elementwise import where
from .factorizations import svd


def _per_matrix(share: Any, values: NDArray) -> Any:
    if isinstance(share, (int, float)):
        return share
    return convert.on_device(share, None, values.device)[..., None]


def _default_share(a: NDArray, values: NDArray) -> float:
    return max(a.shape[-2:]) * float(np.finfo(values.dtype).eps)


def _inverses(values: NDArray, share: Any) -> NDArray:
    return where(values > _per_matrix(share, values) * values[..., :1], 1 / values, 0)


def matrix_rank(A: Any, tol: Any = None, hermitian: bool = False, *, rtol: Any = None) -> NDArray:
    """How many singular values of each matrix are above `tol`, or `rtol` times the largest."""
    if tol is not None and rtol is not None:
        raise ValueError("give tol or rtol, not both")
    (array,) = convert.arrays((A,))
    if array.ndim < 2:
        return array.any().astype(dtypes.INT64)
    values = svd(array, compute_uv=False, hermitian=hermitian)
    if tol is not None:
        return (values > _per_matrix(tol, values)).sum(-1)
    share = _default_share(array, values) if rtol is None else _per_matrix(rtol, values)
    return (values > values[..., :1] * share).sum(-1)


def pinv(a: Any, rcond: Any = None, hermitian: bool = False, *, rtol: Any = ...) -> NDArray:
    """The pseudo-inverse of each matrix, without singular values below `rtol` times the largest.

    As in NumPy, that defaults to 1e-15, and None means the longer side times the dtype's epsilon.
    """
    if rcond is not None and rtol is not ...:
        raise ValueError("give rcond or rtol, not both")
    (array,) = convert.arrays((a,))
    left, values, right = svd(array, full_matrices=False, hermitian=hermitian)
    if rcond is None:
        rcond = 1e-15 if rtol is ... else _default_share(array, values) if rtol is None else rtol
    return (right.mT.conj() * _inverses(values, rcond)[..., None, :]) @ left.mT.conj()


def lstsq(a: Any, b: Any, rcond: float | None = None) -> tuple[NDArray, ...]:
    """The least-squares solution of `a @ x = b`, its residuals, and `a`'s rank and spectrum."""
    matrix, given = convert.arrays((a, b))
    dtype = factorizing.result_dtype("lstsq", matrix, given)
    if matrix.device.type == "cpu":  # LAPACK never forms the singular vectors.
        return tuple(factorizing.eagerly(partial(np.linalg.lstsq, rcond=rcond), matrix, given))
    if matrix.ndim != 2 or given.ndim not in (1, 2) or len(matrix) != len(given):
        raise LinAlgError(f"lstsq: shapes {matrix.shape} and {given.shape} do not fit each other")
    wide, real, (m, n) = (
        dtypes.promote(dtype, dtypes.FLOAT64),
        dtypes.component(dtype),
        matrix.shape,
    )
    matrix, sides = (
        x.astype(wide, copy=False) for x in (matrix, given if given.ndim == 2 else given[:, None])
    )
    left, values, right = svd(matrix, full_matrices=False)
    if rcond is None:
        rcond = _default_share(matrix, values)
    inverses = _inverses(values, rcond if 0 < rcond < 1 else 2.0**-53)  # As in LAPACK.
    solution = right.mT.conj() @ (inverses[:, None] * (left.mT.conj() @ sides))
    rank = (inverses != 0).sum().astype(dtypes.INT32)
    residuals = empty(0, real, device=matrix.device)
    if m > n and rank == n:
        residuals = (abs(sides - matrix @ solution) ** 2).sum(0).astype(real)
    solution = solution if given.ndim == 2 else solution[:, 0]
    return solution.astype(dtype), residuals, rank, values.astype(real)
