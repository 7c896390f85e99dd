"""What rests on a factorization. NumPy computes it: on the CPU's own memory, else on a copy."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core import convert
from .._core.array import NDArray
from .._ir import dtypes
from .._ir.errors import UnsupportedError
from .._ops import on_host


def _by_numpy(name: str, *operands: Any, **options: Any) -> Any:
    function, arrays = getattr(np.linalg, name), convert.arrays(operands)
    for array in arrays:
        if dtypes.is_half(array.dtype):
            raise UnsupportedError(
                f"linalg.{name} does not support {array.dtype}: cast to float32 first"
            )
    return on_host.call(f"linalg.{name}", function, arrays, options, may_write=False)


def _complex(x: NDArray) -> NDArray:
    return x.astype(dtypes.promote(x.dtype, complex), copy=False)


def cholesky(a: Any, /, *, upper: bool = False) -> NDArray:
    """The triangular factor of each Hermitian, positive definite matrix."""
    return _by_numpy("cholesky", a, upper=upper)


def cond(x: Any, p: float | str | None = None) -> NDArray:
    """The condition number of each matrix in the norm `p`, by default the 2-norm."""
    return _by_numpy("cond", x, p=p)


def det(a: Any) -> NDArray:
    """The determinant of each matrix."""
    return _by_numpy("det", a)


def eig(a: Any) -> Any:
    """The named tuple `(eigenvalues, eigenvectors)`, both complex. The vectors are columns."""
    result = _by_numpy("eig", a)
    return result._make(map(_complex, result))


def eigh(a: Any, UPLO: str = "L") -> Any:
    """The named tuple `(eigenvalues, eigenvectors)` of each Hermitian matrix, ascending."""
    return _by_numpy("eigh", a, UPLO=UPLO)


def eigvals(a: Any) -> NDArray:
    """The eigenvalues of each matrix, as complex numbers."""
    return _complex(_by_numpy("eigvals", a))


def eigvalsh(a: Any, UPLO: str = "L") -> NDArray:
    """The eigenvalues of each Hermitian matrix, ascending."""
    return _by_numpy("eigvalsh", a, UPLO=UPLO)


def inv(a: Any) -> NDArray:
    """The inverse of each matrix."""
    return _by_numpy("inv", a)


def lstsq(a: Any, b: Any, rcond: float | None = None) -> tuple[NDArray, ...]:
    """The least-squares solution of `a @ x = b`, its residuals, and `a`'s rank and spectrum."""
    return _by_numpy("lstsq", a, b, rcond=rcond)


def matrix_rank(A: Any, tol: Any = None, hermitian: bool = False, *, rtol: Any = None) -> NDArray:
    """How many singular values of each matrix are above `tol`, or `rtol` times the largest."""
    (array,) = convert.arrays((A,))
    rank = _by_numpy("matrix_rank", array, tol=tol, hermitian=hermitian, rtol=rtol)
    return convert.asarray(rank, device=array.device)  # That of a vector is a Python int.


def pinv(a: Any, rcond: Any = None, hermitian: bool = False, *, rtol: Any = ...) -> NDArray:
    """The pseudo-inverse of each matrix, without singular values below `rtol` times the largest.

    As in NumPy, that defaults to 1e-15, and None means the longer side times the dtype's epsilon.
    """
    cutoff = {} if rtol is ... else {"rtol": rtol}
    return _by_numpy("pinv", a, rcond=rcond, hermitian=hermitian, **cutoff)


def qr(a: Any, mode: str = "reduced") -> Any:
    """The named tuple `(Q, R)` of each matrix; with mode "r", only `R`."""
    return _by_numpy("qr", a, mode=mode)


def slogdet(a: Any) -> Any:
    """The named tuple `(sign, logabsdet)` of each matrix's determinant."""
    return _by_numpy("slogdet", a)


def solve(a: Any, b: Any) -> NDArray:
    """The `x` for which `a @ x = b`. Only a `b` of one dimension counts as a vector."""
    return _by_numpy("solve", a, b)


def svd(
    a: Any, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> Any:
    """The named tuple `(U, S, Vh)` of each matrix; without `compute_uv`, only `S`."""
    return _by_numpy(
        "svd", a, full_matrices=full_matrices, compute_uv=compute_uv, hermitian=hermitian
    )


def svdvals(x: Any, /) -> NDArray:
    """The singular values of each matrix, descending."""
    return _by_numpy("svdvals", x)


def tensorinv(a: Any, ind: int = 2) -> NDArray:
    """The inverse of `a` under `tensordot` over `ind` axes."""
    return _by_numpy("tensorinv", a, ind=ind)


def tensorsolve(a: Any, b: Any, axes: Sequence[int] | None = None) -> NDArray:
    """The `x` for which `tensordot(a, x, x.ndim) = b`."""
    return _by_numpy("tensorsolve", a, b, axes=axes)
