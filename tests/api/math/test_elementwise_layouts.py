"""Elementwise kernels over layouts, sizes and ranks."""

import itertools

import numpy as np
import pytest

import numbarray as na

from ...helpers import (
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


@pytest.mark.parametrize(("first", "second"), list(itertools.product(LAYOUTS, repeat=2)))
def test_pairs_of_layouts(device, first, second):
    for shape in [(37,), (67, 131), (64, 128), (5, 33, 18), (), (0,), (3, 0, 2), (1, 1)]:
        (a, x), (b, y) = arrays(shape, layout=first), arrays(shape, layout=second, seed=1)
        result = a - b
        assert_matches(result, x - y)
        assert significant_strides(result) == significant_strides(np.asarray(x - y))


@pytest.mark.parametrize("layout", WRITEABLE_LAYOUTS)
@pytest.mark.parametrize("source", ["C", "F"])
def test_out_of_any_layout_is_written_and_nothing_beside_it(device, layout, source):
    for shape in [(37,), (67, 131), (64, 128), (5, 33, 18), ()]:
        base, view = stored(shape, layout=layout, seed=2)
        (ours, theirs), (a, x) = both(base), arrays(shape, layout=source)
        out = view(ours)
        assert na.subtract(a, 2, out=out) is out
        np.subtract(x, 2, out=view(theirs))
        assert_matches(ours, theirs)


@pytest.mark.parametrize("dtype", [*ONE_OF_EACH_SIZE, "float16", "complex64"])
def test_sizes_and_starts_around_vector_edges(device, dtype):
    a, x = arrays(max(EDGES) + 20, dtype)
    for size, (start, other) in itertools.product(EDGES, [(0, 0), (1, 1), (0, 3), (16, 8)]):
        out, expected = both(x)
        here, there = slice(start, start + size), slice(other, other + size)
        na.add(a[here], a[there], out=out[here])
        np.add(x[here], x[there], out=expected[here])
        assert_matches(out, expected)


@pytest.mark.parametrize("dtype", ["uint8", "float32", "float64"])
def test_rows_and_columns_broadcast_at_any_width(device, dtype):
    for columns in EDGES:
        a, x = arrays((7, columns), dtype)
        for shape in [(columns,), (7, 1), ()]:
            b, y = arrays(shape, dtype, seed=1)
            assert_matches(a - b, x - y)
        assert_matches(a[:, :1] - a[0], x[:, :1] - x[0])


@pytest.mark.parametrize("dtype", ["int16", "float32", "complex128"])
def test_transposed_operands_around_tile_edges(device, dtype):
    for shape in itertools.product([2, 11, 12, 17, 63, 64, 65, 257], repeat=2):
        (a, x), (b, y) = arrays(shape, dtype), arrays(shape, dtype, "F", seed=1)
        assert_matches(a - b, x - y)


@pytest.mark.parametrize(
    "layouts", [("C", "F", "rolled"), ("F", "F", "C"), ("broadcast", "negative", "F")]
)
def test_three_operands_of_different_sizes_and_orders(device, layouts):
    dtypes = ["bool", "int16", "float64"]
    ours, theirs = zip(*map(arrays, [(19, 35, 70)] * 3, dtypes, layouts), strict=True)
    assert_matches(na.where(*ours), np.where(*theirs))


@pytest.mark.parametrize(
    ("shape", "first", "second"),
    [
        ((3_000_001,), "C", "C"),
        ((3_000_001,), "offset", "negative"),
        ((1531, 2053), "C", "F"),
        ((1531, 2053), "padded", "broadcast"),
        ((1_000_003, 3), "C", "broadcast"),
        ((129, 131, 133), "rolled", "C"),
    ],
)
def test_millions_of_elements(device, shape, first, second):
    (a, x), (b, y) = arrays(shape, layout=first), arrays(shape, layout=second, seed=1)
    assert_matches(a - b, x - y)


@pytest.mark.parametrize("ndim", [4, 5, 9, 32])
def test_high_ranks(device, ndim):
    rng = np.random.default_rng(ndim)
    shape = rng.permutation(([3, 2, 2] * 4 + [1] * 20)[:ndim])
    axes = rng.permutation(ndim)
    (a, x), (b, y) = arrays(shape), arrays(shape[np.argsort(axes)], seed=1)
    assert_matches(a - b.transpose(axes), x - y.transpose(axes))


@pytest.mark.parametrize("axes", list(itertools.permutations(range(3))))
def test_the_result_keeps_the_order_of_its_input(device, axes):
    a, x = arrays((3, 4, 5))
    assert (-a.transpose(axes)).strides == (-x.transpose(axes)).strides
    assert (a.transpose(axes)[::-1] - 1).strides == (x.transpose(axes)[::-1] - 1).strides


@pytest.mark.parametrize("size", [10, 100_003])
@pytest.mark.parametrize(
    ("target", "source"),
    [
        (np.s_[1:], np.s_[:-1]),
        (np.s_[:-1], np.s_[1:]),
        (np.s_[:], np.s_[::-1]),
        (np.s_[:], np.s_[:]),
        (np.s_[:], np.s_[3:4]),
        (np.s_[:-1:2], np.s_[1::2]),
    ],
)
def test_overlap_is_as_if_inputs_were_copied(device, size, target, source):
    a, x = arrays(size)
    for _ in range(2):  # The second call takes the memoised route.
        a[target] -= a[source]
        x[target] -= x[source].copy()
        assert_matches(a, x)


def test_a_memoised_plan_still_notices_overlap(device):
    (a, x), (b, y) = arrays(5001), arrays(5001, seed=1)
    a[1:] -= b[:-1]
    a[1:] -= a[:-1]
    x[1:] -= y[:-1]
    x[1:] -= x[:-1].copy()
    assert_matches(a, x)


def test_overlap_between_dtypes(device):
    z, values = both(random_values(3000, "complex64"))
    na.multiply(z.imag, 2, out=z)
    assert_matches(z, (values.imag * 2).astype("complex64"))


@pytest.mark.simulate
@pytest.mark.parametrize(
    ("shape", "first", "second"),
    [
        ((37,), "C", "C"),
        ((37,), "offset", "C"),
        ((37,), "negative", "strided"),
        ((3, 8), "C", "broadcast"),
        ((3, 7), "padded", "broadcast"),
        ((13, 17), "C", "F"),
        ((2, 3, 5), "rolled", "C"),
        ((), "C", "C"),
    ],
)
def test_each_class_of_layout(device, shape, first, second):
    (a, x), (b, y) = arrays(shape, layout=first), arrays(shape, layout=second, seed=1)
    assert_matches(a - b, x - y)


@pytest.mark.simulate
def test_a_scalar_and_operands_of_different_sizes(device):
    (condition, mask), (a, x) = arrays(21, "bool"), arrays(21, "float16")
    assert_matches(na.where(condition, a, 1.5), np.where(mask, x, 1.5))
