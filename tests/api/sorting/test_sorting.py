"""Sorting, searching and sets."""

import numpy as np
import pytest

import numbarray as na

from ...helpers import (
    DTYPES,
    LAYOUTS,
    arrays,
    assert_matches,
    random_values,
    special_values,
    whole_values,
    widen,
)


def check(a, x, axis=-1):
    order = np.argsort(widen(x), axis, kind="stable")
    assert_matches(na.argsort(a, axis), order)
    assert_matches(
        na.sort(a, axis), np.take_along_axis(x if axis is not None else x.ravel(), order, axis)
    )


def with_special_values(shape, dtype, seed=0):
    values, rng = random_values(shape, dtype, seed), np.random.default_rng(seed)
    return np.where(rng.random(shape) < 0.3, rng.choice(special_values(dtype), shape), values)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(3, 100), (2, 9001)])
def test_dtypes_with_ties_and_special_values(device, dtype, shape):
    check(*arrays(shape, dtype, values=with_special_values))


@pytest.mark.parametrize(
    "shape",
    [
        *((n,) for n in (0, 1, 2, 256, 257, 4095, 4096, 4097, 8193, 1_000_003)),
        *((300_000 // n, n) for n in (1, 3, 256, 257, 511, 513, 2049, 4097)),
        (0, 5),
    ],
)
def test_sizes_around_tile_edges(device, shape):
    check(*arrays(shape))
    check(*arrays(shape, values=whole_values))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_axes_and_layouts(device, layout):
    for axis in [None, 0, 1, -1]:
        check(*arrays((5, 6, 7), layout=layout), axis)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "float32"])
def test_descending_is_stable_with_nan_last(device, dtype):
    a, x = arrays((500,), dtype, values=with_special_values)
    values = x.tolist()
    numbers = [i for i, value in enumerate(values) if value == value]
    order = sorted(numbers, key=values.__getitem__, reverse=True) + sorted(
        {*range(500)} - {*numbers}
    )
    assert na.argsort(a, descending=True).tolist() == order
    assert_matches(na.sort(a, descending=True), x[order])


@pytest.mark.parametrize("dtype", ["int8", "float32", "float64"])
@pytest.mark.parametrize("function", ["sort", "argsort"])
def test_scratch_is_at_most_three_times_the_input(device, memory, dtype, function):
    a, _ = arrays((2**20,), dtype)
    memory.reset_peak_memory_stats()
    result = getattr(na, function)(a)
    assert memory.max_memory_allocated() - memory.memory_allocated() <= 3 * a.nbytes
    assert result.shape == a.shape


@pytest.mark.parametrize("dtype", ["bool", "uint64", "float16", "float32", "complex64"])
@pytest.mark.parametrize("side", ["left", "right"])
def test_searchsorted(device, dtype, side):
    b, y = arrays((7, 90), dtype, "F", seed=1, values=with_special_values)
    for length in [0, 1, 2, 3, 64, 1001]:
        x = np.sort(with_special_values((length,), dtype))
        assert_matches(na.searchsorted(na.asarray(x), b, side), np.searchsorted(x, y, side))


def test_searchsorted_takes_scalars_and_a_sorter(device):
    a, x = arrays((50,), "int32", values=whole_values)
    assert_matches(
        na.searchsorted(a, 0.5, sorter=na.argsort(a)), np.searchsorted(x, 0.5, sorter=np.argsort(x))
    )
    with pytest.raises(ValueError, match="side"):
        na.searchsorted(a, 0, "middle")


@pytest.mark.parametrize("dtype", ["int32", "float32"])
@pytest.mark.parametrize("shape", [(0,), (), (40, 30)])
def test_unique(device, dtype, shape):
    a, x = arrays(shape, dtype, values=with_special_values)
    for ours, theirs in [
        *zip(na.unique(a, True, True, True), np.unique(x, True, True, True), strict=True),
        *zip(na.unique_all(a), np.unique_all(x), strict=True),
        *zip(na.unique_counts(a), np.unique_counts(x), strict=True),
        *zip(na.unique_inverse(a), np.unique_all(x)[::2], strict=True),
        (na.unique_values(a), np.sort(np.unique_values(x))),
    ]:
        assert_matches(ours, theirs, signs=False)


@pytest.mark.parametrize("axis", [0, 1])
def test_unique_slices(device, axis):
    x = np.moveaxis(np.random.default_rng(0).integers(0, 2, (40, 2, 2), np.int32), 0, axis)
    results = na.unique(na.asarray(x), True, True, True, axis)
    for ours, theirs in zip(results, np.unique(x, True, True, True, axis), strict=True):
        assert_matches(ours, theirs)


def test_isin(device):
    (a, x), (b, y) = (arrays((9, 20), seed=seed, values=with_special_values) for seed in range(2))
    for ours, theirs in [(b, y), (b[:0], y[:0]), ([0, 1], [0, 1]), (1, 1)]:
        assert_matches(na.isin(a, ours), np.isin(x, theirs))
        assert_matches(na.isin(a, ours, invert=True), np.isin(x, theirs, invert=True))
    large = na.asarray([2**62, 2**62 + 1, 2**64 - 1], "uint64")
    assert na.isin(na.asarray([2**62 + 1, 2**62 + 2, -1]), large).tolist() == [True, False, False]


@pytest.mark.simulate
@pytest.mark.parametrize(("shape", "dtype"), [((3, 20), "float32"), ((2, 300), "float16")])
def test_each_class_of_sort(device, monkeypatch, shape, dtype):
    monkeypatch.setattr("numbarray.cuda._sort.MOST_COMPARISONS", 0)
    a, x = arrays(shape, dtype, values=with_special_values)
    assert_matches(na.argsort(a), np.argsort(x, kind="stable"))
    row = np.sort(x[0])
    assert_matches(na.searchsorted(na.asarray(row), a[1]), np.searchsorted(row, x[1]))


def test_a_long_float16_row_with_many_equal_negative_values(device):
    rows = np.random.default_rng(0).integers(-4, 5, (10, 9000)).astype(np.float16)
    assert_matches(na.sort(na.asarray(rows)), np.sort(rows, stable=True))
