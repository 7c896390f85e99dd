"""The gamma function, its logarithm and the derivative of that, and the beta function."""

import math

from numpy import float64 as f64

from ..primitives import (
    Scalar,
    bit_width,
    fabs,
    floor,
    inline_exp,
    inline_log,
    inline_power,
    like,
    multiply_add,
    polynomial,
    rint,
)
from .basics import (
    alternated,
    at_most,
    beyond_whole,
    by_width,
    inverse,
    log_one_plus,
    sine_over_pi,
)
from .coefficients import (
    FAR_DIGAMMA,
    INVERSE_FACTORIAL,
    LOG_FACTORIAL,
    NEAR_DIGAMMA,
    STIRLING_ERROR,
    STIRLING_FACTOR,
)

__all__ = ["betaln", "digamma", "gamma", "gammaln"]

LOG_ROOT_TAU = math.log(math.tau) / 2
DIGAMMA_ROOT = 1.4616321449683622
DIGAMMA_ROOT_REST_32, DIGAMMA_ROOT_REST_64 = 1.2438149938918909e-08, 9.549995429965697e-17
# Up to these, gamma is a product, which is exact for every factorial that the dtype can hold.
FACTORS_32, FACTORS_64 = 15, 24


def stirling_error(a: Scalar) -> Scalar:
    """What Stirling's formula lacks of gammaln(a), from 2 on."""
    small = inverse(a)
    return small * polynomial(small * small, STIRLING_ERROR)


def log_factorial(x: Scalar) -> Scalar:
    """gammaln(1 + x), from 0 to 2."""
    centred = x - like(x, 1)
    return multiply_add(x * centred, polynomial(centred, LOG_FACTORIAL), like(x, 0))


def has_few_factors(x: Scalar) -> bool:
    return not fabs(x) >= by_width(x, FACTORS_32, FACTORS_64)


def _by_factors(size: Scalar) -> tuple[Scalar, Scalar]:
    """A fraction that is gamma(size), or below 1 gamma(1 + size)."""
    one, fraction = like(size, 1), size - floor(size)
    product = one
    for step in range(1, (FACTORS_32 if bit_width(size) == 32 else FACTORS_64) - 1):
        factor = size - like(size, step)
        product *= factor if factor > one else one
    slope = polynomial(fraction - like(size, 0.5), INVERSE_FACTORIAL)
    return product, multiply_add(slope, fraction, one)


def _by_stirling(size: Scalar) -> tuple[Scalar, Scalar]:
    """A fraction that is gamma(size). It is scaled so that its inverse can be subnormal."""
    a, scale = at_most(size, by_width(size, 45, 200)), by_width(size, 2.0**-64, 2.0**-256)
    root = inline_power(a, multiply_add(a, like(a, 0.5), like(a, -0.25)))
    return root * inline_exp(-a) * polynomial(inverse(a), STIRLING_FACTOR) * (root * scale), scale


def _gamma_of(x: Scalar, fraction: tuple[Scalar, Scalar]) -> Scalar:
    """From such a fraction for its size."""
    above, below = fraction
    if x < like(x, 0):
        rest, one = beyond_whole(x), like(x, 1)
        wave = like(x, math.nan) if rest == like(x, 0) else alternated(sine_over_pi(rest), rint(x))
        above, below = below, above * wave * (-x if -x > one else one)
    else:
        below *= at_most(x, 1)
    return above / below


def gamma_by_factors(x: Scalar) -> Scalar:
    return _gamma_of(x, _by_factors(fabs(x)))


def gamma(x: Scalar) -> Scalar:
    return _gamma_of(x, _by_factors(fabs(x)) if has_few_factors(x) else _by_stirling(fabs(x)))


def _near_gammaln(a: Scalar, log_a: Scalar) -> Scalar:
    """From 0 to 3."""
    is_below = a < like(a, 1)
    return log_factorial(a if is_below else a - like(a, 1)) - (log_a if is_below else like(a, 0))


def _gammaln_by_log(a: Scalar, log_a: Scalar) -> Scalar:
    if a < like(a, 3):
        return _near_gammaln(a, log_a)
    rest = stirling_error(a) + like(a, LOG_ROOT_TAU - 0.5)
    return multiply_add(a - like(a, 0.5), log_a - like(a, 1), rest)


def is_positive(x: Scalar) -> bool:
    """NaN counts too."""
    return not x <= like(x, 0)


def positive_gammaln(x: Scalar) -> Scalar:
    return _gammaln_by_log(x, inline_log(x))


def gammaln(x: Scalar) -> Scalar:
    size, infinity = fabs(x), like(x, math.inf)
    log_size = inline_log(size)
    value = _gammaln_by_log(size, log_size)
    if x < like(x, 0):
        wave = fabs(sine_over_pi(beyond_whole(size)))
        value = infinity if wave == like(x, 0) else -(value + log_size) - inline_log(wave)
    return x if size == infinity else value


def digamma(x: Scalar) -> Scalar:
    zero, one = like(x, 0), like(x, 1)
    a = one - x if x < zero else x
    if a < like(x, 3):
        rest = by_width(x, DIGAMMA_ROOT_REST_32, DIGAMMA_ROOT_REST_64)
        from_root = a - like(x, DIGAMMA_ROOT) - rest
        value = from_root * polynomial(a - like(x, 1.5), NEAR_DIGAMMA) / (a * (a + one))
    else:
        small = inverse(a)
        series = multiply_add(polynomial(small * small, FAR_DIGAMMA), small, like(x, -0.5))
        value = multiply_add(series, small, inline_log(a))
    if x < zero:
        turn = beyond_whole(x)
        cosine = sine_over_pi(like(x, 0.5) - fabs(turn)) * like(x, math.pi)
        value = like(x, math.nan) if turn == zero else value - cosine / sine_over_pi(turn)
    return value


def _far_beta_terms(p: Scalar, q: Scalar, log_growth: Scalar) -> Scalar:
    """gammaln(q) - gammaln(p + q) + p * log(p + q) - p, given log(1 + p / q)."""
    errors = stirling_error(q) - stirling_error(p + q)
    return multiply_add(like(q, 0.5) - q, log_growth, errors)


def are_positive(a: Scalar, b: Scalar) -> bool:
    return is_positive(a) & is_positive(b)


def positive_betaln(a: Scalar, b: Scalar) -> Scalar:
    """The large terms of Stirling's formulas are cancelled by hand."""
    p, q = (a, b) if a < b else (b, a)
    three, ratio = like(p, 3), p / q
    log_p, log_growth = inline_log(p), log_one_plus(ratio)
    is_large = p >= three
    log_other = inline_log(ratio if is_large else q)
    if is_large:
        own = multiply_add(log_p, like(p, -0.5), stirling_error(p) + like(p, LOG_ROOT_TAU))
        weight = log_other - log_growth
    else:
        own, weight = _near_gammaln(p, log_p), like(p, 1) - (log_other + log_growth)
    if q < three:
        whole = _gammaln_by_log(p + q, log_other + log_growth)
        return own + (_near_gammaln(q, log_other) - whole)
    value = own + multiply_add(p, weight, _far_beta_terms(p, q, log_growth))
    return -q if (q == like(q, math.inf)) & (p < q) else value


def _is_pole(x: Scalar) -> bool:
    return (x <= like(x, 0)) & (floor(x) == x)


def _negative_betaln(p: Scalar, q: Scalar) -> Scalar:
    """`p` is the smaller, and not positive."""
    if _is_pole(p) | _is_pole(q) | (q == math.inf):
        return math.inf
    # Far below 0, reflection turns gamma(p) / gamma(p + q) into such a ratio far above it.
    is_reflected = (p <= -2) & (p + q <= -2)
    small, large = (q, 1 - (p + q)) if is_reflected else (p, q)
    if is_reflected | (p + q >= 3):
        terms = _far_beta_terms(small, large, log_one_plus(small / large))
        rest = multiply_add(small, 1 - inline_log(small + large), terms)
    else:
        rest = gammaln(q) - gammaln(p + q)
    if is_reflected:
        turn = beyond_whole(p)
        waves = sine_over_pi(beyond_whole(turn + beyond_whole(q))) / sine_over_pi(turn)
        rest += inline_log(fabs(waves))
    return gammaln(small) + rest


def betaln(a: Scalar, b: Scalar) -> Scalar:
    p, q = (a, b) if a < b else (b, a)
    # The pole of gamma(p + q) can cancel that of gamma(p).
    is_cancelled = _is_pole(p) & _is_pole(p + q) & (q > 0) & (floor(q) == q) & (p > -math.inf)
    if is_cancelled | are_positive(p, q):
        return positive_betaln(like(p, 1) - (p + q) if is_cancelled else p, q)
    return like(a, _negative_betaln(f64(p), f64(q)))  # Its terms cancel, which needs the bits.
