"""From whatever a user passes to arrays and scalars."""

from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._exchange import cuda_interface
from .._exchange.foreign import Foreign
from .._ir import dtypes
from .._ir.dtypes import DType
from .._ir.errors import UnsupportedError
from .._ir.layout import dense, strided
from .._ir.numbers import Number, converted_words, pinned
from .._ir.shapes import check_dimensions
from .._ir.symbols import type_of
from .._ir.variables import Variable
from .._runtime import dry_runs
from .._runtime.device import Device, as_device
from .._runtime.host_memory import address_of, transient_view
from .._runtime.pool import PooledBuffer
from . import capture, execute, sharing, storage, transfer
from .array import NDArray
from .trace import PendingArray, traces

SCALAR_TYPES = frozenset([bool, int, float, complex, *(d.type for d in dtypes.SUPPORTED)])


class Flattened:
    """What stands for an array's elements in C order. `x.flat` is one."""

    __slots__ = ("base",)
    base: NDArray


def asarray(
    source: Any, dtype: DType | None = None, device: Device | None = None, copy: bool | None = None
) -> NDArray:
    array = source if isinstance(source, NDArray) else _device_array(source)
    is_private = False
    if isinstance(source, deque):
        source = list(source)
    nested = first_array(source) if array is None else []
    # NumPy would fetch arrays from a GPU, and cannot read a 0-d bfloat16 one.
    if nested and (nested[0].device.type != "cpu" or dtypes.BFLOAT16 in (nested[0].dtype, dtype)):
        array, is_private = _assemble(source, dtype, nested[0].device), True
    elif array is None:
        device = device or (nested[0].device if nested else as_device(None))
        array, is_private = _host_array(source, dtype, is_kept=device == "cpu")

    converts = dtype is not None and dtype != array._layout.dtype
    moves = device is not None and device is not array._layout.device
    if copy is False and (is_private or converts or moves):
        raise ValueError(
            f"copy=False, but this {type(source).__name__} cannot become an array of dtype "
            f"{dtype or array.dtype} on {device or array.device} without a copy"
        )
    copied = execute.copied if array is source else execute.snapshot
    if converts:
        array = copied(array, dtype)
    if moves and device:
        return transfer.to_device(array, device)
    if is_private and not isinstance(array._buffer, PooledBuffer):
        return transfer.to_device(array, array.device)  # So that it counts against the limit.
    return copied(array) if copy and not (is_private or converts) else array


def _device_array(source: Any) -> NDArray | None:
    """Another library's array on a GPU, shared, or our `flat`; None for anything else."""
    if isinstance(source, (np.ndarray, np.generic, list, tuple)):
        return None
    if isinstance(source, Flattened):
        return source.base.ravel()
    try:
        # DLPack comes first, because PyTorch's CUDA array interface names no stream.
        if hasattr(source, "__dlpack_device__") and not sharing.is_on_host(source):
            return sharing.from_dlpack(source, None, None)
        interface = getattr(source, "__cuda_array_interface__", None)
        if interface is None:
            return None
        return storage.borrow(cuda_interface.borrow(source, interface))
    except UnsupportedError as error:  # NumPy could not read it either.
        raise TypeError(str(error)) from None


def _host_array(source: Any, dtype: DType | None, is_kept: bool = False) -> tuple[NDArray, bool]:
    """Return a CPU array, and whether it is a copy that nobody else has.

    A literal that `is_kept` on the CPU goes straight to the pool, unless that would be recorded.
    """
    dry_runs.refuse("NumPy converts an operand")
    is_literal = (
        isinstance(source, (list, tuple, range, np.generic)) or type_of(source) in SCALAR_TYPES
    )
    if not is_literal and hasattr(source, "__dlpack__") and not isinstance(source, np.ndarray):
        return sharing.from_dlpack(source, None, None), False
    if hasattr(source, "mask") and np.ma.is_masked(source):
        raise TypeError("a masked array would lose its mask: pass its filled() or its data")
    try:
        host = np.asarray(source)
    except ValueError:
        # A class from code whose import is swapped gives one of our arrays, which NumPy refuses.
        if hasattr(source, "__array__") and isinstance(ours := source.__array__(), NDArray):
            return ours, False
        raise
    # Integers beyond 64 bits are objects to NumPy until it is told a dtype.
    if not (dtype is not None and host.dtype == object and _holds_numbers(host)):
        dtypes.as_dtype(host.dtype)
    elif dtype == dtypes.BFLOAT16:  # Only some versions of ml_dtypes take such integers.
        source = host = host.astype(np.float64)
    if dtype is not None and is_literal and host.dtype != dtype:
        with np.errstate(all="ignore"):
            host = np.asarray(source, dtype)  # Unlike a cast, this refuses what does not fit.
    native = dtypes.as_dtype(host.dtype)
    if not (host.dtype.isnative and host.flags.aligned):
        host, is_literal = host.astype(native), True
    if (
        is_kept
        and is_literal
        and host.size
        and host.flags.c_contiguous
        and not (traces or capture.captures)
    ):
        array = storage.empty(dense(host.shape, native, as_device("cpu")))
        transient_view(array._address, host.shape, native)[...] = host
        return array, True
    layout = strided(host.shape, host.strides, native, as_device("cpu"))
    return storage.borrow(Foreign(address_of(host), layout, host.flags.writeable, host)), is_literal


def _holds_numbers(objects: np.ndarray) -> bool:
    return all(type(item) in SCALAR_TYPES for item in objects.flat)


def first_array(source: Any) -> list[NDArray]:
    """One of our arrays, in a list, if nested lists or their first rows hold any."""
    depth = 0
    while isinstance(source, (list, tuple)) and source:
        check_dimensions(depth := depth + 1)  # A list may hold itself.
        kinds = list(map(type, source))
        ours = [kind for kind in (NDArray, PendingArray) if kind in kinds]
        source = source[kinds.index(ours[0]) if ours else 0]
    return [source] if isinstance(source, NDArray) else []


def _assemble(items: Sequence[Any], dtype: DType | None, device: Device, depth: int = 1) -> NDArray:
    """Stack a list of arrays on their device, instead of letting NumPy fetch each."""
    check_dimensions(depth)
    rows = [
        _assemble(item, dtype, device, depth + 1)
        if first_array(item) and not isinstance(item, NDArray)
        else asarray(item, dtype, device)
        for item in items
    ]
    shapes = {row.shape for row in rows}
    if len(shapes) > 1:
        raise ValueError(f"cannot make an array from items of different shapes: {sorted(shapes)}")
    common = dtypes.promote(*{row.dtype for row in rows})
    result = storage.empty(dense((len(rows), *rows[0].shape), common, device))
    for index, row in enumerate(rows):
        result[index] = row
    return result


def operands(values: Sequence[Any], out: Any = None) -> tuple[list[Any], Device]:
    """Turn an operation's operands into scalars and arrays of one device, and name that device."""
    items = list(values)
    device = None if out is None else storage.prepare_write(out).device
    from_host = []
    for position, value in enumerate(items):
        if type_of(value) in SCALAR_TYPES:
            continue
        if not isinstance(value, NDArray):
            if isinstance(value, (list, tuple, range)):
                continue  # Literals go wherever the arrays are.
            shared = _device_array(value)
            value = items[position] = _host_array(value, None)[0] if shared is None else shared
            if shared is None and value.ndim and as_device(None).type != "cpu":
                from_host.append(position)
                continue
        layout = value._layout
        if layout.device is not device and (layout.shape or layout.device.type != "cpu"):
            if device is not None:
                raise storage.device_mismatch(device, layout.device)
            device = layout.device
    for position in from_host:  # As `asarray` would, this moves them only to the default device.
        device = device or as_device(None)
        if device is as_device(None):
            items[position] = transfer.to_device(items[position], device)
        elif device.type != "cpu":
            raise storage.device_mismatch(device, items[position].device)
    for position, value in enumerate(items):
        if isinstance(value, (list, tuple, range)):
            items[position] = asarray(value, None, device)
            device = items[position].device
    if device is None:
        has_host_array = any(isinstance(value, NDArray) for value in values)
        device = as_device("cpu" if has_host_array else None)
    for position, value in enumerate(items):
        if isinstance(value, NDArray) and value._layout.device is not device:
            items[position] = transfer.values_of(value)[()]  # A 0-d host operand.
    return items, device


def arrays(values: Sequence[Any], out: Any = None) -> list[NDArray]:
    """As `operands`, for operations in which a scalar is a 0-d array."""
    devices = {x._layout.device if isinstance(x, NDArray) else None for x in values}
    if out is None and len(devices) == 1 and None not in devices:
        return list(values)
    items, device = operands(values, out)
    return [x if isinstance(x, NDArray) else asarray(x, None, device) for x in items]


def common_dtype(items: Sequence[Any]) -> DType:
    """The dtype of arithmetic on what `operands` returns."""
    given: list[Any] = [getattr(item, "dtype", type_of(item)) for item in items]
    return dtypes.promote(*given)


def mask(where: Any, device: Device) -> NDArray:
    """The argument `where=` of an operation on `device`."""
    if isinstance(where, (list, tuple, bool, int)):
        return asarray(where, dtypes.BOOL, device)
    flags = asarray(where, None, None if isinstance(where, NDArray) else device)
    if flags.dtype != dtypes.BOOL:
        raise TypeError(f"where= must be boolean, got dtype {flags.dtype}")
    if flags.device is not device and flags.device.type != "cpu":
        raise storage.device_mismatch(device, flags.device)
    return flags.to_device(device)


def on_device(value: Any, dtype: DType | None, device: Device) -> NDArray:
    """An operand that may come from the host. Only Python's values are converted to `dtype`."""
    if isinstance(value, NDArray):
        if value._layout.device is not device and value.device.type != "cpu":
            raise storage.device_mismatch(device, value.device)
        return value if value._layout.device is device else value.to_device(device)
    if dtype is not None and type_of(value) in SCALAR_TYPES:
        return execute.fill(storage.empty(dense((), dtype, device)), as_element(value, dtype))
    try:
        return asarray(value, dtype if isinstance(value, (list, tuple, range)) else None, device)
    except UnsupportedError:
        if dtype is None:
            raise
    return asarray(np.asarray(value, dtype), dtype, device)  # Such as None, a string or a Fraction.


def as_element(value: Any, dtype: np.dtype[Any]) -> Any:
    """Convert as NumPy's assignment does: floats truncate, and what does not fit raises."""
    if type_of(value) in (bool, int):
        return value
    if type(value) is Number and converted_words(value, dtype):  # Its packer does the same.
        return value
    if type(value) is Variable and value.fits(dtype):
        return value
    element = np.empty((), dtype)
    with np.errstate(all="ignore"):
        element[()] = pinned(value)
    return element[()]
