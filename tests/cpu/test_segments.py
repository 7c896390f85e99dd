"""`reduceat`, which only the CPU has a kernel for."""

import itertools

import numpy as np
import pytest

import numbarray as na

from ..helpers import LAYOUTS, arrays, assert_matches, both, special_values, whole_values

pytestmark = pytest.mark.usefixtures("on_the_cpu")

# Short and long segments, a repeated start, and starts that go back.
STARTS = [0, 1, 3, 3, 20, 7, 300, 150, 151, 2, 599, 400]
EXACT = {
    "add": ["bool", "int8", "uint64", "float16", "float32", "float64", "complex64"],
    "multiply": ["int64"],
    "subtract": ["float32"],
    "divide": ["int16"],
    "maximum": ["uint8", "float32"],
    "minimum": ["float64"],
    "fmax": ["float64"],
    "fmod": ["int32"],
    "bitwise_or": ["uint16"],
    "logical_and": ["bool", "float32"],
}


def check(name, ours, theirs, *arguments, **options):
    result = getattr(na, name).reduceat(ours, *arguments, **options)
    assert_matches(result, getattr(np, name).reduceat(theirs, *arguments, **options), signs=False)


@pytest.mark.parametrize(("name", "dtype"), [(n, d) for n, ds in EXACT.items() for d in ds])
def test_values(name, dtype):
    check(name, *arrays(600, dtype, values=whole_values), STARTS)


@pytest.mark.parametrize("name", ["add", "maximum", "minimum", "fmin"])
def test_special_values_in_short_and_long_segments(name):
    pairs = np.array(list(itertools.product(special_values("float64", False), repeat=2)))
    for length in (2, 300):
        values = np.zeros((len(pairs), length))
        values[:, [length // 3, -1]] = pairs
        check(name, *both(values.ravel()), np.arange(0, values.size, length))


def test_a_sum_of_negative_zeros_keeps_its_sign():
    ours, theirs = both(np.full(600, -0.0))
    assert_matches(na.add.reduceat(ours, STARTS), np.add.reduceat(theirs, STARTS))


@pytest.mark.parametrize("step", [1, 2])
def test_a_long_sum_stays_accurate(step):
    ours, theirs = (x[::step] for x in both(np.full(2_000_000, 0.1, "float32")))
    exact = np.add.reduceat(theirs.astype("float64"), [0, 700_001])
    assert_matches(na.add.reduceat(ours, [0, 700_001]), exact, dtype="float32", ulps=4)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_and_axes(layout):
    ours, theirs = arrays((5, 6, 140), "int64", layout)
    for axis, starts in itertools.product(range(-3, 3), ([0, 2, 1, 4], [3], [])):
        check("subtract", ours, theirs, starts, axis)


def test_starts_of_any_dtype_and_layout():
    ours, theirs = arrays(600, "int64")
    for dtype, layout in itertools.product(["int64", "uint8"], LAYOUTS):
        starts, expected = arrays(9, dtype, layout, values=lambda *a: abs(whole_values(*a)) % 99)
        assert_matches(np.add.reduceat(ours, starts), np.add.reduceat(theirs, expected))


def test_a_requested_dtype_and_an_out_that_overlaps():
    ours, theirs = arrays(600, "int8")
    check("add", ours, theirs, STARTS, dtype="int8")
    check("subtract", ours, theirs, STARTS, dtype="float64")
    for name in ("add", "subtract"):
        out = na.zeros(len(STARTS))
        assert getattr(np, name).reduceat(ours, STARTS, out=out) is out
        assert_matches(out, getattr(np, name).reduceat(theirs, STARTS, out=np.zeros(len(STARTS))))
    expected = np.maximum.reduceat(theirs, STARTS)
    assert_matches(na.maximum.reduceat(ours, STARTS, out=ours[: len(STARTS)]), expected)


def test_empty_arrays():
    check("add", *arrays((0, 4), "int64"), [0, 2], 1)
    check("add", *arrays(0, "int64"), [])


def test_many_segments_on_threads(threads):
    threads(3)
    check("add", *arrays(2_000_003, "int64"), np.arange(0, 2_000_003, 7))
    check("add", *arrays((1000, 2001), "int64"), np.arange(0, 1000, 7))


@pytest.mark.parametrize(
    ("source", "error"),
    [
        ("add.reduceat(a[0], [0, 4])", IndexError),
        ("add.reduceat(a[0], [-1])", IndexError),
        ("add.reduceat(a[:0], [0])", IndexError),
        ("add.reduceat(a, [[0]])", ValueError),
        ("add.reduceat(a, 0)", ValueError),
        ("add.reduceat(a, [0], None)", ValueError),
        ("add.reduceat(a, [0], 2)", np.exceptions.AxisError),
        ("add.reduceat(a, [0], out=a[:1, :2])", ValueError),
        ("add.reduceat(a, a[0])", TypeError),
        ("add.reduceat(a[0, 0, ...], [0])", TypeError),
        ("bitwise_or.reduceat(a, [0])", TypeError),
    ],
)
def test_what_numpy_refuses(source, error):
    for xp in (np, na):
        with pytest.raises(error):
            eval(f"xp.{source}", {"xp": xp, "a": xp.zeros((3, 4))})


def test_a_negative_integer_may_be_the_base_of_a_power():
    check("power", *both([-2, 3, 2, 2]), [0, 2])
