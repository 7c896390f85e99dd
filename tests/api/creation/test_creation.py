"""Making arrays from shapes, ranges and host data."""

import array
import collections

import numpy as np
import pytest

import numbarray as na

from ...helpers import DTYPES, LAYOUTS, arrays, assert_matches, significant_strides, stored


@pytest.mark.parametrize("dtype", [*DTYPES, None, int, float, complex, bool])
def test_constants(device, dtype):
    for shape in [(), 0, 5, np.int8(3), (2, 0), [3, np.uint64(4)], np.array([2, 2]), (1,) * 32]:
        assert_matches(na.ones(shape, dtype), np.ones(shape, dtype))
        assert_matches(na.zeros(shape, dtype), np.zeros(shape, dtype))
        assert_matches(na.full(shape, 3, dtype), np.full(shape, 3, dtype))
        assert na.empty(shape, dtype).shape == np.empty(shape).shape
    assert na.ones((3, 4), dtype, order="F").strides == np.ones((3, 4), dtype, order="F").strides


@pytest.mark.parametrize(
    ("value", "dtype"),
    [
        *((True, None), (2**63, None), (-0.0, None), (1j, None), (np.float16(2), None)),
        *((2.7, "int32"), (1e300, "float32"), ([1, 2, 3], None), (np.int64(300), "uint8")),
    ],
)
def test_full(device, value, dtype):
    assert_matches(na.full((2, 3), value, dtype), np.full((2, 3), value, dtype))


@pytest.mark.parametrize("layout", ["C", "F", "rolled", "negative"])
@pytest.mark.parametrize(
    "options",
    [{}, {"dtype": "int8"}, {"order": "C"}, {"order": "F"}, {"order": "A"}, {"shape": (2, 3)}],
    ids=repr,
)
def test_like(device, layout, options):
    a, x = arrays((3, 4, 5), layout=layout)
    assert na.empty_like(a, **options).strides == np.empty_like(x, **options).strides
    assert_matches(na.zeros_like(a, **options), np.zeros_like(x, **options))
    assert_matches(na.ones_like(a, **options), np.ones_like(x, **options))
    assert_matches(na.full_like(a, 2.5, **options), np.full_like(x, 2.5, **options))


@pytest.mark.parametrize(
    "arguments",
    [
        *((0,), (1,), (2,), (2049,), (-3,), (5, 1), (2, 20, 3), (10, -10, -3), (0.5, 4)),
        *((0, 1, 0.1), (1, 1.3, 0.1), (5.0,), (1, 0, -0.3), (2**62, 2**62 + 5), (0, 1, np.inf)),
        *((np.int8(5),), (np.float32(5),), (np.uint32(4),), (2**63 - 2, 2**63 + 3), (True,)),
    ],
    ids=repr,
)
def test_arange(device, arguments):
    assert_matches(na.arange(*arguments), np.arange(*arguments), ulps=1)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "float16", "float32", "complex64"])
@pytest.mark.parametrize("arguments", [(100,), (100, 3, -7), (0.5, 9, 1.5)], ids=repr)
def test_arange_of_a_dtype(device, arguments, dtype):
    assert_matches(na.arange(*arguments, dtype=dtype), np.arange(*arguments, dtype=dtype))


@pytest.mark.simulate
def test_arange_and_eye_run_on_the_device(device):
    assert_matches(na.arange(3, 40, 2), np.arange(3, 40, 2))
    assert_matches(na.eye(3), np.eye(3))


def test_a_long_arange(device):
    assert_matches(na.arange(3_000_001), np.arange(3_000_001))


@pytest.mark.parametrize(
    "arguments",
    [(0, 1), (2, -3, 7), (0, 1, 0), (4, 9, 1), (1, 1, 3), (0, 1j, 5), (np.float32(0), 1, 9)],
    ids=repr,
)
@pytest.mark.parametrize("endpoint", [True, False])
def test_linspace(device, arguments, endpoint):
    expected = np.linspace(*arguments, endpoint=endpoint)
    assert_matches(na.linspace(*arguments, endpoint=endpoint), expected)


@pytest.mark.parametrize("dtype", ["int32", "float32"])
def test_linspace_of_a_dtype(device, dtype):
    assert_matches(na.linspace(-5, 5, 8, dtype=dtype), np.linspace(-5, 5, 8, dtype=dtype))


@pytest.mark.parametrize("shape", [(0,), (1,), (4,), (3, 5), (5, 3), (3, 0)])
def test_eye(device, shape):
    for k in (-9, -2, 0, 1, 4, 9):
        assert_matches(na.eye(*shape, k=k, dtype="int8"), np.eye(*shape, k=k, dtype="int8"))


@pytest.mark.parametrize(
    "source",
    [
        *(True, 3, 2**63, 2.5, 1j, np.float16(2), [], [[], []], [1, 2.5], ((1, 2), (3, 4))),
        *(range(3), [np.int8(1), np.uint8(2)], [np.ones(2, "float32")] * 2),
        *(array.array("h", [1, 2]), bytearray(b"ab"), collections.deque([1, 2])),
    ],
    ids=repr,
)
def test_asarray_of_python_values(device, source):
    result = na.asarray(source)
    assert result.device == device
    assert_matches(result, np.asarray(source))
    assert_matches(na.asarray(source, "complex128"), np.asarray(source, "complex128"))


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_asarray_of_integers_beyond_64_bits(device, dtype):
    assert_matches(na.asarray([2**70, 1], dtype), np.array([2.0**70, 1], dtype))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_asarray_of_any_numpy_layout(device, layout):
    base, view = stored((3, 4, 5), layout=layout)
    assert_matches(na.asarray(view(base)), view(base))
    for order in "CF":
        expected = significant_strides(np.asarray(view(base), order=order))
        assert significant_strides(na.asarray(view(base), order=order)) == expected


def test_asarray_of_unusual_numpy_memory(device):
    values = np.arange(6.0)
    records = np.zeros(6, [("flag", "u1"), ("value", "f8")])
    records["value"] = values
    read_only = np.frombuffer(values.tobytes())
    for source in (values.astype(">f8"), records["value"], read_only):
        assert_matches(na.asarray(source) + 1, values + 1)
        assert_matches(na.asarray(source, ">f4"), values.astype("float32"))


def test_a_list_that_mixes_numbers_and_arrays_stays_on_their_device(device):
    one = na.ones(())
    with na.default_device("cpu"):
        mixed = na.asarray([[0, one], [2, 3]])
    assert mixed.device == device
    assert_matches(mixed, np.array([[0.0, 1], [2, 3]]))


def test_asarray_of_lists_of_arrays(device):
    (a, x), (b, y) = arrays(3), arrays(3, "float64", seed=1)
    assert_matches(na.asarray([a, b]), np.asarray([x, y]))
    assert_matches(na.asarray([[a[0], 1.0], [2.0, b[1]]]), np.asarray([[x[0], 1.0], [2.0, y[1]]]))
    assert_matches(na.asarray([1.0, a[0]]), np.asarray([1.0, x[0]]))


def test_the_copy_argument(device):
    a = na.ones(3)
    assert na.asarray(a) is na.asarray(a, "float64", copy=False) is a
    assert not na.shares_memory(na.asarray(a, copy=True), a)
    for source, options in [(a, {"dtype": "int8"}), ([1], {}), (na.eye(2), {"order": "F"})]:
        with pytest.raises(ValueError, match="copy=False"):
            na.asarray(source, copy=False, **options)


def test_array_never_shares_with_numpy(device):
    source = np.ones(3)
    result = na.array(source)
    source[:] = 0
    assert result.tolist() == [1, 1, 1]
