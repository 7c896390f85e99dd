"""Matrix products. Most use small whole numbers, so that any order of summation is exact."""

import itertools

import numpy as np
import pytest

import numbarray as na
from numbarray._ops.matmul import matmul

from ...helpers import (
    DTYPES,
    INTEGERS,
    LAYOUTS,
    WRITEABLE_LAYOUTS,
    arrays,
    assert_matches,
    both,
    stored,
    whole_values,
    widen,
)


def operands(left, right, dtype="float32", layouts="CC", values=whole_values):
    (a, x), (b, y) = (
        arrays(shape, dtype, layout, seed, values)
        for seed, (shape, layout) in enumerate(zip((left, right), layouts, strict=True))
    )
    return a, b, x, y


def check(a, b, x, y, tier=None):
    product = a @ b if tier is None else matmul(a, b, tier=tier)
    assert_matches(product, widen(x) @ widen(y), dtype=x.dtype, signs=False)


@pytest.mark.parametrize("dtype", DTYPES)
def test_dtypes(device, dtype):
    for rows, depth, columns in [(37, 19, 70), (67, 300, 9)]:
        check(*operands((rows, depth), (depth, columns), dtype))


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint64", "float16", "complex64"])
def test_dtypes_of_a_matrix_times_a_vector(device, dtype):
    check(*operands((5, 80), (80,), dtype))


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers_wrap(device, dtype):
    (a, x), (b, y) = arrays((17, 33), dtype), arrays((33, 18), dtype, seed=1)
    check(a, b, x, y)


@pytest.mark.parametrize(
    ("left", "right", "result"),
    [
        ("int8", "float32", "float32"),
        ("float32", "complex64", "complex64"),
        ("float16", "bfloat16", "float32"),
        ("int64", "uint64", "float64"),
    ],
)
def test_mixed_dtypes(device, left, right, result):
    a, x = arrays((17, 33), left, values=whole_values)
    b, y = arrays((33, 18), right, values=whole_values)
    assert_matches(a @ b, x.astype(result) @ y.astype(result), signs=False)


@pytest.mark.parametrize("layouts", list(itertools.product(LAYOUTS, repeat=2)), ids="-".join)
def test_layouts(device, layouts):
    check(*operands((67, 35), (35, 131), layouts=layouts))
    check(*operands((3, 20, 16), (3, 16, 12), layouts=layouts))


@pytest.mark.parametrize("layouts", ["CC", "FF"])
def test_sizes_around_tile_edges(device, layouts):
    sides = [2, 5, 6, 7, 31, 63, 64, 65, 128, 129, 145]
    for rows, depth, columns in itertools.product(sides, [17, 35], sides):
        check(*operands((rows, depth), (depth, columns), layouts=layouts))


@pytest.mark.parametrize("dtype", ["float32", "float64", "float16", "complex64", "complex128"])
def test_depths_around_block_edges(device, dtype):
    for depth in [1, 2, 3, 7, 8, 9, 15, 16, 17, 127, 128, 129, 255, 256, 257, 513]:
        check(*operands((13, depth), (depth, 21), dtype))
        check(*operands((33, depth), (depth, 35), dtype))


@pytest.mark.parametrize(
    ("left", "right", "dtype", "layouts"),
    [
        *(((1601, 67), (67, 2051), "float32", pair) for pair in ("CC", "CF", "FC", "FF")),
        ((1536, 272), (272, 1536), "float32", "CC"),
        ((1536, 64), (64, 1536), "float32", ("offset", "padded")),
        ((1601, 300), (300, 1555), "bfloat16", "CC"),
        ((150, 70, 33), (150, 33, 90), "float32", "CC"),
        ((70_001, 8, 2), (70_001, 2, 8), "float32", "CC"),
        ((9, 100_003), (100_003, 9), "float32", "CC"),
        ((100_003, 5), (5, 3), "float32", "CC"),
        ((1_000_003,), (1_000_003,), "float32", "CC"),
    ],
)
def test_large_products(device, left, right, dtype, layouts):
    check(*operands(left, right, dtype, layouts))


@pytest.mark.parametrize(
    ("left", "right"),
    [
        *(((7,), (7,)), ((7,), (7, 70)), ((70, 7), (7,)), ((1, 7), (7, 1)), ((9, 1), (1, 9))),
        *(((7,), (3, 7, 9)), ((3, 9, 7), (7,)), ((3, 9, 7), (7, 10)), ((9, 7), (3, 7, 10))),
        *(((2, 1, 9, 7), (1, 3, 7, 10)), ((4, 2, 3), (4, 3, 2)), ((5, 1, 7), (7, 20))),
        *(((0, 3), (3, 4)), ((4, 3), (3, 0)), ((9, 0), (0, 9)), ((0,), (0,)), ((0, 9, 3), (3, 9))),
    ],
)
@pytest.mark.parametrize("layouts", ["CC", "FF"])
def test_vectors_batches_and_empty_operands(device, left, right, layouts):
    check(*operands(left, right, layouts=layouts))


@pytest.mark.parametrize("layout", WRITEABLE_LAYOUTS)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_out_is_written_and_nothing_beside_it(device, layout, dtype):
    for left, right in [((2, 37, 300), (300, 70)), ((2, 9, 7), (7,)), ((9, 0), (0, 9))]:
        a, b, x, y = operands(left, right)
        base, view = stored((x @ y).shape, dtype, layout)
        ours, theirs = both(base)
        out = view(ours)
        assert na.matmul(a, b, out=out) is out
        view(theirs)[...] = x @ y
        assert_matches(ours, theirs, signs=False)


def test_out_may_overlap_an_operand(device):
    a, b, x, y = operands((300, 300), (300, 300))
    original = a
    a @= b
    assert a is original
    assert_matches(a, x @ y, signs=False)
    na.matmul(b, b, out=b.T)
    assert_matches(b.T, y @ y, signs=False)


def test_a_list_is_an_operand(device):
    a, _, x, y = operands((9, 9), (9, 9), "int64")
    assert_matches(a @ y.tolist(), x @ y)
    assert_matches(y.tolist() @ a, y @ x)


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64"])
def test_accuracy_and_repeatability(device, dtype):
    (a, x), (b, y) = arrays((130, 1000), dtype), arrays((1000, 150), dtype, seed=1)
    expected = x.astype(np.result_type(x, np.float64)) @ y
    assert_matches(a @ b, expected, dtype=dtype, atol=4 * np.finfo(dtype).eps * (abs(x) @ abs(y)))
    assert len({na.asnumpy(a @ b).tobytes() for _ in range(3)}) == 1


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_16_bit_floats_accumulate_in_float32(device, dtype):
    product = na.ones((9, 8192), dtype) @ na.ones((8192, 9), dtype)
    assert_matches(product, np.full((9, 9), 8192), dtype=dtype)


def test_nan_and_infinity_reach_only_their_rows_and_columns(device):
    x, y = np.ones((13, 19), np.float32), np.ones((19, 21), np.float32)
    x[12, 18], x[0, 0], y[18, 20], y[3, 4] = np.inf, np.nan, -np.inf, np.inf
    assert_matches(na.asarray(x) @ na.asarray(y), (x[:, :, None] * y).sum(axis=1))


@pytest.mark.simulate
@pytest.mark.parametrize(
    ("left", "right", "dtype", "layouts"),
    [
        ((9, 34), (34, 12), "float32", "CC"),
        ((2, 33, 3), (2, 3, 34), "float16", "FF"),
        ((33, 3), (3, 35), "complex128", "CF"),
        ((5, 9, 3), (5, 3, 10), "int16", "CF"),
        ((5, 8), (8,), "float32", "CC"),
    ],
)
def test_each_class_of_product(device, left, right, dtype, layouts):
    check(*operands(left, right, dtype, layouts))
