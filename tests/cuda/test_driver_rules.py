"""The real `Driver` over a stand-in for libcuda: types, return codes and contexts."""

import _thread
import itertools
import operator
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

import numbarray as na
from numbarray.cuda._backend import CudaBackend
from numbarray.cuda._driver import Driver
from numbarray.cuda._gpu import Gpu

from .pretend_library import (
    FOREIGN,
    ILLEGAL_ADDRESS,
    NOT_INITIALIZED,
    OUT_OF_MEMORY,
    PretendLibrary,
    primary,
)

_names = (f"ruled{number}" for number in itertools.count())


def interrupt():
    raise KeyboardInterrupt


@pytest.fixture
def library(monkeypatch):
    """Its first card is the default device meanwhile. Nothing is compiled."""
    monkeypatch.setenv("NUMBARRAY_CACHE_SIZE", "0")
    monkeypatch.setattr("numbarray.cuda._gpu._compile", lambda *_: b"name\0cubin")
    monkeypatch.setattr(Gpu, "_fingerprint", b"")
    library, name = PretendLibrary(), next(_names)
    library.driver, library.name = Driver(library, library.bindings), name
    na.backends.register(name, lambda: CudaBackend(library.driver))
    with na.default_device(name) as library.device:
        yield library


def make_every_call(driver, index):
    block, pinned = driver.allocate(index, 2**33), driver.allocate_pinned(index, 2**33)
    stream, event = driver.create_stream(index), driver.create_event(index, timing=True)
    module = driver.load_module(index, b"text")
    driver.properties(index)
    driver.memory_info(index)
    driver.total_memory(index)
    assert (driver.index_of(block + 5), driver.allocation_of(index, block + 5)) == (index, block)
    assert driver.allocation_bytes(index, block + 5) == 2**32
    driver.copy(index, block, pinned, 2**33, stream)
    driver.zero(index, block, 2**33, stream)
    driver.record(index, event, stream)
    driver.enqueue_wait(index, stream, event)
    driver.milliseconds_between(index, event, event)
    driver.load_function(index, b"cubin", b"name", 2**16)
    driver.launch(index, driver.find_function(index, module, "f"), [1] * 6, 2**16, stream, [b"a"])
    driver.tensor_map(index, (64, 64, 1), (128, 8192), (64, 64, 1), block)
    for kind, handle in (("Stream", stream), ("Event", event)):
        driver.is_done(index, kind, handle)
        driver.wait_for(index, kind, handle)
        driver.destroy(index, kind, handle)
    driver.synchronize(index)
    driver.unload_module(index, module)
    driver.free(index, block)
    driver.free_pinned(index, pinned)


@pytest.mark.parametrize("index", [0, 1])
@pytest.mark.parametrize("theirs", [None, primary(0), primary(1), FOREIGN])
def test_calls_fit_the_header_and_leave_others_their_device(library, index, theirs):
    def work():
        library.make_current(theirs)
        make_every_call(library.driver, index)
        with (
            na.default_device(f"{library.name}:{index}"),
            na.cuda.Stream(f"{library.name}:{index}"),
        ):
            na.ones(9) + 1
        return library.current

    with ThreadPoolExecutor(1) as pool:
        after = pool.submit(work).result()
    assert after == theirs or (theirs, after) == (None, primary(0))
    assert len(library.launches) == 3


def test_no_return_code_is_ignored(library):
    library.calls.clear()
    library.make_current(FOREIGN)
    make_every_call(library.driver, 1)
    for name in set(library.calls):
        broken = PretendLibrary()
        broken.make_current(FOREIGN)
        broken.failures[name] = [999]
        with pytest.raises(RuntimeError, match="CUDA error 999"):
            make_every_call(Driver(broken, broken.bindings), 1)


def test_a_launch_that_fails_raises_and_keeps_nothing(library):
    x = na.ones(9)
    library.failures["cuLaunchKernelEx"] = [701, 701]
    with pytest.raises(RuntimeError, match="a kernel launch failed with CUDA error 701"):
        x + x
    assert library.device._pool.allocated == 256


def test_an_unknown_address(library):
    assert library.driver.allocation_of(0, 12345) == 0
    with pytest.raises(ValueError, match="not memory"):
        library.driver.index_of(12345)


def test_after_a_fault_calls_say_to_restart_and_finalizers_are_quiet(library):
    backend, device = library.device._backend, library.device
    stream = na.cuda.Stream(device)
    with stream:
        x = na.ones(9)
    held = [
        stream.record_event(),
        backend.pinned_bytes(device, 9),
        backend.borrow(device, 0, 9, [], True),
    ]
    library.fault = ILLEGAL_ADDRESS
    with pytest.raises(RuntimeError, match=r"error 700.*restart"):
        x + x
    del stream, x, held  # An error in a finalizer would fail the test.
    device._pool.release_cache()
    assert device._pool.reserved == 0


@pytest.mark.parametrize(("name", "times"), [("cuModuleLoadData", 1), ("cuLaunchKernelEx", 2)])
def test_the_cache_makes_room_for_a_kernel(library, name, times):
    na.empty(2**30)
    library.failures[name] = [OUT_OF_MEMORY] * times
    x = na.ones(9)
    assert (len(library.launches), list(library.blocks)) == (1, [x._address])


@pytest.mark.parametrize("name", ["cuCtxSynchronize", "cuMemFree"])
def test_ctrl_c_in_a_slow_call_loses_no_block(library, name):
    pool = library.device._pool
    library.after[name] = interrupt
    with pytest.raises(KeyboardInterrupt):
        na.empty(9)
        pool.release_cache()
    assert (pool.allocated, pool.reserved, library.blocks) == (0, 0, {})


def test_ctrl_c_during_an_allocation_loses_no_block(library):
    """As in compiled bindings, no Python code runs between the signal and the call's return."""
    allocated = map(library.bindings.cuMemAlloc, [256])
    then_interrupted = zip(allocated, iter(_thread.interrupt_main, "never"), strict=False)
    library.bindings.cuMemAlloc = partial(next, map(operator.itemgetter(0), then_interrupted))
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            na.empty(9)
    finally:
        signal.signal(signal.SIGINT, before)
    assert "cuMemAlloc" in library.calls
    assert (library.device._pool.reserved, library.blocks) == (0, {})


def test_a_launch_from_a_signal_handler_leaves_the_interrupted_one_intact(library):
    x, y = na.ones(9), na.ones(99)
    na.negative(x, out=x)
    library.make_current(
        FOREIGN
    )  # So the first try is refused, and the handler runs before the next.
    library.after["cuLaunchKernelEx"] = lambda: na.negative(y, out=y)
    na.negative(x, out=x)
    plain, _, interrupted = library.launches[-3:]
    assert interrupted[:80] == plain[:80]


def test_streams_that_have_read_an_array_are_not_kept(library):
    weights = na.ones(9)
    for _ in range(50):
        with na.cuda.Stream(library.device):
            weights + 1
    assert library.calls.count("cuEventCreate") - library.calls.count("cuEventDestroy") <= 2


def test_a_fork_after_another_library_started_cuda_is_told_to_spawn():
    library = PretendLibrary()
    library.failures["cuInit"] = [NOT_INITIALIZED]
    with pytest.raises(RuntimeError, match="'spawn'"):
        Driver(library, library.bindings)


def test_a_forked_child_is_told_to_spawn_and_frees_nothing(library, monkeypatch):
    x, stream = na.ones(9), na.cuda.Stream(library.device)
    monkeypatch.setattr(os, "getpid", lambda: -1)
    library.fault = NOT_INITIALIZED
    for call in (x.copy, x.tolist, stream.query, lambda: library.driver.index_of(1)):
        with pytest.raises(RuntimeError, match="'spawn'"):
            call()
    library.calls.clear()
    del x, stream, call
    library.device._pool.release_cache()
    assert not library.calls
