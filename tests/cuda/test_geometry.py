"""The arithmetic that turns an element's number into addresses."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import numbarray as na
from numbarray.backends import Loop
from numbarray.cuda._geometry import divisors, needs_wide_indices

from ..helpers import arrays, assert_matches


@pytest.mark.parametrize("bits", [32, 64])
@settings(derandomize=True, max_examples=300, deadline=None)
@given(data=st.data())
def test_division_by_multiplication_is_exact(bits, data):
    largest = 2 ** (bits - 1) - 1
    extent = data.draw(st.integers(1, largest))
    ((_, factor, shift),) = divisors((extent,), wide=bits == 64)
    assert factor < 2**bits
    last_multiple = largest - largest % extent
    for number in (data.draw(st.integers(0, largest)), largest, last_multiple, last_multiple - 1):
        assert (2 * number * factor) >> bits >> shift == number // extent


def test_wide_indices_follow_counts_and_offsets():
    assert not needs_wide_indices(Loop((2**26,), ((4,),)))
    assert needs_wide_indices(Loop((2**31,), ((0,),)))
    assert needs_wide_indices(Loop((2,), ((4,), (-(2**31),))))


def test_a_huge_stencil_is_cut_into_launches_with_narrow_indices():
    pytest.importorskip("numba_cuda")
    from . import offline

    def stencil():
        a = na.empty((40_000, 32_000), na.float32)
        return a[1:, 1:] + a[:-1, :-1]

    assert {spec.wide for spec in offline.specs_of(stencil)} == {False}


@pytest.mark.simulate
@pytest.mark.parametrize("layout", ["C", "padded", "strided"])
def test_a_loop_that_is_cut_gives_each_element_once(device, monkeypatch, layout):
    """Plans are remembered by shape, so this is one that no other test has."""
    monkeypatch.setattr("numbarray.cuda._geometry.NARROW_LIMIT", 2500)
    (a, x), (b, y) = arrays((211, 6), layout=layout), arrays(6, seed=1)

    def step(a, b):
        a += b
        return a[::-1] * 2 - a

    compiled = na.jit(step)
    for function in (step, compiled, compiled):
        assert_matches(function(a, b), step(x, y))
    assert_matches(a, x)
