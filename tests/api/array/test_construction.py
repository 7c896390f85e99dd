"""Calling the class, and assigning to `shape`."""

import warnings

import numpy as np
import pytest

import numbarray as na

from ...helpers import arrays, assert_matches, both


@pytest.mark.parametrize("order", [None, "C", "F"])
def test_the_class_makes_an_empty_array(device, order):
    ours, theirs = (xp.ndarray((2, 3), xp.int16, order=order) for xp in (na, np))
    assert (ours.shape, ours.dtype, ours.strides) == (theirs.shape, theirs.dtype, theirs.strides)
    assert type(ours) is na.NDArray
    assert ours.device == na.empty(0).device
    assert na.ndarray(4).dtype == np.float64


@pytest.mark.parametrize("options", [{}, {"offset": 8}, {"strides": (4, 16)}, {"order": "F"}])
def test_the_class_lays_an_array_over_a_buffer(device, options):
    bases = both(np.arange(12, dtype=np.int32))
    views = [type(base)((2, 3), np.int32, base, **options) for base in bases]
    assert_matches(*views)
    for view in views:
        view[...] = -1
    assert_matches(*bases)


def test_host_bytes_are_a_buffer_too():
    array = na.ndarray(2, np.uint8, b"abc", 1)
    assert (array.tolist(), array.flags.writeable) == ([98, 99], False)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"offset": 32}, TypeError, "too small"),
        ({"strides": (40, 4)}, ValueError, "too small"),
        ({"strides": (-4, 4)}, ValueError, "too small"),
        ({"strides": (4,)}, ValueError, "do not match"),
        ({"offset": 1}, ValueError, "not aligned"),
    ],
)
def test_an_array_must_fit_its_buffer(device, options, error, message):
    with pytest.raises(error, match=message):
        na.ndarray((2, 3), np.int32, na.zeros(12, np.int32), **options)


@pytest.mark.parametrize("shape", [24, (4, -1), [2, 3, 4]])
def test_assigning_to_shape_reshapes_only_that_array(device, shape):
    ours, theirs = arrays((6, 4))
    view = ours[...]
    ours.shape = shape
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        theirs.shape = shape
    assert_matches(ours, theirs)
    assert view.shape == (6, 4)


def test_a_shape_that_needs_a_copy_or_has_another_size_is_refused(device):
    array = na.zeros((6, 4)).T
    with pytest.raises(AttributeError, match="use reshape"):
        array.shape = 24
    with pytest.raises(ValueError, match="24"):
        array.shape = 5
    assert array.shape == (4, 6)


def test_assigning_to_shape_in_a_fused_function(device):
    def function(x):
        y = x + 1
        z = y * 2
        y.shape = (4, 6)
        return y - z.reshape(4, 6)

    x = arrays((6, 4))[0]
    assert_matches(na.fuse(function)(x), na.asnumpy(function(x)))
