"""Triangular solves, and the LU and Cholesky factorizations, on stacks of matrices.

Each halves its problem, so that most of the work is in matrix products, and has an item function
for its leaves. A GPU leaves a few large matrices to cuBLAS or cuSOLVER, if it has those. All the
arrays of a call have one float dtype, in which it computes, and none is empty.
"""

import math

from .._core import execute, storage, views
from .._core.array import NDArray
from .._ir.dtypes import INT32, INT64
from .._ir.layout import dense
from .._ir.plans import SolverPlan
from .._planning import triangular as planning
from .._planning.libraries import solver_call
from . import elementwise, gathering

LEAF = 32  # The most rows of a triangle, and the most columns of a panel.
# On the CPU, a leaf whose work is this small costs less than the calls that would halve it.
SMALL_WORK, LARGEST_LEAF = 1 << 21, 128
FEW_MATRICES, ROWS_PER_MATRIX = 4, 128  # A library takes one matrix after another.
LONGEST_SIDE = 2**31 - 1  # In a library.


def _suits_library(name: str, matrices: NDArray, order: int) -> bool:
    device, count = matrices._layout.device, math.prod(matrices.shape[:-2])
    return (
        device.type != "cpu"
        and order > LEAF
        and count <= max(FEW_MATRICES, order // ROWS_PER_MATRIX)
        and max(matrices.shape) <= LONGEST_SIDE
        and not device._backend.library_problem(device, name)
    )


def _is_leaf(a: NDArray, order: int, length: int) -> bool:
    """Whether `order` vectors of that `length` are few enough."""
    is_small = order <= LARGEST_LEAF and order * order * length <= SMALL_WORK
    return order <= LEAF or (is_small and a.device.type == "cpu")


def _half(n: int) -> int:
    """In whole cache lines."""
    return (n + 31) // 32 * 16


def _subtract_product(out: NDArray, left: NDArray, right: NDArray) -> None:
    out -= left @ right


def _by_rows(a: NDArray) -> NDArray:
    return execute.copied(a, None, "C")


def _by_columns(a: NDArray) -> NDArray:
    return _by_rows(a.mT).mT


def adjoint(a: NDArray) -> NDArray:
    return a.mT.conj() if a.dtype.kind == "c" else a.mT


def diagonals(a: NDArray) -> NDArray:
    """As `views.diagonal` of the last axes, in a fifth of its time."""
    shape, strides = a._layout.shape, a._layout.strides
    along = (*shape[:-2], min(shape[-2:])), (*strides[:-2], sum(strides[-2:]))
    return storage.view(a, a._layout.view(*along))


def solve_in_place(triangles: NDArray, x: NDArray, is_lower: bool, has_unit_diagonal: bool) -> None:
    """`x` is dense, and has the whole batch. The other half of a triangle is never used."""
    n = x.shape[-2]
    if not _suits_library("cuBLAS", x, n):
        _substitute(triangles, x, is_lower, has_unit_diagonal)
        return
    if triangles.size > n * n:
        triangles = views.broadcast_to(triangles, (*x.shape[:-1], n))
    is_dense = triangles._layout.c_contiguous or triangles.mT._layout.c_contiguous
    if not is_dense or triangles._address % x.dtype.itemsize:  # Ours need only aligned parts.
        triangles = _by_rows(triangles)
    call = planning.cublas_call(x._layout, triangles._layout, is_lower, has_unit_diagonal)
    execute.run(call, (triangles,), x)


def _substitute(triangles: NDArray, x: NDArray, is_lower: bool, has_unit_diagonal: bool) -> None:
    n, columns = x.shape[-2:]
    if _is_leaf(x, n, max(columns, LARGEST_LEAF)):
        if not is_lower:
            triangles, x = triangles[..., ::-1, ::-1], x[..., ::-1, :]
        call = planning.substitution_call(x._layout, triangles._layout, has_unit_diagonal)
        execute.run(call, (triangles, 0), x)
        return
    halves = slice(_half(n)), slice(_half(n), n)
    first, second = halves if is_lower else halves[::-1]
    solved, rest = x[..., first, :], x[..., second, :]
    _substitute(triangles[..., first, first], solved, is_lower, has_unit_diagonal)
    _subtract_product(rest, triangles[..., second, first], solved)
    _substitute(triangles[..., second, second], rest, is_lower, has_unit_diagonal)


def _by_cusolver(routine: str, *outputs: NDArray) -> NDArray:
    """Return LAPACK's `info`."""
    a = outputs[0]
    info = storage.empty(dense(a.shape[:-2], INT32, a.device))
    plan = SolverPlan(routine, a.dtype, info.size, a.shape[-2], a.shape[-1], 0)
    call = solver_call(plan, tuple(x._layout for x in (*outputs, info)), 0)
    execute.run(call, (), (*outputs, info))
    return info


def cholesky(a: NDArray) -> tuple[NDArray, NDArray]:
    """From the upper triangles, their factors, below which anything may lie.

    The second result is true for each row at which a matrix turns out not to be positive definite.
    """
    factors, n = _by_rows(a), a.shape[-1]
    if _suits_library("cuSOLVER", a, n):
        info = _by_cusolver("potrf", factors.mT)
        return factors, info[..., None] == execute.iota(n + 1, INT32, a.device)[1:]
    _factorize_definite(factors)
    return factors, ~(diagonals(factors).real > 0)


def _factorize_definite(a: NDArray) -> None:
    n = a.shape[-1]
    if _is_leaf(a, n, n):
        execute.run(planning.cholesky_call(a._layout), (), a)
        return
    half = _half(n)
    corner, beside, rest = a[..., :half, :half], a[..., :half, half:], a[..., half:, half:]
    _factorize_definite(corner)
    _substitute(adjoint(corner), beside, is_lower=True, has_unit_diagonal=False)
    _subtract_product(rest, adjoint(beside), beside)
    _factorize_definite(rest)


def lu(a: NDArray) -> tuple[NDArray, NDArray]:
    """Both factors in one matrix, and the int32 row with which each row was swapped in turn."""
    (m, n), least = a.shape[-2:], min(a.shape[-2:])
    shape = (*a.shape[:-2], least)
    if _suits_library("cuSOLVER", a, least):
        factors, found = _by_columns(a), storage.empty(dense(shape, INT64, a.device))
        _by_cusolver("getrf", factors, found)
        return factors, elementwise.apply("subtract", (found, 1), dtype=INT32)
    pivots = storage.empty(dense(shape, INT32, a.device))
    if m >= n and _is_leaf(a, n, m):
        return _factorized_panel(a, pivots, 0), pivots
    factors = _by_rows(a)
    _factorize_columns(factors, pivots, 0, least)
    if n > m:
        _substitute(factors[..., :m], factors[..., m:], is_lower=True, has_unit_diagonal=True)
    return factors, pivots


def _factorized_panel(panel: NDArray, pivots: NDArray, first_row: int) -> NDArray:
    work = _by_columns(panel)
    execute.run(planning.lu_call(work._layout, pivots._layout, first_row), (), (work, pivots))
    return work


def _factorize_columns(a: NDArray, pivots: NDArray, start: int, stop: int) -> None:
    """Whole rows are swapped as soon as their pivots are known."""
    if _is_leaf(a, stop - start, a.shape[-2] - start):
        panel, own = a[..., start:, start:stop], pivots[..., start:stop]
        work = _factorized_panel(panel, own, start)
        execute.run(planning.row_swaps_call(a._layout, own._layout, start, False), (own, 0), a)
        execute.copy_into(panel, work)
        return
    middle = start + _half(stop - start)
    left, right = slice(start, middle), slice(middle, stop)
    _factorize_columns(a, pivots, start, middle)
    _substitute(a[..., left, left], a[..., left, right], is_lower=True, has_unit_diagonal=True)
    _subtract_product(a[..., middle:, right], a[..., middle:, left], a[..., left, right])
    _factorize_columns(a, pivots, middle, stop)


def swapped(x: NDArray, pivots: NDArray, is_reversed: bool) -> NDArray:
    """Dense matrices with the swaps of `lu` done, or else undone. `x` is dense, and is used up."""
    if not (x.size and pivots.size):
        return x
    if x.device.type == "cpu":
        call = planning.row_swaps_call(x._layout, pivots._layout, 0, is_reversed)
        return execute.run(call, (pivots, 0), x)
    # One swap after another would wait for memory each time, so each row is traced to its source.
    call = planning.row_destinations_call(pivots._layout, x.shape[-2], not is_reversed)
    sources = views.broadcast_to(execute.run(call, (pivots, 0)), x.shape[:-1])
    selection = gathering.along(x, sources[..., None], x.ndim - 2)
    in_range = [pick._replace(named_axis=None) for pick in selection.picks]
    return gathering.gather(selection._replace(picks=in_range)).astype(x.dtype, "C", copy=False)
