"""`reduce` and `accumulate` of the binary functions that are none of the usual reductions."""

import itertools

import numpy as np
import pytest

import numbarray as na

from ..helpers import LAYOUTS, arrays, assert_matches, both, counted, random_values, special_values

pytestmark = pytest.mark.usefixtures("on_the_cpu")

EXACT = {
    "subtract": ["uint8", "int64", "float32", "float64", "complex128"],
    "divide": ["int16", "float32"],
    "floor_divide": ["int32", "float64"],
    "remainder": ["int64", "float32"],
    "fmod": ["bool", "int8", "int64", "uint64", "float16", "float32", "float64"],
    "fmax": ["bool", "int16", "uint64", "float16", "float64", "complex64"],
    "fmin": ["uint8", "float32", "complex128"],
    "heaviside": ["int32", "float32"],
    "copysign": ["float64"],
    "bitwise_and": ["bool", "uint16"],
    "bitwise_xor": ["int64"],
    "logical_xor": ["bool"],
    "right_shift": ["int32"],
}


def check(name, method, ours, theirs, *arguments, ulps=0, **options):
    result = getattr(getattr(na, name), method)(ours, *arguments, **options)
    expected = getattr(getattr(np, name), method)(theirs, *arguments, **options)
    assert_matches(result, expected, ulps=ulps, signs=name not in ("fmax", "fmin"))


@pytest.mark.parametrize(("name", "dtype"), [(n, d) for n, ds in EXACT.items() for d in ds])
def test_values(name, dtype):
    specials = special_values(dtype, extremes=np.dtype(dtype).kind != "c")
    pairs = np.array(list(itertools.product(specials, repeat=2)))
    if name in ("fmax", "fmin"):  # Of two complex NaNs, either may be given.
        pairs = pairs[(pairs == pairs).any(axis=1)]
    for values, method in itertools.product(
        (pairs, random_values((9, 301), dtype)), ("reduce", "accumulate")
    ):
        check(name, method, *both(values), 1)
        check(name, method, *both(values.T.copy()), 0)


@pytest.mark.parametrize("name", ["power", "float_power"])
@pytest.mark.parametrize("method", ["reduce", "accumulate"])
def test_powers(name, method):
    values = np.random.default_rng(0).uniform(0.5, 1, (5, 7))
    for axis in (0, 1):
        # With AVX-512, NumPy's `power.reduce` of a dense row uses only its first and last values.
        steps = np.stack([*itertools.accumulate(np.moveaxis(values, axis, 0), np.power)], axis)
        result = getattr(getattr(na, name), method)(na.asarray(values), axis)
        assert_matches(result, steps.take(-1, axis) if method == "reduce" else steps, ulps=4)
    check(name, method, *both([3, 2, 3]))


def test_a_negative_integer_power_is_refused_only_where_it_is_used():
    ours, theirs = both([-2, 3, 2])
    check("power", "reduce", ours, theirs)
    check("power", "reduce", ours, theirs, initial=2, where=theirs > 0)
    with pytest.raises(ValueError, match="negative integer powers"):
        na.power.reduce(ours[::-1])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_masks_and_starts(layout):
    ours, theirs = arrays((5, 6, 140), "int64", layout)
    mask = random_values(theirs.shape, "bool")
    for axis in range(3):
        check("subtract", "reduce", ours, theirs, axis, keepdims=True)
        check("fmod", "accumulate", ours, theirs, axis)
        for where in (True, mask, mask[0, :, :1]):
            check("subtract", "reduce", ours, theirs, axis, initial=7, where=where)
    for axes in [(0, 2), None, ()]:
        check("bitwise_xor", "reduce", ours, theirs, axes)
        check("bitwise_xor", "reduce", ours, theirs, axes, where=mask)


@pytest.mark.parametrize("shape", [(0,), (1,), (0, 3), (3, 0), (1, 1), (3, 2000)])
def test_empty_short_and_wide_arrays(shape):
    ours, theirs = arrays(shape, "float64")
    check("subtract", "reduce", ours, theirs, initial=2)
    check("fmod", "accumulate", ours, theirs)
    if shape[0]:
        check("subtract", "reduce", ours, theirs)


def test_every_element_of_a_vectorized_line_counts_once():
    for length in (*range(120, 165), 2047, 2048, 2049, 2305):
        check("bitwise_xor", "reduce", *arrays((3, length), "int64"), 1)


def test_out_may_overlap_the_input():
    ours, theirs = arrays((6, 50), "float64")
    expected = np.subtract.reduce(theirs)
    assert_matches(na.subtract.reduce(ours, out=ours[2]), expected)
    ours, theirs = arrays(50, "float64")
    assert_matches(na.fmod.accumulate(ours, out=ours[::-1]), np.fmod.accumulate(theirs))


def test_a_requested_dtype():
    ours, theirs = arrays(50, "int8")
    check("subtract", "reduce", ours, theirs, dtype="float64")
    check("fmod", "accumulate", ours, theirs, dtype="float32")


@pytest.mark.parametrize("count", [1, 3])
def test_long_arrays_on_threads(threads, count):
    threads(count)
    for length in (2**21, 2**21 + 1, 2**21 + 37):
        check("bitwise_xor", "reduce", *arrays(length, "int64"))
    for axis in (0, 1):
        check("subtract", "reduce", *arrays((1100, 2100), "float32"), axis)


@pytest.mark.parametrize("method", [na.subtract.reduce, na.fmod.reduce, na.fmod.accumulate])
def test_a_line_is_one_launch(method):
    assert counted(method, na.asarray(random_values(5000, "float64")))[1] == 1


def test_inside_a_fused_function():
    ours, theirs = arrays((5, 40), "float64")
    fused = na.fuse(lambda x: na.subtract.reduce(x * 2, 1) + na.fmod.accumulate(x + 1, 1)[:, -1])
    expected = np.subtract.reduce(theirs * 2, 1) + np.fmod.accumulate(theirs + 1, 1)[:, -1]
    assert_matches(fused(ours), expected)


@pytest.mark.parametrize("name", ["fmax", "fmin"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_long_lines_with_few_numbers(name, dtype):
    values = np.full((8, 301), np.nan, dtype)
    values[1, 0], values[2, 150], values[3, -1] = 3, 4, 5
    values[4, 77], values[5, 77], values[6, ::2] = np.inf, -np.inf, np.arange(151)
    values[7, 1:] = np.arange(-150, 150)
    check(name, "reduce", *both(values), 1)
    check(name, "reduce", *both(values), 1, initial=4)


def test_every_way_to_name_the_axis():
    ours, theirs = arrays((4, 5, 6), "int32")
    for axis in (*range(-3, 3), (1,), np.int8(2)):
        check("subtract", "reduce", ours, theirs, axis)
    for axis in (3, -4):
        with pytest.raises(np.exceptions.AxisError):
            na.subtract.reduce(ours, axis)
