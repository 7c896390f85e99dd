"""Distributions that are drawn by rejection.

An *attempt* turns one block of Philox into a number, or into NaN if that is rejected. It takes the
counter and three float64 parameters, used or not. The common ones have no loop and call no library,
so that a CPU makes all first attempts in vectors. A later step repeats those that have failed.

Candidates are float64. The common ones are judged in float32, by formulas without cancellation, so
each one's chance is right to a few parts in a million.
"""

import math
from collections.abc import Callable

from numpy import float32 as f32
from numpy import float64 as f64
from numpy import int32 as i32
from numpy import int64 as i64
from numpy import uint32 as u32

from .floats import LN2
from .generic import horner
from .primitives import (
    Scalar,
    atan,
    exp,
    expm1,
    fabs,
    floor,
    from_bits,
    log1p,
    rough_inverse,
    sqrt,
    tan,
    to_bits,
)
from .random import (
    COSINE_64,
    LOG_32,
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
SQRT_HALF_BITS, SQRT_HALF_BITS_32 = 0x3FE6A09E667F3BCD, 0x3F3504F3
# (atanh(s) - s) / s**3 as a series in s**2, which is exact up to |s| = 3 - 2 sqrt(2).
ATANH_TAIL, ATANH_REACH = tuple(1 / k for k in range(21, 1, -2)), f32(0.1716)
ATANH_TAIL_32 = tuple(map(f32, ATANH_TAIL[-4:]))
# What follows the cube in the series of log(1 + s), over s**4.
LOG_TAIL, LOG_REACH = tuple(f32((-1) ** (k + 1) / k) for k in range(12, 3, -1)), f32(0.25)
# log(z!) less Stirling's formula: exactly for z up to 2, and else as z times a series in 1 / z**2.
STIRLING_ERRORS = tuple(
    f32(math.lgamma(z + 1) - z * math.log(z) + z - math.log(math.tau * z) / 2) for z in (1, 2)
)
STIRLING_SERIES = f32(1 / 1260), f32(-1 / 360), f32(1 / 12)
HAT_SLOPE, HAT_BASE = 2 * math.sqrt(2 / math.e), 3 - 2 * math.sqrt(3 / math.e)  # Stadlober's.
HALF, THIRD, SQRT_TAU = f32(1 / 2), f32(1 / 3), math.sqrt(math.tau)


def _log(x: Scalar) -> Scalar:
    """For a positive, normal number."""
    bits = to_bits(f64(x))
    exponent = (bits - SQRT_HALF_BITS) >> 52
    mantissa = from_bits(i64(bits - (exponent << 52)))
    s = (mantissa - 1) / (mantissa + 1)
    return f64(i32(exponent)) * LN2 + 2 * (s + s * s * s * horner(s * s, ATANH_TAIL))


def _log_32(x: Scalar) -> Scalar:
    bits = i32(to_bits(f32(x)) - SQRT_HALF_BITS_32)
    f = from_bits(i32((bits & 0x7FFFFF) + SQRT_HALF_BITS_32)) - f32(1)
    return f32(i32(bits >> 23)) * f32(LN2) + (f - HALF * f * f * horner(f, LOG_32))


def _log_poisson(k: Scalar, mean: Scalar, excess: Scalar) -> Scalar:
    """The logarithm of sqrt(2 pi mean) times the probability of k, whose `excess` is k - mean.

    The series keeps the digits of the deviance for a huge mean. See Loader, "Fast and accurate
    computation of binomial probabilities" (2000).
    """
    z, over, centre = f32(k + 1), f32(excess + 1), f32(mean)
    s, inverse = over * rough_inverse(z + centre), rough_inverse(z)
    log_ratio = _log_32(z * rough_inverse(centre))
    near = over * s + (z + z) * s * s * s * horner(s * s, ATANH_TAIL_32)
    deviance = near if fabs(s) < ATANH_REACH else z * log_ratio - over
    error = horner(inverse * inverse, STIRLING_SERIES) * inverse
    error = STIRLING_ERRORS[0] if z == f32(1) else STIRLING_ERRORS[1] if z == f32(2) else error
    return HALF * log_ratio - deviance - error


def _uniforms(position: Scalar, draw: Scalar, key: Scalar) -> tuple[Scalar, Scalar]:
    first, second = first_half(position, draw, key), second_half(position, draw, key)
    return open_fraction(first), open_fraction(second)


def gamma(
    position: Scalar, draw: Scalar, key: Scalar, mode: Scalar, spread: Scalar, scale: Scalar
) -> Scalar:
    """Marsaglia and Tsang's method (2000), for a shape of at least 1.

    `mode` is that less a third, and `spread` is 1 / sqrt(9 * mode).
    """
    radius = sqrt(-2 * _log(open_fraction(first_half(position, draw, key))))
    bits = second_half(position, draw, key)
    angle = f64(i32(u32(bits) & u32(2**32 - 4) | u32(2))) * (math.pi * 2.0**-33)
    normal = radius * on_circle(bits, angle, SINE_64, COSINE_64)[0]
    root, s, n = 1 + normal * spread, f32(normal * spread), f32(normal)
    near = THIRD * (n * s) * (n * s) * horner(s, LOG_TAIL)
    far = f32(3 * mode) * (_log_32(root) - s * (f32(1) - s * (HALF - s * THIRD)))
    height = _log_32((f32(i32(upper_word(bits) >> u32(1))) + HALF) * f32(2.0**-31))
    is_rejected = (root <= 0) | (height > (near if fabs(s) < LOG_REACH else far))
    return math.nan if is_rejected else mode * (root * root * root) * scale


def _transformed(u: Scalar, a: Scalar, b: Scalar) -> tuple[Scalar, Scalar]:
    """Hörmann's transformed rejection (1993): a distance from the mean, and the hat's height."""
    inverse = 1 / (0.5 - fabs(u - 0.5))
    slope = a * f32(inverse) * f32(inverse) + b
    return (f64(a + a) * inverse + f64(b)) * (u - 0.5), rough_inverse(slope)


def poisson(
    position: Scalar, draw: Scalar, key: Scalar, mean: Scalar, b: Scalar, c: Scalar
) -> Scalar:
    """PTRS. For a small mean it gives a uniform number, negated, from which to search."""
    u, v = _uniforms(position, draw, key)
    if mean < SEARCHED_MEAN:
        return -u
    deviation = sqrt(f32(mean))
    width = f32(0.931) + f32(2.53) * deviation
    distance, hat = _transformed(u, f32(0.02483) * width - f32(0.059), width)
    k, area = (
        floor(distance + mean + 0.43),
        f32(1.1239) + f32(1.1328) * rough_inverse(width - f32(3.4)),
    )
    height = _log_32(f32(v) * hat * (area * deviation * f32(SQRT_TAU)))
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
    deviation = sqrt(f32(mean * (1 - p)))
    width = f32(1.15) + f32(2.53) * deviation
    distance, hat = _transformed(u, f32(0.0248) * width + f32(0.01 * p - 0.0873), width)
    k, peak = floor(distance + mean + 0.5), _log_binomial(floor(mean + p), n, mean)
    height = _log_32(f32(v) * hat * ((f32(2.83) + f32(5.1) * rough_inverse(width)) * deviation))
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
    """`chance` is that of 0. All is multiplied by k!, which saves the divisions.

    Rounding may leave the total short of u, but its terms then become negligible.
    """
    k, negligible = 0.0, 2.0**-60
    while (u > chance) & (chance > negligible):
        k += 1
        u, chance, negligible = (u - chance) * k, chance * mean, negligible * k
    return k


def _search_binomial(u: Scalar, n: Scalar, p: Scalar, chance: Scalar) -> Scalar:
    k, negligible, odds = 0.0, 2.0**-60, p / (1 - p)
    while (u > chance) & (chance > negligible) & (k < n):
        k += 1
        u, chance, negligible = (u - chance) * k, chance * ((n - k + 1) * odds), negligible * k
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
