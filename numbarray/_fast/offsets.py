"""Where the parts of objects lie, which is found by looking for a known value in one."""

import ctypes
import sys
import sysconfig
from typing import Any

from .._core.array import NDArray
from .._ir.instructions import Field
from .._ir.layout import Layout
from .._runtime.buffers import BorrowedBuffer
from .._runtime.pool import Allocator, PooledBuffer

_SLOTS: dict[Field, tuple[type, str]] = {
    Field.BUFFER: (NDArray, "_buffer"),
    Field.ADDRESS: (NDArray, "_address"),
    Field.LAYOUT: (NDArray, "_layout"),
    Field.WRITEABLE: (NDArray, "_writeable"),
    Field.BASE: (NDArray, "_base"),
    Field.BUFFER_ADDRESS: (BorrowedBuffer, "_address"),
    Field.BUFFER_BYTES: (BorrowedBuffer, "nbytes"),
    Field.OWNER: (BorrowedBuffer, "_owner"),
    Field.BUFFER_WRITEABLE: (BorrowedBuffer, "writeable"),
    Field.ALLOCATOR: (PooledBuffer, "_allocator"),
    Field.LEASE: (PooledBuffer, "_lease"),
    **{Field[name.upper()]: (Layout, name) for name in ("shape", "strides", "dtype", "device")},
    **{
        Field[name.upper()]: (Allocator, name)
        for name in ("pool", "counters", "block_size", "free", "push", "pop")
    },
}


def _offset_of(word: int, inside: object) -> int:
    words = (ctypes.c_ssize_t * (type(inside).__basicsize__ // 8)).from_address(id(inside))
    return 8 * list(words).index(word)


def _slot_offset(owner: type, name: str) -> int:
    sample: Any = object.__new__(owner)
    setattr(sample, name, marker := object())
    try:
        return _offset_of(id(marker), sample)
    finally:
        delattr(sample, name)


def find_offsets() -> dict[Field, int]:
    if ctypes.sizeof(ctypes.c_void_p) != 8 or sysconfig.get_config_var("Py_GIL_DISABLED"):
        raise RuntimeError("it needs a 64-bit Python that has the GIL")
    offsets = {field: _slot_offset(*slot) for field, slot in _SLOTS.items()}
    holders = [object()] * 77
    references = sys.getrefcount(holders[0]) - 1
    count = ctypes.c_ssize_t.from_address(id(holders[0]))
    if count.value != references:
        raise RuntimeError("an object does not begin with its count of references")
    sample = slice(object(), object(), object())
    return offsets | {
        Field.REFERENCES: 0,
        Field.TYPE: _offset_of(id(slice), sample),
        Field.WEAK_REFERENCES: NDArray.__weakrefoffset__,
        Field.START: _offset_of(id(sample.start), sample),
        Field.STOP: _offset_of(id(sample.stop), sample),
        Field.STEP: _offset_of(id(sample.step), sample),
    }
