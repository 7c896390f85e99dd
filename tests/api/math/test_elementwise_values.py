"""Every elementwise function on every dtype: NumPy's values and dtype, or its refusal."""

import numpy as np
import pytest

import numbarray as na
from numbarray._scalar.table import OPERATIONS

from ...helpers import (
    COMPLEXES,
    DTYPES,
    INEXACT,
    INEXACT_IF_COMPLEX,
    assert_matches,
    both,
    kind,
    random_values,
    special_values,
    widen,
)

STANDARD = """
    abs acos acosh add asin asinh atan atan2 atanh bitwise_and bitwise_invert bitwise_left_shift
    bitwise_or bitwise_right_shift bitwise_xor ceil clip conj copysign cos cosh divide equal exp
    expm1 floor floor_divide greater greater_equal hypot imag isfinite isinf isnan less less_equal
    log log10 log1p log2 logaddexp logical_and logical_not logical_or logical_xor maximum minimum
    multiply negative nextafter not_equal positive pow real reciprocal remainder round sign signbit
    sin sinh sqrt square subtract tan tanh trunc
"""
# What overflows or underflows on the way depends on whether a processor fuses multiply and add.
MODERATE_IF_COMPLEX = {"reciprocal", "square", "sign", "expm1"}
ARITY = {name: operation.arity for name, operation in OPERATIONS.items()} | {"round": 1}


def test_the_standard_has_no_function_that_is_left_out():
    assert len(STANDARD.split()) == 67
    assert set(STANDARD.split()) <= set(ARITY) <= set(na.__all__)


def operands_for(name, dtype):
    """Every combination of special values, then random ones of three scales."""
    arity = ARITY[name]
    moderate = arity == 3 or (kind(dtype) == "c" and (arity == 2 or name in MODERATE_IF_COMPLEX))
    special = special_values(dtype, extremes=not moderate)
    if arity == 3 and kind(dtype) == "c":
        special = special[::7]
    operands = []
    for seed, grid in enumerate(np.meshgrid(*[special] * arity)):
        samples = [random_values(333, dtype, seed)]
        if kind(dtype) == "f" or (kind(dtype) == "c" and arity == 1):
            samples += [(widen(samples[0]) * scale).astype(dtype) for scale in (1e-3, 30)]
        operands.append(np.concatenate([grid.ravel(), *samples]))
    if name == "pow" and kind(dtype) == "i":
        operands[1] &= np.iinfo(dtype).max
    if name == "pow" and kind(dtype) == "c":  # C libraries disagree about the others.
        return [operand[np.isfinite(operands).all(axis=0)] for operand in operands]
    return operands


def precise(values):
    return widen(values).astype(np.clongdouble if kind(values.dtype) == "c" else np.longdouble)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", sorted(ARITY))
def test_function(device, name, dtype):
    ours, theirs = getattr(na, name), getattr(np, name)
    operands = operands_for(name, dtype)
    arrays = [both(operand)[0] for operand in operands]
    is_bfloat = dtype == "bfloat16"
    try:
        result = theirs(*[np.ones(1, "float16" if is_bfloat else dtype)] * len(operands)).dtype
    except TypeError:
        with pytest.raises(TypeError, match=dtype):
            ours(*arrays)
        return
    if is_bfloat and result == np.float16:
        result = np.dtype(dtype)

    is_complex, ulps, atol = kind(dtype) == "c", 0, 0
    if kind(result) in "fc" and (name in INEXACT or (is_complex and name in INEXACT_IF_COMPLEX)):
        exact = [x if is_complex else x.astype(result) for x in operands]
        expected = theirs(*map(precise, exact))
        ulps = 1 if result.itemsize == 2 else 8 if is_complex else 4
    else:
        expected = theirs(*(operands if name == "nextafter" else map(widen, operands)))

    signs = name not in ("maximum", "minimum", "clip")
    if name == "reciprocal" and kind(result) in "iu":
        expected[operands[0] == 0] = 0
    elif name == "nextafter":  # C returns the second of equals, and NumPy's float16 the first.
        expected = np.where(operands[0] == operands[1], operands[1], expected)
    elif name.startswith("logaddexp"):  # Near zero, the result is the difference of larger terms.
        atol = 2 * np.finfo("float64" if result == np.float64 else "float32").eps * (expected < 1)
    elif name == "clip" and is_complex:  # NumPy's own overlooks some NaNs in the limits.
        expected = np.minimum(np.maximum(*operands[:2]), operands[2])
    elif name == "log1p" and is_complex:  # NumPy's adds the one, and so loses small numbers.
        z = precise(operands[0])
        is_small = (z != 0) & (abs(z) < 0.01)
        expected[is_small] = -sum((-z[is_small]) ** n / n for n in range(12, 0, -1))
        signs = ~is_small
    elif name == "expm1" and is_complex:  # The standard's special cases, which NumPy lacks.
        z = precise(operands[0])
        expected = np.where(np.isfinite(z.real), expected, np.exp(z) - 1)
        expected.real[z.imag == 0] = np.expm1(z.real[z.imag == 0]) + 0.0
        expected.imag[z.imag == 0] = z.imag[z.imag == 0]
    elif name == "acosh" and is_complex:  # The standard's special case, which NumPy 2.2 lacks.
        expected.imag[(operands[0].real == 0) & np.isnan(operands[0].imag)] = np.pi / 2
    elif name == "pow" and is_complex:  # The logarithm's error is multiplied by the exponent.
        ulps, signs = 64, False
    actual = ours(*arrays)
    if is_complex and name in INEXACT:
        expected, signs = free_unspecified_signs(na.asnumpy(actual), expected, operands, signs)
    assert_matches(
        actual, expected, dtype=result, ulps=ulps, atol=atol, signs=signs, inputs=operands
    )


def free_unspecified_signs(actual, expected, operands, signs):
    """C99 leaves open the sign of some infinities beside a NaN, and of zeros from non-numbers."""
    for part, other in ((np.real, np.imag), (np.imag, np.real)):
        free = np.isinf(part(expected)) & np.isnan(other(expected))
        part(expected)[free] = np.copysign(np.inf, part(actual)[free])
    return expected, signs & np.isfinite(operands).all(axis=0)


@pytest.mark.parametrize("name", sorted(name for name in INEXACT if ARITY[name] == 1))
def test_float32_is_within_4_ulp_over_its_whole_range(device, name):
    everywhere = np.arange(0, 2**32, 21473, dtype=np.uint32).view(np.float32)
    x, values = both(np.concatenate([everywhere, np.linspace(-4, 4, 10**5, dtype=np.float32)]))
    expected = getattr(np, name)(values.astype(np.float64))
    assert_matches(getattr(na, name)(x), expected, dtype="float32", ulps=4, inputs=[values])


@pytest.mark.parametrize("name", ["exp", "expm1", "log", "log1p", "tanh", "sin", "cos"])
def test_float64_is_within_4_ulp_over_its_whole_range(device, name):
    everywhere = random_values(50_000, "uint64").view(np.float64)
    spans = [np.linspace(-limit, limit, 20_000) for limit in (2, 750)]
    x, values = both(np.concatenate([everywhere, *spans]))
    expected = getattr(np, name)(precise(values))
    assert_matches(getattr(na, name)(x), expected, dtype="float64", ulps=4, inputs=[values])


@pytest.mark.parametrize("dtype", COMPLEXES)
def test_small_whole_powers_of_complex_numbers_are_exact(device, dtype):
    x, values = both(np.array([1j, 1 + 1j, 2 - 3j], dtype))
    for exponent in (0, 1, 2, 3, 5):
        assert_matches(x**exponent, values**exponent, signs=False)


@pytest.mark.parametrize("dtype", ["int32", "float32", "float64", "complex128"])
@pytest.mark.parametrize("decimals", [-2, 1, 3])
def test_round_to_decimals(device, dtype, decimals):
    x, values = both((random_values(200, "float64") * 1000).astype(dtype))
    assert_matches(na.round(x, decimals), np.round(values, decimals), signs=False)


@pytest.mark.parametrize(
    "limits", [(None, 3), (-3, None), (-3, 3), (3, -3), (-1000, 1000), (0.5, 2), (None, None)]
)
def test_clip_to_scalars(device, limits):
    x, values = both(special_values("int8"))
    result = na.clip(x, *limits)
    assert_matches(result, np.clip(values, *limits))
    assert not na.shares_memory(result, x)


@pytest.mark.parametrize(
    "alias",
    [
        *("absolute", "arccos", "arccosh", "arcsin", "arcsinh", "arctan", "arctan2", "arctanh"),
        *("bitwise_not", "conjugate", "invert", "left_shift", "mod", "power", "right_shift"),
        "true_divide",
    ],
)
def test_numpy_spellings(alias):
    assert getattr(np, getattr(na, alias).__name__) is getattr(np, alias)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_a_cube_is_as_accurate_as_a_power(device, dtype):
    x = np.concatenate([special_values(dtype), random_values(2000, dtype)])
    assert_matches(na.asarray(x) ** 3, x.astype(np.longdouble) ** 3, dtype=dtype, ulps=0.6)
