"""Keeping Ctrl-C out of the few steps that must happen together, at no cost to them.

CPython runs signal handlers, and lets other threads in, only at the start of a function, after
a call, and where a loop turns back. Elsewhere a run of statements is atomic.
"""

import _thread
import dis
from collections.abc import Callable, Iterator
from itertools import repeat, starmap
from typing import Any, TypeVar

Result = TypeVar("Result")
Function = TypeVar("Function", bound=Callable[..., Any])

_AFTER_YIELD_FROM = 2  # With this argument, the instruction RESUME does not look for signals.


def results_of(function: Callable[[], Result]) -> Iterator[Result]:
    """A `for` loop over this calls a built-in function, and gets its result with no gap."""
    return starmap(function, repeat(()))


# A step of this makes a Ctrl-C pending again. It is raised at the next of the points above.
INTERRUPT_AGAIN = results_of(_thread.interrupt_main)


def uninterrupted_start(function: Function) -> Function:
    """For a finalizer. Ctrl-C at its start, where no `try` reaches, would skip it and be lost."""
    code = function.__code__
    instructions = bytearray(code.co_code)
    if instructions[0] == dis.opmap.get("RESUME"):
        instructions[1] = _AFTER_YIELD_FROM
        function.__code__ = code.replace(co_code=bytes(instructions))
    return function
