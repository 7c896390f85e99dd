"""Conjugate gradients, and van der Vorst's stabilized biconjugate gradients.

Coefficients stay on the device until an iteration ends. Then all that decides its fate is read.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...._core.array import NDArray
from ._systems import compiled, inner, quotient, read, squared_norm, system_of

RHO_BREAKDOWN, OTHER_BREAKDOWN = -10, -11
_inner, _squared_norm = compiled(inner), compiled(squared_norm)


@compiled
def _turn(p: NDArray, z: NDArray, rho: NDArray, last_rho: NDArray) -> None:
    p[...] = z + (rho / last_rho) * p


@compiled
def _advance(x: NDArray, r: NDArray, p: NDArray, q: NDArray, rho: NDArray) -> NDArray:
    alpha = rho / inner(p, q)
    x += alpha * p
    r -= alpha * q
    return squared_norm(r)


def cg(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callable[[NDArray], object] | None = None,
) -> tuple[NDArray, int]:
    """Solve `A @ x = b` for a Hermitian positive definite `A`. `M` is near its inverse.

    Return x and 0 once `norm(b - A @ x) < max(rtol * norm(b), atol)`, or else x and `maxiter`.
    `callback(x)` follows each iteration.
    """
    system = system_of(A, b, x0, M, rtol, atol)
    if not system.b_norm:
        return system.b.copy(), 0
    x, r, limit = system.x, system.residual(), 10 * system.b.size if maxiter is None else maxiter
    squared = last_rho = _squared_norm(r)
    for iteration in range(limit):
        # An exact solution meets any tolerance, and another step would divide 0 by 0.
        if (size := float(squared) ** 0.5) < system.tolerance or not size:
            return x, 0
        z = system.preconditioned(r)
        rho = squared if z is r else _inner(r, z)
        if not iteration:
            p = z.copy()
        else:
            _turn(p, z, rho, last_rho)
        squared, last_rho = _advance(x, r, p, system.times(p), rho), rho
        if callback:
            callback(x)
    return x, limit


@compiled
def _half_step(r: NDArray, shadow: NDArray, v: NDArray, rho: NDArray) -> tuple[NDArray, ...]:
    alpha = quotient(rho, pivot := inner(shadow, v))
    s = r - alpha * v
    return s, pivot, alpha, squared_norm(s)


@compiled
def _stabilize(s: NDArray, t: NDArray, shadow: NDArray) -> tuple[NDArray, ...]:
    omega = quotient(inner(t, s), squared_norm(t))
    r = s - omega * t
    return r, omega, squared_norm(r), inner(shadow, r)


@compiled
def _add_steps(x: NDArray, alpha: NDArray, p: NDArray, omega: NDArray, s: NDArray) -> None:
    x += alpha * p + omega * s


@compiled
def _next_direction(r: NDArray, p: NDArray, v: NDArray, *coefficients: NDArray) -> NDArray:
    rho, last_rho, alpha, omega = coefficients
    return r + (rho / last_rho * quotient(alpha, omega)) * (p - omega * v)


def bicgstab(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callable[[NDArray], object] | None = None,
) -> tuple[NDArray, int]:
    """As `cg`, for any square `A`. After a breakdown, the second result is -10 or -11."""
    system = system_of(A, b, x0, M, rtol, atol)
    if not system.b_norm:
        return system.b.copy(), 0
    x, r, limit = system.x, system.residual(), 10 * system.b.size if maxiter is None else maxiter
    shadow, p, tiny = r.copy(), r, float(np.finfo(x.dtype).eps) ** 2
    rho = _inner(shadow, r)
    squared = rho_value = rho.item()
    omega_value = 1.0
    for _ in range(limit):
        if (size := abs(squared) ** 0.5) < system.tolerance or not size:
            return x, 0
        if min(abs(rho_value), abs(omega_value)) < tiny:
            return x, RHO_BREAKDOWN if abs(rho_value) < tiny else OTHER_BREAKDOWN
        v = system.times(step := system.preconditioned(p))
        s, pivot, alpha, half_squared = _half_step(r, shadow, v, rho)
        t = system.times(correction := system.preconditioned(s))
        last_rho, (r, omega, squared_there, rho) = rho, _stabilize(s, t, shadow)
        pivot_value, half, omega_value, squared, rho_value = read(
            pivot, half_squared, omega, squared_there, rho
        )
        if not pivot_value:
            return x, OTHER_BREAKDOWN
        if abs(half) ** 0.5 < system.tolerance:
            x += alpha * step
            return x, 0
        _add_steps(x, alpha, step, omega, correction)
        p = _next_direction(r, p, v, rho, last_rho, alpha, omega)
        if callback:
            callback(x)
    return x, limit
