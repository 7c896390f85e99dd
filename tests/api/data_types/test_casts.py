"""Conversions between dtypes."""

import numpy as np
import pytest

import numbarray as na
from numbarray.cpu._kernels import half

from ...helpers import (
    DTYPES,
    LAYOUTS,
    arrays,
    assert_matches,
    both,
    kind,
    random_values,
    run_python,
    significant_strides,
    special_values,
    widen,
)

EVERY_PATTERN = np.arange(2**16, dtype=np.uint16)


def near_ties(dtype, wide):
    """The midpoints between neighbours in a 16-bit format, and the `wide` floats beside them."""
    with np.errstate(all="ignore"):
        values = EVERY_PATTERN[:0x8000].view(dtype).astype(np.float64)
        values = values[np.isfinite(values)]
        values = np.append(values, 2 * values[-1] - values[-2])
        ties = ((values[:-1] + values[1:]) / 2).astype(wide)
    sizes = np.concatenate([ties, np.nextafter(ties, np.inf), np.nextafter(ties, 0)])
    return np.concatenate([sizes, -sizes, special_values(wide)])


@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")
@pytest.mark.parametrize("target", DTYPES)
@pytest.mark.parametrize("source", DTYPES)
def test_every_cast(device, source, target):
    values = np.concatenate([special_values(source), random_values(200, source)])
    if kind(source) in "fc" and kind(target) in "iu":  # What does not fit is unspecified.
        limits = np.iinfo(target)
        spread = np.linspace(float(limits.min), float(limits.max), 99).astype(source)
        values = np.concatenate([values, spread])
        real = values.real.astype(np.float64)
        values = values[(real >= limits.min) & (real < float(limits.max + 1))]
    expected = widen(values)
    if kind(source) == "c" and kind(target) not in "bc":
        expected = expected.real
    if target == "bfloat16":
        expected = expected.astype(np.float32)
    assert_matches(both(values)[0].astype(target), expected.astype(target), inputs=[values])


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
@pytest.mark.parametrize("wide", ["float32", "float64"])
def test_every_16_bit_float_survives_a_round_trip(device, dtype, wide):
    x, values = both(EVERY_PATTERN.view(dtype))
    assert_matches(x.astype(wide), values.astype(wide))
    assert_matches(x.astype(wide).astype(dtype), values)


@pytest.mark.parametrize(
    ("wide", "dtype"), [("float32", "float16"), ("float64", "float16"), ("float32", "bfloat16")]
)
def test_narrowing_rounds_once_with_ties_to_even(device, wide, dtype):
    x, values = both(near_ties(dtype, wide))
    assert_matches(x.astype(dtype), values.astype(dtype), inputs=[values])


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_nan_stays_nan_whatever_its_payload(device, dtype):
    bits = np.array([0x7F800001, 0x7FFFFFFF, 0xFFFFFFFF, 0xFF800001, 0x7FC00000], np.uint32)
    assert_matches(both(bits.view(np.float32))[0].astype(dtype), np.full(5, np.nan, dtype))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_casts_of_any_layout(device, layout):
    for shape in [(35,), (67, 131), (3, 20, 17), (), (0, 2)]:
        a, x = arrays(shape, layout=layout)
        assert_matches(a.astype("float16"), x.astype("float16"))
        assert_matches(a.astype("float64", order="C"), x.astype("float64"))


@pytest.mark.parametrize("order", "CFAK")
@pytest.mark.parametrize("layout", ["C", "F", "rolled", "negative"])
def test_order_and_copy(device, layout, order):
    a, x = arrays((3, 4, 5), layout=layout)
    expected = significant_strides(x.astype("float64", order))
    assert significant_strides(a.astype("float64", order)) == expected
    is_reused = x.astype(x.dtype, order, copy=False) is x
    assert (a.astype(a.dtype, order, copy=False) is a) == is_reused
    assert not na.shares_memory(a.astype(a.dtype, order), a)


@pytest.mark.simulate
@pytest.mark.parametrize(
    ("source", "target"), [("float32", "bfloat16"), ("int8", "float64"), ("complex64", "bool")]
)
def test_casts_that_change_the_item_size(device, source, target):
    a, x = arrays(19, source)
    assert_matches(na.astype(a, target), x.astype(target))


def test_software_float16_as_plain_python():
    patterns = EVERY_PATTERN[::7]
    widened = np.array([half.half_to_float(bits) for bits in patterns], np.float32)
    assert_matches(na.asarray(widened), patterns.view(np.float16).astype(np.float32))
    values = near_ties("float16", "float32")[::11]
    narrowed = np.array([half.float_to_half(value) for value in values], np.uint16)
    assert_matches(na.asarray(narrowed.view(np.float16)), values, dtype="float16")


def test_a_processor_without_extensions_gives_the_same_results():
    run_python(
        """
        import numpy as np, numbarray as na
        from tests.helpers import arrays, assert_matches, both, whole_values
        from tests.api.data_types.test_casts import EVERY_PATTERN, near_ties

        x, values = both(EVERY_PATTERN.view("float16"))
        assert_matches(x.astype("float32"), values.astype("float32"))
        x, values = both(near_ties("float16", "float32"))
        assert_matches(x.astype("float16"), values.astype("float16"))
        assert_matches(na.rint(x), np.rint(values))
        assert_matches(na.exp(x), np.exp(values.astype(float)), dtype="float32", ulps=4)
        x, values = arrays((37, 37), values=whole_values)
        assert_matches(x @ x.T.copy(), values @ values.T, signs=False)
        """,
        NUMBA_CPU_NAME="generic",
    )
