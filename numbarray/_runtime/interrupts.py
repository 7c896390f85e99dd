"""Keeping Ctrl-C out of the few steps that must happen together, at no cost to them.

CPython runs signal handlers, and lets other threads in, only at the start of a function, after
a call, and where a loop turns back. Elsewhere a run of statements is atomic.
"""

import _thread
import dis
import signal
from collections import deque
from collections.abc import Callable, Iterator
from itertools import repeat
from typing import Any, TypeVar

Item = TypeVar("Item")
Function = TypeVar("Function", bound=Callable[..., Any])

_AFTER_YIELD_FROM = 2  # With this argument, the instruction RESUME does not look for signals.


def popping(items: deque[Item]) -> Iterator[Item]:
    """A `for` loop over this gets `items.pop()`, or its IndexError, with no gap after the pop."""
    return map(deque.pop, repeat(items))


# A step of this makes a Ctrl-C pending again. It is raised at the next of the points above.
INTERRUPT_AGAIN = map(_thread.interrupt_main, repeat(signal.SIGINT))


def uninterrupted_start(function: Function) -> Function:
    """For a finalizer. Ctrl-C at its start, where no `try` reaches, would skip it and be lost."""
    code = function.__code__
    instructions = bytearray(code.co_code)
    if instructions[0] == dis.opmap.get("RESUME"):
        instructions[1] = _AFTER_YIELD_FROM
        function.__code__ = code.replace(co_code=bytes(instructions))
    return function
