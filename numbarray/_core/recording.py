"""Recording calls instead of launching them, inside a fused function.

A recorded call gives a `PendingArray`. Whatever asks for that array's memory has the trace computed
first, so code that knows nothing of fusion stays right. Only a write to memory that a trace has
yet to read needs telling: it goes through `capture_write` or `settle`.
"""

import os
import weakref
from collections.abc import Callable, Sequence
from functools import lru_cache
from threading import get_ident
from typing import Any

from .._ir.layout import MEMO_SIZE, Layout
from .._ir.shapes import long_axes
from .._planning.call import Call
from .._planning.fusion.graph import Entry, View, base_of, renumbered
from .._runtime import dry_runs
from .._runtime.buffers import Buffer
from . import fusion_report
from .array import NDArray
from .trace import PendingArray, Trace, flush, traces

_spare_traces: list[Trace] = []
# By id, the buffers over other libraries' memory that were made while recording, and their thread.
volatile: dict[int, tuple[int, "weakref.ref[Buffer]"]] = {}


def recorder(function: Callable[..., Any], report: fusion_report.FusionReport | None = None) -> Any:
    """Return a function that records `function`, and computes what is pending however it ends."""

    def fused(*arguments: Any, **options: Any) -> Any:
        thread = get_ident()
        if thread in traces:
            return function(*arguments, **options)
        try:
            traces[thread] = _spare_traces.pop().reopen(report)
        except IndexError:
            traces[thread] = Trace(report)
        has_returned = False
        try:
            result = function(*arguments, **options)
            has_returned = True
            return result
        finally:
            if thread in traces:  # Not `get`: after a call, Ctrl-C could skip the rest.
                trace = traces[thread]
                try:
                    trace.compute(fusion_report.RETURN)
                except BaseException as error:
                    trace.finish()  # From here on its inputs may change unseen.
                    if has_returned or not isinstance(error, Exception):
                        raise
                else:
                    _spare_traces.append(trace)
                finally:
                    del traces[thread]
            if volatile:
                _forget_borrowed(thread)

    return fused


def stop() -> None:
    """Compute what is pending, and run the rest of this thread's fused function plainly."""
    traces[get_ident()].compute(fusion_report.NEEDED)
    del traces[get_ident()]


def run_aside(function: Callable[[], Any]) -> Any:
    """Call a function with this thread's recording off.

    After Ctrl-C a context manager could end late, and bring back a recording that has ended.
    """
    trace = traces.get(get_ident())
    if trace:
        stop()
    try:
        return function()
    finally:
        if trace:
            traces[get_ident()] = Trace(trace.report)


def is_on() -> bool:
    return get_ident() in traces


def note_borrowed(buffer: Buffer) -> None:
    """A program may well fill a NumPy array again and again, so no read of one is put off."""
    if is_on():
        key = id(buffer)
        volatile[key] = get_ident(), weakref.ref(buffer, lambda _: volatile.pop(key, None))


def _forget_borrowed(thread: int) -> None:
    for key, (owner, _) in volatile.copy().items():
        if owner == thread:
            volatile.pop(key, None)


def is_volatile(value: Any) -> bool:
    return type(value) is NDArray and id(value._buffer) in volatile


def record(call: Call, inputs: Sequence[Any]) -> NDArray | None:
    """The pending result of a call, if this thread is recording and the call can be fused."""
    while call.formula and (trace := traces.get(get_ident())):
        if volatile and any(map(is_volatile, inputs)):
            return None
        result = trace.add(trace.entry_for(call, inputs), call.layout)
        if result is not None:
            return result
        flush(trace, fusion_report.FULL)
    return None


def view(array: NDArray, layout: Layout, offset: int) -> NDArray | None:
    """A view of a pending array that is pending too, if it has elements of the same dtype."""
    trace = traces.get(get_ident())
    if not (trace and trace.holds(array) and layout.size and layout.dtype == array._layout.dtype):
        return None
    number: Any = array._number
    if type(number) is View:
        offset, number = number.offset + offset, number.number
    is_whole = not offset and _is_same_value(trace.entries[number][0].layout, layout)
    return trace.add_view(number if is_whole else View(number, offset), layout, array._writeable)


@lru_cache(MEMO_SIZE)
def _is_same_value(first: Layout, second: Layout) -> bool:
    a, b = ([(x.shape[i], x.strides[i]) for i in long_axes(x.shape)] for x in (first, second))
    return a == b


def capture_write(call: Call, inputs: Sequence[Any], out: NDArray) -> bool:
    """Return True if a write is recorded or done. Otherwise make way for its launch."""
    trace = traces.get(get_ident())
    can_fuse = call.formula and call.layout.dtype == out._layout.dtype
    if not (trace and can_fuse) or (volatile and any(map(is_volatile, inputs))):
        if trace and trace.results and any(map(trace.holds, (out, *inputs))):
            flush(trace, fusion_report.WRITE)
    elif trace.holds(out):
        if type(out._number) is int and _replace(trace, trace.entry_for(call, inputs), out):
            return True
        flush(trace, fusion_report.WRITE)
    elif trace.results and any(map(trace.holds, inputs)):
        out._address  # noqa: B018 (one that is pending in another trace is computed now)
        if len(traces) > 1:
            settle(out, fusion_report.WRITE, but=trace)
        return trace.store(trace.entry_for(call, inputs), out)
    settle(out, fusion_report.WRITE)
    return False


def _replace(trace: Trace, entry: Entry, out: NDArray) -> bool:
    """Make an entry the value of a pending array, and of its views."""
    with trace.lock:
        if len(trace.entries) >= trace.limit:
            return False
        old, new = out._number, len(trace.entries)
        trace.entries.append(entry)
        for array in trace.results:
            if base_of(array._number) == old:
                array._number = renumbered(array._number, new)
        return True


def settle(array: NDArray, cause: str, but: Trace | None = None) -> None:
    """Before an array's memory may be written: compute all that has yet to read it."""
    dry_runs.refuse("another thread is recording")
    if type(array) is not PendingArray:
        for thread, trace in list(traces.items()):
            if trace is not but and trace.buffers and trace.reads(array._buffer):
                if thread == get_ident() and cause is fusion_report.WRITE:
                    trace.store(None, array)
                else:
                    flush(trace, cause)


def note_launches(count: int) -> None:
    """Tell `explain` of kernels that were not recorded."""
    trace = traces.get(get_ident())
    if trace and trace.report is not None:
        for _ in range(count):
            trace.report.add_unfused()


def _forget_other_threads() -> None:
    _spare_traces.clear()
    for thread in traces.keys() - {get_ident()}:
        del traces[thread]


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_other_threads)
