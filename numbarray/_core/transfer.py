"""Moving elements between devices and NumPy."""

import numpy as np

from .._ir.dtypes import UINT8
from .._ir.layout import dense, strided
from .._planning.elementwise import copy_call
from .._runtime.device import Device
from .._runtime.host_memory import numpy_view
from . import capture, execute, storage
from .array import NDArray


def host_view(array: NDArray) -> np.ndarray:
    """NumPy's view of a CPU array."""
    storage.expose(array)
    return _view(array)


def _view(array: NDArray) -> np.ndarray:
    layout = array._layout
    return numpy_view(
        array._address, layout.shape, layout.strides, layout.dtype, array._buffer, array._writeable
    )


def _gapless(array: NDArray) -> NDArray:
    layout = array._layout
    return array if layout.c_contiguous or layout.f_contiguous else execute.copied(array)


def to_numpy(array: NDArray) -> np.ndarray:
    """A view of a CPU array, and a copy of any other."""
    if array._layout.device.type == "cpu":
        return host_view(array)
    array = _gapless(array)
    return np.ndarray(array.shape, array.dtype, _download(array), 0, array.strides)


def values_of(array: NDArray) -> np.ndarray:
    """As `to_numpy`, for a caller that only reads the result, and does so at once."""
    if array._layout.device.type != "cpu":
        return to_numpy(array)
    storage.inspect(array)
    return _view(array)


def to_device(array: NDArray, device: Device) -> NDArray:
    """A copy on another device, in the same order."""
    array = _gapless(array)
    source = array._layout
    result = storage.empty(strided(source.shape, source.strides, source.dtype, device))
    if source.size and capture.current():
        flat = _flat(array)
        if constant := capture.constant(device, flat):  # Reading may have ended the capture.
            whole = dense(flat.shape, UINT8, device)
            execute.launch(copy_call(whole, whole), result, constant)
            return result
    copy_bytes(result, array)
    return result


def copy_bytes(target: NDArray, source: NDArray) -> None:
    """Copy between arrays on any devices that have the same gapless layout."""
    if not source.size:
        return
    storage.expose(target)
    if target.device.type == "cpu":
        storage.inspect(source, capture.TRANSFER)
        source.device._backend.download(source.device, _bytes_of(target), source._address)
    else:
        target.device._backend.upload(target.device, target._address, _flat(source))


def _flat(array: NDArray) -> np.ndarray:
    storage.inspect(array, capture.TRANSFER)
    return _bytes_of(array) if array.device.type == "cpu" else _download(array)


def _download(array: NDArray) -> np.ndarray:
    storage.inspect(array)
    flat = np.empty(array.nbytes, UINT8)
    if array.size:
        array.device._backend.download(array.device, flat, array._address)
    return flat


def _bytes_of(array: NDArray) -> np.ndarray:
    return numpy_view(array._address, (array._layout.nbytes,), None, UINT8, array._buffer)
