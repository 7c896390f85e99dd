"""DLPack 1.x capsules, versioned and legacy."""

import ctypes
import operator
from typing import Any

from .._ir import dtypes
from .._ir.layout import Layout, dense_strides, strided
from .._runtime.device import Device, as_device
from .._runtime.host_memory import numpy_view
from .._runtime.interrupts import finalizer
from .foreign import Foreign

VERSION = (1, 0)
CPU, CUDA, CUDA_HOST, CUDA_MANAGED = 1, 2, 3, 13
READ_ONLY, IS_COPIED = 1, 2
LEGACY_DEFAULT_STREAM, NO_SYNCHRONIZATION = 1, -1

_KIND_CODES = {"i": 0, "u": 1, "f": 2, "V": 4, "c": 5, "b": 6}  # bfloat16's kind is "V".
_DTYPES = {(_KIND_CODES[d.kind], 8 * d.itemsize, 1): d for d in dtypes.SUPPORTED}
_BACKENDS = {CPU: "cpu", CUDA_HOST: "cpu", CUDA: "cuda", CUDA_MANAGED: "cuda"}


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


_Deleter = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)


class _Legacy(ctypes.Structure):
    _fields_ = (("tensor", _Tensor), ("context", ctypes.c_void_p), ("deleter", _Deleter))


class _Versioned(ctypes.Structure):
    _fields_ = (
        ("major", ctypes.c_uint32),
        ("minor", ctypes.c_uint32),
        ("context", ctypes.c_void_p),
        ("deleter", _Deleter),
        ("flags", ctypes.c_uint64),
        ("tensor", _Tensor),
    )


def _capsule_function(name: str, result: Any) -> Any:
    """A private prototype: setting types on `ctypes.pythonapi` would affect other libraries."""
    return ctypes.PYFUNCTYPE(result, ctypes.py_object, ctypes.c_char_p)((name, ctypes.pythonapi))


_is_valid = _capsule_function("PyCapsule_IsValid", ctypes.c_int)
_get_pointer = _capsule_function("PyCapsule_GetPointer", ctypes.c_void_p)
_set_name = _capsule_function("PyCapsule_SetName", ctypes.c_int)
# A capsule keeps a pointer to its name, so these must stay alive.
_FORMS = (
    (b"dltensor_versioned", b"used_dltensor_versioned", _Versioned),
    (b"dltensor", b"used_dltensor", _Legacy),
)


def _open(capsule: Any) -> tuple[Any, bytes]:
    """The capsule's managed tensor, and the name that marks it as consumed."""
    for name, used_name, structure in _FORMS:
        if _is_valid(capsule, name):
            return structure.from_address(_get_pointer(capsule, name)), used_name
    raise BufferError(f"expected a DLPack capsule that has not been consumed, got {capsule!r}")


def device_code(device: Device) -> tuple[int, int]:
    if device.type not in ("cpu", "cuda"):
        raise BufferError(f"DLPack has no code for device {device}")
    return CPU if device.type == "cpu" else CUDA, device.index


def device_of(code: tuple[int, int]) -> Device:
    kind, index = map(int, code)
    if kind not in _BACKENDS:
        raise BufferError(f"numbarray has no backend for DLPack device type {kind}")
    return as_device("cpu" if _BACKENDS[kind] == "cpu" else f"cuda:{index}")


def check_stream(device: Device, stream: Any) -> int | None:
    """The consumer's stream, or None if nothing has to wait."""
    if device.type == "cpu":
        if stream is not None:
            raise ValueError(f"the CPU has no streams, so stream must be None, got {stream!r}")
        return None
    number = LEGACY_DEFAULT_STREAM if stream is None else operator.index(stream)
    if number == 0 or number < NO_SYNCHRONIZATION:
        raise ValueError(f"a CUDA stream is -1, 1, 2 or a stream's handle, got {number}")
    return None if number == NO_SYNCHRONIZATION else number


def can_describe(layout: Layout) -> bool:
    """DLPack counts strides in elements, and a negative one makes PyTorch abort the process."""
    steps = [s for s, extent in zip(layout.strides, layout.shape, strict=True) if extent > 1]
    return not layout.size or all(s >= 0 and s % layout.dtype.itemsize == 0 for s in steps)


def make_capsule(array: Foreign, versioned: bool, copied: bool) -> Any:
    """Export through NumPy, then correct the device and dtype in the capsule that it made.

    NumPy never reads the memory. Its deleter is C that takes the GIL, runs while an exception is
    pending, and knows when Python has exited; a ctypes callback could do none of that safely.
    """
    address, layout, writeable, owner = array
    dtype = layout.dtype
    strides = tuple(max(stride, 0) // dtype.itemsize * dtype.itemsize for stride in layout.strides)
    view = numpy_view(address, layout.shape, strides, dtypes.raw(dtype), owner, writeable)
    capsule = view.__dlpack__(max_version=VERSION if versioned else None)
    managed = _open(capsule)[0]
    tensor = managed.tensor
    tensor.device_type, tensor.device_id = device_code(layout.device)
    tensor.code = _KIND_CODES[dtype.kind]
    if not layout.size:
        tensor.data = None
    if versioned and copied:
        managed.flags |= IS_COPIED
    return capsule


def consume(capsule: Any) -> Foreign:
    """Take over a capsule. One that is refused stays with its producer, who releases it."""
    managed, used_name = _open(capsule)
    versioned = isinstance(managed, _Versioned)
    if versioned and managed.major != VERSION[0]:
        raise BufferError(f"DLPack version {managed.major}.{managed.minor} is not supported")
    tensor = managed.tensor
    dtype = _DTYPES.get((tensor.code, tensor.bits, tensor.lanes))
    if dtype is None:
        raise BufferError(
            f"DLPack type code {tensor.code} with {tensor.bits} bits and "
            f"{tensor.lanes} lane(s) is not supported"
        )
    shape = tuple(tensor.shape[axis] for axis in range(tensor.ndim))
    if tensor.strides:
        # CuPy divides a negative stride as if it were unsigned. Wrapping around undoes that.
        steps = tensor.strides[: tensor.ndim]
        strides = tuple(ctypes.c_int64(step * dtype.itemsize).value for step in steps)
    else:
        strides = dense_strides(shape, dtype.itemsize)
    layout = strided(shape, strides, dtype, device_of((tensor.device_type, tensor.device_id)))
    writeable = not (versioned and managed.flags & READ_ONLY)
    _set_name(capsule, used_name)
    # The producer's deleter is called when the last array over its memory dies.
    owner = finalizer(managed.deleter, ctypes.addressof(managed)) if managed.deleter else None
    return Foreign((tensor.data or 0) + tensor.byte_offset, layout, writeable, owner)
