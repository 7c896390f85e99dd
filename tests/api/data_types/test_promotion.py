"""Result dtypes for mixed arrays, weak Python scalars, NumPy scalars, `dtype=` and `out=`."""

import itertools
import operator

import numpy as np
import pytest

import numbarray as na

from ...helpers import DTYPES, arrays, assert_matches, both, special_values, whole_values

NUMPY_DTYPES = [dtype for dtype in DTYPES if dtype != "bfloat16"]


def check(name, *operands, **options):
    """NumPy's result or its kind of exception. Its arrays are moved to the device for us."""
    ours = [both(x)[0] if isinstance(x, np.ndarray) else x for x in operands]
    try:
        expected = getattr(np, name)(*operands, **options)
    except (TypeError, ValueError, OverflowError) as error:
        family = next(f for f in (TypeError, ValueError, OverflowError) if isinstance(error, f))
        with pytest.raises(family):
            getattr(na, name)(*ours, **options)
        return
    for _ in range(2):  # The second call takes the memoised route.
        assert_matches(getattr(na, name)(*ours, **options), expected, ulps=2 * (name == "pow"))


def test_result_type_and_can_cast():
    for first, second in itertools.product(NUMPY_DTYPES, repeat=2):
        assert na.result_type(first, second) == np.result_type(first, second)
        for casting in ("no", "equiv", "safe", "same_kind", "unsafe"):
            assert na.can_cast(first, second, casting) == np.can_cast(first, second, casting)
    for dtype, scalar in itertools.product(NUMPY_DTYPES, [True, 1, 1.0, 1j, np.float32(1)]):
        assert na.result_type(dtype, scalar) == np.result_type(dtype, scalar)


@pytest.mark.parametrize("other", [*DTYPES, True, 1, 1.0, 1j], ids=repr)
def test_bfloat16_promotes_like_float16(other):
    like_float16 = np.result_type("float16", "float16" if other == "bfloat16" else other)
    expected = na.bfloat16 if like_float16 == np.float16 else like_float16
    assert na.result_type(na.bfloat16, other) == ("float32" if other == "float16" else expected)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        *(("bool", "int8"), ("int8", "uint8"), ("uint32", "int16"), ("int64", "uint64")),
        *(("int8", "float16"), ("int16", "float16"), ("int32", "float32"), ("float16", "float64")),
        *(("float64", "complex64"), ("uint8", "complex64")),
    ],
)
def test_mixed_dtypes(device, first, second):
    check("add", special_values(first)[:, None], special_values(second))


def test_the_two_16_bit_floats_meet_in_float32(device):
    (a, x), (b, y) = arrays(50, "float16"), arrays(50, "bfloat16", seed=1)
    assert_matches(a * b, x.astype("float32") * y.astype("float32"))


@pytest.mark.parametrize("name", ["equal", "less", "greater_equal"])
def test_int64_and_uint64_compare_exactly(device, name):
    signed, unsigned = np.meshgrid(special_values("int64"), special_values("uint64"))
    check(name, signed, unsigned)
    check(name, unsigned, signed)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint64", "float16", "float32", "complex64"])
def test_python_scalars_are_weak(device, dtype):
    values = whole_values(9, dtype)
    for scalar in [True, 3, -1, 300, 2**63, 2**70, 10**400, 0.1, 1e300, np.nan, 1 + 2j]:
        check("add", values, scalar)


def test_python_scalars_keep_bfloat16(device):
    a, x = arrays(9, "bfloat16")
    for scalar in (3, 0.1, 2**70):
        expected = x.astype("float32") * np.float32(na.bfloat16(float(scalar)))
        assert_matches(a * scalar, expected, dtype=na.bfloat16)


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
@pytest.mark.parametrize(
    "scalar", [np.True_, np.int8(-3), np.longlong(7), np.float16(0.1), np.float64(0.1)], ids=repr
)
def test_numpy_scalars_and_0d_host_arrays_are_strong(device, dtype, scalar):
    a, x = arrays(9, dtype)
    assert_matches(scalar - a, scalar - x)
    assert_matches(np.asarray(scalar) - a, scalar - x)
    assert_matches(na.asarray(scalar, device="cpu") - a, scalar - x)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint8", "uint64", "float32"])
@pytest.mark.parametrize("name", ["less", "equal"])
def test_comparisons_with_any_python_integer(device, name, dtype):
    for scalar in [1, -1, 255, 256, -129, 2**63, 2**64, -(2**70)]:
        check(name, special_values(dtype), scalar)


@pytest.mark.parametrize(
    "call",
    [
        *(("add", 1, 2), ("add", 1, 2.5), ("add", True, True), ("sqrt", 4), ("negative", 1j)),
        *(("less", 1, 2), ("less", 1, 2**70), ("equal", 2**70, 2**70 + 1), ("divide", 1, 2)),
        *(("add", np.float32(1), 2), ("add", [1, 2], 0.5), ("where", True, 1, 2.5)),
        *(("pow", 2, 3), ("pow", 2, -1), ("logical_and", 2, 0.0), ("abs", -3)),
    ],
    ids=repr,
)
def test_operands_that_are_not_arrays(device, call):
    check(*call)


@pytest.mark.parametrize("dtype", ["int8", "float32"])
def test_other_rules_for_scalars(device, dtype):
    values = whole_values(9, dtype)
    check("divide", values, 1000)
    check("logical_and", values, 1000)
    check("logical_or", values, 0.5)
    check("where", values, values, 2)
    check("where", values, 0.5, values)
    check("where", values, 1, 0)
    check("bitwise_left_shift", 1, values)


@pytest.mark.parametrize("dtype", ["bool", "int32", "float32"])
@pytest.mark.parametrize("exponent", [0, 1, 2, 3, -1, 0.5, 2.0, np.float64(2)], ids=repr)
def test_scalar_exponents(device, dtype, exponent):
    if exponent == 0.5 and np.lib.NumpyVersion(np.__version__) < "2.3.0":
        pytest.skip("this NumPy takes no square root for it, so -0.0 and -inf differ")
    check("pow", special_values(dtype, extremes=False), exponent)


@pytest.mark.parametrize(
    ("name", "source", "dtype"),
    [
        *(("add", "int8", "int64"), ("add", "float64", "float32"), ("add", "float32", "int32")),
        *(("add", "int8", "uint8"), ("divide", "int8", "float32"), ("divide", "int8", "int8")),
        *(("less", "int8", "bool"), ("less", "int8", "float64"), ("add", "complex64", "float32")),
        *(("logical_or", "int8", "bool"), ("logical_or", "bool", "float64")),
    ],
)
def test_dtype_argument(device, name, source, dtype):
    check(name, special_values(source), special_values(source)[::-1].copy(), dtype=dtype)


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
@pytest.mark.parametrize("scalar", [2, 300, 0.5])
def test_dtype_argument_with_weak_scalars(device, dtype, scalar):
    check("add", special_values("uint8"), scalar, dtype=dtype)
    check("pow", np.arange(5, dtype="uint8"), scalar, dtype=dtype)


@pytest.mark.parametrize(
    ("source", "target"),
    [("int8", "float32"), ("float64", "float16"), ("int64", "int8"), ("float32", "complex64")],
)
def test_out_receives_a_cast_of_the_result(device, source, target):
    (a, x), (out, expected) = arrays(9, source), arrays((2, 9), target)
    assert na.add(a, a, out=(out,)) is out
    assert_matches(out, np.add(x, x, out=expected))


@pytest.mark.parametrize("other", [0.5, 1j, np.float32(1), np.uint64(1)], ids=repr)
def test_an_unsafe_cast_in_place_is_refused(device, other):
    a, x = arrays(9, "int32")
    with pytest.raises(TypeError, match="int32"):
        operator.iadd(a, other)
    assert_matches(a, x)
