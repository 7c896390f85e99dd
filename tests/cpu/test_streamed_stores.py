"""Large CPU outputs are written past the caches. Here that is forced on small ones."""

import numpy as np
import pytest

import numbarray as na

from ..helpers import ONE_OF_EACH_SIZE, arrays, assert_matches, both, whole_values


@pytest.fixture(autouse=True)
def streamed(monkeypatch):
    """Plans are remembered by shape, so these tests use shapes that no others do."""
    monkeypatch.setattr("numbarray.cpu._elementwise.STREAMED_BYTES", 0)


@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE)
def test_rows_that_start_and_end_anywhere_in_a_line(dtype):
    for columns in [4099, 4171, 40_009]:
        (a, x), (b, y) = arrays((3, columns), dtype, values=whole_values), arrays(columns, dtype)
        out, expected = arrays((5, columns + 9), dtype, seed=1)
        for start in [0, 1, 5]:
            window = np.s_[1:4, start : start + columns]
            na.add(a, b, out=out[window])
            np.add(x, y, out=expected[window])
            assert_matches(out, expected)
        a += b
        assert_matches(a, x + y)


def test_complex_numbers_that_straddle_lines():
    (out, expected), (a, x) = arrays(2 * 4177 + 1, "float64"), arrays(4177, "complex128")
    out[1:].view("complex128")[...], expected[1:].view("complex128")[...] = a, x
    assert_matches(out, expected)


def test_several_outputs_and_threads(threads):
    threads(4)
    a, x = both(whole_values(2_100_013))
    for found, expected in zip(na.fuse(lambda a: (a + 1, a > 0))(a), (x + 1, x > 0), strict=True):
        assert_matches(found, expected)
    assert_matches(na.arange(2_100_013), np.arange(2_100_013))
