"""Factorizations of stacks of matrices. As in NumPy, they are computed in double precision."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from ..._core import convert
from ..._core.array import NDArray
from ..._ops import factorizing, sorting
from ..creation.matrices import triu
from ..math.elementwise import where

LARGEST_REFACTORIZED = 8  # A larger matrix is factorized only once for a stack of right sides.
# NumPy's modes of `qr`, with its older names for them.
_QR_MODES = {x: x for x in ("reduced", "complete", "r", "raw", "economic")}
_QR_MODES |= {"full": "reduced", "f": "reduced", "e": "economic"}


def _factorize(name: str, a: Any, option: bool = False) -> Sequence[NDArray]:
    array = a if isinstance(a, NDArray) else convert.arrays((a,))[0]
    return factorizing.route(name, option, array._layout)(array)


@cache
def _result_class(name: str) -> Any:
    """NumPy's named tuples have no public names."""
    return type(getattr(np.linalg, name)(np.ones((1, 1))))


def _is_upper(triangle: str) -> bool:
    if triangle.upper() not in ("L", "U"):
        raise ValueError(f"UPLO must be 'L' or 'U', got {triangle!r}")
    return triangle.upper() == "U"


def cholesky(a: Any, /, *, upper: bool = False) -> NDArray:
    """The triangular factor of each Hermitian, positive definite matrix."""
    return _factorize("cholesky", a, bool(upper))[0]


def det(a: Any) -> NDArray:
    """The determinant of each matrix."""
    return _factorize("det", a)[0]


def eig(a: Any) -> Any:
    """The named tuple `(eigenvalues, eigenvectors)`, both complex. The vectors are columns."""
    return _result_class("eig")(*_factorize("eig", a))


def eigh(a: Any, UPLO: str = "L") -> Any:
    """The named tuple `(eigenvalues, eigenvectors)` of each Hermitian matrix, ascending."""
    return _result_class("eigh")(*_factorize("eigh", a, _is_upper(UPLO)))


def eigvals(a: Any) -> NDArray:
    """The eigenvalues of each matrix, as complex numbers."""
    return _factorize("eigvals", a)[0]


def eigvalsh(a: Any, UPLO: str = "L") -> NDArray:
    """The eigenvalues of each Hermitian matrix, ascending."""
    return _factorize("eigvalsh", a, _is_upper(UPLO))[0]


def inv(a: Any) -> NDArray:
    """The inverse of each matrix."""
    return _factorize("inv", a)[0]


def qr(a: Any, mode: str = "reduced") -> Any:
    """The named tuple `(Q, R)` of each matrix; with mode "r", only `R`."""
    if mode not in _QR_MODES:
        raise ValueError(f"mode must be 'reduced', 'complete', 'r' or 'raw', got {mode!r}")
    (array,), mode = convert.arrays((a,)), _QR_MODES[mode]
    if mode in ("reduced", "complete"):
        return _result_class("qr")(*_factorize("qr", array, mode == "complete"))
    if mode == "r" and factorizing.describe("qr", False, array._layout).suits_our_kernels:
        return _factorize("qr", array)[1]
    packed, weights = _factorize("reflectors", array)
    if mode == "r":
        return triu(packed.mT[..., : weights.shape[-1], :])
    return (packed, weights) if mode == "raw" else packed.mT


def slogdet(a: Any) -> Any:
    """The named tuple `(sign, logabsdet)` of each matrix's determinant."""
    return _result_class("slogdet")(*_factorize("slogdet", a))


def solve(a: Any, b: Any) -> NDArray:
    """The `x` for which `a @ x = b`. Only a `b` of one dimension counts as a vector."""
    left, right = convert.arrays((a, b))
    shape = right._layout.shape
    is_shared = len(shape) > 2 and left.ndim == 2 and len(left) > LARGEST_REFACTORIZED
    if is_shared:  # Each column of the stack becomes one of a single matrix.
        columns = solve(left, right.mT.reshape(math.prod(shape[:-2]) * shape[-1], shape[-2]).T)
        return columns.T.reshape(right.mT.shape).mT
    return factorizing.route("solve", False, left._layout, right._layout)(left, right)[0]


def svd(
    a: Any, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> Any:
    """The named tuple `(U, S, Vh)` of each matrix; without `compute_uv`, only `S`."""
    if not compute_uv:
        return sorting.sort(abs(eigvalsh(a)), descending=True) if hermitian else svdvals(a)
    if not hermitian:
        return _result_class("svd")(*_factorize("svd", a, bool(full_matrices)))
    values, vectors = eigh(a)
    order = sorting.sort(abs(values), is_argsort=True)[..., ::-1]
    values, left = sorting.reordered(values, order), sorting.reordered(vectors, order[..., None, :])
    right = where(values[..., None, :] < 0, -left, left).mT.conj()
    return _result_class("svd")(left, abs(values), right)


def svdvals(x: Any, /) -> NDArray:
    """The singular values of each matrix, descending."""
    return _factorize("svdvals", x)[0]
