"""For tests of what leaves a device, which need one that is not the CPU even without a card."""

import warnings
from contextlib import contextmanager
from unittest import mock

import pytest

import numbarray as na
from numbarray._ops import on_host
from numbarray._runtime import dry_runs

from . import numpy_backend

_call_on_host = on_host.call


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


@contextmanager
def allowing_fallback():
    """Yield the names of the functions that NumPy computes meanwhile."""
    names = []

    def noting(name, *arguments, **options):
        # A dry run computes nothing, and earlier tests decide when the fast path makes one.
        if not dry_runs.current():
            names.append(name)
        return _call_on_host(name, *arguments, **options)

    with mock.patch.object(on_host, "call", noting):
        yield names


def refuse_fallback(name, *arguments, **options):
    pytest.fail(f"{name} fell back to NumPy: use through_host or the marker host_fallback")


@contextmanager
def through_host(device):
    """Expect a fallback, and its warning from any device but the CPU."""
    warns = on_device() if device == "cpu" else pytest.warns(na.HostFallbackWarning, match="host")
    with allowing_fallback() as names, warns:
        yield
    assert names, "nothing fell back to NumPy"
