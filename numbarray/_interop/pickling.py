"""Pickling arrays.

Every later release must read these pickles. So they hold only built-in values, and name only
`numbarray._unpickle_array`, whose first argument says how to read the others.
"""

import operator
import pickle
from typing import Any, SupportsIndex

import numpy as np

from .._core import convert, storage, transfer, views
from .._core.array import NDArray
from .._exchange.versions import check_version
from .._ir import dtypes
from .._ir.layout import dense, named_order
from .._ops import downloads
from .._runtime.device import Device, as_device

VERSION = 1


def reduce(array: NDArray, protocol: SupportsIndex) -> tuple[Any, ...]:
    order = named_order("K", array._layout)
    elements = transfer.to_numpy(views.permute(array, order).compact())
    raw = elements.reshape(-1).view(np.uint8)
    content = pickle.PickleBuffer(raw.data) if operator.index(protocol) >= 5 else raw.tobytes()
    fields = array.dtype.name, array.shape, order, str(array.device), content
    return _unpickle_array, (VERSION, *fields)


def _unpickle_array(version: int, *fields: Any) -> NDArray:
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
        downloads.warn(f"an array from {name} is unpickled onto the cpu: {error}")
    return as_device("cpu")
