"""Packing flags into the bits of bytes."""

import operator
from typing import Any, SupportsIndex

from ..._core import convert, recording, views
from ..._core.array import NDArray
from ..._ir.dtypes import UINT8
from ..._ir.shapes import as_axis
from ..._ops.on_host import or_numpys
from ..creation.basic import zeros
from ..creation.ranges import arange

__all__ = ["packbits", "unpackbits"]


def _lines(array: NDArray, axis: SupportsIndex | None) -> tuple[NDArray, int]:
    """The array with the axis last, and the place of that."""
    if axis is None or not array.ndim:
        array = array.reshape(-1)
    along = as_axis(axis or 0, array.ndim)
    return views.move_axes(array, along, -1), along


def _shifts(bitorder: str) -> range:
    if bitorder not in ("big", "little"):
        raise ValueError(f"bitorder must be 'big' or 'little', got {bitorder!r}")
    return range(8) if bitorder == "little" else range(7, -1, -1)


def _padded(lines: NDArray, length: int) -> NDArray:
    if length <= lines.shape[-1]:
        return lines[..., :length]
    result = zeros((*lines.shape[:-1], length), lines.dtype, device=lines.device)
    result[..., : lines.shape[-1]] = lines
    return result


@recording.recorder
def _packed(lines: NDArray, shifts: range) -> NDArray:
    first, *others = ((lines[..., i::8] != 0).astype(UINT8) << n for i, n in enumerate(shifts))
    return sum(others, first)


@or_numpys
def packbits(a: Any, /, axis: SupportsIndex | None = None, bitorder: str = "big") -> NDArray:
    """A byte for each eight elements along `axis`, with a bit set for each that is not zero."""
    (array,) = convert.arrays((a,))
    if array.dtype.kind not in "biu":
        raise TypeError(f"packbits needs integers or booleans, got {array.dtype}")
    lines, along = _lines(array, axis)
    packed = _packed(_padded(lines, -(-lines.shape[-1] // 8) * 8), _shifts(bitorder))
    return views.move_axes(packed, -1, along)


@or_numpys
def unpackbits(
    a: Any,
    /,
    axis: SupportsIndex | None = None,
    count: SupportsIndex | None = None,
    bitorder: str = "big",
) -> NDArray:
    """The bits of bytes along `axis`: the first `count`, or if that is negative all but so many."""
    (array,), order = convert.arrays((a,)), _shifts(bitorder)
    if array.dtype != UINT8:
        raise TypeError(f"unpackbits needs uint8, got {array.dtype}")
    lines, along = _lines(array, axis)
    total = 8 * lines.shape[-1]
    kept = total if count is None else operator.index(count)
    if kept < -total:
        raise ValueError(f"count={kept} would remove more than all {total} bits")
    shifts = arange(order.start, order.stop, order.step, device=array.device).astype(UINT8)
    bits = ((lines[..., None] >> shifts) & 1).reshape(*lines.shape[:-1], total)
    return views.move_axes(_padded(bits, kept + total * (kept < 0)), -1, along)
