"""The largest errors of `numbarray.scipy.special` against mpmath, in units in the last place."""

import argparse
import importlib
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import mpmath as mp
import numpy as np

import numbarray as na
from numbarray.scipy import special

from .tables import Table

DTYPES = "float32", "float64"


class Draws:
    """Arguments of one dtype. Each method gives the same number of them."""

    def __init__(self, dtype: str, count: int) -> None:
        self._rng, self._count = np.random.default_rng(0), count
        self.least, self.most = map(
            float, (np.finfo(dtype).smallest_subnormal, np.finfo(dtype).max)
        )

    def even(self, low: float, high: float) -> np.ndarray:
        return self._rng.uniform(low, high, self._count)

    def sizes(self, low: float | None = None, high: float | None = None) -> np.ndarray:
        """Their logarithms are uniform, by default over all positive floats."""
        return np.exp(self.even(np.log(low or self.least), np.log(high or self.most)))

    def signed(self, values: np.ndarray) -> np.ndarray:
        return np.copysign(values, self.even(-1, 1))

    def mixed(self, *parts: np.ndarray) -> np.ndarray:
        return np.choose(self._rng.integers(len(parts), size=self._count), parts)

    def positive(self, near: float, far: float) -> np.ndarray:
        return self.mixed(
            self.even(0, near), self.even(0, far), self.sizes(1e-4, 1e9), self.sizes()
        )

    def reals(self, near: float, far: float) -> np.ndarray:
        return self.signed(self.positive(near, far))

    def chances(self) -> np.ndarray:
        tail, middle = self.sizes(1e-17, 1), 0.5 + self.signed(self.sizes(1e-17, 0.5))
        return self.mixed(self.even(0, 1), self.sizes(high=1), tail, 1 - tail, middle)

    def fractions(self) -> np.ndarray:
        """Negative ones, some of them close to a whole number."""
        near_poles = np.rint(self.even(1, 30)) + self.signed(self.sizes(1e-13, 0.5))
        return -self.mixed(self.even(0, 6), self.even(0, 180), self.sizes(high=1e6), near_poles)

    def shapes_and_limits(self) -> tuple[np.ndarray, np.ndarray]:
        a = self.mixed(self.even(0, 3), self.even(0, 30), self.sizes(1e-9, 1e7))
        near_peak = abs(a + np.sqrt(a) * self.mixed(self.even(-6, 6), self.even(-35, 35)))
        return a, self.mixed(
            near_peak, self.even(0, 5), a * self.sizes(0.1, 10), self.sizes(1e-9, 700)
        )


class Row(NamedTuple):
    name: str
    exact: Callable[..., Any]
    draw: Callable[[Draws], Any]
    bounds: tuple[float, float]  # What the tests allow in float32 and in float64, on any device.
    where: str = ""
    floor: Callable[..., Any] = lambda *_: 0  # Where a result is smaller, the ULP is that of this.
    covers: Callable[[Any], bool] = lambda _: True  # Whether an exact result belongs to the row.


def _erfc(x: Any) -> Any:
    return mp.erfc(x) if x < 1e9 else mp.exp(-x * x) / (x * mp.sqrt(mp.pi))


def _ndtr(x: Any) -> Any:
    return _erfc(-x / mp.sqrt(2)) / 2


def _ndtri(p: Any) -> Any:
    if p >= 0.5:
        return -_ndtri(1 - p) if p > 0.5 else mp.mpf(0)
    if p == 0:
        return -mp.inf
    return mp.findroot(lambda x: mp.log(_ndtr(x) / p), -mp.sqrt(-2 * mp.log(2 * p)))


def _gammaln(x: Any) -> Any:
    return mp.loggamma(x).real


def _betaln(a: Any, b: Any) -> Any:
    with mp.extraprec(abs(mp.mag(a / b))):
        return _gammaln(a) + _gammaln(b) - _gammaln(a + b)


def _tails(a: Any, x: Any) -> tuple[Any, Any]:
    """mpmath's `gammainc` gives up on a large `a`, so this asks for its hypergeometric series."""
    weight = mp.exp(a * mp.log(x) - x - mp.loggamma(a + 1))
    if weight < mp.mpf(2) ** -1200:
        return (0, 1) if x < a else (1, 0)
    with mp.extraprec(40 - mp.mag(weight) * (x > a)):
        weight = mp.exp(a * mp.log(x) - x - mp.loggamma(a + 1))
        lower = weight * mp.hyp1f1(1, a + 1, x, maxterms=10**7)
        return lower, 1 - lower


def _incomplete_rows(name: str, side: int) -> list[Row]:
    row = Row(name, lambda a, x: _tails(a, x)[side], Draws.shapes_and_limits, (0.51, 100))
    return [
        row._replace(where="above 1e-6", covers=lambda y: y > 1e-6),
        row._replace(where="below 1e-6", covers=lambda y: y <= 1e-6, bounds=(0.51, 4000)),
    ]


def _bessel_rows(order: int) -> list[Row]:
    def envelope(x: Any) -> Any:
        return mp.sqrt(2 / (mp.pi * abs(x))) * (abs(x) > 1)

    def modified(x: Any) -> Any:
        return mp.besseli(order, x)

    def draw(draws: Draws) -> np.ndarray:
        return draws.reals(12, 720)

    return [
        Row(f"i{order}", modified, draw, (8, 8)),
        Row(f"i{order}e", lambda x: modified(x) * mp.exp(-abs(x)), draw, (8, 8)),
        Row(f"j{order}", lambda x: mp.besselj(order, x), draw, (8, 8), "of its envelope", envelope),
    ]


def _one(*_: Any) -> int:
    return 1


ROWS = [
    Row("erf", lambda x: mp.erf(max(min(x, 9), -9)), lambda d: d.reals(2, 6), (3, 3)),
    Row("erfc", lambda x: _erfc(max(x, -9)), lambda d: d.reals(4, 28), (6, 6)),
    Row("erfinv", mp.erfinv, lambda d: d.signed(d.chances()), (5, 5)),
    Row("ndtr", lambda x: _ndtr(min(x, 40)), lambda d: d.reals(6, 39), (7, 7)),
    Row(
        "log_ndtr",
        lambda x: mp.log1p(-_ndtr(-x)) if x > 0 else mp.log(_ndtr(x)),
        lambda d: d.reals(6, 39),
        (7, 7),
    ),
    Row("ndtri", _ndtri, Draws.chances, (6, 6)),
    Row("gamma", mp.gamma, lambda d: d.mixed(d.positive(36, 172), d.fractions()), (10, 10)),
    Row("gammaln", _gammaln, lambda d: d.positive(4, 20), (6, 6), "x > 0"),
    Row("gammaln", _gammaln, Draws.fractions, (64, 64), "x < 0, of at least 1", _one),
    Row("digamma", mp.digamma, lambda d: d.positive(4, 20), (6, 6), "x > 0"),
    Row("digamma", mp.digamma, Draws.fractions, (30, 30), "x < 0, of at least 1", _one),
    Row(
        "betaln",
        _betaln,
        lambda d: (d.positive(4, 100), d.positive(4, 100)),
        (12, 12),
        "a, b > 0, of at least 1",
        _one,
    ),
    *_incomplete_rows("gammainc", 0),
    *_incomplete_rows("gammaincc", 1),
    Row("expit", lambda x: 1 / (1 + mp.exp(-x)), lambda d: d.reals(20, 750), (4, 4)),
    Row("logit", lambda p: mp.log(p) - mp.log1p(-p), Draws.chances, (4, 4)),
    Row("xlogy", lambda x, y: x * mp.log(y), lambda d: (d.reals(1, 9), d.positive(2, 9)), (3, 3)),
    Row(
        "xlog1py",
        lambda x, y: x * mp.log1p(y),
        lambda d: (d.reals(1, 9), d.mixed(d.positive(2, 9), -d.chances())),
        (4, 4),
    ),
    Row("entr", lambda x: -x * mp.log(x), lambda d: d.positive(1, 9), (3, 3)),
    *sorted([*_bessel_rows(0), *_bessel_rows(1)], key=lambda row: row.name),
]


def arguments_of(row: Row, dtype: str, count: int) -> list[np.ndarray]:
    drawn = row.draw(Draws(dtype, count))
    return [x.astype(dtype) for x in (drawn if isinstance(drawn, tuple) else (drawn,))]


@mp.workprec(160)
def errors(row: Row, arguments: list[np.ndarray], results: np.ndarray) -> np.ndarray:
    """In ULPs. An infinity counts as the first value beyond the largest float."""
    info, found = np.finfo(results.dtype), np.zeros(len(results))
    beyond = mp.mpf(2) ** info.maxexp
    for i, result in enumerate(results.tolist()):
        given = [mp.mpf(float(x[i])) for x in arguments]
        try:
            exact = row.exact(*given)
        except ValueError:  # A pole.
            continue
        if np.isnan(result):
            found[i] = np.inf
        elif row.covers(exact):
            exact, result = (max(min(x, beyond), -beyond) for x in (exact, result))
            size = max(abs(exact), row.floor(*given), float(info.smallest_normal))
            found[i] = abs(result - exact) / mp.ldexp(float(info.eps), mp.frexp(size)[1] - 1)
    return found


def largest_error(row: Row, dtype: str, count: int, function: Any = None) -> float:
    arguments = arguments_of(row, dtype, count)
    results = (function or getattr(special, row.name))(*arguments)
    return float(errors(row, arguments, na.asnumpy(results)).max())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--count", type=int, default=10_000, help="arguments for each figure")
    parser.add_argument("-k", default="", help="a regular expression for the functions' names")
    parser.add_argument("--scipy", action="store_true", help="measure SciPy's functions instead")
    args = parser.parse_args()
    na.set_default_device(args.device)
    module = importlib.import_module("scipy.special") if args.scipy else special
    table = Table({"Function": 10, "Where": 24} | dict.fromkeys(DTYPES, 9))
    for row in ROWS:
        if re.search(args.k, row.name):
            function = getattr(module, row.name)
            found = [largest_error(row, dtype, args.count, function) for dtype in DTYPES]
            table.print_row(row.name, row.where, *(f"{x:.{int(x < 100)}f}" for x in found))


if __name__ == "__main__":
    main()
