"""`numbarray.testing` passes and fails where `numpy.testing` does."""

import numpy as np
import pytest

import numbarray as na

from ...statements import assert_as_numpy, assert_refused, lines

PASSING = """
    assert_allclose(r, r * (1 + 1e-8))
    assert_allclose(w, w)
    assert_allclose(r * 1e-9, 0, atol=1e-8)
    assert_allclose(k, np.array([2.0, 0, 1, 2]))
    assert_allclose([2, 0, 1, 2], k, strict=True)
    assert_array_equal(n, n)
    assert_array_equal(e, 1)
    assert_equal({"name": "n", "rows": [n, (u, 1)]}, {"name": "n", "rows": [n, (u, 1)]})
    assert_array_less(n, n + 1)
    assert_array_almost_equal(w, w + 1e-6)
    assert_almost_equal(s, 2.51, 2)
"""
FAILING = """
    assert_allclose(r, r * (1 + 1e-6))
    assert_allclose(w, w, equal_nan=False)
    assert_allclose(w, -w, atol=10)
    assert_allclose(u, u[None])
    assert_allclose(k, k * 1.0, strict=True)
    assert_array_equal(u * 0, 0.0, strict=True)
    assert_array_equal(n, xp.nan_to_num(n))
    assert_array_equal(m, ~m)
    assert_equal({"rows": [a, u]}, {"rows": [a, -u]})
    assert_equal([u], [u, u])
    assert_array_less(a, a)
    assert_array_almost_equal(a, a + 2e-6)
    assert_almost_equal(s, 2.500001)
"""


@pytest.mark.parametrize("call", lines(PASSING))
def test_passing(device, call):
    assert_as_numpy(f"xp.testing.{call}", device)


@pytest.mark.parametrize("call", lines(FAILING))
def test_failing(device, call):
    assert_refused(f"xp.testing.{call}", AssertionError, device)


def test_the_message_says_where_and_by_how_much(device):
    with pytest.raises(AssertionError) as caught:
        na.testing.assert_allclose(na.asarray([[1.0, 5.0]]), np.array([[1, 4]]), err_msg="Oh")
    for text in ("Oh", "1 / 2", "(0, 1): 5.0 (ACTUAL), 4 (DESIRED)", "violations: 0.25"):
        assert text in str(caught.value)
