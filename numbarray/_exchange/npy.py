"""NumPy's .npy format, with a tag for bfloat16 and errors that say what is wrong with a file."""

import math
import pickle
import re
import tokenize
from types import SimpleNamespace
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.lib import format as npy

from .._ir import dtypes
from .._ir.dtypes import DType

# NumPy reads this as plain V2. Its own V2 has no byte order, and is written "|V2".
BFLOAT16_TAG = "<V2"
_TAGGED = re.compile(rf"""descr['"]\s*:\s*['"]{BFLOAT16_TAG}['"]""".encode())
MAGIC = b"\x93NUMPY"
_HEADER_READERS = {
    (1, 0): npy.read_array_header_1_0,
    (2, 0): npy.read_array_header_2_0,
    (3, 0): npy.read_array_header_2_0,  # It differs only in the encoding of fields' names.
}
_CHUNK_BYTES = 1 << 24


class Header(NamedTuple):
    shape: tuple[int, ...]
    is_fortran: bool
    dtype: DType


def write(file: IO[bytes], array: np.ndarray) -> None:
    if array.dtype != dtypes.BFLOAT16:
        # Given a real file, NumPy writes through C's buffer and loses an error in its last flush.
        npy.write_array(SimpleNamespace(write=file.write), array)
        return
    bits = array.view(np.uint16)
    header: dict[str, Any] = {**npy.header_data_from_array_1_0(bits), "descr": BFLOAT16_TAG}
    npy.write_array_header_1_0(file, header)
    flat = bits.ravel("F" if header["fortran_order"] else "C").view(np.uint8)
    for start in range(0, flat.size, _CHUNK_BYTES):
        file.write(flat[start : start + _CHUNK_BYTES].data)


def read_header(file: IO[bytes], size: int, name: str, may_unpickle: bool = False) -> Header:
    """Check the array that begins here, where `size` bytes are left, and stop at its elements."""
    start = file.tell()
    beginning = file.read(len(MAGIC))
    if not MAGIC.startswith(beginning):
        raise ValueError(f"cannot load {name}: {_foreign(beginning)}")
    file.seek(start)
    try:
        version = npy.read_magic(file)
        if version not in _HEADER_READERS:
            raise ValueError(f"version {version[0]}.{version[1]} of the format is unknown")
        shape, is_fortran, dtype = _HEADER_READERS[version](file)
        if min(shape, default=0) < 0:
            raise ValueError(f"the shape is {shape}")
    except (ValueError, TypeError, SyntaxError, IndexError, tokenize.TokenError) as error:
        problem = "truncated" if str(error).startswith("EOF: reading") else "damaged"
        raise ValueError(f"cannot load {name}: its header is {problem} ({error})") from None
    header_bytes = file.tell() - start
    file.seek(start)
    text = file.read(header_bytes)
    if not text.endswith(b"\n"):  # NumPy would go on, and read every element from the wrong place.
        raise ValueError(
            f"cannot load {name}: its header is damaged, as by a transfer that changes line ends"
        )
    if dtype.names is None and _TAGGED.search(text):
        dtype = dtypes.BFLOAT16
    if dtype.hasobject and may_unpickle:
        return Header(shape, is_fortran, dtype)
    if dtype.hasobject:
        raise ValueError(
            f"cannot load {name}: it holds Python objects, which are unpickled only with "
            "allow_pickle=True and no mmap_mode. Do that only with a file that you trust"
        )
    needed, present = math.prod(shape) * dtype.itemsize, size - header_bytes
    if present < needed:
        raise ValueError(
            f"cannot load {name}: it is truncated, with {present} of the {needed} bytes "
            f"that {dtype.name} of shape {shape} needs"
        )
    return Header(shape, is_fortran, dtype)


def _foreign(beginning: bytes) -> str:
    if beginning.startswith(b"\x80"):
        return "it looks like a pickle, which pickle.load reads"
    return f"it is not a .npy or .npz file, since it begins with {beginning!r}"


def read(file: IO[bytes], size: int, name: str, pickling: dict[str, Any] | None) -> np.ndarray:
    """`pickling` has the options for a pickle, if one may be read."""
    start = file.tell()
    header = read_header(file, size, name, pickling is not None)
    file.seek(start)
    try:
        array = npy.read_array(file, pickling is not None, pickling)
    except (ValueError, OverflowError, EOFError, pickle.UnpicklingError) as error:
        raise ValueError(f"cannot load {name}: {error}") from None
    return array.view(header.dtype) if header.dtype == dtypes.BFLOAT16 else array
