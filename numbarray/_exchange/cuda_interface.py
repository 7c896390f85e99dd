"""Version 3 of the CUDA array interface."""

from typing import Any

import numpy as np

from .._ir import dtypes
from .._ir.layout import dense_strides, strided
from .._ir.shapes import as_shape, integers
from .._runtime import registry
from .._runtime.backend import StreamBackend
from .._runtime.device import as_device
from .foreign import Foreign


def describe(array: Foreign, stream: int) -> dict[str, Any]:
    address, layout, writeable, _ = array
    return {
        "version": 3,
        "shape": layout.shape,
        "strides": None if layout.c_contiguous else layout.strides,
        "typestr": layout.dtype.str,
        "descr": [("", layout.dtype.str)],
        "data": (address if layout.size else 0, not writeable),
        "stream": stream,
    }


def check_supported(interface: dict[str, Any]) -> None:
    if interface.get("mask") is not None:
        raise ValueError("masked CUDA arrays are not supported")
    if interface.get("stream") == 0:
        raise ValueError("the CUDA array interface does not allow stream 0")


def borrow(producer: Any, interface: dict[str, Any]) -> Foreign:
    """Read an interface, and order our work after what its stream has pending."""
    check_supported(interface)
    given = np.dtype(interface["typestr"])
    # The interface has no name for bfloat16, but the producer may.
    is_bfloat = given.kind == "V" and str(getattr(producer, "dtype", "")).endswith("bfloat16")
    dtype = dtypes.BFLOAT16 if is_bfloat else dtypes.as_dtype(given)
    if not given.isnative:
        raise TypeError(f"CUDA arrays must be in native byte order, got dtype '{given}'")
    shape, strides = as_shape(interface["shape"]), interface.get("strides")
    strides = dense_strides(shape, dtype.itemsize) if strides is None else integers(strides)
    address, read_only = interface["data"]

    backend = registry.get("cuda")
    assert isinstance(backend, StreamBackend)
    device = as_device(f"cuda:{backend.index_of(address)}" if address else "cuda")
    if (stream := interface.get("stream")) is not None:
        backend.wait_for_stream(device, stream)
    return Foreign(address or 0, strided(shape, strides, dtype, device), not read_only, producer)
