"""Who owns an array's memory, and resizing that in place."""

import math
import sys
import weakref
from typing import Any

import numpy as np

from ..._core import capture, execute, storage
from ..._core.array import NDArray
from ..._ir.layout import dense
from ..._ir.shapes import as_shape


def base(array: NDArray) -> Any:
    """The array whose memory this one views, or None if the memory is its own."""
    # That is no part of a trace's signature.
    capture.interrupt("{} depends on who owns an array's memory", "ask outside the function")
    if (found := getattr(array, "_base", None)) is not None:
        return found
    owner = getattr(array._buffer, "_owner", None)
    return owner if isinstance(owner, np.ndarray) else None


def owns_data(array: NDArray) -> bool:
    # The fast path keeps a single element in a bytearray of its own.
    owner = getattr(array._buffer, "_owner", None)
    return base(array) is None and (owner is None or type(owner) is bytearray)


def _references(array: NDArray) -> int:
    return sys.getrefcount(array)


def resize_in_place(array: NDArray, *new_shape: Any, refcheck: bool = True) -> None:
    """Change the shape and size in place. The elements keep their order, and new ones are 0."""
    if not new_shape or new_shape[0] is None:
        return
    shape, old = as_shape(new_shape[0] if len(new_shape) == 1 else new_shape), array._layout
    if not (old.c_contiguous or old.f_contiguous):
        raise ValueError(f"only a contiguous array can be resized, got strides {old.strides}")
    axes = None if old.c_contiguous else tuple(reversed(range(len(shape))))
    layout = dense(shape, old.dtype, old.device, axes)
    capture.interrupt("resize changes an array's memory", "use numbarray.resize")
    storage.expose(array)
    if math.prod(shape) == old.size:
        array._address  # noqa: B018 (a pending array has its own entry's shape)
        array._layout = layout
        return
    if not owns_data(array):
        raise ValueError("cannot resize this array: it does not own its data")
    storage.prepare_write(array)
    is_shared = sys.getrefcount(array._buffer) > _LONE_BUFFER or _references(array) > _LONE_ARRAY
    if is_shared and refcheck:
        raise ValueError(
            "cannot resize an array that something else refers to: use numbarray.resize, "
            "or refcheck=False"
        )
    result = execute.fill(storage.empty(dense((layout.size,), old.dtype, old.device)), 0)
    kept = dense((min(layout.size, old.size),), old.dtype, old.device)
    execute.copy_into(storage.view(result, kept), storage.view(array, kept))
    storage.expose(array)
    if is_shared:  # NumPy's views through `__array_interface__` hold only the array.
        weakref.finalize(array, id, array._buffer)
    array._buffer, array._address, array._layout = result._buffer, result._address, layout


def _counts_of_a_lone_array() -> tuple[int, int]:
    """What a method sees of an array with one name. It differs between versions of Python."""

    def method(array: Any) -> tuple[int, int]:
        return sys.getrefcount(array._buffer), _references(array)

    holder: list[Any] = [object.__new__(NDArray)]
    holder[0]._buffer = object()
    return method(holder[0])


_LONE_BUFFER, _LONE_ARRAY = _counts_of_a_lone_array()
