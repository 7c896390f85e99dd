"""Complex arithmetic in vectors. A result must not depend on the loop that an element falls in."""

import numpy as np
import pytest

import numbarray as na

from ..helpers import COMPLEXES, arrays, assert_matches, both, random_values, special_values

pytestmark = [pytest.mark.usefixtures("on_the_cpu"), pytest.mark.parametrize("dtype", COMPLEXES)]

FORMULAS = {
    "product": lambda a, b, r: a * b,
    "square": lambda a, b, r: a**2,
    "by a number": lambda a, b, r: a * (1.5 - 2j),
    "by reals": lambda a, b, r: r * a,
    "several steps": lambda a, b, r: -(a * b.conj()) + r - a * a,
    "quotient": lambda a, b, r: a / b,
    "modulus": lambda a, b, r: abs(a),
    "exponential": lambda a, b, r: na.exp(a),
}


def product(x, y):
    """By separate roundings, which NumPy's own product may fuse."""
    result = np.empty(np.broadcast(x, y).shape, x.dtype)
    result.real, result.imag = x.real * y.real - x.imag * y.imag, x.real * y.imag + x.imag * y.real
    return result


@pytest.mark.parametrize("name", FORMULAS)
def test_dense_and_reversed_rows_give_the_same_bits(dtype, name):
    x = np.concatenate([special_values(dtype), random_values(1000, dtype)])
    y = np.random.default_rng(0).permutation(x)
    operands, fused = [na.asarray(v) for v in (x, y, y.imag.copy())], na.fuse(FORMULAS[name])
    expected = na.asnumpy(fused(*(v[::-1] for v in operands)))[::-1]
    assert_matches(fused(*operands), expected)


def test_products_of_every_length_write_nothing_beside_them(dtype):
    for length in range(35):
        (a, x), (b, y) = arrays((3, length), dtype), arrays((3, length), dtype, seed=1)
        ours, theirs = both(random_values((3, length + 2), dtype))
        for key in (np.s_[:], np.s_[0], np.s_[:, :1]):
            na.multiply(a, b[key], out=ours[:, 1:-1])
            theirs[:, 1:-1] = product(x, y[key])
            assert_matches(ours, theirs)


def test_a_product_may_overwrite_its_factors(dtype):
    a, x = arrays(101, dtype)
    assert_matches(na.multiply(a, a, out=a), x := product(x, x))
    assert_matches(na.multiply(a[:-1], a[1:], out=a[1:]), product(x[:-1], x[1:]))


def test_a_long_product_on_threads(dtype, threads):
    threads(3)
    (a, x), (b, y) = arrays(1_100_003, dtype), arrays(1_100_003, dtype, seed=1)
    assert_matches(a * b, product(x, y))


def test_moduli_over_the_whole_range(dtype):
    x = random_values(40_000, f"uint{4 * np.dtype(dtype).itemsize}").view(dtype)
    x = np.concatenate([x, x.real * random_values(x.size, dtype)])
    x = np.concatenate([x[np.isfinite(x)], special_values(dtype)])
    real = x.real.dtype
    assert_matches(abs(na.asarray(x)), abs(x.astype(np.clongdouble)), dtype=real, ulps=2)
    for axis in (1, 1j):
        sides = x.real[np.isfinite(x.real)]
        assert_matches(abs(na.asarray((sides * axis).astype(dtype))), abs(sides))
    assert abs(na.asarray([3 + 4j, -5 + 12j], dtype)).tolist() == [5, 13]


def test_quotients_of_every_slope(dtype):
    x, y = random_values(5000, dtype), random_values(5000, dtype, seed=1)
    y.imag *= np.geomspace(1e-20, 1e20, 5000)
    expected = x.astype(np.clongdouble) / y
    assert_matches(na.asarray(x) / na.asarray(y), expected, dtype=dtype, ulps=4)


def test_exponentials_from_underflow_to_overflow(dtype):
    x = random_values(20_000, dtype)
    x.real = np.linspace(-1.2, 1.01, x.size) * np.log(np.finfo(dtype).max)
    x.imag *= np.random.default_rng(0).permutation(np.geomspace(1e-9, 1e13, x.size))
    assert_matches(na.exp(na.asarray(x)), np.exp(x.astype(np.clongdouble)), dtype=dtype, ulps=4)


def test_the_power_of_a_half_is_the_square_root(dtype):
    a, x = both(np.concatenate([special_values(dtype, False), random_values(100, dtype)]))
    is_finite = np.isfinite(x)
    assert_matches((a**0.5)[is_finite], np.sqrt(x[is_finite]), ulps=4)
