"""Views whose elements overlap."""

import pytest

import numbarray as na

from ...statements import assert_as_numpy, assert_refused, lines, refusals

EXACT = """
    xp.lib.stride_tricks.sliding_window_view(v[::-1], 3)
    xp.lib.stride_tricks.sliding_window_view(a, (2, 3)).sum((-1, -2))
    xp.lib.stride_tricks.sliding_window_view(t, (2, 2), (-1, 2))
    xp.lib.stride_tricks.sliding_window_view(v, 3).flags.writeable
    xp.lib.stride_tricks.sliding_window_view(v, 3, writeable=True)[1, 1] = 9
    xp.lib.stride_tricks.as_strided(v, (3, 3), (16, 8))
    xp.lib.stride_tricks.as_strided(v[4:5], (2, 3), (-32, 8))
    xp.lib.stride_tricks.as_strided(a, (2, 6)), xp.lib.stride_tricks.as_strided(a.T, (2, 2))
    xp.lib.stride_tricks.as_strided(a, (3,), (40,))[...] = 9
    xp.lib.stride_tricks.as_strided(a, writeable=False).flags.writeable
"""
REFUSED = refusals(
    ValueError="""
        xp.lib.stride_tricks.sliding_window_view(v, 8)
        xp.lib.stride_tricks.sliding_window_view(v, -1)
        xp.lib.stride_tricks.sliding_window_view(a, 2)
        xp.lib.stride_tricks.as_strided(v, (2, 2), (8,))
    """
)


@pytest.mark.parametrize("source", lines(EXACT))
def test_as_numpy(device, source):
    assert_as_numpy(source, device)


@pytest.mark.parametrize(("source", "error"), REFUSED)
def test_what_numpy_refuses(device, source, error):
    assert_refused(source, error, device)


@pytest.mark.parametrize(
    ("shape", "strides", "problem"),
    [
        ((7,), (8,), "outside"),
        ((3,), (-8,), "outside"),
        ((2,), (2**62,), "outside"),
        ((2,), (4,), "aligned"),
    ],
)
def test_as_strided_stays_in_its_buffer(device, shape, strides, problem):
    x = na.arange(7.0)[1:]
    assert na.as_strided(x, (6,), (8,)).tolist() == [1, 2, 3, 4, 5, 6]
    with pytest.raises(ValueError, match=problem):
        na.as_strided(x, shape, strides)


def test_a_read_only_array_stays_so(device):
    x = na.broadcast_to(na.ones(3), 3)
    assert not na.as_strided(x).flags.writeable
    assert not na.sliding_window_view(x, 2, writeable=True).flags.writeable
