"""Cholesky's factorization, and solving with it."""

from typing import Any

import numpy as np

from ..._api.creation.matrices import tri
from ..._api.math.elementwise import where
from ..._core.array import NDArray
from ..._ops import triangular
from ._operands import as_floats, matrices, refuse_faults, right_sides, shaped_like
from ._triangular import ADJOINT, PLAIN, substitute


def cholesky(
    a: Any, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True
) -> NDArray:
    """The upper or the `lower` triangular factor of a Hermitian, positive definite matrix."""
    given = matrices(as_floats((a,), check_finite)[0], is_square=True)
    if not given.size:
        return given.copy()
    factor, faults = triangular.cholesky(given.mT if lower else given)
    where(tri(given.shape[-1], k=-1, dtype=bool, device=given.device), 0, factor, out=factor)
    refuse_faults(faults, "the matrix is not positive definite")
    return factor.mT if lower else factor


def cho_factor(
    a: Any, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True
) -> tuple[NDArray, bool]:
    """The pair `(factor, lower)` for `cho_solve`. The factor's other triangle is zero."""
    return cholesky(a, lower, overwrite_a, check_finite), lower


def cho_solve(
    c_and_lower: tuple[Any, Any], b: Any, overwrite_b: bool = False, check_finite: bool = True
) -> NDArray:
    """The `x` for which `a @ x = b`, given `cho_factor(a)`."""
    c, lower = c_and_lower
    flags = {bool(x) for x in np.ravel(lower)}  # For a stack, SciPy gives one for each matrix.
    if len(flags) > 1:
        raise ValueError("the factors of a stack must be all upper or all lower")
    is_lower, (factor, given) = any(flags), as_floats((c, b), check_finite)
    x = right_sides(factor := matrices(factor, is_square=True), given)
    for form in (PLAIN, ADJOINT) if is_lower else (ADJOINT, PLAIN):
        substitute(factor, x, form, is_lower)
    return shaped_like(given, x)
