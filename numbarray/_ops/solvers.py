"""Factorizations on a GPU from cuSOLVER's routines, which work in place on column-major doubles.

Each function takes a `Problem` and its operands. It returns the results, and integers or booleans
that are not zero for a matrix that has failed.
"""

import math
from collections.abc import Callable
from typing import Any

from .._core import execute, recording, storage, views
from .._core.array import NDArray
from .._ir import dtypes
from .._ir.dtypes import FLOAT64, INT32, INT64, DType
from .._ir.layout import dense
from .._ir.plans import SolverPlan
from .._planning.libraries import solver_call
from .._planning.matrices import Problem
from . import checks, elementwise

Outcome = tuple[list[NDArray], NDArray | None]
_MATRIX = -2, -1


def _apply(name: str, *operands: Any) -> NDArray:
    return elementwise.apply(name, operands)


def _empty(problem: Problem, *shape: int, dtype: DType | None = None) -> NDArray:
    """For each matrix, a number, a vector or a column-major matrix."""
    element = dtype or dtypes.promote(problem.dtype, FLOAT64)
    array = storage.empty(dense(problem.batch + shape[::-1], element, problem.device))
    return array.mT if len(shape) == 2 else array


def _copy(problem: Problem, x: NDArray) -> NDArray:
    return execute.copy_into(_empty(problem, *x.shape[-2:]), x)


def _run(routine: str, problem: Problem, outputs: list[NDArray], *inputs: NDArray) -> NDArray:
    info = _empty(problem, dtype=INT32)
    plan = SolverPlan(routine, outputs[0].dtype, problem.matrices, *problem[2:5])
    call = solver_call(plan, tuple(x._layout for x in (*outputs, info)), len(inputs))
    execute.run(call, inputs, (*outputs, info))
    return info


def _diagonals(rows: int, columns: int, problem: Problem) -> NDArray:
    """Each element's row less its column."""
    down, across = (execute.iota(n, INT32, problem.device) for n in (rows, columns))
    return down[:, None] - across


def _per_matrix(flags: NDArray, like: NDArray) -> NDArray:
    return flags[(..., *[None] * (like.ndim - flags.ndim))]


def _lu(problem: Problem, a: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """cuSOLVER may take a NaN for a pivot of zero, but NumPy passes it into the result."""
    factors, pivots = _copy(problem, a), _empty(problem, problem.n, dtype=INT64)
    return factors, pivots, _run("getrf", problem, [factors, pivots])


def solve(problem: Problem, a: NDArray, b: NDArray | None = None) -> Outcome:
    factors, pivots, info = _lu(problem, a)
    if b is None:
        solution = execute.fill(_empty(problem, problem.n, problem.n), 0)
        execute.fill(views.diagonal(solution, 0, *_MATRIX), 1)
    else:
        solution = _copy(problem, b)
    _run("getrs", problem, [solution], factors, pivots)
    if checks.are_known_zeros(info):
        return [solution], None
    has_nan = (a != a).any(_MATRIX)
    is_spoilt = has_nan[..., None, None] & (info != 0)[..., None, None]
    return [_apply("where", is_spoilt, math.nan, solution)], (info != 0) & ~has_nan


@recording.recorder
def determinant(problem: Problem, a: NDArray) -> Outcome:
    factors, pivots, info = _lu(problem, a)
    has_nan = (a != a).any(_MATRIX)
    diagonal = _apply("where", has_nan[..., None], math.nan, factors.diagonal(0, *_MATRIX))
    is_singular = (info != 0) & ~has_nan
    is_swapped = pivots != execute.iota(problem.n, INT64, problem.device) + 1
    signs = _apply("sign", diagonal)
    sign = _apply("where", is_singular, 0, _apply("where", is_swapped, -signs, signs).prod(-1))
    logarithm = _apply("where", is_singular, -math.inf, _apply("log", abs(diagonal)).sum(-1))
    is_split = problem.name == "slogdet"
    return [sign, logarithm] if is_split else [sign * _apply("exp", logarithm)], None


def cholesky(problem: Problem, a: NDArray) -> Outcome:
    factor = _copy(problem, a)
    info = _run("potrf", problem, [factor])
    result = _empty(problem, problem.n, problem.n).mT
    elementwise.apply("where", (_diagonals(problem.n, problem.n, problem) >= 0, factor, 0), result)
    return ([result], None) if checks.are_known_zeros(info) else _stopped(problem, a, result, info)


@recording.recorder
def _stopped(problem: Problem, a: NDArray, factor: NDArray, info: NDArray) -> Outcome:
    """As in NumPy, a NaN is no error. cuSOLVER may stop at it, and leave later columns undone."""
    is_lower, has_stopped = _diagonals(problem.n, problem.n, problem) >= 0, info != 0
    has_nan = ((a != a) & is_lower).any(_MATRIX)
    columns = execute.iota(problem.n, INT32, problem.device)
    is_undone = (has_stopped[..., None] & (columns >= info[..., None] - 1))[..., None, :]
    return [_apply("where", is_lower & is_undone, math.nan, factor)], has_stopped & ~has_nan


def reflectors(problem: Problem, a: NDArray) -> Outcome:
    packed, weights = _copy(problem, a), _empty(problem, min(problem.m, problem.n))
    _run("geqrf", problem, [packed, weights])
    return [packed.mT, weights], None


def qr(problem: Problem, a: NDArray) -> Outcome:
    (packed, weights), _ = reflectors(problem, a)
    q, count = _empty(problem, problem.m, problem.columns), weights.shape[-1]
    q[..., :count] = packed.mT[..., :count]
    q[..., count:] = 0
    _run("orgqr", problem._replace(n=count), [q], weights)
    is_upper = _diagonals(problem.columns, problem.n, problem) <= 0
    return [q, _apply("where", is_upper, packed.mT[..., : problem.columns, :], 0)], None


@recording.recorder
def _finite_copy(problem: Problem, a: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """An iteration may never end on other numbers. Also say which had those, and which had NaN."""
    if problem.name in ("eigh", "eigvalsh"):
        a = _apply("where", _diagonals(problem.n, problem.n, problem) >= 0, a, 0)
    is_finite, work = _apply("isfinite", a), _empty(problem, *a.shape[-2:])
    elementwise.apply("where", (is_finite, a, 0), work)
    return work, ~is_finite.all(_MATRIX), (a != a).any(_MATRIX)


def _iterated(
    problem: Problem, a: NDArray, run: Callable[[NDArray], tuple[list[NDArray], NDArray]]
) -> Outcome:
    """As in NumPy, an infinity gives NaN, and a NaN is an error."""
    if checks.are_known_zeros(~_apply("isfinite", a)):
        return run(_copy(problem, a))
    work, is_spoilt, has_nan = _finite_copy(problem, a)
    results, info = run(work)
    marked = [_apply("where", _per_matrix(is_spoilt, x), math.nan, x) for x in results]
    return marked, (info != 0) | has_nan


def eigh(problem: Problem, a: NDArray) -> Outcome:
    has_vectors, values = problem.name == "eigh", _empty(problem, problem.n, dtype=FLOAT64)

    def run(work: NDArray) -> tuple[list[NDArray], NDArray]:
        info = _run("syevd", problem._replace(columns=has_vectors), [work, values])
        return [values, work][: 1 + has_vectors], info

    return _iterated(problem, a, run)


def svd(problem: Problem, a: NDArray) -> Outcome:
    _, _, m, n, columns, *_ = problem
    left, right = _empty(problem, m, columns), _empty(problem, n, n if columns else 0)
    values = _empty(problem, n, dtype=FLOAT64)
    results = [left, values, right] if columns else [values]
    return _iterated(
        problem, a, lambda work: (results, _run("gesvd", problem, [work, values, left, right]))
    )


def eig(problem: Problem, a: NDArray) -> Outcome:
    columns = problem.n * (problem.name == "eig")
    (work, is_spoilt, _), vectors = _finite_copy(problem, a), _empty(problem, problem.n, columns)
    values = _empty(problem, problem.n, dtype=dtypes.COMPLEX128)
    info = _run("geev", problem._replace(columns=columns), [work, values, vectors])
    if columns and vectors.dtype.kind != "c":
        vectors = _unpacked(vectors, values.imag[..., None, :])
    return [values, vectors][: 1 + bool(columns)], (info != 0) | is_spoilt


def _unpacked(packed: NDArray, imaginary: NDArray) -> NDArray:
    """A conjugate pair shares two real columns, and the value with a positive part comes first."""
    result = execute.copied(packed, dtypes.COMPLEX128)
    earlier, later, is_pair = packed[..., :-1], packed[..., 1:], imaginary[..., :-1] > 0
    elementwise.apply("where", (is_pair, earlier + 1j * later, result[..., :-1]), result[..., :-1])
    elementwise.apply("where", (is_pair, earlier - 1j * later, result[..., 1:]), result[..., 1:])
    return result


FUNCTIONS: dict[str, Callable[..., Outcome]] = {
    **{"solve": solve, "inv": solve, "det": determinant, "slogdet": determinant},
    **{"cholesky": cholesky, "qr": qr, "reflectors": reflectors, "eigh": eigh, "eigvalsh": eigh},
    **{"svd": svd, "svdvals": svd, "eig": eig, "eigvals": eig},
}
