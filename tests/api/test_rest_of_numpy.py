"""NumPy's less common functions run on our kernels, and few functions do not."""

import itertools

import numpy as np
import pytest

import numbarray as na

from .. import numpy_backend
from ..helpers import assert_matches, both, random_values, special_values, whole_values
from ..hosting import through_host

pytestmark = pytest.mark.usefixtures("device")

ON_THE_HOST = {
    "text": "array2string array_repr array_str base_repr binary_repr format_float_positional "
    "format_float_scientific fromstring typename",
    "dates": "busday_count busday_offset datetime_as_string datetime_data is_busday isnat",
    "files and buffers": "frombuffer fromfile fromregex genfromtxt loadtxt savetxt",
    "settings": "get_include getbufsize info setbufsize show_config show_runtime test",
    "calls back into Python": "apply_along_axis apply_over_axes fromfunction fromiter frompyfunc "
    "iterable nested_iters piecewise",
    "dtypes and shapes alone": "common_type einsum_path min_scalar_type mintypecode",
    "NumPy's own matrix class": "asmatrix bmat",
}
OPERANDS = {
    "x": random_values(9, "float64") * 5,
    "y": random_values((9, 2), "float64", 1),
    "m": random_values((2, 3, 3), "float64", 2),
    "z": random_values((2, 3), "complex128"),
    "i": whole_values(23, "int64"),
    "j": whole_values((3, 4), "int64", 1) + 3,
    "u": random_values((2, 3), "uint8"),
    "p": np.array([0, 2, -3, 1, 0]),
    "nans": np.array([np.nan, 1, 2, np.nan, 1]),
    "e": np.zeros(0),
}


def run(xp, code):
    names = {name: xp.array(value) for name, value in OPERANDS.items()}
    *statements, expression = code.split("; ")
    exec("\n".join(statements), {"xp": xp}, names)
    return eval(expression if statements else f"xp.{expression}", {"xp": xp}, names)


def assert_same(ours, theirs):
    if isinstance(theirs, (tuple, list)):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    else:
        found = na.asnumpy(ours) if isinstance(ours, na.NDArray) else ours
        np.testing.assert_allclose(found, theirs, 1e-11, 1e-14, strict=True)


def test_what_still_runs_on_the_host():
    functions = {x for x in np.__all__ if callable(vars(np).get(x))}
    functions -= {"in1d", "trapz"}  # NumPy 2.4 has removed these.
    missing = {x for x in functions - set(vars(na)) if not isinstance(getattr(np, x), type)}
    assert missing == functions & set(" ".join(ON_THE_HOST.values()).split())


@pytest.mark.parametrize(
    "code",
    [
        *("union1d(i, j)", "intersect1d(i, j)", "intersect1d(j, i, False, True)", "setxor1d(i, j)"),
        *("setdiff1d(i, j)", "setdiff1d(p[1:], [1], True)", "union1d(nans, e)", "setxor1d(e, e)"),
        *("intersect1d(nans, nans)", "setxor1d(nans, nans)", "setdiff1d(nans, [1])"),
        *("histogramdd(y, (2, 3))", "histogramdd([x, x, x], 2, None, True, x * x)"),
        *("histogramdd(x)", "histogramdd(y, [[-1, 0, 2], 2], [None, (0, 1)])"),
        *("packbits(i)", "packbits(j > 2, 0, 'little')", "packbits(u[:0], 1)", "unpackbits(u)"),
        *("unpackbits(u, 0, -3, 'little')", "unpackbits(u, 1, 30)", "unpackbits(u, count=0)"),
        *("unwrap(x)", "unwrap(y * 9, 4, 0)", "unwrap(i, period=4)", "unwrap(i, period=3)"),
        *("xp.place(m.T, m.T > 0, [1, 2, 3]); m", "xp.place(i, i > 0, 7); i"),
        *("xp.putmask(m, m > 0, x); m", "xp.putmask(j, j.T > 2, 0); j", "xp.putmask(x, x, e); x"),
        *("vander(x, 4)", "vander(p, increasing=True)", "vander(x, 0)", "vander(e)"),
        *("polyfit(x, y[:, 0], 2, cov=True)", "polyfit(x, y, 3, full=True, w=x)"),
        *("polyfit(x, y, 1, cov='unscaled')", "polyfit(p, p, 0)", "polyadd(p, x)", "polysub(p, 1)"),
        *("polymul(p, p[:2])", "polymul([0], x)", "polydiv(x, p[1:])", "polydiv(p[1:], [1, -1])"),
        *("polydiv([1], x)", "polyder(p, 2)", "polyder(p, 9)", "polyint(p, 2, [3, 4])"),
        *("polyint(x)", "poly(p)", "poly(m[0])", "poly([1j, -1j])", "poly(z[0])", "poly(e)"),
        *("sort(xp.roots(p))", "sort(xp.roots([1, 0, 4]).imag)", "roots([0, 3, 0])", "roots([0])"),
        *(f"{name}({n})" for name in ("bartlett", "blackman", "hamming") for n in (1, 12)),
        *("hanning(0)", "hanning(7.5)", "kaiser(9, 14)", "i0(i)", "i0(x * 60)", "ediff1d(e)"),
        *("ediff1d(j, [7, 8], 1)", "trim_zeros(p)", "trim_zeros(p, 'B')", "trim_zeros(p * 0, 'f')"),
        *("trim_zeros(xp.pad(m, 1), axis=(0, 2))", "sort_complex(u)", "sort_complex(z)"),
        *("real_if_close(z)", "real_if_close(x + 1e-15j)", "rollaxis(m, 2)", "rollaxis(m, 0, 3)"),
        *("asarray_chkfinite(i, float)", "isfortran(m.T)", "mask_indices(3, xp.triu, 1)"),
        *("require(j, float, 'FO').strides", "matvec(m, z)", "vecmat(z, m)", "frexp(i)"),
        *("xp.modf(i[:9], x, y[:, 0]); x, y", "xp.frexp(x, out=(x, None)); x", "gcd.reduce(j * 6)"),
        *("lcm.reduce(j + 9, 1)", "lcm.outer(p, i)", "logaddexp2.reduce(m, None)", "ldexp(x, 3)"),
        *("logaddexp2.accumulate(x)", "gcd.accumulate(j, 1)", "bitwise_count(i > 0)"),
    ],
)
def test_results_are_numpys(code):
    if code.startswith("trim_zeros(xp") and np.lib.NumpyVersion(np.__version__) < "2.4.0":
        pytest.skip("this NumPy trims only one axis")
    assert_same(run(na, code), run(np, code))


@pytest.mark.parametrize(
    "code",
    [
        *("packbits(x)", "unpackbits(i)", "unpackbits(u, count=-49)", "place(x, x > 0, [])"),
        *("putmask(x, i, 0)", "putmask(i, i, x)", "vander(y)", "polyfit(x, i, 1)", "roots(y)"),
        *("polyder(p, -1)", "poly(y)", "i0(z)", "ediff1d(i, 0.5)", "trim_zeros(p, 'x')"),
        *("asarray_chkfinite(nans)", "matvec(x, x)", "gcd(x, x)", "modf(z)", "rollaxis(m, 0, 4)"),
        *("histogramdd(y, (1, 2, 3))", "pow.at(i, [0], -1)", "pow.reduceat(p, [0])"),
        *("multiply.at(i, [23], 0.5)", "negative.at(i, [0], 1)", "add.reduceat(x, [9])"),
    ],
)
def test_errors_are_numpys(code):
    with pytest.raises((ValueError, TypeError, IndexError)) as expected:
        run(np, code)
    with pytest.raises(
        next(x for x in (IndexError, ValueError, TypeError) if expected.errisinstance(x))
    ):
        run(na, code)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_the_parts_of_special_floats(dtype):
    x, host = both(special_values(dtype))
    for name in ("frexp", "modf"):
        for ours, theirs in zip(getattr(np, name)(x), getattr(np, name)(host), strict=True):
            assert_matches(ours, theirs)
    assert_matches(na.spacing(x), np.spacing(host))
    powers = np.array([0, 3, -20, -140, 140, -1060, 1060, -2090, 2090, 2**40, -(2**62)])[:, None]
    assert_matches(na.ldexp(x, na.array(powers)), np.ldexp(host, powers))


@pytest.mark.parametrize(
    "statement",
    [
        *("multiply.at(i, [1, 5, 1, -1], [1.5, 2, 2.5, 3])", "divide.at(m, (0, [1, 1]), x[:3])"),
        *("fmax.at(y.T, (slice(None), j), 0.5)", "subtract.at(i, j, 0.6)", "negative.at(x, j)"),
        *("bitwise_xor.at(j, j > 2, 5)", "deg2rad.at(x, [0, 0])", "pow.at(p, [1, 1], [2, 3])"),
        *("less.at(x, [2, 2], 0.5)", "gcd.at(j, [0, 0], [4, 6, 8, 9])", "sin.at(x, p[:0])"),
        *("exp2.at(z, ([0, 0], 1))", "fabs.at(x[0, ...], ())", "multiply.at(z, 0, 1j)"),
    ],
)
def test_at_takes_repeats_in_order(statement):
    code = f"xp.{statement}; x, y, m, z, i, j, p"
    assert_same(run(na, code), run(np, code))


@pytest.mark.simulate
@pytest.mark.parametrize("name", ["add", "subtract", "maximum", "pow"])
def test_reduceat_of_long_and_short_segments(name):
    x, host = both(abs(whole_values((2, 300), "int64")))
    starts = [0, 3, 3, 40, 290, 7, 64, 128]
    for ours, theirs, axis in ((x, host, 1), (x.T, host.T, 0)):
        expected = getattr(np, name).reduceat(theirs, starts, axis)
        assert_matches(getattr(na, name).reduceat(ours, starts, axis), expected)


def test_reduceat_of_a_long_vector():
    x, host = both(whole_values(1_000_003, "float32"))
    starts = list(itertools.accumulate(3**k for k in range(13)))
    assert_matches(na.add.reduceat(x, starts), np.add.reduceat(host, starts), signs=False)


@pytest.mark.parametrize(
    "code", ["cbrt(x)", "gcd.reduce(j)", "frexp(x)", "i0(x)", "polyfit(x, y, 1)", "hanning(5)"]
)
def test_an_outside_backend_needs_no_new_kernel(code):
    with na.default_device(numpy_backend.register()) as place, through_host(place):
        assert_same(run(na, code), run(np, code))


@pytest.mark.filterwarnings("ignore::numbarray.HostFallbackWarning")
@pytest.mark.host_fallback
def test_what_only_numpy_takes_still_works():
    assert na.union1d(["b"], ["a"]).tolist() == ["a", "b"]
    assert na.polyadd(np.poly1d([1, 2]), [1]) == np.poly1d([1, 3])
    assert na.cbrt(na.asarray([8.0]), order="C").tolist() == [2]
    for function in (na.cbrt, na.spacing):
        assert function(na.ones(1), host := np.zeros(1)) is not None and host > 0
    assert na.cbrt(8) == 2 and na.gcd.nin == 2
    assert na.unwrap([0.0, 1], device="cpu").device == "cpu"
