"""The contract of needle's backend modules."""

import copy
import pickle
import sys
import types

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import numbarray as na

from .. import numpy_backend
from ..helpers import assert_matches, random_values, run_python, special_values, whole_values

SIZE = 120
# Shape, strides and offset, over SIZE elements.
LAYOUTS = {
    "compact": ((4, 5, 6), (30, 6, 1), 0),
    "permuted": ((6, np.int64(4), 5), (np.int64(1), 30, 6), np.int64(0)),
    "sliced": ([2, 3], [60, 2], 7),
    "negative": ((4, 6), (-30, -1), SIZE - 1),
    "zero": ((3, 4, 2), (0, 5, 0), 11),
    "overlapping": ((5, 4), (-1, 2), 4),
    "unused stride": ((1, 3), (10**30, 1), SIZE - 3),
    "0-d": ((), (), SIZE - 1),
    "empty": ((3, 0), (50, 1), SIZE + 5),
}
BINARY = {
    "add": np.add,
    "mul": np.multiply,
    "div": np.divide,
    "maximum": np.maximum,
    "eq": np.equal,
    "ge": np.greater_equal,
}


def backend_on(name):
    if name in ("cpu", "cuda", "cuda:0"):
        return getattr(na.needle, name.partition(":")[0])
    array_type = type("Array", (na.needle.cuda.Array,), {"_device_name": name})
    return types.SimpleNamespace(**vars(na.needle.cuda) | {"Array": array_type})


@pytest.fixture
def backend(device):
    return backend_on(device)


def holding(backend, values):
    array = backend.Array(np.size(values))
    backend.from_numpy(values, array)
    return array


def elements(backend, array):
    return backend.to_numpy(array, (array.size,), (1,), 0)


def assert_holds(backend, array, expected, **tolerance):
    found = na.asarray(elements(backend, array), device="cpu")
    assert_matches(found, np.ravel(expected), dtype="float32", **tolerance)


def positions(shape, strides, offset):
    """The element that a layout names at each index."""
    found = np.empty(shape, int)
    for index in np.ndindex(*shape):
        found[index] = offset + sum(i * stride for i, stride in zip(index, strides, strict=True))
    return found


def test_the_modules_describe_themselves():
    cpu, cuda = na.needle.cpu, na.needle.cuda
    assert (cpu.__device_name__, cpu.__tile_size__) == ("cpu", 8)
    assert (cuda.__device_name__, cuda.__tile_size__) == ("cuda", 4)
    names = [{name for name in vars(module) if name[0] != "_"} for module in (cpu, cuda)]
    assert len(names[0]) == 27
    assert names[1] == names[0] - {"matmul_tiled"}


@pytest.mark.parametrize("size", [0, 1, np.int64(1001)])
def test_an_array_holds_a_block_of_the_pool_while_it_lives(backend, memory, size):
    start = memory.memory_allocated()
    array, other = backend.Array(size), backend.Array(size)
    assert (type(array.size), array.size) == (int, size)
    assert abs(array.ptr() - other.ptr()) >= max(4 * size, 1)
    assert memory.memory_allocated() >= start + 8 * size
    backend.fill(array, 2)
    assert elements(backend, array).tolist() == [2] * size
    del array, other
    assert memory.memory_allocated() == start


def test_ptr_is_the_address_of_the_elements():
    array = holding(na.needle.cpu, [1, 2, 3])
    interface = {"version": 3, "shape": (3,), "typestr": "f4", "data": (array.ptr(), True)}
    assert np.asarray(types.SimpleNamespace(__array_interface__=interface)).tolist() == [1, 2, 3]


@pytest.mark.parametrize("duplicate", [copy.copy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_duplicate_has_its_own_block(backend, duplicate):
    array = holding(backend, [1, 2, 3])
    other = duplicate(array)
    backend.fill(array, 0)
    assert_holds(backend, other, [1, 2, 3])


@pytest.mark.parametrize("dtype", ["float32", ">f4", "float64", "int64", "bool", "bfloat16"])
def test_from_numpy_casts_and_copies_in_c_order(backend, dtype):
    values = random_values((4, 6), dtype)
    for source in (values, values.T, values[::-1, ::2], values[0, 0, ...], values[:0]):
        assert_holds(backend, holding(backend, source), source.astype("float32"))


@pytest.mark.simulate
@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_reading_a_layout(backend, layout):
    values = random_values(SIZE)
    array, expected = holding(backend, values), values[positions(*layout), ...]
    out = backend.Array(expected.size)
    backend.compact(array, out, *layout)
    found = backend.to_numpy(array, *layout)
    backend.fill(array, 0)
    np.testing.assert_array_equal(found, expected, strict=True)
    assert found.flags.c_contiguous and found.flags.writeable
    assert_holds(backend, out, expected)


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_writing_a_layout(backend, layout):
    expected, named = random_values(SIZE), positions(*layout).ravel()
    out, values = holding(backend, expected), random_values(named.size, seed=1)
    backend.ewise_setitem(holding(backend, values), out, *layout)
    for position, value in zip(named, values, strict=True):
        expected[position] = value
    assert_holds(backend, out, expected)
    backend.scalar_setitem(np.int64(named.size), 0.1, out, *layout)
    expected[named] = 0.1
    assert_holds(backend, out, expected)


@pytest.mark.parametrize(
    ("layout", "named"),
    [
        (((13,), (1,), 0), "0 to 12"),
        (((3, 4), (4, 1), 1), "1 to 12"),
        (((3,), (-2,), 3), "-1 to 3"),
        (((2, 2), (0, 1), np.int64(-1)), "-1 to 0"),
        (((), (), 12), "12 to 12"),
        (((5,), (np.int64(2**62),), 0), f"0 to {2**64}"),
        (((2,), (1,), np.int64(2**62)), "leaves a buffer of 12"),
        (((2, 2), (1,), 0), "differ in length"),
        (((-2, -2), (1, 1), 5), "negative"),
    ],
)
def test_a_layout_that_leaves_its_buffer_is_refused(backend, layout, named):
    size = int(np.prod(layout[0]))
    array, dense = holding(backend, np.ones(12)), holding(backend, np.zeros(size))
    for call in (
        lambda: backend.to_numpy(array, *layout),
        lambda: backend.compact(array, dense, *layout),
        lambda: backend.ewise_setitem(dense, array, *layout),
        lambda: backend.scalar_setitem(size, 0, array, *layout),
    ):
        with pytest.raises(ValueError, match=named):
            call()
    assert_holds(backend, array, np.ones(12))


@pytest.mark.parametrize(
    ("statement", "error", "named"),
    [
        ("Array(-1)", ValueError, "negative"),
        ("Array(2.5)", TypeError, "float"),
        ("Array(2**62)", ValueError, "too big"),
        ("fill(six, None)", TypeError, "None"),
        ("scalar_add(six, '1', six)", TypeError, "'1'"),
        ("from_numpy(np.ones(4), six)", ValueError, "4 elements, but out has 6"),
        ("from_numpy(np.array(['1'] * 6), six)", TypeError, "U1"),
        ("ewise_add(six, four, six)", ValueError, "6 and 4"),
        ("ewise_exp(six, four)", ValueError, "out has 4"),
        ("scalar_power(four, 2, six)", ValueError, "out has 6"),
        ("compact(six, four, (6,), (1,), 0)", ValueError, "out has 4"),
        ("ewise_setitem(four, six, (6,), (1,), 0)", ValueError, "a has 4"),
        ("scalar_setitem(3, 0, six, (2,), (1,), 0)", ValueError, "size is 3"),
        ("matmul(four, six, four, 2, 3, 2)", ValueError, "a has 4"),
        ("matmul(six, four, four, 2, 3, 2)", ValueError, "b has 4"),
        ("matmul(six, six, four, 3, 2, 3)", ValueError, "out has 4"),
        ("reduce_sum(six, four, 2)", ValueError, "a has 6"),
        ("reduce_sum(six, four, 1)", ValueError, "4 runs of 1"),
        ("reduce_max(Array(0), four, 0)", ValueError, "no elements"),
    ],
)
def test_bad_arguments(backend, statement, error, named):
    with pytest.raises(error, match=named):
        eval(
            statement,
            {**vars(backend), "np": np, "four": backend.Array(4), "six": backend.Array(6)},
        )


def test_arrays_of_two_devices_are_refused(backend):
    here, there = backend.Array(4), backend_on(numpy_backend.register()).Array(4)
    for call in (
        lambda: backend.ewise_add(here, there, here),
        lambda: backend.scalar_mul(here, 2, there),
        lambda: backend.compact(here, there, (4,), (1,), 0),
        lambda: backend.ewise_setitem(here, there, (4,), (1,), 0),
        lambda: backend.matmul(here, here, there, 2, 2, 2),
        lambda: backend.reduce_sum(here, there, 1),
    ):
        with pytest.raises(ValueError, match="two devices"):
            call()


@pytest.mark.parametrize("name", BINARY)
def test_binary_operations(backend, name):
    values = special_values("float32")
    x, y = (grid.ravel() for grid in np.meshgrid(values, values))
    a, b, out = holding(backend, x), holding(backend, y), backend.Array(x.size)
    getattr(backend, f"ewise_{name}")(a, b, out)
    assert_holds(backend, out, BINARY[name](x, y), signs=name != "maximum")


@pytest.mark.parametrize("name", BINARY)
def test_a_scalar_is_rounded_to_float32_first(backend, name):
    x = np.append(special_values("float32"), np.float32([0.1, 0.7, 2**24]))
    a, out = holding(backend, x), backend.Array(x.size)
    for value in (0.1, np.float64(0.7), np.float32(-2.5), 2**24 + 1, np.int64(3), True, 1e300):
        getattr(backend, f"scalar_{name}")(a, value, out)
        assert_holds(backend, out, BINARY[name](x, np.float32(value)))


def test_powers(backend):
    x = 30 * random_values(50)
    a, out = holding(backend, x), backend.Array(x.size)
    for value in (2, 0.5, -1, 1, 0, np.int64(3), 7.1, 2 + 1e-9):
        backend.scalar_power(a, value, out)
        assert_holds(backend, out, x.astype(float) ** float(np.float32(value)), ulps=4)


@pytest.mark.parametrize("name", ["log", "exp", "tanh"])
def test_unary_operations(backend, name):
    x = special_values("float32")
    out = backend.Array(x.size)
    getattr(backend, f"ewise_{name}")(holding(backend, x), out)
    assert_holds(backend, out, getattr(np, name)(x.astype(float)), ulps=4)


@pytest.mark.parametrize(("runs", "length"), [(1, 1), (7, 5), (1, 3000), (300, 1), (0, 4)])
def test_reductions(backend, runs, length):
    x = whole_values((runs, length)) - 5
    a, out = holding(backend, x), backend.Array(runs)
    backend.reduce_sum(a, out, np.int64(length))
    assert_holds(backend, out, x.sum(axis=1))
    backend.reduce_max(a, out, length)
    assert_holds(backend, out, x.max(axis=1))


@pytest.mark.parametrize(("m", "n", "p"), [(1, 2, 3), (33, np.int64(17), 20), (3, 0, 2), (0, 2, 2)])
def test_matmul(backend, m, n, p):
    x, y = whole_values((m, n)), whole_values((n, p), seed=1)
    out = holding(backend, np.full(m * p, np.nan))
    backend.matmul(holding(backend, x), holding(backend, y), out, m, n, p)
    assert_holds(backend, out, x @ y, signs=False)


def tiles(matrix):
    rows, columns = matrix.shape
    return as_strided(matrix, (rows // 8, columns // 8, 8, 8), (32 * columns, 32, 4 * columns, 4))


@pytest.mark.parametrize(
    ("m", "n", "p"), [(8, 8, 8), (16, 8, 24), (8, 16, 8), (24, np.int64(40), 16), (8, 0, 16)]
)
def test_matmul_tiled(m, n, p):
    cpu, x, y = na.needle.cpu, whole_values((m, n)), whole_values((n, p), seed=1)
    out = holding(cpu, np.full(m * p, np.nan))
    cpu.matmul_tiled(holding(cpu, tiles(x)), holding(cpu, tiles(y)), out, m, n, p)
    assert_holds(cpu, out, tiles(x @ y), signs=False)


def test_matmul_tiled_takes_only_whole_tiles_that_fit():
    cpu = na.needle.cpu
    with pytest.raises(ValueError, match="multiples of 8, got 8, 4 and 8"):
        cpu.matmul_tiled(cpu.Array(64), cpu.Array(64), cpu.Array(64), 8, 4, 8)
    with pytest.raises(ValueError, match="b has 64"):
        cpu.matmul_tiled(cpu.Array(128), cpu.Array(64), cpu.Array(128), 8, 16, 16)


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("ewise_add(a, a, a)", "x + x"),
        ("compact(a, a, (40, 40), (1, 40), 0)", "x.T"),
        ("ewise_setitem(a, a, (1600,), (-1,), 1599)", "x[::-1, ::-1]"),
        ("matmul(a, a, a, 40, 40, 40)", "x @ x"),
        ("reduce_max(a, a, 1)", "x"),
    ],
)
def test_out_may_be_an_input(backend, statement, expected):
    x = whole_values((40, 40))
    a = holding(backend, x)
    eval(statement, {**vars(backend), "a": a})
    assert_holds(backend, a, eval(expected, {"x": x}), signs=False)


def test_install_serves_the_imports_of_a_package_with_nothing_built(tmp_path):
    package = tmp_path / "needle" / "backend_ndarray"
    package.mkdir(parents=True)
    (package / "__init__.py").write_text("from . import ndarray_backend_cpu as cpu")
    run_python(
        f"""
        import sys
        sys.path.insert(0, {str(tmp_path)!r})
        import numbarray as na

        na.needle.install()
        from needle import backend_ndarray
        na.needle.install()

        assert backend_ndarray.cpu is na.needle.cpu
        try:
            from needle.backend_ndarray import ndarray_backend_cuda
        except ImportError:
            assert not na.cuda.is_available()
        else:
            assert ndarray_backend_cuda is na.needle.cuda and na.cuda.is_available()
        """
    )


def test_install_says_when_it_comes_too_late(monkeypatch):
    for name in ("needle.backend_ndarray", "needle.backend_ndarray.ndarray_backend_cpu"):
        monkeypatch.setitem(sys.modules, name, types.ModuleType(name))
    with pytest.raises(RuntimeError, match="before `import needle`"):
        na.needle.install()
