"""SciPy's spellings of the eigenvalue, singular value and QR decompositions."""

from typing import Any

from ... import linalg
from ..._api.creation.matrices import triu
from ..._core.array import NDArray
from ..._ir.errors import UnsupportedError
from ..._ops.triangular import adjoint
from ._cholesky import cholesky
from ._operands import as_floats, matrices
from ._systems import whole
from ._triangular import solve_triangular


def _matrices(a: Any, check_finite: bool, is_square: bool = False) -> NDArray:
    return matrices(as_floats((a,), check_finite)[0], is_square)


def _subset(subset_by_index: Any, n: int) -> slice:
    low, high = (0, n - 1) if subset_by_index is None else map(int, subset_by_index)
    if subset_by_index is not None and not 0 <= low <= high < n:
        raise ValueError(f"subset_by_index must be ascending and below {n}, got {subset_by_index}")
    return slice(low, high + 1)


def eigh(
    a: Any,
    b: Any = None,
    *,
    lower: bool = True,
    eigvals_only: bool = False,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    type: int = 1,
    check_finite: bool = True,
    subset_by_index: Any = None,
    subset_by_value: Any = None,
    driver: str | None = None,
) -> Any:
    """The ascending `w`, and the columns `v`, for which `a @ v = w * (b @ v)`.

    Both matrices are Hermitian. `b` is positive definite, and by default the identity.
    """
    if type != 1 or subset_by_value is not None:
        raise UnsupportedError("we lack subset_by_value, and any type but 1")
    given = as_floats((a,) if b is None else (a, b), check_finite)
    matrix, *metric = (matrices(x, is_square=True) for x in given)
    chosen, triangle = _subset(subset_by_index, matrix.shape[-1]), "L" if lower else "U"
    if metric:  # With b = L @ L.H, the eigenvalues are those of inv(L) @ a @ inv(L).H.
        factor = cholesky(metric[0] if lower else adjoint(metric[0]), True, check_finite=False)
        matrix = whole(matrix, lower, is_conjugated=True)
        for _ in range(2):
            matrix = adjoint(solve_triangular(factor, matrix, lower=True, check_finite=False))
    if eigvals_only:
        return linalg.eigvalsh(matrix, triangle)[..., chosen]
    values, vectors = (x[..., chosen] for x in linalg.eigh(matrix, triangle))
    if metric:
        vectors = solve_triangular(factor, vectors, "C", lower=True, check_finite=False)
    return values, vectors


def eigvalsh(
    a: Any,
    b: Any = None,
    *,
    lower: bool = True,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    type: int = 1,
    check_finite: bool = True,
    subset_by_index: Any = None,
    subset_by_value: Any = None,
    driver: str | None = None,
) -> NDArray:
    """The eigenvalues that `eigh` gives."""
    subsets = {"subset_by_index": subset_by_index, "subset_by_value": subset_by_value}
    return eigh(
        a, b, lower=lower, eigvals_only=True, type=type, check_finite=check_finite, **subsets
    )


def eig(
    a: Any,
    b: Any = None,
    left: bool = False,
    right: bool = True,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    homogeneous_eigvals: bool = False,
) -> Any:
    """The complex eigenvalues, and the `right` eigenvectors, which are real if they all can be."""
    if b is not None or left or homogeneous_eigvals:
        raise UnsupportedError("we lack b, left and homogeneous_eigvals")
    matrix = _matrices(a, check_finite, is_square=True)
    if not right:
        return linalg.eigvals(matrix)
    values, vectors = linalg.eig(matrix)
    is_real = matrix.dtype.kind != "c" and not values.imag.any()
    return values, vectors.real if is_real else vectors


def eigvals(
    a: Any,
    b: Any = None,
    overwrite_a: bool = False,
    check_finite: bool = True,
    homogeneous_eigvals: bool = False,
) -> NDArray:
    """The eigenvalues of each matrix, as complex numbers."""
    return eig(
        a, b, right=False, check_finite=check_finite, homogeneous_eigvals=homogeneous_eigvals
    )


def svd(
    a: Any,
    full_matrices: bool = True,
    compute_uv: bool = True,
    overwrite_a: bool = False,
    check_finite: bool = True,
    lapack_driver: str = "gesdd",
) -> Any:
    """The tuple `(U, s, Vh)` of each matrix; without `compute_uv`, only `s`."""
    if lapack_driver not in ("gesdd", "gesvd"):
        raise ValueError(f"lapack_driver must be 'gesdd' or 'gesvd', got {lapack_driver!r}")
    found = linalg.svd(_matrices(a, check_finite), full_matrices, compute_uv)
    return tuple(found) if compute_uv else found


def svdvals(a: Any, overwrite_a: bool = False, check_finite: bool = True) -> NDArray:
    """The singular values of each matrix, descending."""
    return linalg.svdvals(_matrices(a, check_finite))


def qr(
    a: Any,
    overwrite_a: bool = False,
    lwork: int | None = None,
    mode: str = "full",
    pivoting: bool = False,
    check_finite: bool = True,
) -> tuple[Any, ...]:
    """The tuple `(Q, R)`, which mode "economic" trims. Mode "r" gives `(R,)`.

    Mode "raw" gives LAPACK's reflectors and their weights in place of `Q`.
    """
    if mode not in ("full", "qr", "r", "economic", "raw"):
        raise ValueError(f"mode must be 'full', 'r', 'economic' or 'raw', got {mode!r}")
    if pivoting:
        raise UnsupportedError("we lack qr with pivoting")
    matrix = _matrices(a, check_finite)
    if mode not in ("r", "raw"):
        return tuple(linalg.qr(matrix, "reduced" if mode == "economic" else "complete"))
    packed, weights = linalg.qr(matrix, "raw")
    upper = triu(packed.mT)
    return (upper,) if mode == "r" else ((packed.mT, weights), upper[..., : weights.shape[-1], :])
