"""`__array__` and `asnumpy`: views on the CPU, and copies from a GPU."""

import numpy as np
import pytest

import numbarray as na

from ..helpers import DTYPES, LAYOUTS, arrays


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype_and_layout(device, dtype):
    for layout in LAYOUTS:
        a, x = arrays((3, 4), dtype, layout)
        np.testing.assert_array_equal(np.asarray(a), x, strict=True)


@pytest.mark.parametrize("convert", [np.asarray, na.asnumpy])
def test_only_the_cpu_shares(device, convert):
    a = na.zeros(4)
    convert(a[::-1])[0] = 1
    assert a.tolist() == [0, 0, 0, device == "cpu"]


def test_the_dtype_and_copy_arguments(device):
    a = na.zeros(4)
    np.array(a)[0] = 1
    assert a.tolist() == [0] * 4
    assert np.asarray(a, "int8").dtype == np.int8
    with pytest.raises(ValueError, match="copy"):
        np.asarray(a, "int8" if device == "cpu" else None, copy=False)


def test_numpy_keeps_the_memory_alive():
    view = np.asarray(na.full(1000, 7.0, device="cpu"))[10:]
    na.zeros(1000, device="cpu")
    assert (view == 7).all()


def test_asarray_shares_with_numpy_on_the_cpu():
    source = np.zeros((3, 4))
    a = na.asarray(source[::-1].T, device="cpu", copy=False)
    a += 1
    assert (source == 1).all()
    assert na.shares_memory(a, source)


def test_read_only_memory_stays_read_only():
    a = na.asarray(np.frombuffer(bytes(16)), device="cpu")
    assert not np.asarray(a).flags.writeable
    assert not a.handle.flags.writeable
    with pytest.raises(ValueError, match="read-only"):
        a[0] = 1
    with pytest.raises(ValueError, match="read-only"):
        a.flags.writeable = True


def test_any_object_with_an_array_method_is_taken(device):
    class Wrapper:
        def __array__(self, dtype=None, copy=None):
            return np.arange(3)

    assert na.asarray(Wrapper()).tolist() == [0, 1, 2]
