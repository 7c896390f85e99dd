"""The eleven reductions, over dtypes, axes, layouts and sizes."""

import itertools

import numpy as np
import pytest

import numbarray as na

from ...helpers import (
    DTYPES,
    EDGES,
    LAYOUTS,
    WRITEABLE_LAYOUTS,
    arrays,
    assert_matches,
    both,
    kind,
    random_values,
    significant_strides,
    stored,
    whole_values,
    widen,
)

NAMES = ["sum", "prod", "min", "max", "mean", "var", "std", "any", "all", "argmin", "argmax"]
ULPS = {"mean": 2, "var": 8, "std": 8}
# Each dtype is summed, and each reduction meets every kind of number.
SUBJECTS = [("sum", dtype) for dtype in DTYPES] + [
    (name, dtype)
    for name, dtypes in {
        "prod": ["bool", "int8", "uint64", "float16", "float32", "complex64"],
        "max": ["bool", "int8", "uint64", "bfloat16", "float32", "complex64"],
        "min": ["bool", "uint16", "int64", "float16", "float64", "complex128"],
        "argmax": ["bool", "uint8", "int64", "float16", "float32", "complex128"],
        "argmin": ["bool", "int16", "uint32", "bfloat16", "float64", "complex64"],
        "mean": ["bool", "int32", "float16", "bfloat16", "float32", "complex128"],
        "var": ["int32", "float16", "float32", "complex128"],
        "std": ["bool", "bfloat16", "float64"],
        "any": ["bool", "int16", "float32", "complex64"],
        "all": ["bool", "uint64", "float16"],
    }.items()
    for dtype in dtypes
]


def check(name, a, x, axis=None, **options):
    """Compare with NumPy in double precision, on values whose sums are exact."""
    function = getattr(np, name)
    dtype = function(np.ones(1, "float16" if x.dtype == na.bfloat16 else x.dtype)).dtype
    if x.dtype == na.bfloat16 and dtype == np.float16:
        dtype = x.dtype
    if name in ULPS or (name in ("sum", "prod") and kind(x.dtype) in "fc"):
        x = x.astype(np.clongdouble if kind(x.dtype) == "c" else np.longdouble)
    expected = function(widen(x), axis=axis, **options)
    actual = getattr(na, name)(a, axis=axis, **options)
    assert_matches(actual, expected, dtype=dtype, ulps=ULPS.get(name, 0), signs=False)


def factors(shape, dtype, seed):
    """Mostly ones, so that a float product neither overflows nor rounds."""
    values = np.ones(shape, dtype)
    choices = {"c": [1j, -1, 2], "f": [-1, 2, 0.5], "i": [-1, 3], "u": [3, 5], "b": [0]}
    rng = np.random.default_rng(seed)
    values.flat[rng.choice(values.size, 12)] = rng.choice(choices[kind(dtype)], 12)
    return values


@pytest.mark.parametrize(("name", "dtype"), SUBJECTS)
def test_dtypes(device, name, dtype):
    is_exact = kind(dtype) in "iu" and name in ("sum", "min", "max", "argmin", "argmax")
    values = factors if name in ("prod", "all") else random_values if is_exact else whole_values
    a, x = arrays((37, 80), dtype, values=values)
    for axis in (None, 0, 1):
        check(name, a, x, axis)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shape", [(5, 6, 7), (3, 70, 68)])
def test_every_set_of_axes(device, shape, layout):
    a, x = arrays(shape, layout=layout, values=whole_values)
    for count in range(4):
        for axes in itertools.combinations(range(3), count):
            check("sum", a, x, axes)
            check("sum", a, x, tuple(axis - 3 for axis in reversed(axes)), keepdims=True)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", ["argmax", "max", "var"])
def test_layouts(device, name, layout):
    a, x = arrays((67, 132), layout=layout, values=whole_values)
    for axis, keepdims in itertools.product([None, 0, -1], [False, True]):
        check(name, a, x, axis, keepdims=keepdims)


@pytest.mark.parametrize("name", ["sum", "argmax"])
def test_lengths_around_vector_and_block_edges(device, name):
    for length, other in itertools.product(EDGES, [1, 3, 16, 65]):
        a, x = arrays((other, length), values=whole_values if name == "sum" else random_values)
        for axis in (None, 0, 1):
            check(name, a, x, axis)


@pytest.mark.parametrize(
    "shape",
    [(3_000_001,), (200_003, 16), (1_000_003, 3), (3, 1_000_003), (1531, 2052), (701, 803)],
)
@pytest.mark.parametrize("name", ["sum", "max", "argmax"])
def test_sizes_that_are_split_into_parts(device, name, shape):
    a, x = arrays(shape, values=whole_values if name == "sum" else random_values)
    for axis in (None, *range(len(shape))):
        assert_matches(getattr(a, name)(axis), getattr(x, name)(axis), signs=False)


@pytest.mark.parametrize("layout", ["rolled", "negative", "padded", "offset"])
def test_large_sums_of_other_layouts(device, layout):
    a, x = arrays((61, 130, 257), layout=layout, values=whole_values)
    for axis in (None, 1, (0, 2), (0, 1)):
        assert_matches(a.sum(axis), x.sum(axis), signs=False)


@pytest.mark.parametrize(("shape", "axis"), [((300_001, 3), 1), ((3, 300_001), 0), ((10**6,), 0)])
def test_large_variances(device, shape, axis):
    a, x = arrays(shape, values=whole_values)
    assert_matches(a.var(axis), x.var(axis, "float64"), dtype="float32", ulps=8)


def test_high_ranks(device):
    axes = np.random.default_rng(0).permutation(32)
    a, x = arrays((2,) * 12 + (1,) * 20, values=whole_values)
    a, x = a.transpose(axes), x.transpose(axes)
    check("sum", a, x, tuple(range(0, 32, 2)))
    check("argmax", a, x)


@pytest.mark.parametrize("size", [5, 1000, 2_000_003])
def test_the_first_nan_or_the_first_of_equals_wins(device, size):
    for first, value in itertools.product([0, 1, size // 2, size - 1], [np.nan, np.inf, 1]):
        values = np.zeros(size, np.float32)
        values[first :: max(size // 7, 1)] = value
        a = na.asarray(values)
        assert int(a.argmax()) == first
        assert_matches(a.max(), np.float32(value))


@pytest.mark.parametrize(
    ("name", "dtype"), [s for s in SUBJECTS if kind(s[1]) in "fc" and s[0] not in ("prod", "mean")]
)
def test_nan_and_infinities(device, name, dtype):
    values = whole_values((37, 80), dtype)
    values[3, 5] = values[3, 70] = values[30, 5] = np.nan
    values[7, 9] = values[8, 11] = values[20] = np.inf
    values[7, 40] = values[9, 50] = values[:, 60] = -np.inf
    for axis in (None, 0, 1):
        check(name, *both(values), axis)


@pytest.mark.parametrize(
    ("name", "dtype", "value"),
    [
        *((name, "float32", -np.inf) for name in ("max", "argmax")),
        *((name, "float64", np.inf) for name in ("min", "argmin")),
        ("argmax", "int64", -(2**63)),
        ("argmin", "uint32", 2**32 - 1),
        ("argmax", "bool", False),
    ],
)
def test_every_element_is_the_worst_possible(device, name, dtype, value):
    for axis in (None, 0, 1):
        check(name, *both(np.full((37, 80), value, dtype)), axis)


def test_any_and_all_see_a_single_element(device):
    for position in (0, 12345, 2_000_002):
        a = na.zeros(2_000_003, bool)
        assert not a.any()
        assert (~a).all()
        a[position] = True
        assert a.any()
        assert not (~a).all()


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", NAMES)
def test_empty_and_0d(device, name):
    dtype = "float64" if name in ("min", "argmin", "std") else "float32"
    cases = [((0,), None), ((0, 3), 0), ((0, 3), 1), ((0, 0), 1), ((), None), ((1, 1), 0)]
    for shape, axis in cases:
        a, x = arrays(shape, dtype)
        try:
            expected = getattr(np, name)(x, axis)
        except ValueError:
            with pytest.raises(ValueError, match=name):
                getattr(na, name)(a, axis)
        else:
            assert_matches(getattr(na, name)(a, axis), expected)


@pytest.mark.parametrize(
    ("name", "source", "dtype"),
    [
        ("sum", "int8", "int8"),
        ("sum", "float32", "float64"),
        ("sum", "float32", "int32"),
        ("sum", "int32", "bool"),
        ("mean", "int32", "float32"),
        ("mean", "int32", "int32"),
        ("var", "float32", "float64"),
    ],
)
def test_dtype_argument(device, name, source, dtype):
    a, x = both((whole_values((3, 80)) * 12.5).astype(source))
    expected = getattr(x, name)(1, dtype)
    assert_matches(getattr(a, name)(1, dtype), expected, ulps=ULPS.get(name, 0), signs=False)


@pytest.mark.parametrize("name", ["sum", "var", "argmax"])
@pytest.mark.parametrize("layout", WRITEABLE_LAYOUTS)
def test_out(device, name, layout):
    a, x = arrays((4, 5, 8), values=whole_values)
    base, view = stored((5, 8), "int64" if name == "argmax" else "float32", layout)
    ours, theirs = both(base)
    out = view(ours)
    assert getattr(na, name)(a, axis=0, out=out) is out
    view(theirs)[...] = getattr(x, name)(axis=0)
    assert_matches(ours, theirs, signs=False)


@pytest.mark.parametrize("name", ["sum", "prod", "mean", "var"])
def test_an_out_of_a_wider_dtype_gets_its_full_precision(device, name):
    a, x = arrays((3, 80))
    expected = getattr(x.astype("float64"), name)(1)
    assert_matches(getattr(a, name)(1, out=na.empty(3)), expected, ulps=64)


@pytest.mark.parametrize("name", ["sum", "max", "var"])
def test_out_may_overlap_the_input(device, name):
    a, x = arrays((256, 256), values=whole_values)
    getattr(a, name)(axis=0, out=a[:, 3])
    x[:, 3] = getattr(x.astype("float64"), name)(axis=0)
    assert_matches(a, x, ulps=ULPS.get(name, 0), signs=False)


@pytest.mark.parametrize("layout", ["C", "F", "rolled"])
def test_the_result_keeps_the_order_of_the_input(device, layout):
    a, x = arrays((5, 6, 7), layout=layout)
    for axis in range(3):
        assert significant_strides(a.sum(axis)) == significant_strides(x.sum(axis))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("ddof", [1, 0.5, 80, 81])
def test_degrees_of_freedom(device, ddof):
    a, x = arrays((3, 80), values=whole_values)
    check("var", a, x, 1, ddof=ddof)
    check("var", a, x, 1, correction=ddof)


@pytest.mark.parametrize(("shape", "axis"), [((4_000_000,), 0), ((10**6, 3), 0), ((3, 10**6), 1)])
def test_sums_do_not_drift(device, shape, axis):
    a, x = both(np.random.default_rng(0).random(shape, np.float32))
    assert_matches(a.sum(axis), x.sum(axis, "float64"), dtype="float32", ulps=4)
    assert_matches(a.mean(axis), x.mean(axis, "float64"), dtype="float32", ulps=4)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_16_bit_floats_accumulate_in_float32(device, dtype):
    a = na.ones((40_000, 4), dtype)
    assert_matches(a.sum(0), np.full(4, 40_000), dtype=dtype)
    assert_matches(a.mean(), 1, dtype=dtype)  # The sum is beyond float16.


def test_variance_survives_a_large_mean(device):
    a, x = both(random_values(100_000) + np.float32(10_000))
    assert_matches(a.var(), x.var(dtype="float64"), dtype="float32", atol=1e-4)


def test_the_same_call_gives_the_same_bits(device):
    a, _ = arrays((1531, 2052))
    for axis in (None, 0, 1):
        assert len({na.asnumpy(a.sum(axis)).tobytes() for _ in range(4)}) == 1


@pytest.mark.parametrize("length", [9, 17, 23, 24, 45])
def test_many_short_rows(device, length):
    a, x = arrays((70_001, length), values=whole_values)
    assert_matches(a.sum(1), x.sum(1), signs=False)
    assert_matches(a.argmax(1), x.argmax(1))


@pytest.mark.simulate
@pytest.mark.parametrize(
    ("name", "shape", "dtype", "layout", "axis"),
    [
        ("sum", (70,), "float32", "C", None),
        ("sum", (70,), "float32", "offset", None),
        ("sum", (70, 3), "float32", "C", 0),
        ("sum", (3, 4, 5), "float32", "strided", (0, 2)),
        ("sum", (4100, 3), "float32", "C", 0),
        ("argmax", (17_000,), "int64", "C", None),
        ("argmax", (5, 9), "float32", "F", None),
        ("max", (3, 24), "bfloat16", "C", 1),
        ("var", (3, 8), "complex128", "C", 1),
        ("any", (20, 2), "bool", "C", 0),
    ],
)
def test_each_class_of_reduction(device, name, shape, dtype, layout, axis):
    check(name, *arrays(shape, dtype, layout, values=whole_values), axis)


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
def test_rows_of_one_value_sum_as_well_as_in_pairs(device, dtype):
    for length in [200, 512, 5000]:
        expected = np.full(2, length * float(np.float32(0.1)))
        total = na.full((2, length), 0.1, "float32").sum(1, dtype)
        assert_matches(total, expected, dtype=dtype, ulps=4)


@pytest.mark.parametrize("name", ["argmax", "argmin"])
def test_the_first_of_equal_extremes_wins_wherever_they_lie(device, name):
    rng = np.random.default_rng(0)
    values = np.zeros((40, 1500), np.float32)
    for row, extreme in enumerate([1 if name == "argmax" else -1, np.nan] * 20):
        values[row, rng.integers(1500, size=3)] = extreme
    for x in [values, values.T.copy().T, np.repeat(values, 2, 1)[:, ::2]]:
        assert_matches(getattr(na.asarray(x), name)(1), getattr(x, name)(1))


@pytest.mark.parametrize("name", ["any", "all", "max", "min", "argmax", "argmin"])
@pytest.mark.parametrize("usual", [False, True])
def test_a_boolean_answer_that_is_known_early(device, name, usual):
    rng = np.random.default_rng(0)
    values = np.full((6, 40, 5000), usual)
    values.flat[rng.integers(values.size, size=300)] = not usual
    a = na.asarray(values)
    for key in np.s_[...], np.s_[:, ::2, :4097]:
        for axis in [None, 2] if name.startswith("arg") else [None, 2, (0, 2)]:
            assert_matches(getattr(a[key], name)(axis), getattr(values[key], name)(axis))
