"""The kernels that fold rows: every reducer, dtype and layout, at the edges of size classes."""

import numpy as np
import pytest

import numbarray as na

from ..helpers import LAYOUTS, arrays, assert_matches, counted, whole_values


def centred(x, weights):
    """Two rounds of folds, with results of both shapes."""
    shifted = x * weights - x.max(-1, keepdims=True)
    total = shifted.sum(-1, keepdims=True, dtype=x.dtype)
    return shifted + total, total


def check(formula, *pairs, launches=1):
    found, count = counted(na.fuse(formula), *(a for a, _ in pairs))
    assert count == launches or launches is None
    for result, expected in zip(found, formula(*(x for _, x in pairs)), strict=True):
        assert_matches(result, expected, signs=False)


def whole(shape, dtype, layout="C"):
    return arrays(shape, dtype, layout, seed=len(shape), values=whole_values)


@pytest.mark.parametrize("dtype", ["int8", "int16", "float32", "float64"])
def test_lengths(device, dtype):
    edges = [8, 32, 256, 512, 2048, 4096, 8192, 16384, 32768]
    for length in [1, 2, 3, *(edge + d for edge in edges for d in (-1, 0, 1, 6)), 100_003]:
        rows = 70 if length < 300 else 9
        check(centred, whole((rows, length), dtype), whole((length,), dtype))


@pytest.mark.simulate
@pytest.mark.parametrize("shape", [(3, 5), (19, 17), (5, 40), (2, 263), (2, 700)])
def test_small_rows(device, shape):
    check(centred, whole(shape, "float32"), whole(shape[1:], "float32"))


@pytest.mark.simulate
def test_streamed_rows(device, monkeypatch):
    monkeypatch.setattr("numbarray.cuda._rows.ROW_THREADS", 128)
    check(centred, whole((2, 2099), "int32"), whole((2099,), "int32"))


@pytest.mark.parametrize("length", [7, 1001])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(device, layout, length):
    is_across = length > 7 and layout in ("F", "rolled")  # Then the cost model may split it.
    pairs = whole((3, 4, length), "float32", layout), whole((4, 1), "float32")
    check(centred, *pairs, launches=None if is_across else 1)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "float16", "complex64"])
def test_every_reducer(device, dtype):
    def folds(x):
        sign = x == x[:, :1]
        return x.sum(1), x.max(1), x.min(1), x.any(1), x.all(1), (sign * 2 - 1).prod(1)

    for length in (6, 300):
        check(folds, whole((5, length), dtype))


def test_special_values(device):
    x = np.ones((5, 600), np.float32)
    x[0, 77], x[1, -1], x[2, 0], x[3] = np.nan, np.inf, -np.inf, -0.0
    check(lambda x: (x.max(1), x.min(1), x.sum(1)), (na.asarray(x), x))


@pytest.mark.parametrize("length", [1000, 250_000])
def test_a_long_sum_does_not_drift(device, length):
    x = na.full((2, length), 0.1, "float32")
    total, _ = na.fuse(lambda: (x.sum(1), x.max(1)))()
    assert_matches(total, np.full(2, float(np.float32(0.1)) * length), dtype="float32", ulps=4)


def test_rows_that_one_kernel_would_be_slow_on_are_split(device):
    check(centred, whole((2, 300_000), "int32"), whole((1,), "int32"), launches=3)
    check(centred, whole((300, 200), "int32", "F"), whole((1,), "int32"), launches=3)


def test_threads_change_no_bit(threads):
    with na.default_device("cpu"):
        x = arrays((700, 3001))[0]
    results = []
    for count in (1, 3):
        threads(count)
        results.append(na.nn.softmax(x).tobytes())
    assert results[0] == results[1]
