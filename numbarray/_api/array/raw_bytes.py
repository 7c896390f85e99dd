"""An array's bytes: viewing them as another dtype, swapping them, and writing them out."""

import inspect
import operator
import os
import pickle
from typing import IO, Any, SupportsIndex

import numpy as np

from ..._core import execute, storage, transfer, views
from ..._core.array import NDArray
from ..._exchange.replacing import replacing
from ..._ir import dtypes
from ..._ir.dtypes import DType
from ..._ir.errors import UnsupportedError
from ..._ir.layout import strided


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
