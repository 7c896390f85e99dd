"""Sharing memory with other libraries: handles, and DLPack's rules in both directions."""

import weakref
from typing import Any

from .._exchange import cuda_interface, dlpack
from .._runtime.backend import StreamBackend
from .._runtime.device import Device
from . import execute, storage, transfer
from .array import NDArray


def handle_of(array: NDArray) -> Any:
    """The backend's object for an array's whole buffer. On CUDA that is the buffer itself."""
    storage.expose(array)
    buffer, device = array._buffer, array.device
    if isinstance(device._backend, StreamBackend):
        device._backend.export(device, buffer)
        return buffer
    handle = buffer._handle() if hasattr(buffer, "_handle") else None
    if handle is None:  # Most arrays never need one.
        handle = device._backend.handle(device, buffer)
        buffer._handle = weakref.ref(handle)
    return handle


def to_cuda_interface(array: NDArray, is_export: bool) -> dict[str, Any]:
    """If it is no export, only a launch that we order ourselves may use it."""
    device, backend = array.device, array.device._backend
    if device.type != "cuda" or not isinstance(backend, StreamBackend):
        raise AttributeError(f"an array on {device} has no __cuda_array_interface__")
    lent = storage.lend(array)
    if is_export:
        return cuda_interface.describe(
            lent, backend.export_on_current_stream(device, array._buffer)
        )
    return cuda_interface.describe(lent, backend.claim(device, array._buffer._address))


def to_dlpack(
    array: NDArray,
    stream: Any,
    max_version: tuple[int, int] | None,
    dl_device: tuple[int, int] | None,
    copy: bool | None,
) -> Any:
    device = dlpack.device_of(dlpack.device_code(array.device) if dl_device is None else dl_device)
    consumer_stream = dlpack.check_stream(device, stream)
    versioned = max_version is not None and max_version[0] >= dlpack.VERSION[0]
    obstacle = None
    if device is not array.device:
        obstacle = f"it is on {array.device}, not {device}"
    elif not dlpack.can_describe(array._layout):
        obstacle = f"its strides {array.strides} are negative or no multiple of its item size"
    elif not (array._writeable or versioned):
        obstacle = "it is read-only, which DLPack before 1.0 cannot say"
    if obstacle and copy is False:
        raise BufferError(f"cannot export this array without a copy: {obstacle}")

    if device is not array.device:
        array = transfer.to_device(array, device)
    elif obstacle or copy:
        array = execute.copied(array, order="C")
    lent = storage.lend(array)  # First, since it may launch what was pending.
    if isinstance(backend := device._backend, StreamBackend):
        if consumer_stream is None:
            backend.export(device, array._buffer)
        else:
            backend.export_to_stream(device, array._buffer, consumer_stream)
    return dlpack.make_capsule(lent, versioned, bool(obstacle or copy))


def is_on_host(producer: Any) -> bool:
    return producer.__dlpack_device__()[0] in (dlpack.CPU, dlpack.CUDA_HOST)


def _by_way_of_host(producer: Any, device: Device) -> NDArray:
    """For a kind of device that no backend serves, such as Metal or ROCm."""
    capsule = producer.__dlpack__(max_version=dlpack.VERSION, dl_device=(dlpack.CPU, 0), copy=True)
    foreign = dlpack.consume(capsule)
    array = storage.borrow(foreign if foreign.is_aligned else foreign.aligned_copy())
    return transfer.to_device(array, device)


def from_dlpack(producer: Any, device: Device | None, copy: bool | None) -> NDArray:
    try:
        origin = dlpack.device_of(producer.__dlpack_device__())
    except BufferError:
        if device is None or copy is False:
            raise
        return _by_way_of_host(producer, device)
    moves = device is not None and device is not origin
    if moves and copy is False:
        raise ValueError(f"copy=False, but moving an array from {origin} to {device} needs a copy")
    # PyTorch may note a negation instead of computing it, and its capsule does not say so.
    if hasattr(producer, "resolve_neg") and producer.is_neg():
        if copy is False:
            raise BufferError("cannot share a tensor whose negation is pending: use resolve_neg()")
        producer, copy = producer.resolve_neg(), None
    backend = origin._backend
    stream = backend.current_stream(origin) if isinstance(backend, StreamBackend) else None
    try:
        capsule = producer.__dlpack__(
            stream=stream, max_version=dlpack.VERSION, copy=False if copy is False else None
        )
    except TypeError:  # A producer from before DLPack 1.0.
        capsule = producer.__dlpack__(stream=stream)
    foreign = dlpack.consume(capsule)
    if origin.type == "cpu" and copy is not False and not foreign.is_aligned:
        foreign, copy = foreign.aligned_copy(), None
    array = storage.borrow(foreign)
    if moves and device:
        return transfer.to_device(array, device)
    return execute.snapshot(array) if copy else array
