"""The LU factorization with partial pivoting, and solving with it."""

from typing import Any

from ..._api.creation.basic import empty, eye
from ..._api.creation.matrices import tril, triu
from ..._core import convert, execute, views
from ..._core.array import NDArray
from ..._ir import dtypes
from ..._ir.dtypes import INT32
from ..._ir.shapes import broadcast_shapes
from ..._ops import checks, downloads, triangular
from .._dense import fused
from ._operands import as_floats, first_fault, matrices, require_finite, right_sides, shaped_like
from ._triangular import PLAIN, as_form, substitute


class LinAlgWarning(RuntimeWarning):
    """A matrix is singular."""


def _factorize(a: Any, check_finite: bool) -> tuple[NDArray, NDArray]:
    given = matrices(as_floats((a,), check_finite)[0])
    if given.size:
        return triangular.lu(given)
    shape = *given.shape[:-2], min(given.shape[-2:])
    return given.copy(), empty(shape, INT32, device=given.device)


def lu_factor(
    a: Any, overwrite_a: bool = False, check_finite: bool = True
) -> tuple[NDArray, NDArray]:
    """The pair `(lu, piv)` for `lu_solve`. Row `i` was swapped with row `piv[i]`, counted from 0.

    `lu` has U, and below that L without its diagonal of ones. Outside `jit`, a singular matrix
    gives a `LinAlgWarning`.
    """
    factors, pivots = _factorize(a, check_finite)
    if (place := first_fault(triangular.diagonals(factors) == 0)) is not None:
        message = f"Diagonal number {place + 1} is exactly zero. Singular matrix."
        downloads.warn(message, LinAlgWarning)
    return factors, pivots


@fused
def _any_outside(pivots: NDArray, n: int) -> NDArray:
    return ((pivots < 0) | (pivots >= n)).any()


def _as_pivots(piv: Any, factors: NDArray) -> NDArray:
    pivots, n = convert.arrays((factors, piv))[1], factors.shape[-1]
    if pivots.shape[-1:] != (n,) or (n and dtypes.kind(pivots.dtype) not in "iu"):
        raise ValueError(f"piv must have {n} integers, got {pivots.dtype} of shape {pivots.shape}")
    checks.refuse(_any_outside(pivots, n), f"a pivot is out of range for {n} rows")
    return pivots.astype(INT32, copy=False)


def lu_solve(
    lu_and_piv: tuple[Any, Any],
    b: Any,
    trans: int = 0,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> NDArray:
    """The `x` for which `a @ x = b`, given `lu_factor(a)`.

    With `trans` 1 the matrix is transposed, and with 2 conjugated too.
    """
    form, (packed, piv) = as_form(trans), lu_and_piv
    factors, given = as_floats((packed, b), check_finite=False)
    if check_finite:  # As in SciPy, the factors are not checked again.
        require_finite(given)
    factors = matrices(factors, is_square=True)
    pivots = _as_pivots(piv, factors)
    batch = broadcast_shapes(factors.shape[:-2], pivots.shape[:-1])
    x = right_sides(views.broadcast_to(factors, batch + factors.shape[-2:]), given)
    if form == PLAIN:
        x = triangular.swapped(x, pivots, is_reversed=False)
    for is_lower in (True, False) if form == PLAIN else (False, True):
        substitute(factors, x, form, is_lower, is_unit=is_lower)
    return shaped_like(given, x if form == PLAIN else triangular.swapped(x, pivots, True))


def lu(
    a: Any,
    permute_l: bool = False,
    overwrite_a: bool = False,
    check_finite: bool = True,
    p_indices: bool = False,
) -> tuple[NDArray, ...]:
    """The factors `(P, L, U)`, whose product is `a`; with `permute_l`, `(P @ L, U)`.

    With `p_indices`, `P` is a vector of rows, such that `a` is `L[P] @ U`.
    """
    factors, pivots = _factorize(a, check_finite)
    batch, m, least, device = factors.shape[:-2], factors.shape[-2], pivots.shape[-1], pivots.device
    lower = tril(factors[..., :least], -1) + eye(m, least, dtype=factors.dtype, device=device)
    upper = triu(factors[..., :least, :])
    if permute_l:
        return triangular.swapped(lower.astype(lower.dtype, "C", copy=False), pivots, True), upper
    rows = execute.iota(m, INT32, device)
    column = views.broadcast_to(rows[:, None], (*batch, m, 1)).copy("C")
    order = triangular.swapped(column, pivots, is_reversed=True)
    if p_indices:
        return order[..., 0], lower, upper
    return (order == rows).astype(dtypes.component(factors.dtype)), lower, upper
