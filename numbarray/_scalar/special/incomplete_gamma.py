"""The regularized incomplete gamma functions, in a fixed number of steps for any arguments.

Each method finds the smaller tail, or one that is not close to 1. A float32 is computed in float64,
since the exponent of a tail would need more bits than it has.
"""

import math
from collections.abc import Callable

from numpy import float64 as f64

from ..primitives import (
    Scalar,
    fabs,
    inline_exp,
    inline_expm1,
    inline_log,
    multiply_add,
    polynomial,
    sqrt,
)
from .coefficients import ATANH, TEMME
from .error_function import inverse_erfcx
from .gamma_function import log_factorial, stirling_error

__all__ = ["gammainc", "gammaincc"]

SERIES_TERMS, FRACTION_TERMS, ALTERNATING_TERMS = 36, 48, 23
SMALL_X = 2.0  # Below it, the continued fraction converges too slowly.
LARGE_A = 10.0  # From here on, Temme's expansion serves around the peak.


def _bivariate(rows: tuple[tuple[float, ...], ...]) -> Callable[[Scalar, Scalar], Scalar]:
    """A polynomial in y, each of whose coefficients is one in x."""
    last = rows[-1], rows[-1]
    if len(rows) == 1:
        return lambda x, y: polynomial(x, last)
    higher = _bivariate(rows[:-1])
    return lambda x, y: multiply_add(higher(x, y), y, polynomial(x, last))


_temme_sum = _bivariate(TEMME)


def _fraction_step(
    a: Scalar, gap: Scalar, above: Scalar, below: Scalar, k: Scalar
) -> tuple[Scalar, Scalar, Scalar]:
    partial = multiply_add(a, k, -k * k) * above
    return below, multiply_add(gap + (k + k - 1.0), below, partial), k - 1.0


# These three run backwards on a numerator and a denominator, so that no step divides. Neither of
# those overflows unless the tail underflows. They count in floats, since a GPU converts slowly.
def _series(a: Scalar, x: Scalar) -> tuple[Scalar, Scalar]:
    """The sum of x**k / ((a + 1) ... (a + k)), from k = 0."""
    above, below, k = 1.0, 1.0, f64(SERIES_TERMS)
    for _ in range(SERIES_TERMS):
        below *= a + k
        above, k = multiply_add(above, x, below), k - 1.0
    return above, below


def _fraction(a: Scalar, x: Scalar) -> tuple[Scalar, Scalar]:
    """Legendre's continued fraction, times `a`."""
    gap, k = x - a, f64(FRACTION_TERMS)
    above, below = 1.0, gap + 1.2 * k  # A guess at the rest of it.
    # One loop would be too long for LLVM to unroll, and it vectorizes no loop around another.
    for _ in range(FRACTION_TERMS // 2):
        above, below, k = _fraction_step(a, gap, above, below, k)
    for _ in range(FRACTION_TERMS // 2):
        above, below, k = _fraction_step(a, gap, above, below, k)
    return a * above, below


def _alternating(a: Scalar, x: Scalar) -> Scalar:
    """The sum of (-x)**k / (k! (a + k)), from k = 1."""
    above, below, k = 0.0, 1.0, f64(ALTERNATING_TERMS)
    for _ in range(ALTERNATING_TERMS):
        above = multiply_add(above, a + k, below) * -x
        below, k = below * (k * (a + k)), k - 1.0
    return above / below


def _deviance(a: Scalar, x: Scalar, logarithm: Scalar) -> Scalar:
    """x / a - 1 - log(x / a), given that logarithm."""
    excess = (x - a) / a
    s = excess / (2.0 + excess)
    if fabs(s) < 0.54:
        return s * multiply_add(-2.0 * s * s, polynomial(s * s, ATANH), excess)
    return excess - logarithm


def _tail(a: Scalar, x: Scalar, logarithm: Scalar) -> tuple[Scalar, bool]:
    """One of the two tails, and whether it is the upper one."""
    if a < 2.0:
        deviance, scale, exponent = 1.0, 1.0, multiply_add(a, logarithm, -x) - log_factorial(a)
    else:
        deviance, scale = _deviance(a, x, logarithm), 1.0 / sqrt(a)
        exponent = -a * deviance
    is_upper = (x >= a) & (x >= SMALL_X)
    factor = scale if a < 2.0 else scale * (1 / math.sqrt(math.tau))
    if (a >= LARGE_A) & (deviance <= 0.5):
        eta, sign = sqrt(2.0 * deviance), 1.0 if is_upper else -1.0
        rest = sign * factor * _temme_sum(sign * eta, multiply_add(20.0 * scale, scale, -1.0))
        below = inverse_erfcx(sqrt(-exponent))
        above = multiply_add(rest, below, 0.5)
    else:
        above, below = _fraction(a, x) if is_upper else _series(a, x)
        above *= factor
        exponent -= 0.0 if a < 2.0 else stirling_error(a)
    weight = inline_exp(exponent)
    is_void = (weight == 0.0) | ((a == math.inf) != (x == math.inf))
    return 0.0 if is_void else weight * (above / below), is_upper


def _regularized(wants_upper: bool) -> Callable[[Scalar, Scalar], Scalar]:
    def incomplete_gamma(shape: Scalar, limit: Scalar) -> Scalar:
        a, x = f64(shape), f64(limit)
        logarithm = inline_log(x if a < 2.0 else x / a)
        if wants_upper and (a < 1.0) & (x < SMALL_X):  # The lower tail may be close to 1.
            less_one = inline_expm1(multiply_add(a, logarithm, -log_factorial(a)))
            value = 0.0 - multiply_add(a * _alternating(a, x), less_one + 1.0, less_one)
        else:
            tail, is_upper = _tail(a, x, logarithm)
            value = tail if is_upper == wants_upper else 1.0 - tail
        value = 1.0 if value > 1.0 else value
        if a == 0.0:
            return math.nan if not x > 0.0 else 0.0 if wants_upper else 1.0
        return value if (a > 0.0) & (x >= 0.0) else math.nan

    return incomplete_gamma


gammainc, gammaincc = _regularized(False), _regularized(True)
