"""The arithmetic that turns an element's number into addresses."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from numbarray.backends import Loop
from numbarray.cuda._geometry import divisors, needs_wide_indices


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
