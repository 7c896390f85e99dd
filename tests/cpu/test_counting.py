"""Searching evenly spaced items by a guess, and adding into the bins of a vector."""

import numpy as np
import pytest

import numbarray as na

from ..helpers import INTEGERS, LAYOUTS, arrays, assert_matches, both, random_values, special_values

pytestmark = pytest.mark.usefixtures("on_the_cpu")


def check_search(items, values):
    for side in ("left", "right"):
        found = na.searchsorted(na.asarray(items), na.asarray(values), side)
        assert_matches(found, np.searchsorted(items, values, side))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("length", [3, 4, 5, 11, 1001])
def test_floats_on_and_beside_even_items(dtype, length):
    most = float(np.finfo(dtype).max)
    for low, high in [(-1, 2.3), (0, 1e-38), (1e6, 1e6 + 1), (-most / 2, most / 2), (1, 1)]:
        items = np.linspace(low, high, length).astype(dtype)
        beside = [np.nextafter(items, end) for end in (-np.inf, np.inf)]
        others = special_values(dtype), random_values(600, dtype)
        check_search(items, np.concatenate([items, *beside, *others]))


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int64", "uint64"])
def test_integers_up_to_their_limits(dtype):
    limits = np.iinfo(dtype)
    for first, step in [(3, 2), (limits.min, 1), (limits.max - 39, 1), (0, limits.max // 40)]:
        items = np.array([first + step * i for i in range(40)], dtype)
        check_search(items, np.concatenate([items, items - 1, items + 1, special_values(dtype)]))


def test_items_that_only_look_even():
    values = np.append(np.arange(-8, 3300) / 4, [np.nan, np.inf, -np.inf])
    items = np.arange(801.0)
    check_search(np.floor(items / 100) * 100, values)
    check_search(np.ceil(items / 100) * 100, values)
    for end in (np.inf, np.nan):
        check_search(np.append(items, end), values)
    check_search(np.append(-np.inf, items), values)


@pytest.mark.parametrize("dtype", ["uint8", "int64", "float32", "float64"])
@pytest.mark.parametrize("bins", [1, 10, 1000])
def test_histograms(dtype, bins):
    values = abs(20 * random_values(5000, "float64")).astype(dtype)
    weights = np.rint(9 * random_values(5000, "float64", seed=1))
    for options in ({}, {"range": (2, 30)}, {"weights": weights}):
        counts, _ = na.histogram(na.asarray(values), bins, **options)
        assert_matches(counts, np.histogram(values, bins, **options)[0], signs=False)


def test_a_histogram_on_threads_leaves_out_what_is_not_finite(threads):
    ours, theirs = arrays(500_001, "float64")
    for values in (ours, theirs):
        values[::7], values[1::11], values[2::13] = np.nan, np.inf, -np.inf
    threads(3)
    assert_matches(na.histogram(ours, 50, (-2, 2))[0], np.histogram(theirs, 50, (-2, 2))[0])


def bin_numbers(shape, dtype, seed):
    return np.random.default_rng(seed).integers(0, 100, shape).astype(dtype)


@pytest.mark.parametrize("dtype", ["bool", *INTEGERS])
def test_bincount_of_every_dtype_and_layout(dtype):
    for layout in LAYOUTS:
        ours, theirs = arrays(40_001, dtype, layout, values=bin_numbers)
        (weights, expected), theirs = arrays(40_001, "float64", layout), theirs.astype("int64")
        assert_matches(na.bincount(ours), np.bincount(theirs))
        assert_matches(na.bincount(ours, weights, 120), np.bincount(theirs, expected, 120))


@pytest.mark.parametrize("dtype", ["int8", "int64"])
def test_bincount_takes_the_largest_number_and_refuses_any_negative_one(dtype):
    assert na.bincount(na.asarray([127], dtype)).shape == (128,)
    for lowest in (-1, np.iinfo(dtype).min):
        with pytest.raises(ValueError, match=f"got {lowest}"):
            na.bincount(na.asarray([3, lowest, 127], dtype))


def test_bincount_of_nothing_and_of_special_weights():
    nothing = np.zeros(0, "int64")
    for bins in (0, 3):
        assert_matches(na.bincount(nothing, minlength=bins), np.bincount(nothing, minlength=bins))
    weights = special_values("float64")
    numbers = np.arange(weights.size) % 9
    assert_matches(na.bincount(numbers, weights), np.bincount(numbers, weights))


@pytest.mark.parametrize("name", ["add", "subtract", "maximum"])
def test_at_goes_on_after_an_index_that_counts_from_the_end(name):
    indices, values = bin_numbers(500, "int64", 0), random_values(500, "float64")
    indices[200::50] -= 100
    ours, theirs = both(random_values(100, "float64"))
    getattr(na, name).at(ours, indices, values)
    getattr(np, name).at(theirs, indices, values)
    assert_matches(ours, theirs)
