"""Distributions that are drawn by rejection.

An *attempt* turns one block of Philox into a number, or into NaN if that is rejected. It takes the
counter and three float64 parameters, used or not. The common ones have no loop and call no library,
so that a CPU makes all first attempts in vectors. A later step repeats those that have failed.
"""

import math
from collections.abc import Callable

from numpy import float64 as f64
from numpy import int32 as i32
from numpy import int64 as i64
from numpy import uint32 as u32

from .floats import LN2
from .generic import horner
from .primitives import Scalar, atan, exp, expm1, fabs, floor, from_bits, log1p, sqrt, tan, to_bits
from .random import (
    COSINE_64,
    RETRY_STEP,
    SINE_64,
    first_half,
    on_circle,
    open_fraction,
    second_half,
    upper_word,
)

MOST_ATTEMPTS = 200  # Each succeeds at least half of the time, unless a parameter is invalid.
SEARCHED_MEAN = 10.0  # Below it, a count is found by adding up probabilities.
SQRT_HALF_BITS = 0x3FE6A09E667F3BCD
# (atanh(s) - s) / s**3 as a series in s**2, which is exact up to |s| = 3 - 2 sqrt(2).
ATANH_TAIL, ATANH_REACH = tuple(1 / k for k in range(21, 1, -2)), 0.1716
# log(z!) less Stirling's formula: exactly for z up to 4, and else as z times a series in 1 / z**2.
STIRLING_ERRORS = tuple(
    math.lgamma(z + 1) - z * math.log(z) + z - math.log(2 * math.pi * z) / 2 for z in range(1, 5)
)
HAT_SLOPE, HAT_BASE = 2 * math.sqrt(2 / math.e), 3 - 2 * math.sqrt(3 / math.e)  # Stadlober's.
STIRLING_SERIES = 1 / 1188, -1 / 1680, 1 / 1260, -1 / 360, 1 / 12


def _log(x: Scalar) -> Scalar:
    """For a positive, normal number."""
    bits = to_bits(f64(x))
    exponent = (bits - SQRT_HALF_BITS) >> 52
    mantissa = from_bits(i64(bits - (exponent << 52)))
    s = (mantissa - 1) / (mantissa + 1)
    return f64(i32(exponent)) * LN2 + 2 * (s + s * s * s * horner(s * s, ATANH_TAIL))


def _deviance(x: Scalar, mean: Scalar, excess: Scalar) -> Scalar:
    """x log(x / mean) - `excess`, which is x - mean. The series keeps its digits for a huge mean.

    See Loader, "Fast and accurate computation of binomial probabilities" (2000).
    """
    s = excess / (x + mean)
    near, far = excess * s + 2 * x * s * s * s * horner(s * s, ATANH_TAIL), x * _log(x / mean)
    return near if fabs(s) < ATANH_REACH else far - excess


def _log_poisson(k: Scalar, mean: Scalar, excess: Scalar) -> Scalar:
    """The logarithm of the probability of k, whose `excess` is k - mean."""
    z = k + 1
    error = horner(1 / (z * z), STIRLING_SERIES) / z
    error = STIRLING_ERRORS[0] if z == 1 else STIRLING_ERRORS[1] if z == 2 else error
    error = STIRLING_ERRORS[2] if z == 3 else STIRLING_ERRORS[3] if z == 4 else error
    return _log(z / (2 * math.pi * mean) / mean) / 2 - _deviance(z, mean, excess + 1) - error


def _uniforms(position: Scalar, draw: Scalar, key: Scalar) -> tuple[Scalar, Scalar]:
    first, second = first_half(position, draw, key), second_half(position, draw, key)
    return open_fraction(first), open_fraction(second)


def gamma(
    position: Scalar, draw: Scalar, key: Scalar, shape: Scalar, b: Scalar, c: Scalar
) -> Scalar:
    """Marsaglia and Tsang's method (2000), for a shape of at least 1."""
    radius = sqrt(-2 * _log(open_fraction(first_half(position, draw, key))))
    bits = second_half(position, draw, key)
    angle = f64(i32(u32(bits) & u32(2**32 - 4) | u32(2))) * (math.pi * 2.0**-33)
    normal, mode = radius * on_circle(bits, angle, SINE_64, COSINE_64)[0], shape - 1 / 3
    step = normal * (1 / sqrt(9 * mode))
    value = mode * ((1 + step) * (1 + step) * (1 + step))
    bound = normal * normal / 2 - _deviance(mode, value, -mode * step * (3 + step * (3 + step)))
    height = _log((f64(i32(upper_word(bits))) + (2.0**31 + 0.5)) * 2.0**-32)
    return math.nan if (step <= -1) | (height >= bound) else value


def _transformed(u: Scalar, a: Scalar, b: Scalar) -> tuple[Scalar, Scalar]:
    """Hörmann's transformed rejection (1993): a distance from the mean, and the hat's slope."""
    inverse = 1 / (0.5 - fabs(u - 0.5))
    return (2 * a * inverse + b) * (u - 0.5), a * inverse * inverse + b


def poisson(
    position: Scalar, draw: Scalar, key: Scalar, mean: Scalar, b: Scalar, c: Scalar
) -> Scalar:
    """PTRS. For a small mean it gives a uniform number, negated, from which to search."""
    u, v = _uniforms(position, draw, key)
    if mean < SEARCHED_MEAN:
        return -u
    width = 0.931 + 2.53 * sqrt(mean)
    distance, slope = _transformed(u, 0.02483 * width - 0.059, width)
    k = floor(distance + mean + 0.43)
    height = _log(v * (1.1239 + 1.1328 / (width - 3.4)) / slope)
    return math.nan if (k < 0) | (height > _log_poisson(k, mean, k - mean)) else k


def _log_binomial(k: Scalar, n: Scalar, mean: Scalar) -> Scalar:
    """Up to a constant, it is that of two Poisson counts with this total."""
    return _log_poisson(k, mean, k - mean) + _log_poisson(n - k, n - mean, mean - k)


def binomial(
    position: Scalar, draw: Scalar, key: Scalar, n: Scalar, p: Scalar, c: Scalar
) -> Scalar:
    """BTRS, for p up to a half. A small mean is treated as in `poisson`."""
    (u, v), mean = _uniforms(position, draw, key), n * p
    if mean < SEARCHED_MEAN:
        return -u
    deviation = sqrt(mean * (1 - p))
    width = 1.15 + 2.53 * deviation
    distance, slope = _transformed(u, 0.0248 * width + 0.01 * p - 0.0873, width)
    k, peak = floor(distance + mean + 0.5), _log_binomial(floor(mean + p), n, mean)
    height = _log(v * (2.83 + 5.1 / width) * deviation / slope)
    return math.nan if (k < 0) | (k > n) | (height > _log_binomial(k, n, mean) - peak) else k


def _log_hypergeometric(k: Scalar, good: Scalar, total: Scalar, taken: Scalar) -> Scalar:
    """Up to a constant, it is that of the four Poisson counts of a table with these margins."""
    mean, rest = taken * (good / total), total - good - taken
    excess = k - mean
    same = _log_poisson(k, mean, excess) + _log_poisson(rest + k, rest + mean, excess)
    left = _log_poisson(good - k, good - mean, -excess)
    return same + left + _log_poisson(taken - k, taken - mean, -excess)


def hypergeometric(
    position: Scalar, draw: Scalar, key: Scalar, good: Scalar, total: Scalar, taken: Scalar
) -> Scalar:
    """Stadlober's ratio of uniforms (1990). `good` and `taken` are at most half the total."""
    if good <= 0 or taken <= 0:
        return 0.0
    (u, v), mean = _uniforms(position, draw, key), taken * (good / total)
    variance = mean * (1 - good / total) * (total - taken) / (total - 1)
    width = HAT_SLOPE * sqrt(variance + 0.5) + HAT_BASE
    k, mode = (
        floor(mean + 0.5 + width * (v - 0.5) / u),
        floor((taken + 1) * (good + 1) / (total + 2)),
    )
    if k < 0 or k > good or k > taken:
        return math.nan
    peak = _log_hypergeometric(mode, good, total, taken)
    return math.nan if 2 * _log(u) > _log_hypergeometric(k, good, total, taken) - peak else k


def zipf(position: Scalar, draw: Scalar, key: Scalar, a: Scalar, b: Scalar, c: Scalar) -> Scalar:
    """Devroye's method (1986), from a Pareto distribution that is cut off at 2**63."""
    (u, v), excess = _uniforms(position, draw, key), a - 1
    k = floor(exp(-log1p(u * expm1(-63 * LN2 * excess)) / excess))
    is_rejected = v * k * expm1(-excess * log1p(1 / k)) < expm1(-excess * LN2)
    return math.nan if is_rejected or k >= 2.0**63 else k


def vonmises(
    position: Scalar, draw: Scalar, key: Scalar, kappa: Scalar, b: Scalar, c: Scalar
) -> Scalar:
    """Best and Fisher's method (1979), in half angles, which keep their digits for any kappa."""
    u, v = _uniforms(position, draw, key)
    least = (1 + 1 / (sqrt(1 + 4 * kappa * kappa) + 2 * kappa)) / 2
    tangent = sqrt(least / (least + 2 * kappa)) * tan(math.pi * (u - 0.5))
    height = least + 2 * kappa * tangent * tangent / (1 + tangent * tangent)
    return math.nan if _log(height / v) + 1 < height else 2 * atan(tangent)


def _search_poisson(u: Scalar, mean: Scalar, b: Scalar, chance: Scalar) -> Scalar:
    """`chance` is that of 0. Rounding may leave the total short of u, but its terms then vanish."""
    k = 0.0
    while (u > chance) & (chance > 2.0**-60):
        u, k = u - chance, k + 1
        chance *= mean / k
    return k


def _search_binomial(u: Scalar, n: Scalar, p: Scalar, chance: Scalar) -> Scalar:
    k, odds = 0.0, p / (1 - p)
    while (u > chance) & (chance > 2.0**-60) & (k < n):
        u, k = u - chance, k + 1
        chance *= (n - k + 1) * odds / k
    return k


def _as_it_is(negated: Scalar, a: Scalar, b: Scalar, c: Scalar) -> Scalar:
    return -negated


def _finishing(
    attempt: Callable[..., Scalar], search: Callable[..., Scalar]
) -> Callable[..., Scalar]:
    def finish(
        position: Scalar, draw: Scalar, key: Scalar, value: Scalar, a: Scalar, b: Scalar, c: Scalar
    ) -> Scalar:
        attempts = 1
        while value != value and attempts < MOST_ATTEMPTS:
            value = attempt(i64(position + attempts * RETRY_STEP), draw, key, a, b, c)
            attempts += 1
        return search(-value, a, b, c) if value < 0 else value

    return finish


_SEARCHES: dict[Callable[..., Scalar], Callable[..., Scalar]]
_SEARCHES = {poisson: _search_poisson, binomial: _search_binomial}
STEPS: dict[str, dict[str, Callable[..., Scalar]]] = {}
for _attempt in (gamma, poisson, binomial, hypergeometric, zipf, vonmises):
    STEPS[f"attempt_{_attempt.__name__}"] = {"float64": _attempt}
    STEPS[f"finish_{_attempt.__name__}"] = {
        "float64": _finishing(_attempt, _SEARCHES.get(_attempt, _as_it_is))
    }
