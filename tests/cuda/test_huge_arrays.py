"""Arrays of more than 2**32 elements. Each test needs up to 13 GiB of a card."""

import numpy as np
import pytest

import numbarray as na

from ..helpers import assert_matches

pytestmark = [pytest.mark.gpu, pytest.mark.usefixtures("large")]

PERIOD = 251  # It does not divide 2**32, so an index that wraps round finds another value.
ROWS, COLUMNS = 65_539, 263 * PERIOD
SIZE = ROWS * COLUMNS
WINDOWS = [np.arange(start, start + 3000) for start in (0, 2**31 - 999, 2**32 - 999, SIZE - 3000)]


def counting():
    """Element i is i % PERIOD."""
    a = na.empty((SIZE // PERIOD, PERIOD), na.uint8)
    a[...] = na.arange(PERIOD, dtype=na.uint8)
    return a.reshape(-1)


def check(vector, value_at):
    """Compare the ends, and the elements around 2**31 and 2**32."""
    assert vector.size == SIZE > 2**32 + 3000
    for window in WINDOWS:
        assert_matches(vector[window[0] : window[-1] + 1], value_at(window), dtype=vector.dtype)


def test_elementwise():
    a = counting()
    check(a, lambda i: i % PERIOD)
    check(a + a, lambda i: i % PERIOD * 2)
    check(a > 100, lambda i: i % PERIOD > 100)
    check(a[::-1] - a, lambda i: (SIZE - 1 - i) % PERIOD - i % PERIOD)
    a[1:] *= 3
    check(a, lambda i: i % PERIOD * 3)


def test_a_stencil_under_jit():
    @na.jit
    def stencil(a, weight):
        return a[:-1, 1:] * weight + a[1:, :-1]

    a = counting().reshape(ROWS, COLUMNS)
    for weight in (2, 3):
        result = stencil(a, na.array(weight, na.uint8))
        columns = np.arange(COLUMNS) % PERIOD  # Every row is the same.
        for extreme in (result.min(axis=0), result.max(axis=0)):
            assert_matches(extreme, columns[1:] * weight + columns[:-1], dtype="uint8")
        del result


def test_reductions():
    a = counting()
    a[2**32 + 5], a[2**32 + 77] = 255, 255
    extra = 510 - (2**32 + 5) % PERIOD - (2**32 + 77) % PERIOD
    total = SIZE * (PERIOD - 1) // 2 + extra
    assert int(a.sum()) == total
    assert float(a.mean()) == total / SIZE
    assert (int(a.max()), int(a.argmax())) == (255, 2**32 + 5)
    assert int(na.count_nonzero(a)) == SIZE - SIZE // PERIOD

    row, column = divmod(2**32 + 5, COLUMNS)
    rows = np.full(ROWS, COLUMNS * (PERIOD - 1) // 2, np.uint64)
    rows[row] += extra
    matrix = a.reshape(ROWS, COLUMNS)
    assert_matches(matrix.sum(axis=1), rows)
    assert int(matrix.sum(axis=0).sum()) == total
    assert int(matrix.argmax(axis=0)[column]) == row


def test_scans():
    def running_sum(i):
        periods, rest = divmod(i, PERIOD)
        return periods * (PERIOD * (PERIOD - 1) // 2) + rest * (rest + 1) // 2

    a = counting()
    check(na.cumsum(a, dtype=na.uint8), running_sum)
    matrix = a.reshape(ROWS, COLUMNS)
    check(na.cumsum(matrix, 1, na.uint8).reshape(-1), lambda i: running_sum(i % COLUMNS))
    check(na.cumsum(matrix, 0, na.uint8).reshape(-1), lambda i: i % PERIOD * (i // COLUMNS + 1))
    assert_matches(na.flatnonzero(a == 7)[-9:], np.arange(SIZE - 9 * PERIOD + 7, SIZE, PERIOD))


def test_copies():
    a = counting()
    check(a.copy(), lambda i: i % PERIOD)
    check(a.astype(na.int16), lambda i: i % PERIOD)
    square = a.reshape(COLUMNS, ROWS)  # Its rows differ.
    check(square.T.compact().reshape(-1), lambda i: (i % COLUMNS * ROWS + i // COLUMNS) % PERIOD)


def test_gathers_and_scatters():
    a, rng = counting(), np.random.default_rng(0)
    places = np.concatenate([*WINDOWS, rng.integers(-SIZE, SIZE, 100_000)])
    assert_matches(a[places], places % PERIOD, dtype="uint8")

    table = rng.integers(0, 256, PERIOD, np.uint8)
    check(na.asarray(table)[a], lambda i: table[i % PERIOD])
    order = rng.permutation(COLUMNS)
    rows = a.reshape(COLUMNS, ROWS)[order]
    check(rows.reshape(-1), lambda i: (order[i // ROWS] * ROWS + i % ROWS) % PERIOD)

    a[np.concatenate(WINDOWS)] = np.concatenate(WINDOWS).astype(np.uint8)
    check(a, lambda i: i)
