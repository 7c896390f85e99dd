"""Compacting, copying and assigning."""

import copy
import itertools

import numpy as np
import pytest

import numbarray as na

from ...helpers import (
    DTYPES,
    EDGES,
    LAYOUTS,
    ONE_OF_EACH_SIZE,
    WRITEABLE_LAYOUTS,
    arrays,
    assert_matches,
    both,
    random_values,
    significant_strides,
    stored,
)


@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE)
@pytest.mark.parametrize(
    "shape", [(131, 1027), (300, 1088), (5, 1001, 13), (3, 999, 72), (700, 159)]
)
def test_large_copies_to_rows_that_start_anywhere(device, dtype, shape):
    size = np.prod(shape)
    for layout, first in itertools.product(["C", "F"], [0, 1, 7]):
        a, x = arrays(shape, dtype, layout)
        ours, theirs = arrays((3 * size,), dtype, seed=1)
        for base, values in [(ours, a), (theirs, x)]:
            base[first : first + size].reshape(shape)[...] = values
            padded = base[size + 8 :][: size + size // shape[-1]]
            padded.reshape(*shape[:-1], -1)[..., 1:] = values
        assert_matches(ours, theirs)


@pytest.mark.simulate
@pytest.mark.parametrize(
    ("shape", "layout"), [((13, 259), "F"), ((257, 13), "F"), ((33, 1025), "C")]
)
def test_each_class_of_skewed_tile(device, monkeypatch, shape, layout):
    monkeypatch.setattr("numbarray.cuda._tiles.SMALLEST_SKEWED", 0)
    a, x = arrays(shape, "float32", layout)
    ours, theirs = arrays((2 * shape[0] + 1, shape[1]), seed=1)
    rows = slice(1, None, 2) if layout == "C" else slice(1, 1 + shape[0])
    ours[rows], theirs[rows] = a, x
    assert_matches(ours, theirs)


@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE)
def test_transposed_copies_around_tile_edges(device, dtype):
    sides = [1, 2, 3, 8, 11, 12, 15, 16, 17, 33, 64, 65, 127, 129, 257]
    for shape in itertools.product(sides, repeat=2):
        a, x = arrays(shape, dtype, "F")
        assert a.compact().is_compact()
        assert_matches(a.compact(), x)


@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE)
@pytest.mark.parametrize("shape", [(3, 17, 35, 20), (2, 3, 33, 65)])
def test_every_permutation_of_four_axes(device, dtype, shape):
    a, x = arrays(shape, dtype)
    for axes in itertools.permutations(range(4)):
        assert_matches(a.transpose(axes).compact(), x.transpose(axes))


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
@pytest.mark.parametrize(
    "key", [np.s_[1:, 3:], np.s_[::-1], np.s_[:, ::-1], np.s_[::2, ::3], np.s_[-2::-3, 5:70]]
)
def test_transposes_of_slices(device, dtype, key):
    a, x = arrays((150, 141), dtype)
    assert_matches(a[key].T.compact(), x[key].T)


@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        ((2051, 1537), (1, 0)),
        ((1_000_003, 3), (1, 0)),
        ((3, 1_000_003), (1, 0)),
        ((70_001, 16, 3), (0, 2, 1)),
        ((9, 67, 57, 59), (0, 2, 3, 1)),
    ],
)
def test_large_permutations(device, shape, axes):
    a, x = arrays(shape)
    assert_matches(a.transpose(axes).compact(), x.transpose(axes))


@pytest.mark.parametrize("dtype", DTYPES[1:])
def test_a_copy_keeps_every_bit(device, dtype):
    bits = random_values((40, 33 * np.dtype(dtype).itemsize), "uint8")
    a, x = both(bits.view(dtype))
    assert na.asnumpy(a.T.compact()).tobytes() == x.T.tobytes()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_compact_copies_only_if_it_must(device, layout):
    a, x = arrays((4, 6), layout=layout)
    assert a.is_compact() == x.flags.c_contiguous == (a.compact() is a)
    assert_matches(na.ascontiguousarray(a), x)
    assert na.ascontiguousarray(a).flags.c_contiguous


@pytest.mark.parametrize("order", "CFAK")
@pytest.mark.parametrize("layout", WRITEABLE_LAYOUTS)
def test_copy_orders(device, layout, order):
    a, x = arrays((3, 4, 5), layout=layout)
    result = a.copy(order)
    assert_matches(result, x)
    assert significant_strides(result) == significant_strides(x.copy(order))
    assert not na.shares_memory(result, a)


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, na.copy, na.array])
def test_copies_are_independent_and_writeable(device, duplicate):
    a, x = arrays((3, 4), layout="broadcast")
    result = duplicate(a)
    assert_matches(result, x)
    result[...] = 0
    assert_matches(a, x)


@pytest.mark.parametrize("source", LAYOUTS)
@pytest.mark.parametrize("target", WRITEABLE_LAYOUTS)
def test_assignment_between_layouts_writes_nothing_else(device, target, source):
    for shape in [(37,), (67, 131), (64, 128), (5, 33, 18), (), (0, 3)]:
        base, view = stored(shape, layout=target, seed=1)
        (ours, theirs), (a, x) = both(base), arrays(shape, layout=source)
        view(ours)[...] = a
        view(theirs)[...] = x
        assert_matches(ours, theirs)


@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE)
def test_filling_writes_nothing_else(device, dtype):
    for size, start in itertools.product(EDGES, [0, 1]):
        a, x = arrays(size + 20, dtype)
        a[start : start + size] = x[start : start + size] = 7
        assert_matches(a, x)
    for layout in WRITEABLE_LAYOUTS:
        base, view = stored((19, 36), dtype, layout)
        ours, theirs = both(base)
        view(ours).fill(7)
        view(theirs).fill(7)
        assert_matches(ours, theirs)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("value", [True, 3, 2.75, np.float32(1.5), np.int64(100)], ids=repr)
def test_assigned_scalars_are_converted(device, dtype, value):
    a, x = arrays(5, dtype)
    a[1:4] = x[1:4] = value
    assert_matches(a, x)


@pytest.mark.parametrize(
    "value",
    [
        [1, 2, 3, 4],
        [[1], [2], [3]],
        range(4),
        np.arange(4.5, 0.5, -1),
        np.array(5),
        np.arange(4, dtype=">i2"),
        np.ones((1, 1, 3, 4), bool),
    ],
    ids=repr,
)
def test_host_values_are_broadcast_and_cast(device, value):
    a, x = arrays((3, 4), "int32")
    a[...] = x[...] = value
    assert_matches(a, x)


@pytest.mark.parametrize("columns", [1024, 1027])
def test_assigning_whole_rows(device, columns):
    (a, x), (b, y) = arrays((2001, columns)), arrays((1000, columns), seed=1)
    a[1::2], x[1::2] = b, y
    assert_matches(a, x)


@pytest.mark.parametrize(
    ("target", "source"),
    [
        (np.s_[1:], lambda x: x[:-1]),
        (np.s_[:, :-1], lambda x: x[:, 1:]),
        (..., lambda x: x[::-1, ::-1]),
        (..., lambda x: x.T),
        (..., lambda x: x[:, 5]),
        (..., lambda x: x),
    ],
)
def test_overlapping_assignment(device, target, source):
    a, x = arrays((300, 300))
    a[target] = source(a)
    x[target] = source(x).copy()
    assert_matches(a, x)


@pytest.mark.simulate
@pytest.mark.parametrize(
    ("shape", "dtype", "layout"),
    [
        ((13, 70), "uint8", "F"),
        ((2, 12, 13), "float32", "rolled"),
        ((13, 12), "complex128", "F"),
        ((9, 3), "int64", "F"),
        ((3, 5), "int16", "negative"),
    ],
)
def test_each_class_of_copy(device, shape, dtype, layout):
    a, x = arrays(shape, dtype, layout)
    assert_matches(a.compact(), x)


@pytest.mark.simulate
@pytest.mark.parametrize("key", [np.s_[:2], np.s_[::2], np.s_[1:, ::-3]])
def test_each_class_of_assignment(device, key):
    a, x = arrays((3, 8))
    a[key] = x[key] = 7
    assert_matches(a, x)
