"""From arrays to Python's numbers, lists and text."""

import operator

import numpy as np
import pytest

import numbarray as na

from ...helpers import DTYPES, arrays, both


@pytest.mark.parametrize("dtype", DTYPES)
def test_item_and_tolist(device, dtype):
    a, x = arrays((2, 3), dtype, "F")
    assert a.tolist() == x.tolist()
    assert type(a[:1, :1].item()) is type(x.item(0))
    for index in [(4,), (-1,), (1, 2), ((1, 0),)]:
        assert a.item(*index) == x.item(*index)


@pytest.mark.parametrize("convert", [bool, int, float, complex, operator.index])
@pytest.mark.parametrize("value", [True, 0, -3, 2**63, 2.75, np.nan, np.inf, 1j, [1, 2], []])
def test_conversions(device, convert, value):
    a, x = both(value)
    try:
        expected = convert(x)
    except (TypeError, ValueError, OverflowError) as error:
        with pytest.raises(type(error)):
            convert(a)
    else:
        assert repr(convert(a)) == repr(expected)


def test_a_0d_result_formats_and_rounds_like_a_scalar(device):
    total = na.asarray([1.25, 1.5]).sum()
    assert f"{total} {total:.1f} {total:>6}" == "2.75 2.8   2.75"
    assert repr(round(total)) == "3"
    assert float(round(total, 1)) == 2.8


def test_arrays_are_not_hashable(device):
    with pytest.raises(TypeError, match="unhashable"):
        hash(na.asarray([1]))


@pytest.mark.parametrize("dtype", ["bool", "int64", "uint8", "float32", "float64", "complex128"])
@pytest.mark.parametrize("shape", [(), (0,), (2, 0), (5,), (30,), (2, 3), (2000,), (7, 2, 300)])
def test_text_is_that_of_numpy(device, shape, dtype):
    a, x = arrays(shape, dtype)
    assert str(a) == str(x)
    if device == "cpu":
        assert repr(a) == repr(x)
    else:
        assert repr(a).split() == f"{repr(x)[:-1]}, device='{a.device}')".split()


def test_print_options_apply(device):
    a, x = arrays((20, 20))
    with np.printoptions(precision=2, threshold=10, edgeitems=1):
        assert str(a) == str(x)


def test_bfloat16_is_named(device):
    assert repr(na.asarray([1.5], na.bfloat16)).startswith("array([1.5], dtype=bfloat16")


def test_printing_a_huge_view_reads_only_its_ends(device):
    a, x = both(np.arange(3.0))
    shape = (10**6, 10**6, 3)
    assert str(na.broadcast_to(a, shape)) == str(np.broadcast_to(x, shape))
