"""The values of the special functions: against mpmath, and against SciPy at the edges."""

import numpy as np
import pytest
import scipy.special

import numbarray as na
from benchmarks.special_accuracy import DTYPES, ROWS, largest_error
from numbarray.scipy import special

from ..helpers import assert_matches, fetch

NAMES = sorted({row.name for row in ROWS})
BINARY = "betaln", "gammainc", "gammaincc", "xlog1py", "xlogy"


def grid(name, sizes, dtype):
    values = np.array([*sizes, *(-size for size in sizes), np.nan], dtype)
    return [x.ravel() for x in np.meshgrid(*[values] * (1 + (name in BINARY)))]


def assert_like_scipy(name, arguments, ulps):
    """The error is that of SciPy too, and near a zero of these functions it is absolute."""
    expected = getattr(scipy.special, name)(*arguments)
    has_zeros = name in ("betaln", "digamma", "gammaln", "j0", "j1")
    atol = 20 * np.finfo(expected.dtype).eps * has_zeros
    actual = getattr(special, name)(*arguments)
    assert_matches(actual, expected, ulps=ulps, atol=atol, inputs=arguments)


def test_every_ufunc_is_measured():
    assert {*NAMES, "psi", "logsumexp", "softmax", "log_softmax"} == set(special.__all__)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("row", ROWS, ids=lambda row: f"{row.name} {row.where}".strip())
def test_errors_are_within_their_bounds(device, row, dtype):
    assert largest_error(row, dtype, 400) <= row.bounds[DTYPES.index(dtype)]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", NAMES)
def test_poles_limits_and_joints_are_scipys(device, name, dtype):
    sizes = [0.0, 0.25, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 6.0, 8.0, 10.0, 15.0, 24.0, np.inf]
    # SciPy's ndtr(-24) is off by 360 ULP.
    assert_like_scipy(name, grid(name, sizes, dtype), 12 if dtype == "float32" else 400)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", sorted(set(NAMES) - {"betaln", "gammainc", "gammaincc"}))
def test_the_smallest_and_largest_arguments(device, name, dtype):
    info = np.finfo(dtype)
    sizes = [info.smallest_normal / 2, info.smallest_normal, 1e-20, 1e3, 1e20, info.max]
    if name in ("j0", "j1"):
        del sizes[-2:]  # SciPy loses their phase there, so only mpmath can judge.
    assert_like_scipy(name, grid(name, sizes, dtype), 12)


@pytest.mark.parametrize("name", ["gammainc", "gammaincc"])
def test_the_incomplete_gamma_of_a_huge_shape_is_normal(device, name):
    a = np.array([1e18, 1e24, 1e30])[:, None]
    x = a + np.sqrt(a) * np.linspace(-3, 3, 7)
    scores = (x - a) / np.sqrt(a) * (1 if name == "gammainc" else -1)
    found = getattr(special, name)(np.repeat(a, 7), x.ravel())
    assert_matches(found, scipy.special.ndtr(scores).ravel(), atol=1e-9)
    far = getattr(special, name)([1e308, 4, 1e308, 1e308], [4, 1e308, 1e307, 1e308]).tolist()
    assert far == ([0, 1, 0, 0.5] if name == "gammainc" else [1, 0, 1, 0.5])


@pytest.mark.parametrize("dtype", DTYPES)
def test_betaln_does_not_cancel(device, dtype):
    """B(1, b) is 1 / b, and B(2, b) is 1 / (b (b + 1))."""
    b = np.array([-1e6 - 0.5, -1000.5, 1e3, 1e5, 9e5, 1e7, 1e15, 1e30], dtype)
    wide = b.astype(float)
    for a, product in (1, wide), (2, wide * (wide + 1)):
        found = special.betaln(np.full_like(b, a), b)
        assert_matches(found, -np.log(abs(product)), dtype=dtype, ulps=4)


@pytest.mark.parametrize(("dtype", "count"), [("float32", 14), ("float64", 23)])
def test_factorials_are_exact(device, dtype, count):
    n = np.arange(1, count + 1, dtype=dtype)
    assert special.gamma(n).tolist() == [1, *np.cumprod(np.arange(1, count, dtype=object))]


@pytest.mark.parametrize("dtype", DTYPES)
def test_values_at_zero_are_exact(device, dtype):
    zeros = np.zeros(2, dtype)
    for name in "erfc", "ndtr", "expit", "i0", "i0e", "j0":
        assert (
            getattr(special, name)(zeros).tolist() == getattr(scipy.special, name)(zeros).tolist()
        )


@pytest.mark.parametrize(
    ("name", "high", "unusual"),
    [
        ("j0", 20, 1e30),
        ("j1", 20, 1e30),
        ("betaln", 20, -0.5),
        ("gammaln", 20, -0.5),
        ("ndtri", 1, 1e-99),
    ],
)
def test_a_result_does_not_depend_on_its_neighbours(device, name, high, unusual):
    function, count = getattr(special, name), 1 + (name in BINARY)
    arguments = np.random.default_rng(0).uniform(0, high, (count, 1000))
    usual = na.asnumpy(function(*arguments))
    arguments[0, ::100] = unusual
    mixed = fetch(function(*arguments), usual.shape, usual.dtype)
    assert (mixed != usual).nonzero()[0].tolist() == list(range(0, 1000, 100))


@pytest.mark.simulate
@pytest.mark.parametrize("name", NAMES)
def test_each_branch_runs_on_each_backend(device, name):
    values = np.array([-30.3, -2.4, -0.3, 1e-20, 0.2, 0.9995, 2.5, 7.5, 29.5, np.nan])
    arguments = [values, np.roll(abs(values), 1) * 3.5][: 1 + (name in BINARY)]
    assert_like_scipy(name, arguments, 2000)
