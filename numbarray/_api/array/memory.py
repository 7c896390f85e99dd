"""An array's memory: who owns it, its bytes, and the host's protocols for reaching it."""

import inspect
import math
import operator
import os
import pickle
import sys
import weakref
from typing import IO, Any, SupportsIndex

import numpy as np

from ..._core import capture, execute, storage, transfer, views
from ..._core.array import NDArray
from ..._exchange.replacing import replacing
from ..._ir import dtypes
from ..._ir.dtypes import DType
from ..._ir.errors import UnsupportedError
from ..._ir.layout import dense, strided
from ..._ir.shapes import as_shape
from ..._ops import downloads


def base(array: NDArray) -> Any:
    """The array whose memory this one views, or None if the memory is its own."""
    # That is no part of a trace's signature.
    capture.interrupt("{} depends on who owns an array's memory", "ask outside the function")
    if (found := getattr(array, "_base", None)) is not None:
        return found
    owner = getattr(array._buffer, "_owner", None)
    return owner if isinstance(owner, np.ndarray) else None


def owns_data(array: NDArray) -> bool:
    # The fast path keeps a single element in a bytearray of its own.
    owner = getattr(array._buffer, "_owner", None)
    return base(array) is None and (owner is None or type(owner) is bytearray)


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


def _references(array: NDArray) -> int:
    return sys.getrefcount(array)


def resize_in_place(array: NDArray, *new_shape: Any, refcheck: bool = True) -> None:
    """Change the shape and size in place. The elements keep their order, and new ones are 0."""
    if not new_shape or new_shape[0] is None:
        return
    shape, old = as_shape(new_shape[0] if len(new_shape) == 1 else new_shape), array._layout
    if not (old.c_contiguous or old.f_contiguous):
        raise ValueError(f"only a contiguous array can be resized, got strides {old.strides}")
    axes = None if old.c_contiguous else tuple(reversed(range(len(shape))))
    layout = dense(shape, old.dtype, old.device, axes)
    capture.interrupt("resize changes an array's memory", "use numbarray.resize")
    storage.expose(array)
    if math.prod(shape) == old.size:
        array._address  # noqa: B018 (a pending array has its own entry's shape)
        array._layout = layout
        return
    if not owns_data(array):
        raise ValueError("cannot resize this array: it does not own its data")
    storage.prepare_write(array)
    is_shared = sys.getrefcount(array._buffer) > _LONE_BUFFER or _references(array) > _LONE_ARRAY
    if is_shared and refcheck:
        raise ValueError(
            "cannot resize an array that something else refers to: use numbarray.resize, "
            "or refcheck=False"
        )
    result = execute.fill(storage.empty(dense((layout.size,), old.dtype, old.device)), 0)
    kept = dense((min(layout.size, old.size),), old.dtype, old.device)
    execute.copy_into(storage.view(result, kept), storage.view(array, kept))
    storage.expose(array)
    if is_shared:  # NumPy's views through `__array_interface__` hold only the array.
        weakref.finalize(array, id, array._buffer)
    array._buffer, array._address, array._layout = result._buffer, result._address, layout


def _counts_of_a_lone_array() -> tuple[int, int]:
    """What a method sees of an array with one name. It differs between versions of Python."""

    def method(array: Any) -> tuple[int, int]:
        return sys.getrefcount(array._buffer), _references(array)

    holder: list[Any] = [object.__new__(NDArray)]
    holder[0]._buffer = object()
    return method(holder[0])


_LONE_BUFFER, _LONE_ARRAY = _counts_of_a_lone_array()


def byteswap(array: NDArray, inplace: bool = False) -> NDArray:
    """The elements with their bytes reversed: for a complex number, those of each part."""
    if inplace:
        storage.prepare_write(array)
    width = dtypes.component(array.dtype).itemsize
    swapped = array.ravel().view(dtypes.UINT8).reshape(-1, width)[:, ::-1].flatten()
    result = swapped.view(array.dtype).reshape(array.shape)
    return execute.copy_into(array, result) if inplace else result


def _native(dtype: Any) -> DType:
    """A dtype through which memory can be viewed."""
    if not np.dtype(dtype).isnative:
        raise UnsupportedError(f"numbarray cannot view memory in the byte order of {dtype!r}")
    return dtypes.as_dtype(dtype)


def view(array: NDArray, dtype: Any = None, type: Any = None) -> NDArray:
    """A view of the same bytes, as another dtype if one is given."""
    if inspect.isclass(dtype) and issubclass(dtype, (NDArray, np.ndarray)):
        dtype, type = None, dtype
    if type not in (None, NDArray):
        if inspect.isclass(type) and issubclass(type, NDArray):
            raise TypeError(
                f"an array cannot be viewed as {type.__name__}, since no result would keep that "
                "class: derive it from numpy.ndarray"
            )
        raise UnsupportedError(f"only NumPy can view an array as {type!r}")
    return views.reinterpret(array, array.dtype if dtype is None else _native(dtype))


def getfield(array: NDArray, dtype: Any, offset: SupportsIndex = 0) -> NDArray:
    """A view of the part of each element that begins so many bytes into it."""
    element, start = _native(dtype), operator.index(offset)
    if not 0 <= start <= array.itemsize - element.itemsize:
        raise ValueError(f"{element} at offset {start} does not lie within {array.dtype}")
    field = storage.view(array, strided(array.shape, array.strides, element, array.device), start)
    if not storage.is_aligned(field):
        raise ValueError(f"offset {start} is not aligned for {element}")
    return field


def setfield(array: NDArray, val: Any, /, dtype: Any, offset: SupportsIndex = 0) -> None:
    """Assign to what `getfield` gives."""
    getfield(array, dtype, offset)[...] = val


def tofile(array: NDArray, fid: Any, /, sep: str = "", format: str = "%s") -> None:
    """Write the elements in C order: as bytes, or as text with `sep`. A path is replaced whole."""
    values = transfer.values_of(array)
    if sep:
        content: Any = sep.join([format % item for item in values.ravel().tolist()]).encode()
    else:
        content = np.ascontiguousarray(values).reshape(-1).view(np.uint8).data
    _write(fid, content)


def dumps(array: NDArray) -> bytes:
    """The array's pickle."""
    return pickle.dumps(array)


def dump(array: NDArray, file: Any) -> None:
    """Write the array's pickle. A path is replaced whole."""
    _write(file, dumps(array))


def _write(file: "IO[Any] | str | os.PathLike[str]", content: Any) -> None:
    if isinstance(file, (str, bytes, os.PathLike)):
        with replacing(os.fsdecode(file)) as stream:
            stream.write(content)
    else:  # NumPy writes to a file that is open for text too.
        file.flush()
        getattr(file, "buffer", file).write(content)
