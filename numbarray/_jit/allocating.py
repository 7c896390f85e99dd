"""Allocating a replay's results, which the fast path does several times faster than Python.

It only takes over the functions that exist when it is loaded, so `jit` imports this file at once.
"""

from .._core import storage
from .._core.array import NDArray
from .._fast import fast


@fast()
def empty_like(template: NDArray) -> NDArray:
    return storage.empty(template._layout)
