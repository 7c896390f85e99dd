"""Pooled memory: freed by reference count, reached through handles, and asked for sparingly."""

import contextlib
import weakref

import numpy as np
import pytest

import numbarray as na

from ..helpers import run_python

MIB = 1 << 20

OPERATIONS = {
    "add": lambda a: a + a,
    "row": lambda a: a - a[0],
    "transposed": lambda a: a - a.T,
    "flipped": lambda a: a[::-1, ::-1] - a,
    "cast": lambda a: a.astype("float16"),
    "mixed": lambda a: a * np.float64(2),
    "compact": lambda a: a.T.compact(),
    "in place": lambda a: a.__isub__(2),
    "assign": lambda a: a.__setitem__(np.s_[:1024], a[1024:]),
    "sum": lambda a: a.sum(),
    "sum of columns": lambda a: a.sum(0),
    "sum of narrow columns": lambda a: a.reshape(-1, 16).sum(0),
    "sum of a strided view": lambda a: a[::2, ::-3].sum(),
    "argmax": lambda a: a.T.argmax(),
    "var": lambda a: a.var(),
    "var of short rows": lambda a: a.reshape(-1, 4).var(1),
    "matrix times vector": lambda a: a @ a[0],
}


@pytest.mark.parametrize("name", OPERATIONS)
def test_an_operation_needs_little_beside_its_result_and_keeps_nothing(memory, name):
    start = memory.memory_allocated()
    a = na.ones((2048, 2048), "float32")
    memory.reset_peak_memory_stats()
    result = OPERATIONS[name](a)
    assert memory.max_memory_allocated() - memory.memory_allocated() <= MIB
    del a, result
    assert memory.memory_allocated() == start


def test_a_first_call_that_compiles_keeps_nothing(device, tmp_path):
    run_python(
        f"""
        import gc
        import numbarray as na
        gc.disable()
        a = na.ones((9, 9), "float32", device="{device}")
        (a @ a).sum()
        del a
        assert na.kernel_stats()["compiled"] >= 3
        assert na.{device.partition(":")[0]}.memory_allocated() == 0
        """,
        NUMBARRAY_CACHE_DIR=tmp_path,
    )


@pytest.mark.parametrize(
    "fail",
    [
        lambda a: a + a[:2],
        lambda a: a & a,
        lambda a: a.astype("int8") + 300,
        lambda a: a.sum(3),
        lambda a: a[None, None] @ a[:2],
        lambda a: a[99],
        lambda a: na.empty(2**50, "uint8"),
    ],
)
def test_a_handled_exception_keeps_nothing(memory, fail):
    start = memory.memory_allocated()
    with contextlib.suppress(TypeError, ValueError, IndexError, OverflowError, MemoryError):
        fail(na.ones(9))
        pytest.fail("nothing was raised")
    assert memory.memory_allocated() == start


@pytest.mark.parametrize(
    "hold",
    [
        lambda a: a[10:].reshape(-1, 2).T,
        lambda a: na.broadcast_to(a, (2, *a.shape)),
        lambda a: a.handle,
        lambda a: a.handle[8:],
        lambda a: a.__dlpack__(),
        na.from_dlpack,
    ],
)
def test_a_block_returns_when_its_last_holder_dies(memory, hold):
    start = memory.memory_allocated()
    holder = hold(na.empty(MIB, "uint8"))
    assert memory.memory_allocated() == start + MIB
    del holder
    assert memory.memory_allocated() == start


def test_the_handle_is_the_whole_buffer_as_bytes(device):
    a = na.arange(12, dtype="int32")
    handle = a[5:].handle
    assert handle is a.handle is a.reshape(3, 4).T.handle
    assert (handle.shape, handle.dtype) == ((48,), np.uint8)
    assert isinstance(handle, np.ndarray) == (device == "cpu")
    host = handle if device == "cpu" else handle.copy_to_host()
    assert host.view("int32").tolist() == list(range(12))


def test_an_empty_array_has_an_empty_handle(device):
    assert na.empty((0, 3)).handle.shape == (0,)


def test_blocks_are_reused_until_the_cache_is_emptied(memory):
    memory.empty_cache()
    start = memory.memory_reserved()
    assert start == memory.memory_allocated()
    for size in (4 * MIB, 4 * MIB - 100, 4 * MIB):
        na.empty(size, "uint8")
        assert memory.memory_reserved() == start + 4 * MIB
    memory.empty_cache()
    assert memory.memory_reserved() == start


def test_rounding_wastes_at_most_an_eighth(memory):
    start = memory.memory_allocated()
    for size in (5000, 2**16 + 1, 3 * MIB + 1):
        a = na.empty(size, "uint8")
        assert a.nbytes <= memory.memory_allocated() - start <= size * 1.125


def test_the_peak(memory):
    memory.reset_peak_memory_stats()
    start = memory.memory_allocated()
    na.empty(MIB, "uint8")
    assert memory.max_memory_allocated() == start + MIB
    memory.reset_peak_memory_stats()
    assert memory.max_memory_allocated() == start


def test_running_out_of_memory_is_survived(device):
    with pytest.raises(MemoryError, match=r"1\.00 PiB") as caught:
        na.empty(2**50, "uint8")
    assert caught.type is na.OutOfMemoryError
    assert int(na.ones(3).sum()) == 3


def test_a_numpy_source_is_let_go(memory):
    source = np.ones(5)
    alive = weakref.ref(source)
    a = na.asarray(source)
    del source
    assert (a + 1).tolist() == [2] * 5
    del a
    assert alive() is None
