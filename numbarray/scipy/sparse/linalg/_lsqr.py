"""Paige and Saunders's LSQR. The device bidiagonalizes, and the host keeps the recurrences."""

import math
import sys
from typing import Any

from ...._api.creation.basic import zeros
from ...._core import convert
from ...._core.array import NDArray
from ...._ir import dtypes
from ._systems import (
    as_operator,
    as_vector,
    compiled,
    place_of,
    product_of,
    quotient,
    read,
    squared_norm,
)

EPSILON = sys.float_info.epsilon


@compiled
def _next_vector(product: NDArray, factor: Any, last: NDArray) -> tuple[NDArray, NDArray]:
    """The unit vector along `product - factor * last`, and the norm that it had."""
    vector = product - factor * last
    norm = squared_norm(vector) ** 0.5
    return quotient(vector, norm), norm


@compiled
def _advance(x: NDArray, w: NDArray, v: NDArray, step: float, turn: float) -> NDArray:
    x += step * w
    w[...] = v - turn * w
    return squared_norm(w)


def _rotation(a: float, b: float) -> tuple[float, float, float]:
    """The cosine and sine that turn (a, b) into (length, 0), and that length."""
    length = math.hypot(a, b)
    return (a / length, b / length, length) if length else (1.0, 0.0, 0.0)


def _ratio(a: float, b: float) -> float:
    return a / b if b else math.inf if a else 0.0


class _SolutionNorm:
    """An estimate of norm(x), from rotations on the right that make the triangle a lower one."""

    def __init__(self) -> None:
        self.settled_squares, self._cosine, self._sine, self._last = 0.0, -1.0, 0.0, 0.0

    def update(self, rho: float, theta: float, phi: float) -> float:
        diagonal, rest = -self._cosine * rho, phi - self._sine * rho * self._last
        estimate = math.hypot(math.sqrt(self.settled_squares), _ratio(rest, diagonal))
        self._cosine, self._sine, length = _rotation(diagonal, theta)
        self._last = _ratio(rest, length)
        self.settled_squares += self._last * self._last
        return estimate


def lsqr(
    A: Any,
    b: Any,
    damp: float = 0.0,
    atol: float = 1e-6,
    btol: float = 1e-6,
    conlim: float = 1e8,
    iter_lim: int | None = None,
    show: bool = False,
    calc_var: bool = False,
    x0: Any = None,
) -> tuple[Any, ...]:
    """Minimize `norm(A @ x - b)**2 + damp**2 * norm(x - x0)**2`, for `A` of any shape and rank.

    Return SciPy's `x, istop, itn, r1norm, r2norm, anorm, acond, arnorm, xnorm, var`. The reason
    `istop` is 0 if x0 is exact, 1 if the system is solved within `atol` and `btol`, 2 if the least
    squares are, 3 if the condition passes `conlim`, 4 to 6 for the same at the machine's precision,
    and 7 after `iter_lim` iterations. `show` prints a line for each iteration.
    """
    device = place_of(A, b, x0)
    operator, b = as_operator(A, device), convert.on_device(b, None, device)
    (rows, columns), damp = operator.shape, float(damp)
    b = as_vector("b", b.squeeze() if b.size != 1 else b.reshape(1), rows, device)
    start = None if x0 is None else as_vector("x0", x0, columns, device)
    own = operator.rmatvec(b).dtype if operator.dtype is None else operator.dtype
    dtype = dtypes.widened(
        dtypes.promote(own, b.dtype, (b if start is None else start).dtype, float)
    )
    times, adjoint_times = (product_of(operator, dtype, x) for x in (False, True))
    b, wide = b.astype(dtype, copy=False), dtypes.promote(dtype, dtypes.FLOAT64)
    x = zeros(columns, wide, device=device) if start is None else start.astype(wide)
    var = zeros(columns, wide if calc_var else dtypes.FLOAT64, device=device)

    u, u_norm = _next_vector(b if start is None else b - times(start.astype(dtype)), 0.0, b)
    v, v_norm = _next_vector(product := adjoint_times(u), 0.0, product)
    w = v.copy()
    w_squared = squared_norm(w)
    beta, alpha, b_norm = read(u_norm, v_norm, squared_norm(b) ** 0.5)
    rho_bar, phi_bar, solution_norm = alpha, beta, _SolutionNorm()
    r1norm = r2norm = beta
    arnorm, anorm, acond, xnorm, damped, inverse_squares = alpha * beta, 0.0, 0.0, 0.0, 0.0, 0.0
    limit, istop, itn = 2 * columns if iter_lim is None else iter_lim, 0, 0
    while arnorm and not istop and itn < limit:
        itn += 1
        u, u_norm = _next_vector(times(v), alpha, u)
        v, v_norm = _next_vector(adjoint_times(u), u_norm, v)
        beta, next_alpha, w_squares = read(u_norm, v_norm, w_squared)
        if beta:
            anorm, alpha = math.hypot(anorm, alpha, beta, damp), next_alpha
        if damp > 0:
            cosine, sine, rho_bar = _rotation(rho_bar, damp)
            damped, phi_bar = math.hypot(damped, sine * phi_bar), cosine * phi_bar
        cosine, sine, rho = _rotation(rho_bar, beta)
        theta, rho_bar, phi, phi_bar = (
            sine * alpha,
            -cosine * alpha,
            cosine * phi_bar,
            sine * phi_bar,
        )
        inverse = _ratio(1.0, rho)
        if calc_var:
            var += (w * inverse) ** 2
        w_squared = _advance(x, w, v, phi * inverse, theta * inverse)

        inverse_squares += w_squares * inverse * inverse
        xnorm, acond = solution_norm.update(rho, theta, phi), anorm * math.sqrt(inverse_squares)
        r2norm, arnorm = math.hypot(phi_bar, damped), alpha * abs(sine * phi)
        undamped = r2norm * r2norm - damp * damp * solution_norm.settled_squares
        r1norm = math.copysign(math.sqrt(abs(undamped)), undamped) if damp > 0 else r2norm
        # Three measures of progress: the residual, the normal equations, and 1 / condition.
        scale = b_norm + anorm * xnorm
        errors = _ratio(r2norm, scale), arnorm / (anorm * r2norm + EPSILON), 1 / (acond + EPSILON)
        reasons = (
            r2norm <= btol * b_norm + atol * anorm * xnorm,
            errors[1] <= atol,
            errors[2] <= (1 / conlim if conlim > 0 else 0),
            *(1 + error <= 1 for error in errors),
            itn >= limit,
        )
        istop = reasons.index(True) + 1 if any(reasons) else 0
        if show:
            print(f"lsqr {itn}: {r1norm=:.3e} {r2norm=:.3e} {arnorm=:.1e} {acond=:.1e} {istop=}")
    return x, istop, itn, r1norm, r2norm, anorm, acond, arnorm, xnorm, var
