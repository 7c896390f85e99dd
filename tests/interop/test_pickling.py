"""Pickles keep the dtype, order and device, and those of every format stay readable."""

import copy
import pickle
import pickletools
from pathlib import Path

import numpy as np
import pytest

import numbarray as na

from ..helpers import DTYPES, LAYOUTS, arrays, assert_matches, significant_strides
from ..hosting import on_device, place  # noqa: F401

pytestmark = pytest.mark.usefixtures("device")

# Written by the release that brought in its format. Never write it again: add another.
FORMAT_1 = Path(__file__).parent.parent / "release" / "format_1.pickle"


def round_trip(value, protocol=pickle.HIGHEST_PROTOCOL):
    return pickle.loads(pickle.dumps(value, protocol))


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype_and_protocol(dtype):
    for shape in ((), (0, 2), (2, 3)):
        x, host = arrays(shape, dtype)
        for protocol in range(pickle.HIGHEST_PROTOCOL + 1):
            assert_matches(round_trip(x, protocol), host)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("duplicate", [round_trip, copy.deepcopy])
def test_a_copy_keeps_order_and_device_and_is_its_own(place, layout, duplicate):  # noqa: F811
    x, host = arrays((2, 3, 4), "float32", layout)
    with na.default_device("cpu"), on_device():
        result = duplicate(x)
    assert result.device == place
    assert significant_strides(result) == significant_strides(x.copy("K"))
    assert_matches(result, host)
    result[...] = 0
    assert_matches(x, host)


def test_only_a_views_own_elements_are_stored():
    assert len(pickle.dumps(na.zeros(10**6)[:4])) < 1000
    assert len(pickle.dumps(na.zeros(10**6)[:: 10**5])) < 1000


def test_buffers_can_travel_out_of_band():
    x, buffers = na.ones(1000), []
    content = pickle.dumps(x, 5, buffer_callback=buffers.append)
    result = pickle.loads(content, buffers=buffers)
    x += 1
    assert len(content) < 200
    assert_matches(result, np.ones(1000))


def test_a_pickle_names_one_function_in_the_package_itself():
    steps = pickletools.genops(pickle.dumps(na.ones(2, na.bfloat16), 3))
    assert [name for op, name, _ in steps if op.name == "GLOBAL"] == ["numbarray _unpickle_array"]


def test_format_1_is_still_read():
    stored = pickle.loads(FORMAT_1.read_bytes())
    values = np.arange(24).reshape(2, 3, 4)
    for dtype in DTYPES:
        assert stored[dtype].device == "cpu"
        assert_matches(stored[dtype], values[0], dtype=dtype)
    assert_matches(stored["permuted"], values.transpose(1, 2, 0))
    assert stored["permuted"].strides == values.transpose(1, 2, 0).strides
    assert_matches(stored["scalar"], 2.5)
    assert stored["generator"].integers(1000, size=4).tolist() == stored["next integers"]


def with_field(number, value):
    """Unpickle an array after changing one of the values that its pickle holds."""
    function, fields = na.arange(3.0).__reduce_ex__(4)
    return function(*fields[:number], value, *fields[number + 1 :])


@pytest.mark.parametrize("name", ["cuda:99", "uninstalled:0"])
def test_an_array_of_an_absent_device_comes_to_the_cpu(name):
    with pytest.warns(na.HostFallbackWarning, match=f"from {name} is unpickled onto the cpu"):
        result = with_field(4, name)
    assert result.device == "cpu"
    assert_matches(result, np.arange(3.0))


def test_a_newer_or_damaged_pickle_is_refused():
    with pytest.raises(pickle.UnpicklingError, match=r"format 2.*upgrade"):
        with_field(0, 2)
    with pytest.raises(pickle.UnpicklingError, match="needs 24 bytes, but has 3"):
        with_field(5, b"abc")
