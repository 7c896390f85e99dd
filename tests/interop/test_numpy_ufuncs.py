"""NumPy's ufuncs on our arrays."""

import numpy as np
import pytest

import numbarray as na

from ..hosting import through_host


@pytest.mark.filterwarnings("error")
def test_known_ufuncs_run_our_kernels(device):
    x = na.arange(4.0).reshape(2, 2)
    launched = na.kernel_stats()["launched"]
    results = np.sqrt(x), np.add(x, 1, dtype=np.float32), np.matmul(x, x), np.float64(2) * x
    assert na.kernel_stats()["launched"] == launched + 4
    assert [result.device for result in results] == [device] * 4
    assert results[1].dtype == np.float32
    assert results[2].tolist() == [[2, 3], [6, 11]]
    assert np.negative(x, out=x) is x
    assert x[1, 1].item() == -3


def test_a_numpy_array_is_updated_in_place():
    a = alias = np.ones(3)
    a += na.arange(3.0, device="cpu")
    assert a is alias
    assert a.tolist() == [1, 2, 3]


@pytest.mark.simulate
def test_only_other_options_go_through_numpy(device):
    x = na.asarray([8.0, 27.0])
    roots, (parts, wholes), totals = np.cbrt(x), np.modf(x), np.add.reduceat(x, [0])
    assert {y.device for y in (roots, parts, wholes, totals)} == {x.device}
    assert roots.tolist() == pytest.approx([2, 3])
    assert (wholes.tolist(), totals.tolist()) == ([8, 27], [35])
    with through_host(device):
        assert np.add(x, 1, out=x, where=[True, False], signature="dd->d") is x
    assert np.modf(x, out=(None, wholes))[1] is wholes
    na.fmax.at(x, [1, 1], [29, 28])
    assert (x.tolist(), wholes.tolist()) == ([9, 29], [9, 27])
    with pytest.raises(ValueError, match="read-only"):
        np.add.at(na.broadcast_to(x, (2, 2)), [0], 1)
