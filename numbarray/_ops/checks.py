"""Errors that depend on an array's values. Under `jit`, they are raised at the end of the call."""

from typing import Any

from .._core import capture, execute
from .._core.array import NDArray
from .._planning.gather import highest_call


def require_below(numbers: NDArray, limit: int, error: type[Exception], message: str) -> None:
    """The integers, or booleans, are read without a sign."""
    if not numbers.size:
        return
    call = highest_call(numbers._layout)
    if capture.captures and capture.defer_check(call, numbers, limit, error, message):
        return
    if execute.read_back(call, numbers)() >= limit:
        raise error(message)


def are_known_zeros(numbers: NDArray) -> bool:
    """For leaving out work that rare values need. Under `jit`, no value is known."""
    if capture.is_on():
        return False
    return not execute.read_back(highest_call(numbers._layout), numbers)()


def refuse(faults: Any, message: str, error: type[Exception] = ValueError) -> None:
    """Raise if any of `faults`, a boolean or an array of them, is true."""
    if isinstance(faults, NDArray):
        require_below(faults, 1, error, message)
    elif faults:
        raise error(message)
