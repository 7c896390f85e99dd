"""Counting how often a compiled function's body runs, which no Python state can do unseen."""

import contextlib
import sys
import warnings

import numpy as np
import pytest

import numbarray as na

no_warnings = pytest.mark.filterwarnings("error::numbarray.ReplayWarning")


@contextlib.contextmanager
def body_runs(function):
    """A list that gets an item each time that this thread starts the function's body."""
    code, runs = function.__wrapped__.__code__, []
    sys.setprofile(
        lambda frame, event, _: event == "call" and frame.f_code is code and runs.append(1)
    )
    try:
        yield runs
    finally:
        sys.setprofile(None)


def ints(*shape, seed=0):
    return na.asarray(np.random.default_rng(seed).integers(-9, 9, shape))


def floats(*shape, seed=0):
    """Whole numbers, so that no order of summation rounds."""
    return ints(*shape, seed=seed).astype("float64")


@contextlib.contextmanager
def one_warning(*words):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", na.ReplayWarning)
        yield
    (warning,) = [x for x in caught if x.category is na.ReplayWarning]
    assert [word for word in words if word not in str(warning.message)] == [], warning.message
    assert "numbarray/" not in warning.filename
