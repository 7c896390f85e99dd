"""For tests of what leaves a device, which need one that is not the CPU even without a card."""

import warnings
from contextlib import contextmanager

import pytest

import numbarray as na

from . import numpy_backend


@pytest.fixture(params=["under test", "interpreted"])
def place(request, device):
    """The device under test, and then one whose memory NumPy cannot see. Each is the default."""
    name = device if request.param == "under test" else numpy_backend.register()
    with na.default_device(name) as chosen:
        yield chosen


@contextmanager
def on_device():
    with warnings.catch_warnings():
        warnings.simplefilter("error", na.HostFallbackWarning)
        yield


def through_host(device):
    """Expect the warning, but only from a device that is not the CPU."""
    return on_device() if device == "cpu" else pytest.warns(na.HostFallbackWarning, match="host")
