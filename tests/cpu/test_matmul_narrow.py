"""Products with few columns and a short depth, such as batches of small matrices."""

import itertools

import numpy as np
import pytest

import numbarray as na

from ..api.math.test_matmul import check, operands
from ..helpers import (
    DTYPES,
    LAYOUTS,
    WRITEABLE_LAYOUTS,
    arrays,
    assert_matches,
    both,
    random_values,
    whole_values,
)

pytestmark = pytest.mark.usefixtures("on_the_cpu")


@pytest.mark.parametrize(
    ("dtype", "columns"),
    [
        *itertools.product(["float32"], range(1, 18)),
        *itertools.product(["float64", "complex128"], [1, 2, 3, 7, 9, 16]),
    ],
)
def test_every_size_and_nothing_beside_it(dtype, columns):
    for rows, depth in itertools.product(range(1, 10), (0, 1, 2, 7, 64)):
        a, b, x, y = operands((520, rows, depth), (520, depth, columns), dtype)
        ours, theirs = both(whole_values((520, rows + 1, columns + 2), dtype))
        na.matmul(a, b, out=ours[:, 1:, 1:-1])
        theirs[:, 1:, 1:-1] = x @ y
        assert_matches(ours, theirs, signs=False)


@pytest.mark.parametrize("dtype", DTYPES)
def test_dtypes(dtype):
    check(*operands((99, 5, 4), (99, 4, 3), dtype))


@pytest.mark.parametrize("dtype", ["int8", "uint32", "int64"])
def test_integers_wrap(dtype):
    check(*operands((99, 5, 4), (99, 4, 3), dtype, values=random_values))


@pytest.mark.parametrize(
    "types", [("int8", "float32"), ("complex64", "float64"), ("bool", "int16")]
)
def test_mixed_dtypes(types):
    for left, right in (types, types[::-1]):
        (a, x), (b, y) = (arrays((99, 3, 3), t, values=whole_values) for t in (left, right))
        assert_matches(a @ b, x @ y, signs=False)


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_layouts(dtype):
    for layouts in itertools.product(LAYOUTS, repeat=2):
        check(*operands((9, 11, 5, 4), (9, 11, 4, 3), dtype, layouts))
    a, b, x, y = operands((99, 5, 4), (99, 4, 3), dtype)
    for layout in WRITEABLE_LAYOUTS:
        out, _ = arrays((99, 5, 3), dtype, layout)
        assert_matches(na.matmul(a, b, out=out), x @ y, signs=False)


@pytest.mark.parametrize(
    "shapes",
    [
        ((3, 3), (200, 3, 3)),
        ((200, 3, 3), (3, 3)),
        ((20, 1, 3, 3), (30, 3, 3)),
        ((200, 3, 3), (3,)),
        ((3,), (200, 3, 3)),
        ((20_001, 3), (3,)),
        ((200, 2, 5), (200, 5, 31)),
        ((0, 3, 3), (0, 3, 3)),
    ],
)
def test_broadcast_batches_and_vectors(shapes):
    check(*operands(*shapes))


def test_the_output_may_be_a_factor():
    for side in range(2):
        a, b, x, y = operands((200, 3, 3), (200, 3, 3))
        assert_matches(na.matmul(a, b, out=(a, b)[side]), x @ y, signs=False)


def test_an_infinity_or_nan_stays_in_its_row_or_column():
    x, y = whole_values((200, 3, 3)), whole_values((200, 3, 3), seed=1)
    x[::7, 1, 2], y[::5, 0, 2], y[::11, 2, 0] = np.inf, np.nan, -np.inf
    expected = (x[..., None] * y[:, None]).sum(2)
    assert_matches(na.asarray(x) @ na.asarray(y), expected, signs=False)


def test_threads_do_not_change_a_bit(threads):
    a, b, x, y = operands((60_001, 7, 7), (60_001, 7, 7), values=random_values)
    threads(1)
    first, bound = a @ b, 4 * np.finfo("float32").eps * (abs(x) @ abs(y))
    assert_matches(first, x.astype("float64") @ y, dtype="float32", atol=bound)
    threads(3)
    assert_matches(a @ b, na.asnumpy(first))
