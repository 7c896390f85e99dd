"""Indexing by arrays of integers and booleans, and the functions that take and put by index."""

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import numbarray as na

from ...helpers import (
    DTYPES,
    INTEGERS,
    LAYOUTS,
    ONE_OF_EACH_SIZE,
    arrays,
    assert_matches,
    whole_values,
)

MASK = np.random.default_rng(0).random((4, 5, 6)) < 0.5
ROWS, COLUMN = np.array([3, -4, 3, 1]), np.array([[0], [-1], [2]])
KEYS = [
    *([2, 0, 2], ROWS, COLUMN, [], range(2), [[1, 2], [3, 0]], (ROWS, ROWS), (COLUMN, ROWS, 5)),
    *(np.s_[:, ROWS], np.s_[..., ROWS], np.s_[ROWS, :, COLUMN], np.s_[1:, ROWS, COLUMN]),
    *(
        np.s_[1, :, ROWS],
        np.s_[:, 1, ROWS],
        np.s_[None, ROWS, None, ::-2],
        np.s_[:, ROWS, ..., ROWS],
    ),
    *(np.s_[ROWS, None, ROWS], np.s_[:0, ROWS], np.s_[[], [9]], np.s_[(0, 1), 2:4]),
    *(MASK, MASK[0, :4, 0], MASK[..., 0], np.s_[:, MASK[0]], np.s_[MASK[..., 0], ::2]),
    *(np.s_[MASK[:, 0, 0], :, 2], np.s_[[1], MASK[1]], np.s_[..., MASK[0, 0], None], MASK & False),
    *(True, False, np.s_[:, True], np.s_[1, np.True_, ROWS], np.array(True), [True, False] * 2),
]


def on_device(key):
    if isinstance(key, tuple):
        return tuple(na.asarray(x) if isinstance(x, np.ndarray) else x for x in key)
    return na.asarray(key) if isinstance(key, np.ndarray) else key


@pytest.mark.parametrize("layout", ["C", "F", "negative", "padded"])
@pytest.mark.parametrize("convert", [on_device, lambda key: key], ids=["device", "host"])
def test_keys(device, layout, convert):
    for key in KEYS:
        a, x = arrays((4, 5, 6), layout=layout)
        assert_matches(a[convert(key)], x[key])
        assert not na.shares_memory(a[convert(key)], a)
        b, y = arrays(x[key].shape, seed=1)
        a[convert(key)], x[key] = b, y
        assert_matches(a, x)
        a[convert(key)] = x[key] = 7
        assert_matches(a, x)


@st.composite
def shapes_and_keys(draw):
    shape = tuple(draw(st.lists(st.integers(1, 4), min_size=1, max_size=4)))
    count, key = draw(st.integers(0, 3)), []
    for extent in shape[: draw(st.integers(1, len(shape)))]:
        index = st.integers(-extent, extent - 1)
        vector = st.lists(index, min_size=count, max_size=count).map(lambda x: np.array(x, int))
        column = st.lists(index, min_size=2, max_size=2).map(lambda x: np.array(x)[:, None])
        key.append(draw(index | st.slices(extent) | vector | column))
        key += [None] * draw(st.booleans())
    return shape, tuple(key)


@settings(
    max_examples=150, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
@given(shapes_and_keys(), st.sampled_from(["C", "rolled", "negative", "strided"]))
def test_random_keys(device, case, layout):
    shape, key = case
    a, x = arrays(shape, layout=layout)
    assert_matches(a[on_device(key)], x[key])
    b, y = arrays(np.shape(x[key]), seed=1)
    a[on_device(key)], x[key] = b, y
    assert_matches(a, x)


@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE)
@pytest.mark.parametrize("columns", [1, 3, 16, 1030])
def test_rows_at_any_alignment(device, dtype, columns):
    rows = np.random.default_rng(0).integers(-300, 300, 1001)
    for layout in ["C", "offset", "padded"]:
        (a, x), (b, y) = (
            arrays((300, columns), dtype, layout),
            arrays((1001, columns), dtype, seed=1),
        )
        assert_matches(a[na.asarray(rows)], x[rows])
        a[na.asarray(rows)], x[rows] = b, y
        assert_matches(a, x)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_index_dtypes(device, dtype):
    a, x = arrays((300,))
    indices = np.array([0, 127, 5, -128 if np.dtype(dtype).kind == "i" else 255], dtype)
    assert_matches(a[na.asarray(indices)], x[indices])
    limits = np.iinfo(dtype)
    for extreme in {limits.max, limits.min} - {0}:
        with pytest.raises(IndexError, match=f"index {extreme} is out of bounds"):
            a[:100][na.asarray(np.array([1, extreme], dtype))]


@pytest.mark.parametrize(("slots", "count"), [(7, 300_000), (200_000, 300_000), (10**7, 3000)])
def test_the_last_duplicate_wins(device, slots, count):
    rng = np.random.default_rng(0)
    indices = rng.choice(rng.integers(-slots, slots, count // 2), count)
    a, x = na.zeros(slots, "int32"), np.zeros(slots, np.int32)
    a[na.asarray(indices)], x[indices] = na.arange(count), np.arange(count)
    assert_matches(a, x)


def test_a_broadcast_index_is_a_duplicate(device):
    a = na.zeros((3, 2))
    a[na.broadcast_to(na.asarray(1), (5000,))] = na.arange(10_000.0).reshape(-1, 2)
    assert a.tolist() == [[0, 0], [9998, 9999], [0, 0]]


def test_values_and_indices_may_overlap_the_target(device):
    x = np.random.default_rng(0).permutation(5000)
    a = na.array(x)
    a[a], x[x.copy()] = a[::-1], x[::-1].copy()
    assert_matches(a, x)


@pytest.mark.parametrize("convert", [na.asarray, list], ids=["device", "host"])
def test_an_index_out_of_range_raises_and_writes_nothing(device, convert):
    a, x = arrays((4, 3))
    for key, message in [
        (convert([1, 9]), "index 9 is out of bounds for axis 0 with size 4"),
        ((convert([1, 2]), convert([0, -4])), "index -4 is out of bounds for axis 1 with size 3"),
        ((convert([1, 2]), convert([0, 1, 2])), r"shapes \(2,\) \(3,\)"),
        (convert([True, False]), "size of axis is 4 but size of corresponding boolean axis is 2"),
        (convert([1.0]), "float64"),
        ((convert([0]), 0, 0), "too many indices"),
    ]:
        with pytest.raises(IndexError, match=message):
            a[key]
        with pytest.raises(IndexError, match=message):
            a[key] = 1
    with pytest.raises(IndexError, match="size 0"):
        a[:0][convert([0])]
    with pytest.raises(ValueError, match=r"shape \(2,\)"):
        a[convert([0, 1])] = [1, 2]
    with pytest.raises(ValueError, match="read-only"):
        na.broadcast_to(a, (2, 4, 3))[convert([0])] = 1
    assert_matches(a, x)


@pytest.mark.parametrize("size", [0, 1, 31, 8192, 8193, 300_001, 8192 * 1025 + 5])
@pytest.mark.parametrize("share", [0, 0.01, 0.5, 1])
def test_masks_of_any_size_and_density(device, size, share):
    mask = np.random.default_rng(0).random(size + 1) < share
    assert_matches(na.flatnonzero(na.asarray(mask)[1:]), np.flatnonzero(mask[1:]))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_nonzero(device, layout):
    a, x = arrays((3, 4, 5), layout=layout, values=whole_values)
    for ours, theirs in zip(na.nonzero(a), np.nonzero(x), strict=True):
        assert_matches(ours, theirs)


def test_take_put_and_repeat(device):
    a, x = arrays((4, 5), layout="F")
    far = np.array([[-9, 3], [30, 0]])
    for axis in [None, 0, -1]:
        assert_matches(na.take(a, COLUMN, axis), np.take(x, COLUMN, axis))
        assert_matches(na.take(a, 2, axis), np.take(x, 2, axis))
        assert_matches(na.repeat(a, 3, axis), np.repeat(x, 3, axis))
        for mode in ["wrap", "clip"]:
            assert_matches(
                na.take(a, na.asarray(far), axis, mode=mode), np.take(x, far, axis, mode=mode)
            )
    assert_matches(na.repeat(a, [2, 0, 0, 3], 0), np.repeat(x, [2, 0, 0, 3], 0))
    assert_matches(na.take(a, [1], 1, out=na.empty((4, 1), "float32")), x[:, [1]])
    for ours, theirs in [(a, x), (a.T, x.T)]:
        na.put(ours, [-1, 7, 2, 7, 0], [5, 6])
        np.put(theirs, [-1, 7, 2, 7, 0], [5, 6])
        assert_matches(a, x)
    with pytest.raises(IndexError, match="index 20"):
        na.put(a, [0, 20], 1)
    with pytest.raises(ValueError, match="negative"):
        na.repeat(a, -1)


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_along_an_axis(device, axis):
    for shape in [(4, 4, 4), (1, 4, 4), (4, 4, 1)]:
        (a, x), (b, y) = arrays((4, 4, 4), layout="rolled"), arrays(shape, seed=1)
        indices = np.random.default_rng(0).integers(-4, 4, shape)
        assert_matches(
            na.take_along_axis(a, na.asarray(indices), axis), np.take_along_axis(x, indices, axis)
        )
        na.put_along_axis(a, na.asarray(indices), b, axis)
        np.put_along_axis(x, indices, y, axis)
        assert_matches(a, x)


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        *(("add", dtype) for dtype in DTYPES),
        *(
            ("subtract", "uint32"),
            ("subtract", "float64"),
            ("maximum", "float32"),
            ("minimum", "int8"),
        ),
    ],
)
def test_at(device, name, dtype):
    indices = np.random.default_rng(0).integers(-50, 50, 400)
    a, x = arrays((50, 3), dtype, values=whole_values)
    b, y = arrays((400, 3), dtype, seed=1, values=whole_values)
    for key, ours, theirs in [
        (indices, b, y),
        ((indices, 1), b[:, 0], y[:, 0]),
        (np.s_[2:], b[0], y[0]),
    ]:
        getattr(na, name).at(a, on_device(key), ours)
        getattr(np, name).at(x, key, theirs)
        assert_matches(a, x, signs=False)


@pytest.mark.parametrize(("size", "bins"), [(0, 1), (1000, 3000), (100_003, 5)])
def test_bincount(device, size, bins):
    x = np.random.default_rng(0).integers(0, bins, size).astype(np.uint16)
    weights, host_weights = arrays((size,), values=whole_values)
    assert_matches(na.bincount(na.asarray(x)), np.bincount(x))
    expected = np.bincount(x, host_weights, minlength=7).astype(np.float64)
    assert_matches(na.bincount(na.asarray(x), weights, minlength=7), expected)
    with pytest.raises(ValueError, match="-1"):
        na.bincount([1, -1])


@pytest.mark.simulate
@pytest.mark.parametrize(
    ("shape", "dtype"), [((5, 8), "float32"), ((5, 3), "int8"), ((900,), "int64")]
)
def test_each_class_of_gather_and_scatter(device, shape, dtype):
    (a, x), indices = arrays(shape, dtype, values=whole_values), np.array([4, -1, 0, 4, -5])
    b, y = arrays(x[indices].shape, dtype, seed=1, values=whole_values)
    assert_matches(a[indices], x[indices])
    a[indices], x[indices] = b, y
    na.add.at(a, indices, b)
    np.add.at(x, indices, y)
    assert_matches(a, x)


@pytest.mark.simulate
def test_positions_across_tiles(device):
    mask = np.random.default_rng(0).random(8500) < 0.5
    assert_matches(na.flatnonzero(na.asarray(mask)), np.flatnonzero(mask))
