"""Comparing the dense modules with SciPy."""

import numpy as np

import numbarray as na

from ..helpers import fetch


def assert_close(actual, expected, ulps=100):
    """Equal shapes and dtypes, and an error of so many epsilons of the largest element."""
    if isinstance(expected, (tuple, list)):
        assert len(actual) == len(expected)
        for ours, theirs in zip(actual, expected, strict=True):
            assert_close(ours, theirs, ulps)
        return
    expected = np.asarray(expected)
    values, allowed = fetch(actual, expected.shape, expected.dtype), 0
    if expected.dtype.kind in "fc":
        largest = abs(expected[np.isfinite(expected)]).max(initial=0)
        allowed = ulps * np.finfo(expected.dtype).eps * largest
    np.testing.assert_allclose(values, expected, rtol=0, atol=allowed)


def assert_replays(function, *calls):
    """Under `jit`, each tuple of NumPy's arrays gives what the plain function does."""
    compiled = na.jit(function, strict=True)
    for arguments in calls * 2:
        given = [na.asarray(x) for x in arguments]
        assert_close(compiled(*given), na.asnumpy(function(*given)))
    return compiled
