"""Recording calls instead of launching them, inside a fused function.

A recorded call gives a `PendingArray`. Whatever asks for that array's memory has the trace computed
first, so code that knows nothing of fusion stays right. Only a write to memory that a trace has
yet to read needs telling: it goes through `capture_write` or `settle`.
"""

import os
from collections.abc import Callable, Sequence
from functools import lru_cache
from threading import get_ident
from typing import Any

import numpy as np

from .._ir.layout import MEMO_SIZE, Layout
from .._ir.shapes import long_axes
from .._planning.call import Call
from .._runtime import dry_runs
from . import fusion_report
from .array import NDArray
from .trace import PendingArray, Trace, flush, traces

_spare_traces: list[Trace] = []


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

    return fused


def is_on() -> bool:
    return get_ident() in traces


def private(operands: Sequence[Any]) -> Sequence[Any]:
    """While recording, NumPy's arrays are copied: a program may well fill one again and again."""
    if not is_on():
        return operands
    return [x.copy("K") if type(x) is np.ndarray and x.flags.writeable else x for x in operands]


def record(call: Call, inputs: Sequence[Any]) -> NDArray | None:
    """The pending result of a call, if this thread is recording and the call can be fused."""
    while call.formula and (trace := traces.get(get_ident())):
        result = trace.add(trace.entry_for(call, inputs), call.layout)
        if result is not None:
            return result
        flush(trace, fusion_report.FULL)
    return None


def view(array: NDArray, layout: Layout, offset: int) -> NDArray | None:
    """A view of a pending array that is pending too, if it only adds or drops axes of length 1."""
    trace = traces.get(get_ident())
    if trace and trace.holds(array) and not offset and _is_same_value(array._layout, layout):
        return trace.add_view(array, layout)
    return None


@lru_cache(MEMO_SIZE)
def _is_same_value(first: Layout, second: Layout) -> bool:
    a, b = ([(x.shape[i], x.strides[i]) for i in long_axes(x.shape)] for x in (first, second))
    return first.dtype == second.dtype and a == b


def capture_write(call: Call, inputs: Sequence[Any], out: NDArray) -> bool:
    """Record a write to a pending array and return True, or else make way for its launch."""
    trace = traces.get(get_ident())
    if trace and trace.holds(out) and call.formula and call.layout.dtype == out._layout.dtype:
        entry = trace.entry_for(call, inputs)
        with trace.lock:
            if len(trace.entries) < trace.limit:
                old, new = out._number, len(trace.entries)
                trace.entries.append(entry)
                for array in trace.results:
                    if array._number == old:  # `out` and its views.
                        array._number = new
                return True
    if trace and trace.results and any(map(trace.holds, (out, *inputs))):
        flush(trace, fusion_report.WRITE)
    settle(out, fusion_report.WRITE)
    return False


def settle(array: NDArray, cause: str, but: Trace | None = None) -> None:
    """Before an array's memory may be written: compute every trace that has yet to read it."""
    dry_runs.refuse("another thread is recording")
    if type(array) is not PendingArray:
        for trace in list(traces.values()):
            if trace.arrays and trace is not but and trace.reads(array._buffer):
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
