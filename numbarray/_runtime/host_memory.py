"""Between NumPy arrays and addresses."""

import ctypes
import sys
from typing import Any

import numpy as np

from .._ir.dtypes import DType

_ALL_MEMORY = memoryview((ctypes.c_char * sys.maxsize).from_address(1))


class _Described:
    """The base of a NumPy view. NumPy would skip over an ndarray when it sets `.base`."""

    __slots__ = ("__array_interface__", "owner")

    def __init__(self, interface: dict[str, Any], owner: object) -> None:
        self.__array_interface__, self.owner = interface, owner


def numpy_view(
    address: int,
    shape: tuple[int, ...],
    strides: tuple[int, ...] | None,
    dtype: DType,
    owner: object,
    writeable: bool = True,
) -> np.ndarray:
    """A NumPy array over the memory at `address`, which keeps `owner` alive."""
    is_builtin = dtype.kind != "V"
    interface = {
        "version": 3,
        "data": (address or 1, not writeable),  # NumPy refuses a null pointer even if empty.
        "shape": shape,
        "strides": strides,
        "typestr": dtype.str if is_builtin else f"u{dtype.itemsize}",
    }
    view = np.asarray(_Described(interface, owner))
    return view if is_builtin else view.view(dtype)


def transient_view(
    address: int, shape: tuple[int, ...], dtype: DType, strides: tuple[int, ...] | None = None
) -> np.ndarray:
    """As `numpy_view`, but cheaper. It is always writeable, and keeps nothing alive."""
    return np.ndarray(shape, dtype, _ALL_MEMORY, address - 1, strides)


def address_of(array: np.ndarray) -> int:
    return array.ctypes.data
