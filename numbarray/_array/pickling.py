"""Pickling arrays.

Every later release must read these pickles. So they hold only built-in values, and name only
`numbarray._unpickle_array`, whose first argument says how to read the others.
"""

from __future__ import annotations

import operator
import pickle
from typing import Any, SupportsIndex

import numpy as np

from .._logic import dtypes
from .._logic.layout import dense, named_order
from .._runtime.device import Device, as_device
from . import convert, ndarray, on_host, storage, transfer, views

VERSION = 1


def reduce(array: ndarray.NDArray, protocol: SupportsIndex) -> tuple[Any, ...]:
    order = named_order("K", array._layout)
    elements = transfer.to_numpy(views.permute(array, order).compact())
    raw = elements.reshape(-1).view(np.uint8)
    content = pickle.PickleBuffer(raw.data) if operator.index(protocol) >= 5 else raw.tobytes()
    fields = array.dtype.name, array.shape, order, str(array.device), content
    return _unpickle_array, (VERSION, *fields)


def check_version(version: Any, newest: int, subject: str) -> None:
    if version not in range(1, newest + 1):
        raise pickle.UnpicklingError(
            f"this {subject} was pickled in format {version!r}, and this release of numbarray "
            f"reads formats up to {newest}: upgrade it"
        )


def _unpickle_array(version: int, *fields: Any) -> ndarray.NDArray:
    check_version(version, VERSION, "array")
    dtype_name, shape, order, device_name, content = fields
    layout = dense(shape, dtypes.as_dtype(dtype_name), _device_or_cpu(device_name), order)
    raw = np.frombuffer(content, np.uint8)
    if raw.size != layout.nbytes:
        raise pickle.UnpicklingError(
            f"a pickled {dtype_name} array of shape {shape} needs {layout.nbytes} bytes, "
            f"but has {raw.size}"
        )
    result = storage.empty(layout)
    flat = storage.view(result, dense(raw.shape, dtypes.UINT8, layout.device))
    transfer.copy_bytes(flat, convert.asarray(raw, device=as_device("cpu")))
    return result


_unpickle_array.__module__ = "numbarray"


def _device_or_cpu(name: str) -> Device:
    try:
        return as_device(name)
    except (ValueError, RuntimeError, ImportError) as error:
        on_host.warn(f"an array from {name} is unpickled onto the cpu: {error}")
    return as_device("cpu")
