"""Where NumPy gives a scalar, our 0-d array must not change what a script computes."""

import math
from collections import deque

import numpy as np
import pytest

import numbarray as na

from ...helpers import assert_matches


@pytest.mark.parametrize(
    "start", ["v[0]", "v.sum()", "v @ v", "v.max() * 2", "-v[1]", "xp.take(v, 1)", "v.std()"]
)
def test_an_in_place_operator_gives_a_new_value(device, start):
    histories = []
    for xp in (na, np):
        total, history = eval(start, {"xp": xp, "v": xp.asarray([3, 1])}), []
        for step in [1, 1, 0.5, xp.asarray([1.0, 2.0])]:
            history.append(total)
            total += step
        histories.append([*history, total])
    for ours, theirs in zip(*histories, strict=True):
        assert_matches(ours, theirs)


def test_a_true_0d_array_is_still_changed_in_place(device):
    vector = na.zeros(2)
    for array in [na.zeros(()), na.array(vector.sum()), vector[1, ...]]:
        alias = array
        alias += 1
        assert alias is array
        assert float(array) == 1
    assert vector.tolist() == [0, 1]


def test_an_integer_result_repeats_a_list(device):
    count = na.asarray([0, 2]).max() + 1
    assert [None] * count == count * [None] == [None, None, None]


def test_a_single_random_number_does_not_widen_an_array(device):
    rng, floats = na.random.default_rng(0), na.ones(2, "float32")
    for number in [
        rng.random(),
        rng.uniform(),
        rng.normal(),
        na.random.randn(),
        na.random.randint(5),
    ]:
        assert (floats * number).dtype == na.float32
    assert rng.random(()).shape == ()


def test_results_gather_into_arrays(device):
    halves = na.asarray([1, 2], na.bfloat16)
    assert_matches(na.array([halves.max(), halves[0]]), np.array([2, 1], na.bfloat16))
    recent = deque([halves, halves])
    with na.default_device("cpu"):
        assert na.asarray(recent).device == device


def test_a_requested_float_dtype_allows_negative_integer_powers(device):
    assert na.power(2, na.asarray([-1, -2]), dtype=float).tolist() == [0.5, 0.25]


def test_bytes_are_the_elements_own(device):
    assert bytes(na.asarray([1, 2], "int16")) == b"\1\0\2\0"


def test_what_would_be_lost_is_refused(device):
    with pytest.raises(TypeError, match="mask"):
        na.asarray(np.ma.array([1.0, 1e9], mask=[False, True]))
    with pytest.raises(ValueError, match="too big"):
        na.repeat(na.ones(4), [2**62] * 3 + [2**62 + 3])
    with pytest.raises(ValueError, match="read-only"):
        na.gcd.at(na.broadcast_to(na.asarray(4), (2,)), [0], 2)


def test_math_rounds_a_result_without_losing_digits(device):
    large, fraction = na.asarray([2**62 + 1])[0], na.asarray([-2.5])[0]
    for function in (math.trunc, math.floor, math.ceil):
        assert (function(large), function(fraction)) == (2**62 + 1, function(-2.5))
