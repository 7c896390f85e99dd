"""Living with the real driver: contexts, threads, forks, exhaustion and very large arrays."""

import ctypes
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import numbarray as na
from numbarray._runtime.pool import block_size

from ..helpers import run_python

pytestmark = [pytest.mark.gpu, pytest.mark.usefixtures("device")]


def test_a_thread_with_no_context_launches_a_known_kernel():
    x = na.ones(1000)
    (x + x).tolist()
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(lambda: x + x).result().tolist() == [2.0] * 1000


def test_a_foreign_context_stays_current_and_does_not_get_our_work():
    x = na.ones(1000)
    (x + x).tolist()

    def work():
        driver = ctypes.CDLL("libcuda.so.1")
        foreign, current = ctypes.c_void_p(), ctypes.c_void_p()
        assert driver.cuCtxCreate_v2(ctypes.byref(foreign), 0, 0) == 0
        try:
            values = (x + x + x).tolist()
            driver.cuCtxGetCurrent(ctypes.byref(current))
        finally:
            driver.cuCtxDestroy_v2(foreign)
        return values, current.value == foreign.value

    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(work).result() == ([3.0] * 1000, True)


def test_a_forked_child_is_told_to_spawn():
    program = """if True:
        import os, numbarray as na
        x = na.ones(9, device="cuda")
        (x + x).tolist()
        if os.fork() == 0:
            try:
                x + x
            except RuntimeError as error:
                print(error, flush=True)
            os._exit(0)
        os.wait()
        print((x + x).sum().item())
    """
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, timeout=120
    )
    assert "'spawn'" in done.stdout
    assert done.stdout.endswith("18.0\n")


def test_the_device_is_usable_after_running_out_of_memory():
    x = na.arange(5)
    with pytest.raises(na.OutOfMemoryError, match="cuda:0"):
        na.empty(2**42, na.uint8)
    assert (x + 1).tolist() == [1, 2, 3, 4, 5]


def test_more_than_2_to_the_32_elements():
    rows, columns = 2**16 + 3, 2**16 + 1
    x = na.ones((rows, columns), na.int8)
    x[-1, -2] = 5
    assert x.argmax().item() == rows * columns - 2
    assert x.sum().item() == rows * columns + 4
    assert x.sum(axis=0)[-2].item() == rows + 4
    x += na.ones(columns, na.int8)
    transposed = x.T.compact()
    assert transposed[-2, -1].item() == 6
    assert transposed.sum().item() == 2 * rows * columns + 4
    del x, transposed
    na.cuda.empty_cache()


def test_a_card_that_another_library_has_filled(memory):
    """The request is within the limit, so it is the driver that refuses."""
    kept = na.arange(5)
    memory.empty_cache()
    total = memory.memory_stats()["total"]
    cupy = pytest.importorskip("cupy")
    others = cupy.cuda.Memory(total // 5)
    request = next(n for n in range(total * 9 // 10, 0, -(2**30)) if block_size(n) < total - 2**30)
    with pytest.raises(na.OutOfMemoryError, match="free"):
        na.empty(request, na.uint8)
    del others
    assert (kept + 1).tolist() == [1, 2, 3, 4, 5]
    assert na.ones(2**28, na.uint8).sum().item() == 2**28


@pytest.mark.integration
def test_pytorch_and_cupy_work_beside_us_in_new_threads():
    torch, cupy = pytest.importorskip("torch"), pytest.importorskip("cupy")
    x = na.ones(1000, na.float32)

    def work(we_start):
        first = x + x if we_start else None
        with torch.cuda.stream(stream := torch.cuda.Stream()), cupy.cuda.Stream() as other:
            tensor = torch.from_dlpack(x + x if first is None else first) + 1
            ours = na.from_dlpack(tensor) + 1
            theirs = cupy.from_dlpack(ours).get()
            assert torch.cuda.current_stream() == stream
            assert cupy.cuda.get_current_stream().ptr == other.ptr
        return theirs.tolist(), torch.cuda.current_device(), cupy.cuda.Device().id

    for we_start in (True, False):
        with ThreadPoolExecutor(1) as pool:
            assert pool.submit(work, we_start).result() == ([4.0] * 1000, 0, 0)


def test_a_threads_own_default_stream_waits_for_us():
    cupy = pytest.importorskip("cupy")
    x = na.ones(2**26, na.float32)
    with na.cuda.Stream():
        for _ in range(100):
            x += 1
    with cupy.cuda.Stream.ptds:
        assert cupy.from_dlpack(x)[-1:].get().tolist() == [101]


def test_a_thread_with_no_context_finds_the_block_of_a_view_and_runs_finalizers(device):
    backend, x = na.backends.get("cuda"), na.ones(1000)
    held = [na.cuda.Stream(), na.cuda.Event().record(), na.SyncedArray(9, na.float32).cpu_data()]
    calls = [
        (lambda: backend._driver.allocation_of(x.device.index, x._address + 8), x._address),
        (lambda: backend.index_of(x._address + 8), x.device.index),
        (held.clear, None),
    ]
    for call, expected in calls:
        with ThreadPoolExecutor(1) as pool:
            assert pool.submit(call).result() == expected
    na.cuda.synchronize()


def test_a_fork_after_only_the_driver_had_started_is_told_to_spawn():
    printed = run_python(
        """
        import ctypes, os
        import numbarray as na

        assert ctypes.CDLL("libcuda.so.1").cuInit(0) == 0
        if os.fork() == 0:
            try:
                na.ones(9, device="cuda")
            except RuntimeError as error:
                print(error, flush=True)
            os._exit(0)
        os.wait()
        """
    )
    assert "'spawn'" in printed


def test_a_kernels_fault_is_reported_and_the_process_ends_quietly():
    printed = run_python(
        """
        import numbarray as na

        module = na.cuda.module_from_source(
            ".version 7.0\\n.target sm_75\\n.address_size 64\\n.visible .entry fail() { trap; }"
        )
        held = [na.ones(9, device="cuda"), na.cuda.Stream(), na.cuda.Event().record()]
        module.get_function("fail")(grid=1, block=1)
        try:
            held[0].tolist()
        except RuntimeError as error:
            print(error)
        del module, held
        na.cuda.empty_cache()
        """
    )
    assert "restart" in printed


def test_the_process_may_end_with_work_pending_and_everything_alive():
    run_python(
        """
        import threading
        import numbarray as na

        x, stream = na.ones(2**26, na.float32, device="cuda"), na.cuda.Stream()
        borrowed, pinned = na.from_dlpack(x), na.SyncedArray(9, na.float32).cpu_data()
        started = threading.Event()

        def work():
            while True:
                (x + x)[:9].tolist()
                started.set()

        threading.Thread(target=work, daemon=True).start()
        started.wait()
        with stream:
            for _ in range(100):
                x + x
        event = stream.record_event()
        """
    )
