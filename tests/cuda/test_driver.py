"""Living with the real driver: contexts, threads, forks, exhaustion and very large arrays."""

import ctypes
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import numbarray as na
from numbarray._runtime.pool import block_size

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
    turned = x.T.compact()
    assert turned[-2, -1].item() == 6
    assert turned.sum().item() == 2 * rows * columns + 4
    del x, turned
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
