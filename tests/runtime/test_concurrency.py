"""Eight threads at once, pools of processes, and Ctrl-C."""

import os
import signal
import subprocess
import sys
import textwrap
import threading
import weakref
from functools import partial

import pytest

import numbarray as na
from numbarray._runtime import compiling
from numbarray._runtime.compiling import run_compiler

from ..helpers import ROOT, run_python

needs_posix = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and signals")


def test_eight_threads_compile_compute_allocate_and_free(device, tmp_path):
    """Pairs of threads need the same new kernel, and each frees arrays that another has made."""
    printed = run_python(
        """
        import collections, contextlib, sys, threading
        from concurrent.futures import ThreadPoolExecutor
        import numpy as np
        import numbarray as na

        sys.setswitchinterval(1e-5)
        na.set_num_threads(3)
        start, passed_on = threading.Barrier(8), collections.deque(maxlen=5)

        def work(number):
            name = ["add", "subtract", "multiply", "maximum"][number // 2]
            start.wait()
            memory = getattr(na, na.empty(0).device.type)
            has_stream = memory is na.cuda and number % 2
            with na.cuda.Stream() if has_stream else contextlib.nullcontext():
                for step in range(40):
                    size = 1_200_000 if step % 8 == number else 100 + 50 * step
                    values = np.arange(size, dtype=np.float32) + number
                    x = na.asarray(values)
                    result, expected = getattr(na, name)(x, x), getattr(np, name)(values, values)
                    passed_on.append((result, expected))
                    for result, expected in passed_on.copy():
                        assert np.array_equal(na.asnumpy(result)[:3000], expected[:3000])
                    if step % 10 == number:
                        memory.empty_cache()
            return memory

        with ThreadPoolExecutor(8) as pool:
            (memory,) = set(pool.map(work, range(8)))
        passed_on.clear()
        memory.empty_cache()
        assert memory.memory_allocated() == memory.memory_reserved() == 0
        print(na.kernel_stats()["compiled"])
        """,
        NUMBARRAY_CACHE_DIR=tmp_path,
        NUMBARRAY_DEVICE=device,
    )
    assert int(printed) == len(list(tmp_path.iterdir()))  # None was compiled twice.


@needs_posix
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_pools_of_processes(device, method, tmp_path):
    script = tmp_path / "program.py"
    script.write_text(
        textwrap.dedent(
            f"""
            import multiprocessing
            import numbarray as na

            def work(value):
                x = na.full(3_000_000, value, na.float64, device="{device}")
                return (x + x).sum()

            if __name__ == "__main__":
                na.set_num_threads(2)
                work(1).item()
                with multiprocessing.get_context("{method}").Pool(2) as pool:
                    try:
                        print([x.item() for x in pool.map_async(work, [1, 2, 3]).get(200)])
                    except RuntimeError as error:
                        print(error)
            """
        )
    )
    printed = run_python(f"import runpy; runpy.run_path({str(script)!r}, run_name='__main__')")
    if method == "fork" and device != "cpu":
        assert "'spawn'" in printed
    else:
        assert printed == "[6000000.0, 12000000.0, 18000000.0]"


@needs_posix
def test_a_child_forked_during_a_compile_can_compile():
    run_python(
        """
        import os, signal, threading, time
        from numbarray._runtime.compiling import run_compiler

        started, state = threading.Event(), []

        def compile_slowly():
            started.set()
            time.sleep(0.2)
            state.append("whole")

        threading.Thread(target=run_compiler, args=(compile_slowly,)).start()
        started.wait()
        if os.fork() == 0:
            signal.alarm(60)
            os._exit(run_compiler(lambda: state) != ["whole"])
        assert os.wait()[1] == 0
        """
    )


def test_a_finalizer_in_the_compilers_thread_may_need_a_kernel():
    inner, outer = run_compiler(lambda: (run_compiler(threading.get_ident), threading.get_ident()))
    assert inner == outer != threading.get_ident()


def test_a_slow_end_of_the_compilers_thread_keeps_no_array_alive(monkeypatch):
    """On a busy machine the caller may go on long before the thread that woke it does."""
    may_end = threading.Event()

    class SlowToRelease:
        def __enter__(self):
            pass

        def __exit__(self, *_):
            may_end.wait()

    given = na.empty(3)
    monkeypatch.setattr(compiling, "_lock", SlowToRelease())
    try:
        made = run_compiler(partial(na.empty_like, given))
        references = weakref.ref(given), weakref.ref(made)
        del given, made
        assert [reference() is None for reference in references] == [True, True]
    finally:
        may_end.set()


def interrupted(code, **environment):
    """Run `code`, sending a real SIGINT whenever it prints "ready". Return its status and lines."""
    # A shell makes its background jobs ignore the signal, and children inherit that.
    prelude = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    with subprocess.Popen(
        [sys.executable, "-u", "-c", prelude + textwrap.dedent(code)],
        cwd=ROOT,
        env=os.environ | {name: str(value) for name, value in environment.items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as child:
        watchdog, lines = threading.Timer(240, child.kill), []
        watchdog.start()
        for line in child.stdout:
            if line == "ready\n":
                child.send_signal(signal.SIGINT)
            else:
                lines.append(line.rstrip())
    watchdog.cancel()
    return child.returncode, lines


@needs_posix
def test_ctrl_c_during_operations_waits_and_transfers(device):
    assert interrupted(
        """
        import threading
        import numpy as np
        import numbarray as na

        na.set_num_threads(4)
        host = np.ones(2**23, np.float32)
        x, small = na.array(host), na.ones(9, na.float32)
        memory = getattr(na, x.device.type)

        def queue_and_wait():
            for _ in range(20):
                x + x
            memory.synchronize()

        def allocate_and_release():
            x + x
            memory.empty_cache()

        def is_right():
            zeros = [na.zeros(x.shape, x.dtype) for _ in range(3)]  # In the abandoned blocks.
            return (na.asnumpy(x + x) == 2).all() and not any(na.asnumpy(z).any() for z in zeros)

        assert is_right()
        calls = [queue_and_wait, allocate_and_release, lambda: small + small]
        for call in (*calls, lambda: na.array(host), lambda: na.asnumpy(x)):
            call()
            before = memory.memory_allocated()
            for delay in (0.002, 0.005, 0.011):
                try:
                    threading.Timer(delay, lambda: print("ready\\n", end="")).start()
                    while True:
                        call()
                except KeyboardInterrupt:
                    pass
                assert memory.memory_allocated() == before
                assert is_right()
        print("usable")
        """,
        NUMBARRAY_DEVICE=device,
    ) == (0, ["usable"])


@needs_posix
def test_no_ctrl_c_in_a_loop_of_small_operations_is_lost_or_miscounts(device):
    """Python 3.11 itself holds a rare signal back until the GIL is next released."""
    run_python(
        """
        import signal, time
        import numbarray as na

        x = na.ones(9)
        memory = getattr(na, x.device.type)
        x + x
        before = memory.memory_allocated(), memory.memory_reserved()
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        late = 0
        for step in range(300):
            try:
                signal.setitimer(signal.ITIMER_REAL, 1e-4 + step * 1e-6)
                for _ in range(10**7):
                    x + x
                late += 1
                time.sleep(0)
                raise AssertionError("the interruption was lost")
            except KeyboardInterrupt:
                assert late <= 1
        assert (memory.memory_allocated(), memory.memory_reserved()) == before
        """,
        NUMBARRAY_DEVICE=device,
    )


@needs_posix
def test_ctrl_c_while_a_finalizer_trims_the_cache_is_raised_afterwards():
    printed = run_python(
        """
        import signal
        import numbarray as na

        signal.signal(signal.SIGINT, signal.default_int_handler)
        x = na.empty(2**20)
        na.cpu.set_memory_limit(0)
        x.device._backend.free = lambda device, address: signal.raise_signal(signal.SIGINT)
        try:
            del x
            print("lost", int("1"))
        except KeyboardInterrupt:
            print(na.cpu.memory_allocated())
        """
    )
    assert printed == "0"


@needs_posix
def test_ctrl_c_during_a_compile(device, tmp_path):
    """The first is caught, and the program goes on. The second ends it."""
    status, lines = interrupted(
        """
        import threading
        import numbarray as na
        from numbarray._runtime import kernel_cache

        x = na.asarray([1.0, 2.0])
        memory = getattr(na, x.device.type)
        before, load_or_compile = memory.memory_allocated(), kernel_cache.load_or_compile

        def interrupt_the_next_compile():
            def announcing(key, compile_kernel):
                kernel_cache.load_or_compile = load_or_compile
                return load_or_compile(key, lambda: print("ready") or compile_kernel())

            kernel_cache.load_or_compile = announcing

        interrupt_the_next_compile()
        try:
            -x
        except KeyboardInterrupt:
            print("caught")
        assert memory.memory_allocated() == before
        other = threading.Thread(target=lambda: print((-x).tolist()))  # It would meet a held lock.
        other.start()
        other.join()
        interrupt_the_next_compile()
        x + x
        """,
        NUMBARRAY_CACHE_DIR=tmp_path,
        NUMBARRAY_DEVICE=device,
    )
    assert lines[:2] == ["caught", "[-1.0, -2.0]"]
    assert (status, lines[-1]) == (-signal.SIGINT, "KeyboardInterrupt")
    assert {file.suffix for file in tmp_path.iterdir()} == {".kernel"}
