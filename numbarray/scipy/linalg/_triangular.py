"""Triangular systems."""

from typing import Any

from ..._api.math.elementwise import conj
from ..._core.array import NDArray
from ..._ops import triangular
from ._operands import as_floats, matrices, refuse_faults, right_sides, shaped_like

PLAIN, TRANSPOSED, ADJOINT = range(3)
_FORMS = {"N": PLAIN, "T": TRANSPOSED, "C": ADJOINT}


def as_form(trans: int | str) -> int:
    form = _FORMS.get(trans, -1) if isinstance(trans, str) else trans
    if form not in _FORMS.values():
        raise ValueError(f"trans must be 0, 1, 2, 'N', 'T' or 'C', got {trans!r}")
    return int(form)


def substitute(a: NDArray, x: NDArray, form: int, is_lower: bool, is_unit: bool = False) -> None:
    """Solve in place. For the adjoint it conjugates `x`, which is most often smaller than `a`."""
    if not x.size:
        return
    is_conjugated = form == ADJOINT and x.dtype.kind == "c"
    if is_conjugated:
        conj(x, out=x)
    triangular.solve_in_place(a.mT if form else a, x, is_lower != bool(form), is_unit)
    if is_conjugated:
        conj(x, out=x)


def solve_triangular(
    a: Any,
    b: Any,
    trans: int | str = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> NDArray:
    """The `x` for which `a @ x = b`, from the upper or the `lower` triangle of `a`.

    With `trans` 1 or "T" the matrix is transposed, and with 2 or "C" conjugated too.
    """
    form, (triangles, given) = as_form(trans), as_floats((a, b), check_finite)
    x = right_sides(triangles := matrices(triangles, is_square=True), given)
    substitute(triangles, x, form, bool(lower), bool(unit_diagonal))
    if x.size and not unit_diagonal:
        refuse_faults(triangular.diagonals(triangles) == 0, "singular matrix")
    return shaped_like(given, x)
