"""Reading a cubin, which is an ELF file: that it is whole, and what its kernels declare.

The driver is given no length, so it would read past the end of a file that was cut short. It can
list kernels and their parameters itself only from CUDA 12.4.
"""

import math
import struct
from collections.abc import Iterator
from typing import NamedTuple

from .signature import Parameter, Signature, three_extents

MAGIC = b"\x7fELF"
_HEADER = struct.Struct("<4xBB12xH12xQQ6x5H")
_SECTION = struct.Struct("<II16xQQI20x")
_SYMBOL = struct.Struct("<IxBH16x")
_CUDA_MACHINE = 190
_SYMBOL_TABLE, _NO_BITS = 2, 8  # Types of section.
_CUDA_MEMORY = (0x70000007, 0x70000009, 0x7000000A, 0x70000015)  # These take no room either.
_IS_KERNEL = 0x10  # In a symbol's `st_other`.
# A kernel's `.nv.info` section is a list of attributes. Those of one format have a length.
_SIZED_FORMAT = 4
_MAX_THREADS, _REQUIRED_BLOCK, _PARAMETER_BYTES = 0x05, 0x10, 0x19
_PARAMETER, _LARGE_PARAMETER = 0x17, 0x45  # The latter if they add up to more than 4 KiB.


class _Section(NamedTuple):
    name: int
    type: int
    offset: int
    size: int
    link: int


def signatures(image: bytes) -> dict[str, Signature]:
    """The kernels of a cubin. It raises ValueError for one that the driver must not be given."""
    try:
        return {name: _signature(name, info) for name, info in _kernels(image)}
    except (struct.error, LookupError, UnicodeDecodeError):
        raise ValueError("the cubin is damaged") from None


def _part(image: bytes, offset: int, size: int) -> bytes:
    if offset + size > len(image):
        raise ValueError(
            f"the cubin is truncated: it has {len(image)} bytes, and needs at least {offset + size}"
        )
    return image[offset : offset + size]


def _string(table: bytes, offset: int) -> str:
    return table[offset:].partition(b"\0")[0].decode()


def _sections(image: bytes) -> tuple[dict[str, bytes], list[tuple[bytes, bytes]]]:
    """The sections by name, and each table of symbols with the table of their names."""
    header = _HEADER.unpack(_part(image, 0, _HEADER.size))
    width, byte_order, machine, segments_at, sections_at, *counts = header
    segment_size, segment_count, section_size, section_count, names_index = counts
    if (width, byte_order, machine, section_size) != (2, 1, _CUDA_MACHINE, _SECTION.size):
        raise ValueError("it is an ELF file but not a 64-bit cubin: make one with 'nvcc -cubin'")
    _part(image, segments_at, segment_size * segment_count)
    table = _part(image, sections_at, section_size * section_count)
    sections = [_Section(*fields) for fields in _SECTION.iter_unpack(table)]
    contents = [
        b"" if s.type in (_NO_BITS, *_CUDA_MEMORY) else _part(image, s.offset, s.size)
        for s in sections
    ]
    by_name = {_string(contents[names_index], s.name): contents[i] for i, s in enumerate(sections)}
    pairs = zip(sections, contents, strict=True)
    return by_name, [(content, contents[s.link]) for s, content in pairs if s.type == _SYMBOL_TABLE]


def _kernels(image: bytes) -> Iterator[tuple[str, bytes]]:
    """Each kernel's name and its `.nv.info` section."""
    by_name, symbol_tables = _sections(image)
    for symbols, names in symbol_tables:
        for name_at, other, section_index in _SYMBOL.iter_unpack(symbols):
            if other & _IS_KERNEL and section_index:
                name = _string(names, name_at)
                yield name, by_name[f".nv.info.{name}"]


def _attributes(info: bytes) -> Iterator[tuple[int, bytes]]:
    offset = 0
    while offset < len(info):
        form, attribute, length = struct.unpack_from("<BBH", info, offset)
        start, end = (4, 4 + length) if form == _SIZED_FORMAT else (2, 4)
        yield attribute, info[offset + start : offset + end]
        offset += end


def _signature(name: str, info: bytes) -> Signature:
    sizes: dict[int, int] = {}
    most_threads, required_block, end, stated_end = None, None, 0, 0
    for attribute, value in _attributes(info):
        if attribute in (_PARAMETER, _LARGE_PARAMETER):
            position, offset, word = struct.unpack("<4xHHI", value)
            sizes[position] = word >> 18 if attribute == _PARAMETER else word & 0xFFFF
            end = max(end, offset + sizes[position])
        elif attribute == _PARAMETER_BYTES:
            (stated_end,) = struct.unpack("<H", value)
        elif attribute == _MAX_THREADS:
            most_threads = math.prod(struct.unpack("<3I", value))
        elif attribute == _REQUIRED_BLOCK:
            required_block = three_extents([*struct.unpack("<3I", value)])
    if end != stated_end:
        raise ValueError(f"the cubin describes the parameters of {name} in an unknown way")
    parameters = tuple(
        Parameter("untyped" if size in (1, 2, 4, 8) else "struct", size, f"{size} bytes")
        for size in (sizes[position] for position in range(len(sizes)))
    )
    return Signature(name, parameters, most_threads, required_block)
