"""The transforms are NumPy's, and their frequencies and shifts stay on the device."""

import numpy as np
import pytest

import numbarray as na

from ..helpers import arrays, assert_matches
from ..hosting import on_device, through_host

pytestmark = pytest.mark.usefixtures("device")

HELPERS = {"fftfreq", "rfftfreq", "fftshift", "ifftshift"}


@pytest.mark.parametrize("name", sorted(set(np.fft.__all__) - HELPERS))
def test_transforms_are_numpys(device, name):
    x, host = arrays((3, 4, 5), "float32", "negative")
    arguments = ((6, 2), (0, 2), "ortho") if name[-1] in "2n" else (6, 1, "forward")
    for given in ((), arguments):
        with through_host(device):
            result = getattr(na.fft, name)(x, *given)
        assert result.device == device
        assert_matches(result, getattr(np.fft, name)(host, *given))


def test_out_bfloat16_and_lengths_without_axes(device):
    x, host = arrays((3, 4), "bfloat16")
    wide, out = host.astype(np.float32), na.zeros((3, 4), na.complex64)
    with through_host(device):
        assert na.fft.fft(x, out=out) is out
        assert_matches(na.fft.fftn(x, (6,)), np.fft.fft(wide, 6))
        with pytest.raises(ValueError, match="number of FFT data points"):
            na.fft.fft(x, 0)
    assert_matches(out, np.fft.fft(wide))


@pytest.mark.parametrize("name", ["fftfreq", "rfftfreq"])
def test_frequencies(name):
    ours, theirs = getattr(na.fft, name), getattr(np.fft, name)
    with on_device():
        for n in (1, 2, 7, np.int8(8)):
            assert_matches(ours(n, 0.3), theirs(int(n), 0.3))
    assert_matches(ours(7, dtype=na.float32), theirs(7), dtype="float32")
    assert ours(4, device="cpu").device == "cpu"
    for n, options in ((2.0, {}), (-1, {}), (4, {"dtype": int})):
        with pytest.raises(ValueError, match=r"integer|floating"):
            ours(n, **options)


@pytest.mark.parametrize("axes", [None, 0, (-1,), (1, 0), ()])
def test_shifts(axes):
    x, host = arrays((5, 4))
    with on_device():
        shifted = na.fft.fftshift(x, axes)
        assert_matches(shifted, np.fft.fftshift(host, axes) if axes != () else host)
        assert_matches(na.fft.ifftshift(shifted, axes), host)
