"""The array's ownership, bytes and flat iterator, and 0-d results as scalars."""

import ctypes
import io
import pickle
import sys
from collections import Counter

import numpy as np
import pytest

import numbarray as na

from .. import numpy_backend
from ..helpers import run_python


def test_a_result_hashes_by_value(device):
    x = na.array([2, 1, 2])
    assert set(x) == {1, 2}
    assert Counter(x)[2] == 2
    assert {0: "first", 1: "second"}[x.argmin()] == "second"
    assert hash(na.array([0.1], "float32")[0]) == hash(np.float32(0.1))
    nan = na.full(1, na.nan)[0]
    assert nan in {nan}
    with pytest.raises(TypeError, match="unhashable"):
        hash(x)


def test_a_result_has_a_scalars_methods(device):
    half, seven = na.array([0.5])[0], na.array([7])[0]
    assert (half.is_integer(), half.as_integer_ratio(), half.hex()) == (False, (1, 2), (0.5).hex())
    assert (seven.bit_count(), seven.numerator, seven.denominator) == (3, 7, 1)
    assert not hasattr(half, "bit_count")
    assert not hasattr(na.ones(2), "is_integer")


@pytest.mark.parametrize(
    "statement",
    [
        *("x.sum()", "x[0]", "x @ x", "xp.median(x)", "xp.percentile(x, 30)", "xp.vecdot(x, x)"),
        *(
            "xp.interp(0.5, x, x)",
            "xp.trace(m)",
            "xp.linalg.norm(x)",
            "xp.linalg.det(m)",
            "x.std()",
        ),
        *("xp.searchsorted(x, 1)", "xp.vdot(x, x)", "xp.inner(x, x)", "xp.einsum('i,i', x, x)"),
        *("xp.average(x, weights=x)", "xp.trapezoid(x)", "xp.polyval(x, 2)", "xp.nanmax(x)"),
        *("xp.take(x, 1)", "xp.count_nonzero(x)", "xp.linalg.slogdet(m)[1]", "xp.digitize(1, x)"),
        *("xp.linalg.cond(m)", "xp.linalg.matrix_rank(m)", "xp.unravel_index(1, (2, 2))[0]"),
        *("xp.asarray(1.0)", "x[0, ...]", "xp.zeros(())", "x", "3", "xp.nanmedian(x)"),
    ],
)
def test_isscalar(device, statement):
    ours, theirs = (
        xp.isscalar(eval(statement, {"xp": xp, "x": xp.arange(1.0, 4), "m": xp.eye(2)}))
        for xp in (na, np)
    )
    assert ours == theirs


def test_a_views_base_is_the_owner(device):
    for _ in range(400):  # The fast path takes over meanwhile.
        x = na.zeros((4, 6))
        assert x.base is None
        assert x[1:].base is x.T.base is x[:].base is x.reshape(-1)[::2].base is x
        assert (x + 1).base is x[0, 0].base is x[1:].copy().base is None
        assert sys.getrefcount(x) == 2
    assert x.flags.owndata and x[0, 0].flags["O"] and not x[:].flags.owndata
    assert na.ndarray(3, float, x).base is x
    shared = na.asarray(host := np.ones(3), device="cpu")
    assert shared.base is host and not shared.flags.owndata


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [8, (2, 2), (3, 2), (3, 4), 0])
def test_resize(device, shape, order):
    x, expected = (xp.arange(6).reshape(2, 3).copy(order) for xp in (na, np))
    x.resize(shape)
    expected.resize(shape)
    assert (x.tolist(), x.shape) == (expected.tolist(), expected.shape)


def test_a_compiled_function_that_asks_for_the_owner_is_not_replayed(device):
    own, x = na.jit(lambda x: na.require(x, requirements="O")), na.ones(3)
    with pytest.warns(na.ReplayWarning, match="who owns"):
        assert own(x) is x
    assert own(x[:]).flags.owndata


def test_resize_leaves_no_view_without_memory():
    x = na.arange(1000.0, device="cpu")
    with pytest.raises(ValueError, match="does not own"):
        x[:4].resize(9)
    for export in (lambda: x[1:], lambda: np.asarray(x)):
        view = export()
        with pytest.raises(ValueError, match="refers to"):
            x.resize(9)
    x.resize(9, refcheck=False)
    na.zeros(1000, device="cpu")
    assert view.tolist() == list(range(1000))


def test_resize_in_a_fused_function(device):
    @na.fuse
    def grow(x):
        doubled = x * 2
        x.resize(4, refcheck=False)
        return doubled, x + 1

    assert [x.tolist() for x in grow(na.ones(2))] == [[2, 2], [2, 2, 1, 1]]


@pytest.mark.parametrize("dtype", ["bool", "int16", "float64", "complex64"])
def test_bytes(device, dtype, tmp_path):
    expected = np.arange(6).reshape(2, 3).astype(dtype).T
    x = na.array(expected)
    assert x.byteswap().tobytes() == expected.byteswap().tobytes()
    assert (
        x.getfield("uint8", x.itemsize - 1).tolist()
        == expected.getfield("uint8", x.itemsize - 1).tolist()
    )
    for options in ({}, {"sep": ", "}):
        x.tofile(tmp_path / "ours", **options)
        expected.tofile(tmp_path / "theirs", **options)
        assert (tmp_path / "ours").read_bytes() == (tmp_path / "theirs").read_bytes()
    x.tofile(stream := io.BytesIO())
    assert stream.getvalue() == expected.tobytes()
    x.dump(tmp_path / "pickle")
    assert pickle.loads((tmp_path / "pickle").read_bytes()).tolist() == expected.tolist()
    assert x.byteswap(inplace=True) is x
    assert x.tobytes() == expected.byteswap().tobytes()


@pytest.mark.host_fallback
def test_a_view_in_another_byte_order():
    assert na.array([1], "<u2", device="cpu").view(">u2").tolist() == [256]


def test_the_hosts_protocols():
    x = na.arange(6, dtype="int32", device="cpu").reshape(2, 3)
    assert x.T.data.tolist() == x.T.tolist()
    x.ctypes.data_as(ctypes.POINTER(ctypes.c_int32))[1] = 9
    assert x[0, 1] == 9
    assert x.__array_interface__["data"] == (x.ctypes.data, False)
    assert np.asarray(x.astype(na.bfloat16)).dtype == na.bfloat16
    far = x.to_device(numpy_backend.register())
    assert not any(hasattr(far, name) for name in ("data", "ctypes", "__array_interface__"))
    assert np.asarray(far).tolist() == x.tolist()


@pytest.mark.skipif(sys.version_info < (3, 12), reason="Python code can offer it only from 3.12")
def test_the_buffer_protocol():
    run_python(
        "import hashlib, numbarray as na\n"
        "x = na.arange(6, device='cpu').reshape(2, 3)\n"
        "assert memoryview(x.T).tolist() == x.T.tolist()\n"
        "assert hashlib.sha1(x).digest() == hashlib.sha1(x.tobytes()).digest()\n"
        "assert memoryview(na.broadcast_to(x, (2, 2, 3))).readonly"
    )


def test_annotations():
    from numbarray.typing import NDArray

    assert NDArray[na.float32].__origin__ is na.ndarray[tuple[int], na.dtype].__origin__ is NDArray


def test_cupys_spellings(device):
    x = na.zeros(3)
    x.set(np.arange(3.0))
    copy = x.get()
    copy += 1
    assert (x.tolist(), copy.tolist()) == ([0, 1, 2], [1, 2, 3])
    assert x.get(out=copy) is copy and copy.tolist() == [0, 1, 2]
    assert (na.get_array_module(1, x), na.get_array_module(copy)) == (na, np)
    with pytest.raises(TypeError, match="float64"):
        x.set(np.arange(3))


KEYS = ["3", "-1", ":", "...", ":5", "::-5", "[7, 0, -2]", "[[1], [9]]", "np.arange(24) % 5 == 0"]


@pytest.mark.parametrize("key", KEYS)
@pytest.mark.parametrize("view", ["x", "x.T", "x[::-1]"])
def test_flat(device, view, key):
    results = []
    for xp in (na, np):
        names = {"np": np, "x": xp.arange(24).reshape(4, 6)}
        read = eval(f"{view}.flat[{key}]", names)
        exec(f"{view}.flat[{key}] = {'[-1, -2]' if read.ndim else -1}", names)
        results.append((read.tolist(), names["x"].tolist()))
    assert results[0] == results[1]


def test_flat_is_an_iterator(device):
    flat = na.arange(6).reshape(2, 3).T.flat
    assert iter(flat) is flat and isinstance(flat, na.flatiter)
    assert (next(flat), next(flat), flat.index, flat.coords) == (0, 3, 2, (1, 0))
    assert list(flat) == [1, 4, 2, 5]
    assert (flat == 3).tolist() == [False, True, False, False, False, False]
    with pytest.raises(IndexError):
        flat[[6]] = 1


def test_a_few_elements_are_found_without_a_copy(memory):
    x = na.arange(2.0**21)
    before = memory.memory_allocated()
    memory.reset_peak_memory_stats()
    assert x.reshape(1024, -1).T.flat[:3].tolist() == [0, 2048, 4096]
    for side in ("left", "right"):
        values = [-1, 0, 2046, 1001.5, 2**21 - 2, 2**22, np.nan]
        expected = np.searchsorted(np.arange(0, 2.0**21, 2), values, side)
        assert na.searchsorted(x[::2], values, side).tolist() == expected.tolist()
    assert memory.max_memory_allocated() - before < x.nbytes / 20
