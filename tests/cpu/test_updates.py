"""`at` of the binary functions that only the CPU scatters."""

import numpy as np
import pytest

import numbarray as na

from ..helpers import WRITEABLE_LAYOUTS, arrays, assert_matches, both, random_values

pytestmark = pytest.mark.usefixtures("on_the_cpu")

EXACT = {
    "multiply": ["int8", "float16", "float64"],
    "divide": ["float32"],
    "floor_divide": ["int32"],
    "bitwise_xor": ["uint64"],
    "logical_or": ["bool"],
    "maximum": ["complex64"],
    "fmin": ["float32"],
    "fmod": ["int64"],
}
INDICES = np.random.default_rng(0).integers(-20, 50, 203)


@pytest.mark.parametrize(("name", "dtype"), [(n, d) for n, ds in EXACT.items() for d in ds])
def test_values(name, dtype):
    (ours, theirs), values = arrays(50, dtype), random_values(INDICES.size, dtype, seed=1)
    for xp, key in [(na, INDICES), (np, na.asarray(INDICES))]:
        getattr(xp, name).at(ours, key, na.asarray(values))
        getattr(np, name).at(theirs, INDICES, values)
        assert_matches(ours, theirs, signs=name != "fmin")


@pytest.mark.parametrize("layout", WRITEABLE_LAYOUTS)
def test_keys_and_broadcast_values(layout):
    ours, theirs = arrays((50, 7), "int64", layout)
    for key in (INDICES, INDICES.reshape(7, 29), INDICES[:0], np.array(3), np.arange(50) % 3 == 0):
        for values in (3, np.arange(1, 15, 2), np.arange(1, 15, 2, dtype="int8")):
            na.multiply.at(ours, na.asarray(key), values)
            np.multiply.at(theirs, key, values)
            assert_matches(ours, theirs)
    for key in (np.s_[2:9], np.s_[:, [1, 1]], ([4, 4], [0, 0])):
        na.bitwise_xor.at(ours, key, 5)
        np.bitwise_xor.at(theirs, key, 5)
        assert_matches(ours, theirs)


def test_the_values_and_the_indices_may_be_the_array():
    ours, theirs = both(np.array([3, 0, 0, 2, 1]))
    na.multiply.at(ours, ours, ours)
    np.multiply.at(theirs, theirs.copy(), theirs.copy())
    assert_matches(ours, theirs)


def test_a_refused_call_writes_nothing():
    x = na.ones(4)
    with pytest.raises(IndexError, match="index 4 is out of bounds"):
        na.multiply.at(x, na.asarray([0, 4]), 2)
    with pytest.raises(ValueError, match="broadcast"):
        na.multiply.at(x, na.asarray([0, 1]), na.zeros(3))
    with pytest.raises(ValueError, match="read-only"):
        na.multiply.at(na.broadcast_to(x, (2, 4)), na.asarray([0]), 2)
    assert x.tolist() == [1] * 4


def test_inside_a_fused_function():
    @na.fuse
    def scaled(x, indices):
        y = x + 1
        before = y * 2
        na.multiply.at(y, indices + 1, x[:2] + 3)
        return before, y - 1

    before, after = scaled(na.arange(3.0), na.asarray([1, 1]))
    assert (before.tolist(), after.tolist()) == ([2, 4, 6], [0, 1, 35])


def test_steps_that_need_another_dtype():
    ours, theirs = both(np.array([100, -7], "int8"))
    for name, value in [("multiply", 0.5), ("floor_divide", np.int16(300)), ("power", 2)]:
        getattr(na, name).at(ours, [0], value)
        getattr(np, name).at(theirs, [0], value)
        assert_matches(ours, theirs)
