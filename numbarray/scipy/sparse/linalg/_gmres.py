"""Saad and Schultz's restarted GMRES, preconditioned on the left.

A new vector is made orthogonal by classical Gram-Schmidt, twice. That is as stable as the modified
method, and is four matrix products whatever the basis's size. The host keeps the small triangle.
"""

import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from ...._api.creation.basic import empty
from ...._api.fusion import fuse
from ...._api.manipulation.joining import concat
from ...._core.array import NDArray
from ._systems import System, compiled, quotient, squared_norm, system_of

USUAL_RESTART = 20


@compiled
def _norm(vector: NDArray) -> NDArray:
    return squared_norm(vector) ** 0.5


@compiled
def _normalize(vector: NDArray, out: NDArray) -> NDArray:
    norm = _norm(vector)
    out[...] = quotient(vector, norm)
    return norm


@fuse  # `jit` would trace again for each complex factor.
def _add_multiple(x: NDArray, factor: Any, vector: NDArray) -> None:
    x += factor * vector


def _extend(system: System, basis: NDArray, count: int) -> list[NDArray]:
    """Add a vector to the first `count`. Return its Hessenberg column, and its norm at first."""
    known, w = basis[:count], system.preconditioned(system.times(basis[count - 1]))
    first_norm, parts = _norm(w), []
    for _ in range(2):
        parts.append((known @ w.conj()).conj() if w.dtype.kind == "c" else known @ w)
        w = w - parts[-1] @ known
    return [parts[0] + parts[1], _normalize(w, basis[count])[None], first_norm[None]]


class _LeastSquares:
    """The small problem of a cycle, which Givens rotations keep triangular."""

    def __init__(self, residual_norm: float) -> None:
        self._columns: list[list[Any]] = []
        self._rotations: list[tuple[Any, Any]] = []
        self._right: list[Any] = [residual_norm]

    def add(self, column: list[Any]) -> float:
        """Return the norm of the residual."""
        for i, (cosine, sine) in enumerate(self._rotations):
            upper, lower = column[i : i + 2]
            column[i] = cosine.conjugate() * upper + sine.conjugate() * lower
            column[i + 1] = cosine * lower - sine * upper
        *above, upper, lower = column
        length = math.hypot(abs(upper), abs(lower))
        cosine, sine = (upper / length, lower / length) if length else (1.0, 0.0)
        self._rotations.append((cosine, sine))
        self._columns.append([*above, length])
        self._right[-1:] = cosine.conjugate() * self._right[-1], -sine * self._right[-1]
        return abs(self._right[-1])

    def solution(self) -> list[Any]:
        found = self._right[:-1]
        for j, column in reversed(list(enumerate(self._columns))):
            found[j] = found[j] / column[j] if column[j] else 0.0
            found[:j] = [y - found[j] * above for y, above in zip(found, column[:j], strict=False)]
        return found


def _callback_kind(callback: Any, callback_type: str | None) -> str | None:
    if callback_type not in (None, "x", "pr_norm", "legacy"):
        raise ValueError(f"callback_type must be 'x', 'pr_norm' or 'legacy', got {callback_type!r}")
    if callback is not None and callback_type is None:
        warnings.warn(
            "give gmres a callback_type: SciPy's default will change", DeprecationWarning, 4
        )
    return None if callback is None else callback_type or "legacy"


def gmres(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    restart: int | None = None,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callable[[Any], object] | None = None,
    callback_type: str | None = None,
) -> tuple[NDArray, int]:
    """As `cg`, for any square `A`. `maxiter` counts cycles of `restart` iterations, by default 20.

    With the `callback_type` "x", `callback(x)` follows each cycle. With "pr_norm", it gets the
    preconditioned residual's relative norm after each iteration. So it does with "legacy", which
    also makes `maxiter` count iterations.
    """
    kind, system = _callback_kind(callback, callback_type), system_of(A, b, x0, M, rtol, atol)
    if not system.b_norm:
        return system.b.copy(), 0
    x, size, tolerance = system.x, system.b.size, system.tolerance
    limit, report = 10 * size if maxiter is None else maxiter, callback or print
    if (length := min(USUAL_RESTART if restart is None else restart, size)) < 1 or limit < 1:
        raise ValueError(f"restart and maxiter must be positive, got {restart} and {maxiter}")
    basis, eps = empty((length + 1, size), x.dtype, device=x.device), float(np.finfo(x.dtype).eps)
    # A cycle sees only the preconditioned residual, so its goal is adapted to the true one's.
    estimate = float(_norm(system.precondition(system.b))) if system.precondition else system.b_norm
    r, true_norm, caution, goal, iterations = system.residual(), system.b_norm, 1.0, 0.0, 0
    for cycle in range(limit):
        # The first iteration is launched before the residual is read, so one wait serves both.
        norms = [_norm(r)[None], _normalize(system.preconditioned(r), basis[0])[None]]
        *column, first_norm, found, start = concat([*_extend(system, basis, 1), *norms]).tolist()
        if abs(found) <= tolerance:
            return x, 0
        if cycle:
            caution = max(eps, caution / 4) if estimate <= goal else min(1.0, 1.5 * caution)
            true_norm = abs(found)
        goal, problem = estimate * min(caution, tolerance / true_norm), _LeastSquares(abs(start))
        for count in range(1, length + 1):
            if count > 1:
                *column, first_norm = concat(_extend(system, basis, count)).tolist()
            if is_exhausted := abs(column[-1]) <= eps * abs(first_norm):
                column[-1] = 0.0
            estimate, iterations = problem.add(column), iterations + 1
            if kind in ("pr_norm", "legacy"):
                report(estimate / system.b_norm)
            is_last = is_exhausted or (kind == "legacy" and iterations == limit)
            if is_last or estimate <= goal:
                break
        for number, factor in enumerate(problem.solution()):
            _add_multiple(x, factor, basis[number])
        r = system.b - system.times(x)
        if kind == "x":
            report(x)
        if is_last:
            break
    return x, 0 if float(_norm(r)) <= tolerance else limit
