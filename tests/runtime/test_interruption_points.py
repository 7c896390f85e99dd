"""A signal handler's exception at each function's start and each return from C, one at a time.

A timer meets a gap of one instruction only by chance. A profile hook meets these in turn, but
not the other points where handlers run: where a loop turns back, and where a generator resumes.
"""

import inspect
import itertools
import sys
import textwrap

import pytest

from ..helpers import run_python


def interrupt_everywhere(prepare, error):
    """`prepare()` gives a call. Yield after each interrupted one, until one runs to its end."""
    for point in itertools.count():
        call, events = prepare(), itertools.count()

        def hook(frame, event, _, point=point, events=events):
            # An exception that is thrown into a generator counts as a call, but runs no handler.
            starts = event == "call" and not frame.f_code.co_flags & inspect.CO_GENERATOR
            if (starts or event == "c_return") and next(events) == point:
                raise error("interrupted")

        try:
            sys.setprofile(hook)
            call()
            sys.setprofile(None)  # One that struck while a result was freed is raised here.
        except error as caught:
            assert str(caught) == "interrupted"
        else:
            assert point > 3 and next(events) <= point, f"the exception at point {point} was lost"
            return
        yield


def run_interrupted(code, **environment):
    """In a new process, where a lock that stays held ends in a traceback and not in a hang."""
    prelude = (
        "import faulthandler, gc, inspect, itertools, sys, threading\n"
        "gc.disable()\n"  # A collection would run weak references' callbacks, which drop errors.
        "faulthandler.dump_traceback_later(200, exit=True)\n"
    )
    source = prelude + inspect.getsource(interrupt_everywhere) + textwrap.dedent(code)
    run_python(source, **environment)


@pytest.mark.parametrize("error", ["KeyboardInterrupt", "RuntimeError"])
def test_starting_the_compiler(error):
    """A RuntimeError is also how Python says that no thread can start."""
    run_interrupted(
        f"""
        from numbarray._runtime import threads
        from numbarray._runtime.compiling import run_compiler

        runs = []

        def prepare():
            runs.append(mine := [])
            return lambda: run_compiler(lambda: mine.append(threading.get_ident()))

        for _ in interrupt_everywhere(prepare, {error}):
            assert run_compiler(lambda: "usable") == "usable"
        with threads._stack_size_lock:
            assert threading.stack_size() == 0
        assert all(len(run) <= 1 and threading.get_ident() not in run for run in runs)
        """
    )


def test_asking_whether_the_background_compile_has_ended(tmp_path):
    run_interrupted(
        """
        import functools, time
        from numbarray._runtime.compile_workers import BackgroundCompile

        background = BackgroundCompile({"0" * 40: functools.partial(time.sleep, 600)})
        try:
            for _ in interrupt_everywhere(lambda: lambda: background.wait(0), KeyboardInterrupt):
                pass
            assert not background.wait(0)
        finally:
            background._worker.kill()
        assert background.wait(60)
        """,
        NUMBARRAY_NUM_THREADS=2,
        NUMBARRAY_CACHE_DIR=tmp_path,
    )


@pytest.mark.parametrize(
    ("body", "caller"),
    [
        ("x + x", "compiled"),
        ("x + x", "na.fuse(lambda x: compiled(x + 0))"),
        ("x * na.arange(3)[na.arange(3) > 0].size", "compiled"),
    ],
    ids=["alone", "inside fuse", "with a count that is read back"],
)
def test_the_first_calls_of_a_compiled_function(device, body, caller):
    """Afterwards plain calls are launched, and the function is replayed with the right values."""
    how = "natively" if device == "cpu" else "as one CUDA graph"
    run_interrupted(
        f"""
        import numbarray as na

        x, functions = na.arange(4.0), []

        def prepare():
            compiled = na.jit(lambda x: {body})
            functions[:] = compiled, {caller}
            return lambda: (functions[1](x), functions[1](x))

        prepare()()
        for _ in interrupt_everywhere(prepare, KeyboardInterrupt):
            launched, doubled = na.kernel_stats()["launched"], x + x
            assert na.kernel_stats()["launched"] == launched + 1
            assert doubled.tolist() == functions[1](x).tolist() == [0, 2, 4, 6]
            assert "replayed {how}" in functions[0].explain(x)
        """,
        NUMBARRAY_DEVICE=device,
        NUMBARRAY_FAST_PATH=0,
    )
