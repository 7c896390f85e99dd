"""Our own threads, callers in many threads, and fork."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import numbarray as na
from numbarray._runtime.threads import run_in_parallel

from ..helpers import assert_matches, random_values, run_python

WORK = {
    "elementwise": lambda a: na.tanh(a) - a[0],
    "transpose": lambda a: a.T.compact(),
    "sum": lambda a: a.sum(),
    "sum of columns": lambda a: a.sum(0),
    "argmax": lambda a: a.argmax(1),
    "matmul": lambda a: a[:301] @ a[:203].T,
}


@pytest.mark.parametrize("name", WORK)
def test_the_number_of_threads_does_not_change_a_bit(threads, name):
    a = na.asarray(random_values((1531, 2053)), device="cpu")
    threads(1)
    expected = na.asnumpy(WORK[name](a))
    for count in (2, 3, np.int8(7)):
        threads(count)
        assert na.get_num_threads() == count
        assert_matches(WORK[name](a), expected)


@pytest.mark.parametrize(("count", "error"), [(0, ValueError), (-2, ValueError), (1.5, TypeError)])
def test_a_bad_number_of_threads(threads, count, error):
    with pytest.raises(error):
        threads(count)


def test_the_environment_sets_the_number_of_threads():
    code = "import numbarray as na; print(na.get_num_threads())"
    assert run_python(code, NUMBARRAY_NUM_THREADS=3) == "3"


@pytest.mark.parametrize(("side", "repeats"), [(9, 200), (1200, 2)])
def test_concurrent_callers_get_their_own_results(device, memory, threads, side, repeats):
    def work(value):
        a = na.full((side, side), value, "float32", device=device)
        return {
            (float((a + a.T).mean()), float((a[:9] @ a).max()), float((a * value).min()))
            for _ in range(repeats)
        }

    threads(3)
    start = memory.memory_allocated()
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(work, [1, 2, 4, 8]))
    assert results == [{(2 * v, side * v * v, v * v)} for v in (1, 2, 4, 8)]
    assert memory.memory_allocated() == start


def test_threads_may_all_make_the_first_call(device, tmp_path):
    run_python(
        f"""
        from concurrent.futures import ThreadPoolExecutor
        import numbarray as na

        def work(value):
            return (-na.asarray([value] * 3, device="{device}")).tolist()

        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(work, range(4))) == [[-value] * 3 for value in range(4)]
        """,
        NUMBARRAY_CACHE_DIR=tmp_path,
    )


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_forking_while_another_thread_computes():
    run_python(
        """
        import os, signal, threading
        import numbarray as na

        na.set_num_threads(3)
        a = na.ones(3_000_000)
        a.sum()
        done = threading.Event()

        def compute():
            while not done.is_set():
                a.sum()

        threading.Thread(target=compute, daemon=True).start()
        for _ in range(3):
            if os.fork() == 0:
                signal.alarm(120)
                os._exit(int(float((a + a).sum()) != 6_000_000))
            assert os.wait()[1] == 0
        done.set()
        """
    )


def test_helpers_that_never_start_are_not_waited_for():
    run_python(
        """
        import threading
        import numbarray as na

        def refuse(thread):
            raise RuntimeError("can't start new thread")

        threading.Thread.start = refuse
        na.set_num_threads(8)
        a = na.ones((1000, 1000), "float32")
        assert float((a @ a).min()) == float((a @ a).max()) == 1000
        assert threading.active_count() == 1
        """
    )


def test_a_thread_that_outlives_the_main_one_may_compile_the_first_kernel(tmp_path):
    printed = run_python(
        """
        import threading
        import numbarray as na

        def work():
            threading.main_thread().join()
            print((-na.asarray([1.0])).tolist())

        threading.Thread(target=work).start()
        """,
        NUMBARRAY_CACHE_DIR=tmp_path,
    )
    assert printed == "[-1.0]"


@pytest.mark.parametrize("switch", ["0", "eager"])
def test_a_new_kernel_in_a_finalizer_at_exit_is_an_error_and_not_a_hang(switch):
    """By then no thread can start and nothing can be imported. In `atexit` there is still time."""
    printed = run_python(
        """
        import atexit
        import numbarray as na

        class Report:
            def __del__(self):
                print((self.x + self.x).tolist())
                try:
                    self.x * self.x
                except ImportError as error:
                    print("shutting down" in str(error))

        report = Report()
        report.x = na.ones(1) + na.ones(1)
        atexit.register(lambda: print((-report.x).tolist()))
        """,
        NUMBARRAY_FAST_PATH=switch,
    )
    assert printed.split() == ["[-2.0]", "[4.0]", "True"]


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs to choose cores")
def test_many_threads_on_one_core_finish_whether_asleep_or_awake():
    run_python(
        """
        import os, time
        import numbarray as na

        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        na.set_num_threads(24)
        a = na.ones((600, 600), "float32")
        for step in range(60):
            assert float((a @ (a * step)).min()) == 600 * step
            time.sleep(step % 3 * 0.005)
        """
    )


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer signal")
def test_an_interrupted_product_leaves_no_thread_writing():
    run_python(
        """
        import signal
        import numbarray as na

        na.set_num_threads(4)
        a, out = na.ones((900, 900), "float32"), na.zeros((900, 900), "float32")
        na.matmul(a, a, out=out)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
        for step in range(1, 20):
            out[...] = 0
            try:
                signal.setitimer(signal.ITIMER_REAL, step * 0.0007)
                for _ in range(1000):
                    na.matmul(a, a, out=out)
            except KeyboardInterrupt:
                assert float(out.min()) == float(out.max())  # All written, or none.
            else:
                raise AssertionError("not interrupted")
            assert float((a @ a).min()) == 900
        """
    )


def test_the_pool_for_python_functions_covers_every_task_and_passes_errors_on(threads):
    threads(3)
    done = []
    run_in_parallel(lambda start, stop: done.extend(range(start, stop)), 10, 8)
    assert sorted(done) == list(range(10))
    with pytest.raises(ZeroDivisionError):
        run_in_parallel(lambda start, stop: 1 / start, 10, 8)


def test_a_thread_with_a_small_stack_can_compile_and_compute(device, tmp_path):
    printed = run_python(
        """
        import threading
        import numbarray as na

        def work():
            for shape in [(8, 700), (3, 70_000)]:
                print(round(float(na.nn.softmax(na.ones(shape, "f4")).sum())))
            print(float((na.ones((90, 90), "f4") @ na.ones((90, 90), "f4")).var()))

        threading.stack_size(128 * 1024)
        thread = threading.Thread(target=work)
        thread.start()
        thread.join()
        """,
        NUMBARRAY_DEVICE=device,
        NUMBARRAY_CACHE_DIR=tmp_path,
    )
    assert printed.split() == ["8", "3", "0.0"]


def test_threads_that_fuse_long_rows_at_once_keep_their_values_apart(threads):
    threads(2)
    inputs = [na.asarray(random_values((24, 50_000), seed=i), device="cpu") for i in range(4)]
    expected = [na.nn.softmax(x).tobytes() for x in inputs]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda x: na.nn.softmax(x).tobytes(), inputs * 5)) == expected * 5
