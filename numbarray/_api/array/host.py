"""An array on the host: the protocols that reach its memory, and copies to and from NumPy."""

from typing import Any

import numpy as np

from ..._core import storage, transfer
from ..._core.array import NDArray
from ..._ir import dtypes
from ..._ops import downloads


def _host_view(array: NDArray, name: str) -> np.ndarray:
    if array.device.type != "cpu":
        raise AttributeError(f"an array on {array.device} has no {name}: use asnumpy")
    return transfer.host_view(array)


def data(array: NDArray) -> memoryview:
    """A memoryview of an array on the CPU."""
    return _host_view(array, "data").data


def ctypes(array: NDArray) -> Any:
    """NumPy's helper for passing an array on the CPU to C."""
    return _host_view(array, "ctypes").ctypes


def array_interface(array: NDArray) -> dict[str, Any]:
    if array.device.type != "cpu" or array.dtype == dtypes.BFLOAT16:
        raise AttributeError(f"{array.dtype} on {array.device} has no __array_interface__")
    storage.expose(array)
    return {
        "version": 3,
        "data": (array._address or 1, not array._writeable),  # NumPy refuses a null pointer.
        "shape": array.shape,
        # Without strides Pillow would use the buffer protocol, which Python 3.11 keeps from us.
        "strides": array.strides,
        "typestr": array.dtype.str,
    }


def buffer(array: NDArray, flags: int, /) -> memoryview:
    if array.device.type != "cpu":
        raise TypeError(f"an array on {array.device} is not bytes-like: use asnumpy")
    if array.dtype == dtypes.BFLOAT16:
        raise TypeError("the buffer protocol has no format for bfloat16")
    return data(array)


def as_numpy(array: NDArray, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
    """NumPy's view of an array on the CPU, or a copy from a GPU. Libraries ask for this."""
    if array.device.type == "cpu":
        return np.array(transfer.host_view(array), dtype, copy=copy)
    if copy is False:
        raise ValueError(f"copy=False, but an array on {array.device} must be copied to NumPy")
    downloads.note_conversion(array)
    return np.asarray(transfer.to_numpy(array), dtype)


def get(array: NDArray, *, order: Any = "C", out: np.ndarray | None = None) -> np.ndarray:
    """A copy in NumPy, as CuPy's method gives it."""
    values = transfer.values_of(array)
    if out is None:
        return np.array(values, order=order, copy=True if array.device.type == "cpu" else None)
    _check_alike(array, out)
    out[...] = values
    return out


def set(array: NDArray, arr: np.ndarray) -> None:
    """Copy in a NumPy array of the same shape and dtype, as CuPy's method does."""
    _check_alike(array, arr)
    array[...] = arr


def _check_alike(array: NDArray, host: Any) -> None:
    if not isinstance(host, np.ndarray) or host.dtype != array.dtype:
        given = getattr(host, "dtype", type(host).__name__)
        raise TypeError(f"expected a NumPy array of {array.dtype}, got {given}")
    if host.shape != array.shape:
        raise ValueError(f"expected shape {array.shape}, got {host.shape}")
