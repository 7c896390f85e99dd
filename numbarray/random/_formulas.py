"""NumPy's distributions of single numbers, as formulas of a `Draw`.

Each parameter is a NumPy scalar or an array, of float64 or of int64. As in NumPy, most checks let
a NaN pass into the result.
"""

import math
from typing import Any

from .._core.array import NDArray
from .._ir.dtypes import INT64
from .._ops.checks import refuse
from ._draws import Draw, apply

LARGEST_COUNT = float(2**63 - 1024)  # The largest float64 that int64 holds.
LARGEST_POISSON_MEAN = 2**63 - 10 * math.sqrt(2**63)


def _positive(**parameters: Any) -> None:
    for name, value in parameters.items():
        refuse(value <= 0, f"{name} <= 0")


def not_negative(**parameters: Any) -> None:
    for name, value in parameters.items():
        refuse(value < 0, f"{name} < 0")


def _chance(p: Any, may_be_zero: bool = True, may_be_one: bool = True) -> None:
    is_inside = (p >= 0 if may_be_zero else p > 0) & (p <= 1 if may_be_one else p < 1)
    refuse(
        ~is_inside,
        f"p {'<' if may_be_zero else '<='} 0, p {'>' if may_be_one else '>='} 1 or p is NaN",
    )


def _count(values: NDArray) -> NDArray:
    return values.clip(1, LARGEST_COUNT).astype(INT64)


def beta(draw: Draw, a: Any, b: Any) -> NDArray:
    _positive(a=a, b=b)
    (first, x), (second, y) = draw.gamma_parts(a), draw.gamma_parts(b)
    if isinstance(x, NDArray) or isinstance(y, NDArray):  # Both variates could underflow.
        least = apply("minimum", a, b)
        second = second * apply("exp", (y * (least / b) - x * (least / a)) / least)
    return first / (first + second)


def binomial(draw: Draw, n: Any, p: Any) -> NDArray:
    _chance(p)
    not_negative(n=n)
    return draw.binomial(n, p)


def chisquare(draw: Draw, df: Any) -> NDArray:
    _positive(df=df)
    return draw.gamma(df / 2, 2)


def exponential(draw: Draw, scale: Any) -> NDArray:
    not_negative(scale=scale)
    return draw.exponential() * scale


def f(draw: Draw, dfnum: Any, dfden: Any) -> NDArray:
    _positive(dfnum=dfnum, dfden=dfden)
    return draw.gamma(dfnum / 2, dfden / dfnum) / draw.gamma(dfden / 2)


def gamma(draw: Draw, shape: Any, scale: Any) -> NDArray:
    not_negative(shape=shape, scale=scale)
    return draw.gamma(shape, scale)


def geometric(draw: Draw, p: Any) -> NDArray:
    _chance(p, may_be_zero=False)
    return _count(apply("ceil", draw.exponential() / -apply("log1p", -p)))


def gumbel(draw: Draw, loc: Any, scale: Any) -> NDArray:
    not_negative(scale=scale)
    return loc - apply("log", draw.exponential()) * scale


def hypergeometric(draw: Draw, ngood: Any, nbad: Any, nsample: Any) -> NDArray:
    not_negative(ngood=ngood, nbad=nbad, nsample=nsample)
    refuse(ngood + nbad < nsample, "ngood + nbad < nsample")
    return draw.hypergeometric(ngood, nbad, nsample)


def laplace(draw: Draw, loc: Any, scale: Any) -> NDArray:
    not_negative(scale=scale)
    side = 2 * draw.uniform() - 1
    return apply("copysign", apply("log", 1 - abs(side)), side) * scale + loc


def logistic(draw: Draw, loc: Any, scale: Any) -> NDArray:
    not_negative(scale=scale)
    share = draw.uniform()
    return apply("log", share / (1 - share)) * scale + loc


def lognormal(draw: Draw, mean: Any, sigma: Any) -> NDArray:
    not_negative(sigma=sigma)
    return apply("exp", draw.normal() * sigma + mean)


def logseries(draw: Draw, p: Any) -> NDArray:
    """Kemp's mixture of geometric distributions."""
    _chance(p, may_be_one=False)
    chance = -apply("expm1", draw.uniform() * apply("log1p", -p))
    return _count(apply("ceil", draw.exponential() / -apply("log", abs(chance))))


def negative_binomial(draw: Draw, n: Any, p: Any) -> NDArray:
    refuse(~(n > 0), "n <= 0 or n is NaN")
    _chance(p, may_be_zero=False)
    odds = (1 - p) / p
    refuse(odds * (n + 10 * apply("sqrt", n)) > LARGEST_POISSON_MEAN, "n too large or p too small")
    return draw.poisson(draw.gamma(n, odds)).clip(0, LARGEST_COUNT).astype(INT64)


def noncentral_chisquare(draw: Draw, df: Any, nonc: Any) -> NDArray:
    _positive(df=df)
    not_negative(nonc=nonc)
    return draw.gamma(draw.poisson(nonc / 2) + df / 2, 2)


def noncentral_f(draw: Draw, dfnum: Any, dfden: Any, nonc: Any) -> NDArray:
    _positive(dfnum=dfnum, dfden=dfden)
    return noncentral_chisquare(draw, dfnum, nonc) * (dfden / dfnum / 2) / draw.gamma(dfden / 2)


def pareto(draw: Draw, a: Any) -> NDArray:
    _positive(a=a)
    return apply("expm1", draw.exponential() / a)


def poisson(draw: Draw, lam: Any) -> NDArray:
    refuse(
        ~((lam >= 0) & (lam <= LARGEST_POISSON_MEAN)), "lam < 0, lam is NaN or lam value too large"
    )
    return draw.poisson(lam, INT64)


def power(draw: Draw, a: Any) -> NDArray:
    _positive(a=a)
    return apply("exp", apply("log", draw.uniform()) / a)


def rayleigh(draw: Draw, scale: Any) -> NDArray:
    not_negative(scale=scale)
    return apply("sqrt", 2 * draw.exponential()) * scale


def standard_cauchy(draw: Draw) -> NDArray:
    return apply("tan", (draw.uniform() - 0.5) * math.pi)


def standard_exponential(draw: Draw) -> NDArray:
    return draw.exponential()


def standard_gamma(draw: Draw, shape: Any) -> NDArray:
    not_negative(shape=shape)
    return draw.gamma(shape)


def standard_t(draw: Draw, df: Any) -> NDArray:
    _positive(df=df)
    return draw.normal() * apply("sqrt", (df / 2) / draw.gamma(df / 2))


def triangular(draw: Draw, left: Any, mode: Any, right: Any) -> NDArray:
    refuse(
        (left > mode) | (mode > right) | (left == right),
        "left > mode, mode > right or left == right",
    )
    share, width = draw.uniform(), right - left
    peak = (mode - left) / width
    rising = apply("sqrt", share * peak) * width + left
    return apply(
        "where", share <= peak, rising, right - apply("sqrt", (1 - share) * (1 - peak)) * width
    )


def vonmises(draw: Draw, mu: Any, kappa: Any) -> NDArray:
    not_negative(kappa=kappa)
    angle = draw.by_rejection("vonmises", kappa) + mu
    return (angle - apply("rint", angle / math.tau) * math.tau).clip(-math.pi, math.pi)


def wald(draw: Draw, mean: Any, scale: Any) -> NDArray:
    """Michael, Schucany and Haas's method, from the root that suffers no cancellation."""
    _positive(mean=mean, scale=scale)
    half = apply("square", draw.normal()) * (mean / scale / 2)
    larger = 1 + half + apply("sqrt", half) * apply("sqrt", half + 2)
    return apply("where", draw.uniform() * (1 + 1 / larger) <= 1, 1 / larger, larger) * mean


def weibull(draw: Draw, a: Any) -> NDArray:
    not_negative(a=a)
    return apply("where", a == 0, 0.0, apply("exp", apply("log", draw.exponential()) / a))


def zipf(draw: Draw, a: Any) -> NDArray:
    refuse(~(a > 1), "a <= 1 or a is NaN")
    return _count(draw.by_rejection("zipf", a))
