"""Running a window function, for `ndimage` and `signal`."""

import math
from typing import Any, NamedTuple

import numpy as np

from .._api.manipulation.padding import pad
from .._core import convert, execute, storage, views
from .._core.array import NDArray
from .._ir import dtypes
from .._ir.dtypes import DType
from .._ir.errors import UnsupportedError
from .._ir.layout import Layout, dense
from .._ir.shapes import Shape
from .._ir.windows import (
    CONSTANT,
    MIRROR,
    NEAREST,
    REFLECT,
    WRAP,
    Fold,
    Table,
    WindowFunction,
    bits_of,
)
from .._ops import elementwise, on_host, scan
from .._planning.windows import padded_window_call, window_call
from .._runtime.device import Device

# A larger network takes too long to compile, and spills its registers.
MOST_NETWORK_TAPS = 49
SCAN_COST = 800  # Of folding a line by scans, in bytes of taps.
PAD_MODES = {NEAREST: "edge", WRAP: "wrap", REFLECT: "symmetric", MIRROR: "reflect"}


class Window(NamedTuple):
    fold: Fold
    shape: Shape
    before: Shape  # Along each axis, how far the first result's window begins before the input.
    mode: int = CONSTANT
    constant: float = 0.0
    kind: Table = None
    table: Any = None  # Our array or NumPy's, of the window's shape.
    rank: int = 0


def built_in(array: NDArray) -> NDArray:
    if not on_host.is_built_in(array.device):
        raise UnsupportedError(f"the backend of {array.device} has no kernel for it")
    return array


def uploaded(table: Any, dtype: DType, device: Device) -> NDArray:
    """A dense array. Small parameters may come from the host, whatever the device is."""
    if isinstance(table, NDArray):
        table = convert.on_device(table, None, device)
        is_ready = table.dtype == dtype and table.flags.c_contiguous
        return table if is_ready else execute.copied(table, dtype, "C")
    return convert.asarray(np.array(table, dtype, order="C"), None, device, copy=True)


def padded(source: NDArray, widths: Any, mode: int, constant: Any) -> NDArray:
    if mode == CONSTANT:
        return pad(source, widths, constant_values=constant)
    return pad(source, widths, PAD_MODES[mode])


def overlaps(out: Any, *inputs: Any) -> bool:
    arrays = [x for x in inputs if isinstance(x, NDArray)]
    return isinstance(out, NDArray) and any(views.may_overlap(x, out) for x in arrays)


def result_layout(out: Any, shape: Shape, device: Device) -> Layout:
    """That of the array `out`, or of a new one if it is a dtype."""
    return storage.prepare_write(out) if isinstance(out, NDArray) else dense(shape, out, device)


def _with_network(function: WindowFunction, window: Window) -> WindowFunction:
    mask = np.ones(window.shape, bool) if window.table is None else window.table
    if not 1 < np.count_nonzero(mask) <= MOST_NETWORK_TAPS:
        return function
    loops = (1, 1, 1, *(extent for extent in window.shape if extent > 1))
    if math.prod(loops[-3:]) < mask.size:
        return function
    taps = tuple(map(tuple, np.argwhere(mask.reshape(loops[-3:])).tolist()))
    return function._replace(table=None, network=(window.rank, taps))


def _by_scans(source: NDArray, window: Window, carrier: DType) -> NDArray:
    """Fold a long line in a time that does not depend on its length, as van Herk does.

    The axis is cut into blocks of one element less, so each window is the end of one block and the
    start of the next. Unlike a running sum, that lets no NaN or rounding error out of its windows.
    """
    axis, size = window.shape.index(max(window.shape)), max(window.shape)
    extent, before, shape = source.shape[axis], window.before[axis], source.shape
    blocks = -(-extent // (size - 1)) + 1
    widths = [(0, 0)] * source.ndim
    widths[axis] = before, blocks * (size - 1) - extent - before
    whole = padded(source.astype(carrier, copy=False), widths, window.mode, window.constant)
    cut = whole.reshape(*shape[:axis], blocks, size - 1, *shape[axis + 1 :])
    name = "add" if window.fold == "mean" else window.fold
    starts = scan.accumulate(name, cut, axis + 1)
    ends = storage.empty(dense(cut.shape, carrier, source.device))
    scan.accumulate(name, views.flip(cut, axis + 1), axis + 1, out=views.flip(ends, axis + 1))
    first = views.span(ends.reshape(whole.shape), axis, 0, extent)
    last = views.span(starts.reshape(whole.shape), axis, size - 1, size - 1 + extent)
    folded = elementwise.apply(name, (first, last))
    return folded / size if window.fold == "mean" else folded


def _is_long_line(window: Window, source: NDArray, carrier: DType) -> bool:
    size = max(window.shape, default=1)
    is_plain_line = window.fold != "rank" and not window.kind and size == math.prod(window.shape)
    # A GPU takes as long for any tap. A CPU's time goes by bytes, but it compares floats slowly.
    tap_cost = carrier.itemsize * (3 if carrier.kind == "f" and window.fold != "mean" else 1)
    return is_plain_line and size * (tap_cost if source.device.type == "cpu" else 8) >= SCAN_COST


def fold_windows(
    source: NDArray, window: Window, carrier: DType, out: Any, shape: Shape | None = None
) -> NDArray:
    """Write `out`, or a new array of that dtype, as if the inputs had been copied first."""
    device = source.device
    if overlaps(out, source, window.table):
        return execute.copy_into(out, fold_windows(source, window, carrier, out.dtype, out.shape))
    layout = result_layout(out, source.shape if shape is None else shape, device)
    if not layout.size:
        return out if isinstance(out, NDArray) else storage.empty(layout)
    if _is_long_line(window, source, carrier):
        folded = _by_scans(source, window, carrier)
        folded = elementwise.apply("trunc", (folded,)) if layout.dtype == dtypes.BOOL else folded
        return execute.copy_into(out if isinstance(out, NDArray) else storage.empty(layout), folded)
    function = WindowFunction(window.fold, source.dtype, carrier, layout.dtype, window.kind)
    fastest = _with_network(function, window) if window.fold == "rank" else function
    given = window.shape, window.before, window.mode, bits_of(window.constant), window.rank
    call = window_call(fastest, layout, source._layout, *given)
    if call is None:
        sides = zip(window.before, layout.shape, window.shape, source.shape, strict=True)
        widths = [(before, max(n + taps - 1 - before - m, 0)) for before, n, taps, m in sides]
        source = padded(source.astype(carrier, copy=False), widths, window.mode, window.constant)
        fastest = function._replace(source=carrier)
        call = padded_window_call(fastest, layout, source._layout, window.shape, window.rank)
    table = source
    if fastest.table:
        table = uploaded(window.table, dtypes.BOOL if window.kind == "mask" else carrier, device)
    return execute.run(call, (source, table), out if isinstance(out, NDArray) else None)
