"""Planning a window function: merging axes, and choosing a tile."""

import math
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import NamedTuple

from .._ir.items import ItemFunction
from .._ir.layout import MEMO_SIZE, Layout
from .._ir.shapes import Shape
from .._ir.windows import Axis, Border, Taps, WindowFunction, WindowPlan
from .._runtime.launching import lower
from ..cpu._steps import round_up
from ..cpu._windows import lanes as cpu_lanes
from ..cuda._kernels.specs import THREADS, WARP
from ..cuda._kernels.window_specs import DEPTH, MOST_ROWS, TILE_BYTES
from ..cuda._windows import has_depth
from .batches import batch_call
from .call import Call

MOST_CHANNELS = 16
CACHED_BYTES = 192 << 10  # Of a CPU's tile. It stays in the second level of the cache.
CACHE_LINE = 64
_NO_AXIS = Axis(1, 1, 0, 0, 0, 0)


class _Machine(NamedTuple):
    """What a tile's time depends on. Costs are in staged elements."""

    room: int  # In elements.
    most_rows: float
    width: int  # A tile's rows are a multiple of it.
    line: int  # If not 0, staged rows are an odd multiple of it, so as to share no cache sets.
    depth: int  # So many rows are taken at once, whether or not there are so many.
    threads: int  # And so many columns of them.
    row_cost: int
    tile_cost: int
    workers: int  # That many tiles are wanted, at least.


def _is_plain(axis: Axis) -> bool:
    return axis.halo == axis.before == 0 and axis.inputs == axis.outputs


def _are_nested(outer: Axis, inner: Axis) -> bool:
    return (outer.out_stride, outer.in_stride) == (
        inner.outputs * inner.out_stride,
        inner.inputs * inner.in_stride,
    )


def _joined(outer: Axis, inner: Axis) -> Axis:
    """One axis in place of two, of which the inner one is plain."""
    outputs, inputs, _, _, before, halo = (x * inner.outputs for x in outer[:6])
    return Axis(outputs, inputs, inner.out_stride, inner.in_stride, before, halo)


def _merged(given: Sequence[Axis]) -> tuple[list[Axis], int] | None:
    """Four axes, of which the first is plain, and the channels of the last."""
    axes: list[Axis] = []
    for axis in given:
        if _is_plain(axis) and axes and _is_plain(axes[-1]) and _are_nested(axes[-1], axis):
            axes[-1] = _joined(axes[-1], axis)
        elif not _is_plain(axis) or axis.outputs > 1:
            axes.append(axis)
    channels = 1
    is_narrow = len(axes) > 1 and _is_plain(axes[-1]) and axes[-1].outputs <= MOST_CHANNELS
    if is_narrow and _are_nested(*axes[-2:]):
        channels, axes[-2:] = axes[-1].outputs, [_joined(*axes[-2:])]
    axes = [_NO_AXIS] * (4 - len(axes)) + axes
    first = next((number for number, axis in enumerate(axes) if _is_plain(axis)), None)
    if len(axes) > 4 or first is None:
        return None
    return [axes.pop(first), *axes], channels


def _pitches(axes: Sequence[Axis], tile: Shape, machine: _Machine) -> tuple[int, int, int]:
    planes, rows, columns = (n + axis.halo for n, axis in zip(tile, axes[1:], strict=True))
    if machine.line:
        columns = (-(-columns // machine.line) | 1) * machine.line
    return round_up(planes * rows, machine.depth) * columns, rows * columns, columns


def _fits(axes: Sequence[Axis], tile: Shape, machine: _Machine) -> bool:
    whole, _, row = _pitches(axes, tile, machine)
    return whole <= machine.room and whole // row <= machine.most_rows


def _cost(axes: Sequence[Axis], tile: Shape, machine: _Machine, taps: int) -> float:
    whole, _, row = _pitches(axes, tile, machine)
    tiles = axes[0].outputs * math.prod(
        -(-x.outputs // n) for x, n in zip(axes[1:], tile, strict=True)
    )
    turn = machine.depth * machine.threads
    results = round_up(round_up(tile[0] * tile[1], machine.depth) * tile[2], turn)
    each = (
        round_up(whole, turn)
        + whole // row * machine.row_cost
        + results * (1 + taps / 8)
        + machine.tile_cost
    )
    return max(tiles, machine.workers) * each


def _tile(axes: Sequence[Axis], machine: _Machine, taps: int) -> tuple[Shape, float] | None:
    """Enlarge whichever side saves the most, while one saves anything and there is room."""
    units = 1, 1, machine.width
    tile: Shape = units
    if not _fits(axes, tile, machine):
        return None

    def larger(side: int, factor: float) -> Shape:
        """Tiles of about equal size waste the least at the far edge."""
        extent, unit = axes[1 + side].outputs, units[side]
        count = math.ceil(extent / max(tile[side] + unit, factor * tile[side]))
        return (*tile[:side], -(-extent // (count * unit)) * unit, *tile[side + 1 :])

    cost = partial(_cost, axes, machine=machine, taps=taps)
    while True:
        options = [larger(side, factor) for side in (2, 1, 0) for factor in (4, 2, 1.5, 1.25)]
        fitting = [x for x in options if _fits(axes, x, machine)]
        if (best := min([tile, *fitting], key=cost)) == tile:
            return tile, cost(tile)
        tile = best


def _on_cpu(function: WindowFunction, axes: Sequence[Axis], taps: int) -> tuple[Shape, _Machine]:
    lanes, itemsize = cpu_lanes(function), function.staged.itemsize
    machine = _Machine(
        0, math.inf, lanes, CACHE_LINE // itemsize, 1, 1, 512 // itemsize + 32, 256, 1
    )
    # A large window needs a buffer of several times its size, or most of the work is staging.
    room = max(CACHED_BYTES // itemsize, 4 * _pitches(axes, (1, 1, lanes), machine)[0])
    found = _tile(axes, machine := machine._replace(room=room), taps)
    assert found
    return found[0], machine


def _on_gpu(
    function: WindowFunction, axes: Sequence[Axis], taps: int
) -> tuple[Shape, _Machine] | None:
    """Rows narrower than a warp make room for a tall window, but waste parts of cache lines."""
    room, options = TILE_BYTES // function.staged.itemsize, []
    depth = DEPTH if has_depth(axes) else 1
    for width in {min(WARP, axes[3].outputs), min(WARP // 4, axes[3].outputs)}:
        machine = _Machine(room, MOST_ROWS, width, 0, depth, THREADS, 8, 1024, 256)
        if found := _tile(axes, machine, taps):
            is_partial = width < WARP and found[0][2] % WARP
            options.append((found[1] * (1.25 if is_partial else 1), found[0], machine))
    return min(options)[1:] if options else None


def _loops(window: Shape, steps: Sequence[int]) -> list[tuple[int, int]]:
    """The extent and step of each axis of a window that has several taps, after enough of one."""
    loops = [(extent, step) for extent, step in zip(window, steps, strict=True) if extent > 1]
    return [(1, 0)] * (3 - len(loops)) + loops


@lru_cache(MEMO_SIZE)
def window_call(
    function: WindowFunction,
    out: Layout,
    source: Layout,
    window: Shape,
    before: Shape,
    mode: int,
    constant: int,
    rank: int,
) -> Call | None:
    """None if the window fits no tile. Inputs: the source and the table. No array is empty."""
    halos = [extent - 1 for extent in window]
    given = list(map(Axis, out.shape, source.shape, out.strides, source.strides, before, halos))
    if not (merged := _merged(given)):
        return None
    (axes, channels), count = merged, math.prod(window)
    if not (tiled := (_on_cpu if out.device.type == "cpu" else _on_gpu)(function, axes, count)):
        return None
    pitches = _pitches(axes, *tiled)
    extents = axes[1].halo + 1, axes[2].halo + 1, axes[3].halo // channels + 1
    counts, steps = zip(*_loops(extents, (*pitches[1:], channels)), strict=True)
    tiles = [
        axis._replace(tile=side, tiles=-(-axis.outputs // side))
        for axis, side in zip(axes, (1, *tiled[0]), strict=True)
    ]
    taps, border = Taps._make((*counts, *steps, rank)), Border(mode, channels, constant)
    plan = WindowPlan(function, tuple(tiles), taps, border, pitches)
    commands = partial(lower, out.device, "windows", plan)
    return Call(out, commands, (None, None))


@lru_cache(MEMO_SIZE)
def padded_window_call(
    function: WindowFunction, out: Layout, padded: Layout, window: Shape, rank: int
) -> Call:
    """For any window, if the source holds all that it reaches."""
    *outer, (rows, row_step), (columns, column_step) = _loops(window, padded.strides)
    taps = Taps(math.prod(x for x, _ in outer), rows, columns, 0, row_step, column_step, rank)
    item = ItemFunction("window", function.result, (function, len(outer)))
    strides = out.strides, padded.strides, (0,) * len(window)
    words = (*taps, *(word for loop in reversed(outer) for word in loop))
    return batch_call(item, [out], out.shape, strides, words, 4 * math.prod(window))
