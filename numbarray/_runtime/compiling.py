"""Running Numba and LLVM: one call at a time, and in a thread of its own.

That keeps Ctrl-C, which only the main thread gets, out of their locks and half-built state. It also
keeps the caller's arrays out of Numba's reference cycles, which hold every frame above them.
"""

# Numba imports SciPy, which imports this. That fails once the main thread has ended.
import concurrent.futures.thread  # noqa: F401
import gc
import os
import sys
import threading
import time
from collections.abc import Callable
from typing import TypeVar

from .threads import NoThreadError, start_thread

Result = TypeVar("Result")

# Held across a fork, so that no child inherits a compiler that was stopped halfway.
_lock = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )
_holder: int | None = None  # The thread that has the lock.

NOTICE = "numbarray is compiling kernels. It keeps them on disk, so the next run will start sooner."
_patience: float | None = 3.0  # The seconds of waiting that are left before that is said.


def withhold_notice() -> None:
    """For a process that shows its progress in another way."""
    global _patience
    _patience = None


def wait_for_compiler(wait: Callable[..., bool]) -> None:
    """Once the waits add up to a long pause, a terminal is told of the cause.

    `wait` takes an optional `timeout`, and returns whether the work is done.
    """
    global _patience
    start, patience = time.monotonic(), _patience
    if patience is None:
        wait()
    elif wait(timeout=max(patience, 0)):
        _patience = _patience and patience - (time.monotonic() - start)
    else:
        is_first, _patience = _patience is not None, None
        if is_first and sys.stderr and sys.stderr.isatty():
            print(NOTICE, file=sys.stderr)
        wait()


def _without_collections(work: Callable[[], Result]) -> Result:
    """The cycle collector would take a seventh of a compile, and free little before its end."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        return work()
    finally:
        if was_enabled:
            gc.enable()


def run_compiler(work: Callable[[], Result]) -> Result:
    """After Ctrl-C, work that has begun is finished in the background, and other work dropped."""
    if _holder == threading.get_ident():
        return work()
    results: list[Result] = []
    errors: list[BaseException] = []
    # The thread may outlast this call, so by then it must hold none of the caller's arrays.
    wanted, done = [work], threading.Lock()
    done.acquire()

    def run() -> None:
        global _holder
        with _lock:
            try:
                _holder = threading.get_ident()
                if wanted:
                    results.append(_without_collections(wanted.pop()))
            except BaseException as error:
                errors.append(error)
            finally:
                _holder = None
                done.release()

    try:
        try:
            # No daemon, because LLVM must not be running when the process's end takes it down.
            start_thread(run, "numbarray-compiler", daemon=False)
        except NoThreadError:
            run()
        # Not `join`: if that is interrupted, Python takes the thread for ended.
        wait_for_compiler(done.acquire)
    finally:
        wanted.clear()
    if errors:
        raise errors.pop()
    return results.pop()
