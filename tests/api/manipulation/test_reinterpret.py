"""`view(dtype)`."""

import numpy as np
import pytest

import numbarray as na

pytestmark = pytest.mark.usefixtures("device")


@pytest.mark.parametrize(
    "dtype", [na.uint8, na.int16, na.bfloat16, na.float32, na.int64, na.complex128]
)
@pytest.mark.parametrize("key", [..., np.s_[::-2], np.s_[:, 4:], np.s_[:0]])
def test_the_same_bytes_as_in_numpy(dtype, key):
    host = np.arange(40, dtype=np.int32).reshape(5, 8)
    x = na.array(host)
    got, expected = x[key].view(dtype), host[key].view(dtype)
    assert (got.shape, got.dtype) == (expected.shape, expected.dtype)
    assert na.asnumpy(got).tobytes() == expected.tobytes()
    assert na.shares_memory(got, x) == bool(got.size)


def test_writes_go_through_and_read_only_stays():
    x = na.zeros(2, na.float32)
    x.view(na.uint32)[1] = 0x3F800000
    assert x.tolist() == [0, 1]
    assert not na.broadcast_to(x, (3, 2)).view(na.int32).flags.writeable


@pytest.mark.parametrize(
    ("key", "cause"),
    [
        (np.s_[0, ...], "0-d"),
        (np.s_[::2], "contiguous"),
        (np.s_[:6], "multiple"),
        (np.s_[1:5], "aligned"),
    ],
)
def test_impossible_views_say_why(key, cause):
    with pytest.raises(ValueError, match=cause):
        na.zeros(16, na.uint8)[key].view(na.float32)
