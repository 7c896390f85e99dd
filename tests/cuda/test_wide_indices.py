"""The kernels for arrays beyond 2 GiB, which count in 64 bits, forced on small ones."""

import numpy as np
import pytest

import numbarray as na

from ..api.math.test_matmul import check, operands
from ..helpers import arrays, assert_matches, whole_values

pytestmark = pytest.mark.gpu


@pytest.fixture(autouse=True)
def wide(device, monkeypatch):
    """Plans are remembered by shape, so these tests use shapes that no others do."""
    monkeypatch.setattr("numbarray.cuda._geometry.NARROW_LIMIT", 0)


@pytest.mark.parametrize(("tier", "dtype"), [(1, "float16"), (1, "float32"), (2, "float64")])
def test_products(tier, dtype):
    check(*operands((2, 139, 1111), (2, 1111, 77), dtype), tier)
    check(*operands((61, 11, 13), (61, 13, 11)))


def test_elementwise():
    for layout in ["C", "padded", "strided"]:
        (a, x), (b, y) = arrays((149, 212), layout=layout), arrays(212, seed=1)
        assert_matches(a - b, x - y)


def test_skewed_tiles():
    for shape in [(307, 1031), (4099, 37)]:
        a, x = arrays(shape, layout="F")
        assert_matches(a.compact(), x)


def test_gather_and_scatter():
    (a, x), (b, y) = arrays((313, 12)), arrays((977, 12), seed=1)
    indices = np.random.default_rng(0).integers(-313, 313, 977)
    assert_matches(a[indices], x[indices])
    a[indices], x[indices] = b, y
    assert_matches(a, x)


def test_scans():
    a, x = arrays((151, 2003), values=whole_values)
    for axis in [None, 0, 1]:
        assert_matches(na.cumsum(a, axis), np.cumsum(x, axis))
    assert_matches(na.flatnonzero(a), np.flatnonzero(x))


@pytest.mark.parametrize("shape", [(7, 53), (3, 10_007)])
def test_sorts(shape):
    a, x = arrays(shape)
    assert_matches(na.sort(a), np.sort(x))
    assert_matches(na.argsort(a), np.argsort(x, kind="stable"))
