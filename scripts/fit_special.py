"""Fit the polynomials of the special functions with mpmath, and write their file.

Run `python scripts/fit_special.py`, which takes a few seconds. Each fit is by weighted least
squares at Chebyshev's nodes, and has the lowest degree that meets the tolerance of its dtype.
"""

import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import mpmath as mp
import numpy as np

TARGET = Path(__file__).parent.parent / "numbarray/_scalar/special/coefficients.py"
HEADER = '''"""Polynomials for float32 and for float64, with the highest power first.

`scripts/fit_special.py` writes this file.
"""

# fmt: off
'''
NODES = 80
TOLERANCES = {np.float32: 2.0**-25, np.float64: 2.0**-54}  # Between a quarter and half an ULP.
mp.mp.dps = 50

Real = Any
Function = Callable[[Real], Real]


class Fit(NamedTuple):
    meaning: str
    function: Function
    low: Real
    high: Real
    weight: Function | None = None  # Of an error. By default errors are relative.


def nodes(low: Real, high: Real, count: int) -> list[Real]:
    half = (mp.mpf(high) - low) / 2
    return [low + half * (1 + mp.cospi((k + mp.mpf(0.5)) / count)) for k in range(count)]


def least_squares(fit: Fit) -> list[list[Real]]:
    """A polynomial for each tolerance, from Forsythe's recurrence for orthogonal polynomials."""
    x = np.array(nodes(fit.low, fit.high, NODES))
    rest = np.array([fit.function(point) for point in x])
    weights = np.array([fit.weight(point) for point in x]) if fit.weight else 1 / rest
    # Each polynomial is its weighted values at the nodes, and then its coefficients.
    current = np.concatenate([weights, [1], [0] * NODES])
    rest = np.concatenate([rest * weights, [0] * (NODES + 1)])
    previous, previous_norm, found = current * 0, 1, {}
    for degree in range(NODES // 2):
        values = current[:NODES]
        norm = values @ values
        rest = rest - current * (rest[:NODES] @ values / norm)
        for dtype, tolerance in TOLERANCES.items():
            if max(abs(rest[:NODES])) < tolerance:
                found.setdefault(dtype, list(-rest[NODES : NODES + degree + 1][::-1]))
        if len(found) == len(TOLERANCES):
            return list(found.values())
        raised = np.concatenate([values * x, [0], current[NODES:-1]])
        following = raised - current * (raised[:NODES] @ values / norm)
        following -= previous * (norm / previous_norm)
        previous, previous_norm, current = current, norm, following
    raise ArithmeticError(f"no polynomial fits {fit.meaning}")


def erfcx(x: Real) -> Real:
    return mp.erfc(x) * mp.exp(x * x)


def of_unmapped(function: Function) -> Function:
    return lambda q: function(3 * (1 + q) / (1 - q))


def erfinv_ratio(w: Real) -> Real:
    y = mp.sqrt(-mp.expm1(-w))
    log_tail = -w - mp.log1p(y)
    return mp.findroot(lambda x: mp.log(mp.erfc(x)) - log_tail, mp.sqrt(w)) / y


def stirling_error(a: Real) -> Real:
    return mp.loggamma(a) - (a - 0.5) * mp.log(a) + a - mp.log(2 * mp.pi) / 2


def of_root(function: Function) -> Function:
    return lambda square: function(mp.sqrt(square))


def digamma_quotient(a: Real) -> Real:
    return mp.digamma(a) * a * (a + 1) / (a - mp.findroot(mp.digamma, 1.46))


def atanh_fit(limit: float) -> Fit:
    meaning = f"(atanh(x) / x - 1) / x**2, in x**2 up to x = {limit}"
    return Fit(
        meaning, of_root(lambda x: (mp.atanh(x) / x - 1) / x**2), 0, limit**2, lambda _: limit
    )


def bessel_fits(order: int) -> dict[str, Fit]:
    def hankel(inverse: Real) -> Real:
        """Without its decay and its oscillation."""
        x = 1 / inverse
        turned = mp.expj((2 * order + 1) * mp.pi / 4 - x)
        return mp.mpc(mp.besselj(order, x), mp.bessely(order, x)) * turned * mp.sqrt(x)

    over = " / x" * order
    near_j = of_root(lambda x: mp.besselj(order, x) / x**order)
    return {
        f"NEAR_I{order}": Fit(
            f"(I{order}(x){over} - {1 / (1 + order):g}) / x**2, in x**2 up to x = 8",
            of_root(lambda x: (mp.besseli(order, x) / x**order - 1 / (1 + order)) / x**2),
            0,
            64,
        ),
        f"FAR_I{order}": Fit(
            f"I{order}(x) exp(-x) sqrt(x), in 1 / x - 1 / 16 from x = 8 on",
            lambda t: mp.besseli(order, x := 1 / (t + 1 / 16)) * mp.exp(-x) * mp.sqrt(x),
            -1 / 16,
            1 / 16,
        ),
        f"NEAR_J{order}": Fit(
            f"J{order}(x){over}, in x**2 - 18 up to x = 6",
            lambda t: near_j(t + 18),
            -18,
            18,
            lambda t: 2 + 8 * order,
        ),
        f"MODULUS_J{order}": Fit(
            f"The modulus of J{order} times sqrt(x), in 1 / x**2 from x = 6 on",
            of_root(lambda t: abs(hankel(t))),
            0,
            1 / 36,
        ),
        f"PHASE_J{order}": Fit(
            f"x times what the phase of J{order} has beyond its linear part, likewise",
            of_root(lambda t: mp.arg(hankel(t)) / t),
            0,
            1 / 36,
            mp.sqrt,
        ),
    }


FITS = {
    "NEAR_ERF": Fit(
        "erf(x) / x - 1, in x**2 up to 1", of_root(lambda x: mp.erf(x) / x - 1), 0, 1, lambda _: 1.2
    ),
    "FAR_ERF": Fit(
        "log(erfc(x)), in x - 1 up to x = 6",
        lambda t: mp.log(mp.erfc(t + 1)),
        0,
        5,
        lambda t: mp.erfc(t + 1) + 1e-12,
    ),
    "ERFC_SLOPE": Fit(
        "(exp(-x**2) / erfc(x) - 1) / x, in (x - 3) / (x + 3)",
        of_unmapped(lambda x: (1 / erfcx(x) - 1) / x),
        -1,
        1,
        of_unmapped(lambda x: x * erfcx(x)),
    ),
    "NEAR_ERFINV": Fit(
        "erfinv(y) / y, in w - 3 up to w = 6, where w = -log(1 - y**2)",
        lambda t: erfinv_ratio(t + 3),
        -3,
        3,
    ),
    "MIDDLE_ERFINV": Fit(
        "erfinv(y) / y, in sqrt(w) - 4 from w = 6 to 36",
        lambda t: erfinv_ratio((t + 4) ** 2),
        6**0.5 - 4,
        2,
    ),
    "FAR_ERFINV": Fit(
        "erfinv(y) / (y sqrt(w)), in 1 / sqrt(w) - 3 / 32 from w = 36 to 745",
        lambda t: erfinv_ratio(w := (t + 3 / 32) ** -2) / mp.sqrt(w),
        745**-0.5 - 3 / 32,
        1 / 6 - 3 / 32,
    ),
    "SINE": Fit(
        "(sin(x) / x - 1) / x**2, in x**2 up to x = 1.7",
        of_root(lambda x: (mp.sin(x) / x - 1) / x**2),
        0,
        1.7**2,
        lambda square: 2 * square,
    ),
    "INVERSE_FACTORIAL": Fit(
        "(1 / gamma(1 + x) - 1) / x, in x - 1 / 2 up to x = 1",
        lambda t: (mp.rgamma(t + 1.5) - 1) / (t + 0.5),
        -0.5,
        0.5,
        lambda _: 1,
    ),
    "LOG_FACTORIAL": Fit(
        "log(gamma(1 + x)) / (x (x - 1)), in x - 1 up to x = 2",
        lambda t: mp.loggamma(t + 2) / (t * (t + 1)),
        -1,
        1,
    ),
    "STIRLING_ERROR": Fit(
        "x times what Stirling's formula lacks of log(gamma(x)), in 1 / x**2 from x = 2 on",
        of_root(lambda t: stirling_error(1 / t) / t),
        0,
        1 / 4,
        lambda _: 0.5,
    ),
    "STIRLING_FACTOR": Fit(
        "gamma(x) exp(x) / x**(x - 1 / 2), in 1 / x from x = 15 on",
        lambda t: mp.exp(stirling_error(1 / t)) * mp.sqrt(2 * mp.pi),
        0,
        1 / 15,
    ),
    "NEAR_DIGAMMA": Fit(
        "digamma(x) x (x + 1) / (x - its root), in x - 3 / 2 up to x = 3",
        lambda t: digamma_quotient(t + 1.5),
        -1.5,
        1.5,
    ),
    "FAR_DIGAMMA": Fit(
        "(digamma(x) - log(x) + 1 / (2 x)) x**2, in 1 / x**2 from x = 3 on",
        of_root(lambda t: (mp.digamma(1 / t) + mp.log(t) + t / 2) / t**2),
        0,
        1 / 9,
        lambda _: 1 / 8,
    ),
    "NEAR_ATANH": atanh_fit(0.21),
    "ATANH": atanh_fit(0.54),
    **bessel_fits(0),
    **bessel_fits(1),
}


def upper_gamma(a: Real, x: Real) -> Real:
    """By Legendre's continued fraction, since mpmath's own gives up on a large `a`."""
    fraction = mp.inf
    for k in range(300, 0, -1):
        fraction = x - a + 2 * k - 1 + k * (a - k) / fraction
    return x**a * mp.exp(-x) / mp.gamma(a) / fraction


def temme_remainder(eta: Real, v: Real) -> Real:
    """What erfc's term lacks of gammaincc in Temme's expansion, over its own leading factor."""
    a = 20 / (v + 1)
    x = -a * mp.lambertw(-mp.exp(-1 - eta**2 / 2), -1 if eta > 0 else 0).real
    z = abs(eta) * mp.sqrt(a / 2)
    tail = upper_gamma(a, x) if eta > 0 else mp.gammainc(a, 0, x, regularized=True)
    return mp.sign(eta) * (tail * mp.exp(z * z) - erfcx(z) / 2) * mp.sqrt(2 * mp.pi * a)


def temme_rows(count: int = 24) -> list[list[Real]]:
    """A Chebyshev series in both variables, without its negligible terms, as powers."""
    points = nodes(-1, 1, count)
    values = np.array([[temme_remainder(eta, v) for eta in points] for v in points])
    transform = np.array([[mp.chebyt(k, x) * 2 / count for x in points] for k in range(count)])
    transform[0] /= 2
    series = transform @ values @ transform.T
    series[abs(series) < TOLERANCES[np.float64] / 2] = 0
    powers = np.zeros((count, count), object)
    for k in range(count):
        powers[k, : k + 1] = np.polynomial.chebyshev.cheb2poly([0] * k + [1])
    rows = [np.trim_zeros(list(row), "b")[::-1] for row in powers.T @ series @ powers]
    return [row for row in reversed(rows) if row]


def written(name: str, meaning: str, rows: list[list[Real]], dtypes: list[Any]) -> str:
    lines = [f"# {meaning}.", f"{name} = ("]
    for row, dtype in zip(rows, dtypes, strict=True):
        text = ", ".join(str(dtype(float(value))) for value in row) + "," * (len(row) == 1)
        lines += textwrap.wrap(
            f"({text}),",
            100,
            initial_indent=" " * 4,
            subsequent_indent=" " * 5,
            break_on_hyphens=False,
        )
    print(name, *map(len, rows))
    return "\n".join([*lines, ")\n"])


def main() -> None:
    parts = [
        written(name, fit.meaning, least_squares(fit), list(TOLERANCES))
        for name, fit in FITS.items()
    ]
    rows = temme_rows()
    meaning = "For float64 only: Temme's sum, with a row in eta for each power of 20 / a - 1"
    parts.append(written("TEMME", meaning, rows, [np.float64] * len(rows)))
    TARGET.write_text(HEADER + "".join(parts))


if __name__ == "__main__":
    main()
