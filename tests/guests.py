"""For tests of libraries that compute with our arrays, and must leave them where they are."""

from contextlib import contextmanager

import numpy as np
import pytest

import numbarray as na
from numbarray.cpu._backend import CpuBackend

from .helpers import fetch

LARGEST_SCALAR = 16  # Bytes. A library may read a single value, to branch on it.


class RemoteBackend(CpuBackend):
    """The CPU's kernels under another name, so that NumPy gets at the memory only by a download."""


@pytest.fixture(params=["under test", "remote"])
def home(request, device):
    """The device for a test's arrays. The default stays the CPU, so strays from it show."""
    if request.param == "remote":
        if device != "cpu":
            pytest.skip("the device under test is remote itself")
        na.backends.register("remote", RemoteBackend)
        device = "remote"
    with na.default_device("cpu"):
        yield na.empty(0, device=device).device


@contextmanager
def no_downloads(device):
    backend, sizes = device._backend, []
    download = backend.download

    def noted(device, target, address):
        sizes.append(target.nbytes)
        download(device, target, address)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(backend, "download", noted)
        yield
    assert max(sizes, default=0) <= LARGEST_SCALAR


def assert_agrees(actual, expected, device):
    """Ours is on `device`, and has NumPy's values to all but a few of the dtype's digits."""
    expected = np.asarray(expected)
    values = fetch(actual, expected.shape, expected.dtype)
    assert actual.device == device
    if expected.dtype.kind == "f":
        error = 256 * np.finfo(expected.dtype).eps * np.nanmax(abs(expected))
        np.testing.assert_allclose(values, expected, rtol=0, atol=error)
    else:
        np.testing.assert_array_equal(values, expected)
