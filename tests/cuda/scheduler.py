"""Running a kernel's Python on the host, with a coroutine for each thread of a block.

A thread runs until it must wait, so a missing barrier shows in every run. The order of the threads
is reversed from one turn to the next, so that neither order can be relied on. If all are waiting,
that is a deadlock.
"""

import contextvars
import itertools
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
from greenlet import getcurrent, greenlet

WARP = 32


class Dim3(NamedTuple):
    x: int
    y: int
    z: int


class Meeting:
    """Where some threads wait for each other, and each learns what the others have brought."""

    def __init__(self, count):
        self.count, self.offered = count, {}

    def exchange(self, value):
        offered, thread = self.offered, getcurrent()
        offered[thread.number] = value
        self.end_if_full()
        wait_until(lambda: self.offered is not offered)
        return offered

    def end_if_full(self):
        if len(self.offered) == self.count:
            self.offered = {}


def wait_until(is_ready):
    if not is_ready():
        thread = getcurrent()
        thread.is_ready = is_ready
        thread.parent.switch()


def thread_number():
    return getcurrent().number


def own(name, make):
    """A value that belongs to the running thread."""
    values = vars(getcurrent())
    return values[name] if name in values else values.setdefault(name, make())


def warp_exchange(value):
    """Every lane's value. All 32 must take part."""
    thread = getcurrent()
    offered, first = thread.warp.exchange(value), thread.number // WARP * WARP
    return [offered[first + lane] for lane in range(WARP)]


def _run_block(work, threads, **places):
    block, warps = Meeting(threads), [Meeting(WARP) for _ in range(0, threads, WARP)]
    live = [greenlet(work) for _ in range(threads)]
    for number, thread in enumerate(live):
        thread.gr_context = contextvars.copy_context()  # NumPy keeps its error settings there.
        vars(thread).update(places, number=number, threadIdx=Dim3(number, 0, 0))
        thread.block, thread.warp, thread.is_ready = block, warps[number // WARP], lambda: True
    while live:
        has_run = False
        for thread in live:
            if thread.is_ready():
                has_run = True
                thread.switch()
                if thread.dead:  # As on a card, a barrier does not wait for one that has ended.
                    block.count -= 1
                    block.end_if_full()
        assert has_run, "a deadlock"
        live = [thread for thread in reversed(live) if not thread.dead]


def launch(kernel, grid, block, arguments):
    """Blocks run one after another, in order."""
    assert block[1:] == (1, 1)
    sizes = {"gridDim": Dim3(*grid), "blockDim": Dim3(*block)}
    with np.errstate(all="ignore"):
        for index in itertools.product(*map(range, grid)):
            _run_block(lambda: kernel(*arguments), block[0], blockIdx=Dim3(*index), **sizes)


class _Cuda:
    """What our kernels use of `numba.cuda`."""

    local = SimpleNamespace(array=lambda count, kind: np.empty(count, getattr(kind, "name", kind)))

    def jit(self, function):
        return function

    def syncthreads(self):
        getcurrent().block.exchange(None)

    def syncthreads_or(self, value):
        return int(any(getcurrent().block.exchange(value).values()))

    def __getattr__(self, name):
        return getattr(getcurrent(), name)


cuda = _Cuda()
