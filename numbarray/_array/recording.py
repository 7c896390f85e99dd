"""Recording calls instead of launching them, inside a fused function.

A recorded call gives a `PendingArray`. Whatever asks for that array's memory has the tape computed
first, so code that knows nothing of fusion stays right. Only a write to memory that a tape has
yet to read needs telling: it goes through `capture_write` or `settle`.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from functools import lru_cache
from threading import get_ident
from typing import Any

import numpy as np

from .._dispatch.call import Call
from .._dispatch.elementwise import copy_call
from .._logic.layout import MEMO_SIZE, Layout
from .._logic.shapes import long_axes
from . import execute, explanation, ndarray
from .tape import Move, Tape, tapes

_spare_tapes: list[Tape] = []


def recorder(function: Callable[..., Any], story: explanation.Story | None = None) -> Any:
    """Return a function that records `function`, and computes what is pending however it ends."""

    def fused(*arguments: Any, **options: Any) -> Any:
        thread = get_ident()
        if thread in tapes:
            return function(*arguments, **options)
        try:
            tapes[thread] = _spare_tapes.pop().reopen(story)
        except IndexError:
            tapes[thread] = Tape(story)
        has_returned = False
        try:
            result = function(*arguments, **options)
            has_returned = True
            return result
        finally:
            tape = tapes[thread]
            try:
                tape.compute(explanation.RETURN)
            except BaseException as error:
                tape.finish()  # From here on its inputs may change unseen.
                if has_returned or not isinstance(error, Exception):
                    raise
            else:
                _spare_tapes.append(tape)
            finally:
                del tapes[thread]

    return fused


def is_on() -> bool:
    return get_ident() in tapes


def flush(tape: Tape, cause: str, move: Move | None = None) -> None:
    tape.compute(cause, move)
    if tapes.get(get_ident()) is tape:
        tapes[get_ident()] = Tape(tape.story)


def computed(array: ndarray.NDArray) -> ndarray.NDArray:
    if tape := array._tape:
        flush(tape, explanation.NEEDED)
    if array._tape:
        raise RuntimeError("this array has no value: the fused function that made it failed")
    return array


def private(operands: Sequence[Any]) -> Sequence[Any]:
    """While recording, NumPy's arrays are copied: a program may well fill one again and again."""
    if not is_on():
        return operands
    return [x.copy("K") if type(x) is np.ndarray and x.flags.writeable else x for x in operands]


def record(call: Call, inputs: Sequence[Any]) -> ndarray.NDArray | None:
    """The pending result of a call, if this thread is recording and the call can be fused."""
    while call.formula and (tape := tapes.get(get_ident())):
        result = tape.add(tape.entry_for(call, inputs), call.layout)
        if result is not None:
            return result
        flush(tape, explanation.FULL)
    return None


def view(array: ndarray.NDArray, layout: Layout, offset: int) -> ndarray.NDArray | None:
    """A view of a pending array that is pending too, if it only adds or drops axes of length 1."""
    tape = tapes.get(get_ident())
    if tape and tape.holds(array) and not offset and _is_same_value(array._layout, layout):
        return tape.add_view(array, layout)
    return None


@lru_cache(MEMO_SIZE)
def _is_same_value(first: Layout, second: Layout) -> bool:
    a, b = ([(x.shape[i], x.strides[i]) for i in long_axes(x.shape)] for x in (first, second))
    return first.dtype == second.dtype and a == b


def capture_write(call: Call, inputs: Sequence[Any], out: ndarray.NDArray) -> bool:
    """Record a write to a pending array and return True, or else make way for its launch."""
    tape = tapes.get(get_ident())
    if tape and tape.holds(out) and call.formula and call.layout.dtype == out._layout.dtype:
        entry = tape.entry_for(call, inputs)
        with tape.lock:
            if len(tape.entries) < tape.limit:
                old, new = out._number, len(tape.entries)
                tape.entries.append(entry)
                for array in tape.results:
                    if array._number == old:  # `out` and its views.
                        array._number = new
                return True
    if tape and tape.results and any(map(tape.holds, (out, *inputs))):
        flush(tape, explanation.WRITE)
    settle(out, explanation.WRITE)
    return False


def move_into(out: ndarray.NDArray, value: ndarray.NDArray) -> None:
    """Store a value that is not used again. If it is pending, its kernel writes `out` directly."""
    address, tape = out._address, tapes[get_ident()]
    settle(out, explanation.WRITE, but=tape)
    if tape.holds(value):
        flush(tape, explanation.WRITE, Move(value, copy_call(out._layout, value._layout), address))
    if not tape.holds(value):
        execute.copy_into(out, value)


def settle(array: ndarray.NDArray, cause: str, but: Tape | None = None) -> None:
    """Before an array's memory may be written: compute every tape that has yet to read it."""
    if type(array) is not ndarray.PendingArray:
        for tape in list(tapes.values()):
            if tape.arrays and tape is not but and tape.reads(array._buffer):
                flush(tape, cause)


def note_launch() -> None:
    """Tell `explain` of a kernel that was not recorded."""
    tape = tapes.get(get_ident())
    if tape and tape.story is not None:
        tape.story.add_unfused()


def _forget_other_threads() -> None:
    _spare_tapes.clear()
    for thread in tapes.keys() - {get_ident()}:
        del tapes[thread]


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_other_threads)
