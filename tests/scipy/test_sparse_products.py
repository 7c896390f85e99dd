"""Sparse matrices times vectors, dense matrices and each other."""

import math

import numpy as np
import pytest
import scipy.sparse

import numbarray as na
from numbarray._ir.sparse import SHORT_ROW
from numbarray._planning.sparse import VECTOR_TILE
from numbarray.scipy import sparse
from numbarray.scipy.sparse import _positions, _products

from ..helpers import arrays, whole_values
from .sparse_helpers import FORMATS, assert_same, ours, pair, theirs, with_lengths

WIDTH = 9000
ROW_LENGTHS = {
    "a few long rows": [3, 0, 9000, 1, 0, 0, 5000, 4033, 2, 70, 0],
    "ends on the edges": [VECTOR_TILE - 1, VECTOR_TILE, VECTOR_TILE + 1, 2 * VECTOR_TILE - 2, 0],
    "around the short ones": [SHORT_ROW + d for d in (-1, 0, 1)] * 100,
    "mostly empty": [0] * 5000 + [40] + [0] * 3000 + [1],
    "every length": list(range(200)),
    "long among short": ([1] * 300 + [500]) * 5,
}


@pytest.mark.parametrize("lengths", ROW_LENGTHS.values(), ids=ROW_LENGTHS)
def test_rows_of_any_length(device, lengths):
    expected = with_lengths(lengths, WIDTH)
    for columns in [(), (1,), (3,), (45,)]:
        x, host = arrays((WIDTH, *columns), "float64", values=whole_values)
        assert_same(ours(expected) @ x, expected @ host)


def test_scattered_and_regular_columns_of_a_long_vector(device):
    width, rng = 600_000, np.random.default_rng(0)
    rows = np.repeat(np.arange(3000), 5)
    columns = np.where(rows < 1500, rows + np.tile(np.arange(5), 3000), rng.choice(width, 15000))
    expected = scipy.sparse.csr_array(
        (whole_values(15000, "float64"), (rows, columns)), (3200, width)
    )
    x, host = arrays(width, "float64", values=whole_values)
    assert_same(ours(expected) @ x, expected @ host)


@pytest.mark.simulate
@pytest.mark.parametrize("columns", [(), (2,)])
def test_a_row_that_spans_tiles(device, columns):
    lengths = [1] * 20 + [0, 300, 2, 4100, 0] if not columns else [2, 0, 300, 1]
    expected = with_lengths(lengths, 4100 if not columns else 300)
    with na.default_device("cpu"):
        matrix = ours(expected)
    x, host = arrays((expected.shape[1], *columns), "float64", values=whole_values)
    assert_same(matrix.to_device(device) @ x, expected @ host)


@pytest.mark.parametrize(
    ("stored", "given"),
    [
        ("float32", "float32"),
        ("int32", "float64"),
        ("complex128", "float64"),
        ("bool", "bool"),
    ],
)
def test_dtypes(device, stored, given):
    expected = with_lengths([5, 0, 2500, 33], 2500, stored)
    for columns in [(), (3,)]:
        x, host = arrays((2500, *columns), given, values=whole_values)
        assert_same(ours(expected) @ x, expected @ host)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("layout", ["F", "negative", "offset", "broadcast"])
def test_dense_operands_on_either_side(device, format, layout):
    a, expected = pair((7, 7), format=format)
    for shape in [(7,), (7, 3)]:
        x, host = arrays(shape, "float64", layout, values=whole_values)
        for operand in (x, host):
            assert_same(a @ operand, expected @ host)
            assert_same(operand.T @ a, host.T @ expected)
        assert_same(a.T.dot(host.tolist()), expected.T @ host)


@pytest.mark.parametrize(("m", "k", "n"), [(0, 3, 2), (3, 0, 2), (3, 2, 0), (0, 0, 0)])
def test_empty_shapes(device, m, k, n):
    (a, left), (b, right) = pair((m, k), density=1), pair((k, n), density=1)
    assert_same(a @ na.ones(k), left @ np.ones(k))
    assert_same(a @ na.ones((k, n)), left @ np.ones((k, n)))
    assert_same(a @ b, left @ right)


def test_what_is_not_finite_stays_in_its_rows(device):
    expected = with_lengths([3, 4000, 0, 100, 7], 5000)
    expected.data[:] = 1
    host = np.ones(5000)
    host[0], host[expected.indices[10]] = np.nan, np.inf
    assert_same(ours(expected) @ host, expected @ host)


def test_shapes_that_do_not_fit(device):
    a, _ = pair((3, 4))
    for operand in (na.ones(3), na.ones((3, 4)), a, 2.0):
        with pytest.raises(ValueError):
            a @ operand
    with pytest.raises(ValueError, match="mismatch"):
        na.ones(4) @ a


def test_a_long_row_is_summed_as_accurately_as_pairwise(device):
    count = 1 << 21
    values = np.random.default_rng(0).random(count, np.float32)
    row = sparse.csr_array((values, np.arange(count), [0, count]))
    exact = math.fsum(values.tolist())
    for columns in [(), (2,)]:
        total = na.asnumpy(row @ na.ones((count, *columns), na.float32)).flat[0]
        assert abs(float(total) - exact) <= 3 * np.finfo(np.float32).eps * exact


def test_the_bits_do_not_depend_on_the_threads(device, threads):
    rng = np.random.default_rng(0)
    expected = with_lengths([30000, *rng.integers(0, 40, 20000), 20000], 30000)
    expected.data = rng.standard_normal(expected.nnz)
    a, x, found = ours(expected), na.asarray(rng.standard_normal((30000, 3))), []
    right = ours(scipy.sparse.random_array((30000, 3000), density=1e-3, format="csr", rng=rng))
    for count in (1, 2, 5):
        threads(count)
        found.append([na.asnumpy(y).tobytes() for y in (a @ x[:, 0], a @ x, (a @ right).data)])
    assert found[0] == found[1] == found[2]


@pytest.mark.parametrize("left", FORMATS)
@pytest.mark.parametrize("right", FORMATS)
def test_sparse_by_sparse(device, left, right):
    (a, first), (b, second) = pair((9, 14), format=left), pair((14, 11), format=right, seed=1)
    assert_same(a @ b, first @ second)
    assert_same(a @ second, first @ second)
    assert_same(first @ b, first @ second)
    assert_same(scipy.sparse.csr_matrix(first) * b, first.tocsr() @ second)


@pytest.mark.parametrize("dtype", ["complex128", "bool"])
def test_sparse_by_sparse_in_other_dtypes(device, dtype):
    (a, first), (b, second) = pair((9, 14), dtype), pair((14, 11), dtype, seed=1, density=0.9)
    assert_same(a @ b, first @ second)
    assert_same(a - a, first - first)


@pytest.mark.simulate
def test_short_rows_are_merged(device):
    first, second = with_lengths([3, 0, 8, 1], 8), with_lengths([2, 0, 5, 1, 3, 3, 0, 2], 6)
    with na.default_device("cpu"):
        a, b = ours(first), ours(second)
    assert_same(a.to_device(device) @ b.to_device(device), first @ second)


@pytest.mark.parametrize("longest", [8, 16, 32, 300])
def test_sparse_by_sparse_with_long_rows(device, longest, monkeypatch):
    rng = np.random.default_rng(longest)
    first = with_lengths([longest, *rng.integers(0, longest + 1, 100)], 300)
    second = with_lengths([6000, *rng.integers(0, 20, 299)], 600_000)
    assert_same(ours(first) @ ours(second), first @ second)
    monkeypatch.setattr(_products, "FEW_TERMS", 0)
    assert_same(ours(first) @ ours(second), first @ second)
    tall = scipy.sparse.vstack([first] + [with_lengths([8] * 40, 300)] * 2000)
    few = with_lengths(rng.integers(0, 3, 300), 600_000)
    assert_same(ours(tall) @ ours(few), tall @ few)


def test_rows_that_a_gpu_leaves_out_are_sorted_in_batches(device, monkeypatch):
    monkeypatch.setattr(_products, "FEWEST_SORTED_TERMS", 1)
    (a, first), (b, second) = pair((12, 9), density=0.6), pair((9, 8), seed=1)
    batches = list(_products._by_sorting(a._stored, b._stored, na.arange(1, 12)))
    assert len(batches) > 2
    assert na.concat([rows for rows, _ in batches]).tolist() == list(range(1, 12))
    for rows, part in batches:
        assert_same(a._made("csr", part).toarray(), (first @ second).toarray()[rows.tolist()])


def test_scratch_does_not_grow_with_the_columns(device):
    wide = sparse.csr_array(([1.0, 2.0, 3.0], ([0, 1, 1], [2**40, 5, 2**40])), shape=(2, 2**41))
    product = sparse.csr_array([[1.0, 1.0], [0.0, 2.0]]) @ wide
    assert product.indices.tolist() == [5, 2**40] * 2
    assert product.data.tolist() == [2, 4, 4, 6]


def test_indices_of_64_bits(device, monkeypatch):
    monkeypatch.setattr(_positions, "NARROW_LIMIT", 60)
    first, second = theirs((50, 4), density=0.25), theirs((4, 50), seed=1, density=0.25)
    product = ours(first) @ ours(second)
    assert (ours(first).indices.dtype, product.indices.dtype) == (np.int32, np.int64)
    expected = first @ second
    assert_same(product, expected)
    assert_same(product @ ours(first), expected @ first)
    assert_same(product + product.T, expected + expected.T)
    for shape in [(50,), (50, 2)]:
        assert_same(product @ na.ones(shape), expected @ np.ones(shape))


@pytest.mark.gpu
def test_more_entries_than_32_bits_count(device, large):
    rows, width = 2**16 + 2, 2**15
    ones = sparse.csr_array(na.ones((1, width), na.int8))
    pattern = type(ones._pattern)(
        (rows, width),
        na.tile(na.arange(width), rows),
        indptr=na.arange(rows + 1) * width,
    )
    data = na.ones(rows * width, na.int8)
    data[-1] = 5
    matrix = ones._made("csr", type(ones._stored)(pattern, data))
    assert matrix.indptr.dtype == np.int64
    assert (matrix @ na.ones(width, na.float32))[-2:].tolist() == [width, width + 4]
