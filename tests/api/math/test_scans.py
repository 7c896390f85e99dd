"""Cumulative sums and products. Most use small whole numbers, so that any order is exact."""

import numpy as np
import pytest

import numbarray as na

from ...helpers import (
    DTYPES,
    LAYOUTS,
    WRITEABLE_LAYOUTS,
    arrays,
    assert_matches,
    both,
    stored,
    whole_values,
)


@pytest.mark.parametrize("dtype", DTYPES)
def test_dtypes(device, dtype):
    a, x = arrays((3, 5000), dtype, values=whole_values)
    wide = x.astype(np.float32) if dtype in ("float16", "bfloat16") else x
    assert_matches(na.cumsum(a, 1), np.cumsum(wide, 1), dtype=x[:0].sum().dtype, signs=False)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_axes_and_layouts(device, layout):
    a, x = arrays((5, 1100, 7), layout=layout, values=whole_values)
    for axis in [None, 0, 1, -1]:
        assert_matches(na.cumsum(a, axis), np.cumsum(x, axis))


@pytest.mark.parametrize(
    "shape",
    [
        *((n,) for n in (0, 1, 5, 127, 128, 129, 4095, 4096, 4097, 4096 * 33, 4096 * 1057 + 3)),
        *(
            (300_000 // n + 2, n)
            for n in (1, 2, 3, 4, 33, 128, 511, 512, 1023, 3068, 3072, 4095, 4096, 9001, 140_001)
        ),
        (3, 0),
    ],
)
def test_sizes_around_tile_edges(device, shape):
    a, x = arrays(shape, "int32")
    assert_matches(na.cumsum(a, -1, "int32"), np.cumsum(x, -1, "int32"))
    assert_matches(na.cumprod(a | 1, -1, "int32"), np.cumprod(x | 1, -1, "int32"))


def test_accuracy_and_repeatability(device):
    a, x = arrays((3_000_001,))
    exact = np.cumsum(x, dtype=np.float64)
    assert abs(na.asnumpy(na.cumsum(a)) - exact).max() <= abs(np.cumsum(x) - exact).max()
    assert len({na.asnumpy(na.cumsum(a)).tobytes() for _ in range(5)}) == 1


def test_special_values_reach_only_what_follows_them_in_their_line(device):
    x = np.full((4, 5000), -0.0, np.float32)
    x[0, 4000], x[1, 7], x[1, 4500], x[2, -1] = np.nan, np.inf, -np.inf, np.inf
    assert_matches(na.cumsum(na.asarray(x), 1), np.cumsum(x, 1))


@pytest.mark.parametrize("layout", WRITEABLE_LAYOUTS)
def test_out_is_written_and_nothing_beside_it(device, layout):
    a, x = arrays((6, 1030), values=whole_values)
    for axis in range(2):
        base, view = stored(x.shape, "float32", layout)
        ours, theirs = both(base)
        na.cumsum(a, axis, out=view(ours))
        np.cumsum(x, axis, out=view(theirs))
        assert_matches(ours, theirs)


def test_out_may_overlap_the_input(device):
    a, x = arrays((50_000,), values=whole_values)
    assert_matches(na.cumsum(a, out=a), np.cumsum(x))
    a[...] = na.arange(50_000, 0, -1)
    na.cumsum(a[:1000], out=a[1:1001])
    assert int(a[2]) == 50_000 + 49_999


def test_the_standard_spellings(device):
    a, x = arrays((3, 4), "int32", values=whole_values)
    for name in ["cumulative_sum", "cumulative_prod"]:
        for options in [{"axis": 0}, {"axis": -1, "include_initial": True, "dtype": "int32"}]:
            assert_matches(getattr(na, name)(a, **options), getattr(np, name)(x, **options))
        with pytest.raises(ValueError, match="axis is required"):
            getattr(na, name)(a)


@pytest.mark.parametrize("name", ["maximum", "bitwise_xor", "subtract"])
def test_other_operations(device, name):
    a, x = arrays((2, 9000), "int32")
    assert_matches(getattr(na, name).accumulate(a, 1), getattr(np, name).accumulate(x, 1))


@pytest.mark.simulate
@pytest.mark.parametrize(
    ("shape", "dtype", "axis"),
    [
        *(((3, 700), "float64", 1), ((5, 499), "float64", 1)),
        *(((41, 3), "float32", 1), ((3, 1030), "int64", 0)),
    ],
)
def test_each_class_of_scan(device, shape, dtype, axis):
    a, x = arrays(shape, dtype, values=whole_values)
    assert_matches(na.cumsum(a, axis), np.cumsum(x, axis))
