"""needle's fills, and its copies between a strided layout and a compact one."""

from functools import lru_cache
from typing import SupportsFloat

from .._core import execute, storage
from .._ir.dtypes import INT64
from .._ir.layout import MEMO_SIZE, Layout, strided
from .._planning.call import Call
from .._planning.elementwise import copy_call
from .._runtime.buffers import Region
from ._flat import (
    ITEMSIZE,
    FlatArray,
    Integer,
    Integers,
    Window,
    common_device,
    leading,
    packed,
    snapshot,
    view,
)

__all__ = ["fill", "compact", "ewise_setitem", "scalar_setitem"]


def fill(out: FlatArray, val: SupportsFloat) -> None:
    """Set every element of `out` to `val`."""
    execute.launch(copy_call(out._whole, None), out, packed(val))


def compact(
    a: FlatArray, out: FlatArray, shape: Integers, strides: Integers, offset: Integer
) -> None:
    """Copy the elements of `a` that the layout names to `out`, in C order."""
    window, call = _plan_compact(a._whole, out._whole, tuple(shape), tuple(strides))
    if a is out:
        a = snapshot(a)
    execute.launch(call, out, Region(a, window.start(offset)))


@lru_cache(MEMO_SIZE)
def _plan_compact(
    a: Layout, out: Layout, shape: Integers, strides: Integers
) -> tuple[Window, Call]:
    common_device(a, out)
    window = Window(a, shape, strides)
    return window, copy_call(leading("out", out, shape), window.layout)


def ewise_setitem(
    a: FlatArray, out: FlatArray, shape: Integers, strides: Integers, offset: Integer
) -> None:
    """Copy `a` to the elements of `out` that the layout names. If one repeats, the last wins."""
    window, call = _plan_assignment(a._whole, out._whole, tuple(shape), tuple(strides))
    if call is None:
        return _scatter(a, out, window.layout, window.start(offset))
    if a is out:
        a = snapshot(a)
    execute.launch(call, Region(out, window.start(offset)), a)


@lru_cache(MEMO_SIZE)
def _plan_assignment(
    a: Layout, out: Layout, shape: Integers, strides: Integers
) -> tuple[Window, Call | None]:
    """There is no call where a copy's threads would race for an element."""
    common_device(a, out)
    window, source = Window(out, shape, strides), leading("a", a, shape)
    return window, None if _may_repeat(window.layout) else copy_call(window.layout, source)


def _may_repeat(layout: Layout) -> bool:
    """False if each axis steps over all that the faster axes span."""
    span = ITEMSIZE
    for stride, extent in sorted(zip(map(abs, layout.strides), layout.shape, strict=True)):
        if extent > 1 and stride < span:
            return layout.size > 0
        span += (extent - 1) * stride
    return False


def _scatter(a: FlatArray, out: FlatArray, layout: Layout, start: int) -> None:
    """Assign through an index array, since that has a rule for duplicates."""
    numbers = execute.iota(out.size, INT64, layout.device)
    scale = INT64.itemsize // ITEMSIZE
    strides = tuple(scale * stride for stride in layout.strides)
    indices = storage.view(
        numbers, strided(layout.shape, strides, INT64, layout.device), scale * start
    )
    view(out, out._whole)[indices] = view(a, leading("a", a._whole, layout.shape))


def scalar_setitem(
    size: Integer,
    val: SupportsFloat,
    out: FlatArray,
    shape: Integers,
    strides: Integers,
    offset: Integer,
) -> None:
    """Set the `size` elements of `out` that the layout names to `val`."""
    window, call = _plan_fill(size, out._whole, tuple(shape), tuple(strides))
    execute.launch(call, Region(out, window.start(offset)), packed(val))


@lru_cache(MEMO_SIZE)
def _plan_fill(
    size: Integer, out: Layout, shape: Integers, strides: Integers
) -> tuple[Window, Call]:
    window = Window(out, shape, strides)
    layout = window.layout
    if size != layout.size:
        raise ValueError(f"size is {size}, but shape {layout.shape} has {layout.size} elements")
    return window, copy_call(layout, None)
