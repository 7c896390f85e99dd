"""Copying between needle's buffers and NumPy."""

import ctypes
from functools import lru_cache
from typing import Any

import numpy as np

from .._core import capture
from .._ir import dtypes
from .._ir.dtypes import FLOAT32, UINT8
from .._ir.layout import MEMO_SIZE
from ._flat import FlatArray, Integer, Integers, Window, view

__all__ = ["from_numpy", "to_numpy"]

_window = lru_cache(MEMO_SIZE)(Window)


def from_numpy(a: Any, out: FlatArray) -> None:
    """Copy the elements of `a` to `out`, in C order and cast to float32."""
    capture.interrupt("{} copies from NumPy", "call it outside the function")
    source, size, device = np.asarray(a), out._whole.size, out._whole.device
    if source.size != size:
        raise ValueError(f"a has {source.size} elements, but out has {size}")
    if source.dtype is not FLOAT32:
        dtypes.as_dtype(source.dtype)  # NumPy would parse strings.
        source = source.astype(FLOAT32, "C")
    if device.type == "cpu":
        np.ndarray(source.shape, FLOAT32, _host_bytes(out))[...] = source
    elif size:
        device._backend.upload(device, out._address, source.ravel().view(UINT8))


def to_numpy(a: FlatArray, shape: Integers, strides: Integers, offset: Integer) -> np.ndarray:
    """A copy, in C order, of the elements of `a` that the layout names."""
    capture.interrupt("{} copies to NumPy", "call it outside the function")
    window = _window(a._whole, tuple(shape), tuple(strides))
    layout, start, device = window.layout, window.start(offset), a._whole.device
    if not layout.size:
        return np.empty(layout.shape, FLOAT32)
    if device.type == "cpu":
        return np.ndarray(layout.shape, FLOAT32, _host_bytes(a), start, layout.strides).copy()
    elements, result = view(a, layout, start).compact(), np.empty(layout.shape, FLOAT32)
    device._backend.download(device, result.reshape(-1).view(UINT8), elements._address)
    return result


def _host_bytes(array: FlatArray) -> Any:
    """A CPU array's memory. This does not keep it alive, and is much cheaper than what does."""
    return _bytes_type(array._whole.nbytes).from_address(array._address)


@lru_cache(MEMO_SIZE)
def _bytes_type(nbytes: int) -> Any:
    return ctypes.c_char * nbytes
