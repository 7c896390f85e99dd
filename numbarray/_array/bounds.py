"""Index arrays: converting them, and checking that they stay within their axis."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .._dispatch.gather import reach_call
from .._logic import dtypes
from .._runtime.device import Device, as_device
from . import convert, execute, ndarray, storage


def as_index_array(item: Any, device: Device) -> ndarray.NDArray:
    """Integers or booleans, on `device` or the host. Those on the host are checked there."""
    if not isinstance(item, ndarray.NDArray):
        is_literal = isinstance(item, (list, tuple, range, int))
        is_foreign = hasattr(item, "__cuda_array_interface__")
        try:
            item = convert.asarray(item, None, None if is_foreign else as_device("cpu"))
        except TypeError as error:
            raise IndexError(
                f"arrays used as indices must be integer or boolean: {error}"
            ) from None
        if is_literal and not item.size:
            item = item.astype(dtypes.INT64)
    if item.dtype.kind not in "biu":
        raise IndexError(f"arrays used as indices must be integer or boolean, got {item.dtype}")
    if item.device is not device and item.device.type != "cpu":
        raise storage.device_mismatch(device, item.device)
    return item


def check_mode(mode: str) -> None:
    if mode not in ("raise", "wrap", "clip"):
        raise ValueError(f"mode must be 'raise', 'wrap' or 'clip', got {mode!r}")


def start_check(indices: ndarray.NDArray, axis: int, extent: int) -> Callable[[], None]:
    """Return a function that raises if an index is out of range.

    Work that is enqueued before calling it keeps a GPU busy while the host waits for the answer.
    """
    if not indices.size:
        return lambda: None
    if 0 in indices._layout.strides:  # Broadcast indices may be far more than memory holds.
        indices = indices[tuple(slice(None if stride else 1) for stride in indices.strides)]
    fetch = execute.ask(reach_call(indices._layout), indices)

    def finish() -> None:
        if fetch() >= extent:
            highest = int(indices.max())
            culprit = highest if highest >= extent else int(indices.min())
            raise IndexError(f"index {culprit} is out of bounds for axis {axis} with size {extent}")

    return finish
