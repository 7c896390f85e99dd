"""Keeping signal handlers out of the few steps that must happen together, and out of finalizers.

CPython runs signal handlers, and lets other threads in, only at the start of a function, after
a call of C, and where a loop turns back. Elsewhere a run of statements is atomic.

An exception that a handler raises inside a finalizer is dropped, and at the start of `__del__` no
`try` can catch it. So our finalizers are suspended generators. When one dies, it continues inside
its `try`, and hands what it catches to `raise_later`.
"""

import ctypes
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator
from itertools import repeat
from typing import Any, TypeAlias, TypeVar

Item = TypeVar("Item")
Finalizer: TypeAlias = Generator[None, None, None]


def popping(items: deque[Item]) -> Iterator[Item]:
    """A `for` loop over this gets `items.pop()`, or its IndexError, with no gap after the pop."""
    return map(deque.pop, repeat(items))


class _Postponed(deque[BaseException]):
    def __bool__(self) -> bool:
        raise self.popleft()


_postponed = _Postponed()
_add_pending_call = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(
    ("Py_AddPendingCall", ctypes.pythonapi)
)
# A step of this has the main thread test the truth of `_postponed`, at the next of those points.
_SCHEDULE = map(
    _add_pending_call,
    repeat(ctypes.cast(ctypes.pythonapi.PyObject_IsTrue, ctypes.c_void_p)),
    repeat(id(_postponed)),
)
ctypes.pythonapi.Py_IncRef(ctypes.py_object(_postponed))  # A pending call may outlive this module.


def raise_later(error: BaseException) -> None:
    """Raise a finalizer's exception in the code that it interrupted. Call this last of all."""
    if threading.current_thread() is not threading.main_thread():  # So no handler raised it.
        raise error
    _postponed.append(error)
    for _ in _SCHEDULE:
        break


def _finalizing(release: Callable[..., object], arguments: tuple[Any, ...]) -> Finalizer:
    try:
        yield
    except GeneratorExit:
        try:
            release(*arguments)
        except BaseException as error:
            raise_later(error)


def finalizer(release: Callable[..., object], *arguments: Any) -> Finalizer:
    """An object that calls `release` when it dies. Its owner keeps it in place of `__del__`."""
    generator = _finalizing(release, arguments)
    next(generator)
    return generator
