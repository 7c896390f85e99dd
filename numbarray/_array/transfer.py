"""Moving elements between devices and NumPy."""

from __future__ import annotations

import numpy as np

from .._logic.dtypes import UINT8
from .._logic.layout import strided
from .._runtime.device import Device
from .._runtime.host_memory import numpy_view
from . import execute, ndarray, storage


def host_view(array: ndarray.NDArray) -> np.ndarray:
    """NumPy's view of a CPU array."""
    layout = array._layout
    return numpy_view(
        array._address, layout.shape, layout.strides, layout.dtype, array._buffer, array._writeable
    )


def _gapless(array: ndarray.NDArray) -> ndarray.NDArray:
    layout = array._layout
    return array if layout.c_contiguous or layout.f_contiguous else execute.copied(array)


def to_numpy(array: ndarray.NDArray) -> np.ndarray:
    """A view of a CPU array, and a copy of any other."""
    if array._layout.device.type == "cpu":
        return host_view(array)
    array = _gapless(array)
    layout = array._layout
    flat = np.empty(layout.nbytes, UINT8)
    if layout.size:
        layout.device._backend.download(layout.device, flat, array._address)
    return np.ndarray(layout.shape, layout.dtype, flat, 0, layout.strides)


def to_device(array: ndarray.NDArray, device: Device) -> ndarray.NDArray:
    """A copy on another device, in the same order."""
    array = _gapless(array)
    source = array._layout
    result = storage.empty(strided(source.shape, source.strides, source.dtype, device))
    if not source.size:
        return result
    if source.device.type == "cpu":
        flat = _bytes_of(array)
    else:
        flat = _bytes_of(result) if device.type == "cpu" else np.empty(source.nbytes, UINT8)
        source.device._backend.download(source.device, flat, array._address)
    if device.type != "cpu":
        device._backend.upload(device, result._address, flat)
    return result


def _bytes_of(array: ndarray.NDArray) -> np.ndarray:
    return numpy_view(array._address, (array._layout.nbytes,), None, UINT8, array._buffer)
