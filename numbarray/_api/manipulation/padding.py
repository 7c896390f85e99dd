"""Adding a border to an array."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..._core import execute, views
from ..._core.array import NDArray
from ..._ir.errors import UnsupportedError
from ..._ir.shapes import as_axis
from ..creation.basic import asarray, asnumpy, empty
from ..creation.ranges import linspace
from ..statistics import reductions
from ..statistics.quantiles import median

__all__ = ["pad"]

# Takes (line, width, extent, option). It fills the first `width` rows of `line` from the `extent`
# rows that follow them. The far end is filled through a reversed view.
Filler = Callable[[NDArray, int, int, Any], None]


def _constant(line: NDArray, width: int, extent: int, value: Any) -> None:
    line[:width] = value


def _edge(line: NDArray, width: int, extent: int, _: None) -> None:
    line[:width] = line[width : width + 1]


def _linear_ramp(line: NDArray, width: int, extent: int, end: Any) -> None:
    edge = line[width, ...]
    line[:width] = linspace(end, edge, width, endpoint=False, dtype=line.dtype)


def _statistic(function: Callable[[NDArray, int], NDArray]) -> Filler:
    def fill(line: NDArray, width: int, extent: int, length: int | None) -> None:
        if length is not None and length < 0:
            raise ValueError(f"stat_length must not be negative, got {length}")
        inside = line[width : width + extent]
        value = function(inside[: None if length is None else round(length)], 0)
        line[:width] = value.round() if line.dtype.kind in "iu" else value

    return fill


def _wrap(line: NDArray, width: int, extent: int, _: None) -> None:
    while width:  # What is filled is always whole periods, and doubles.
        count = min(width, extent)
        line[width - count : width] = line[width + extent - count : width + extent]
        width, extent = width - count, extent + count


def _mirror(skips_edge: bool) -> Filler:
    def fill(line: NDArray, width: int, extent: int, reflect_type: str) -> None:
        if reflect_type not in ("even", "odd"):
            raise ValueError(f"reflect_type must be 'even' or 'odd', got {reflect_type!r}")
        if extent == 1:
            return _edge(line, width, extent, None)
        while width:  # Each round mirrors all that is filled.
            count = min(width, extent - skips_edge)
            image = line[width + skips_edge :][:count][::-1]
            if reflect_type == "odd":
                image = 2 * line[width : width + 1] - image
            line[width - count : width] = image
            width, extent = width - count, extent + count

    return fill


# For each mode: its filler, the name of its option, and that option's default.
_MODES: dict[str, tuple[Filler, str | None, Any]] = {
    "constant": (_constant, "constant_values", 0),
    "edge": (_edge, None, None),
    "empty": (lambda *_: None, None, None),
    "linear_ramp": (_linear_ramp, "end_values", 0),
    "maximum": (_statistic(reductions.max), "stat_length", None),
    "mean": (_statistic(reductions.mean), "stat_length", None),
    "median": (_statistic(median), "stat_length", None),
    "minimum": (_statistic(reductions.min), "stat_length", None),
    "reflect": (_mirror(skips_edge=True), "reflect_type", "even"),
    "symmetric": (_mirror(skips_edge=False), "reflect_type", "even"),
    "wrap": (_wrap, None, None),
}


def _for_each_side(setting: Any, ndim: int) -> np.ndarray:
    """One value, a pair or a pair for each axis, as a table of (before, after)."""
    table = asnumpy(setting) if isinstance(setting, NDArray) else np.asarray(setting)
    return np.broadcast_to(table, (max(ndim, 1), 2))[:ndim]


def _widths(pad_width: Any, ndim: int) -> list[list[int]]:
    if isinstance(pad_width, dict):
        by_axis = {as_axis(axis, ndim): width for axis, width in pad_width.items()}
        pad_width = [np.broadcast_to(by_axis.get(axis, 0), 2) for axis in range(ndim)]
    widths = _for_each_side(pad_width, ndim)
    if widths.dtype.kind not in "iu":
        raise TypeError(f"pad_width must be integers, got {pad_width!r}")
    if (widths < 0).any():
        raise ValueError(f"pad_width must not be negative, got {pad_width!r}")
    return widths.tolist()


def pad(array: Any, pad_width: Any, mode: str = "constant", **options: Any) -> NDArray:
    """A copy with a border. `pad_width` is one width, (before, after), or such a pair an axis.

    The modes are "constant" (with `constant_values`), "edge", "wrap", "reflect" and "symmetric"
    (with `reflect_type`), "linear_ramp" (with `end_values`), "maximum", "minimum", "mean" and
    "median" (with `stat_length`), and "empty".
    """
    source = asarray(array)
    if callable(mode):
        raise UnsupportedError("pad takes no function as its mode")
    if mode not in _MODES:
        raise ValueError(f"the mode of pad is one of {', '.join(_MODES)}, got {mode!r}")
    fill, option, default = _MODES[mode]
    if unknown := options.keys() - {option}:
        raise ValueError(f"mode {mode!r} takes no argument {', '.join(sorted(unknown))}")
    settings = _for_each_side(options.get(option or "", default), source.ndim)
    widths = _widths(pad_width, source.ndim)
    sides = list(zip(source.shape, widths, strict=True))
    if mode not in ("constant", "empty") and any(not n and any(pair) for n, pair in sides):
        raise ValueError(f"mode {mode!r} cannot extend an empty axis of shape {source.shape}")

    order = "F" if source.flags.f_contiguous and not source.is_compact() else "C"
    shape = [extent + sum(pair) for extent, pair in sides]
    result = empty(shape, source.dtype, order, device=source.device)
    inside = [slice(before, before + extent) for extent, (before, _) in sides]
    execute.copy_into(result[(*inside, ...)], source)
    for axis, (extent, pair) in enumerate(sides):
        # The borders of earlier axes are padded too, which fills the corners.
        line = views.move_axes(result[(*[slice(None)] * (axis + 1), *inside[axis + 1 :])], axis, 0)
        if mode in ("maximum", "minimum") and line.size and 0 in settings[axis].tolist():
            raise ValueError(f"a stat_length of 0 leaves no {mode}")
        for end, width, setting in zip((line, line[::-1]), pair, settings[axis], strict=True):
            if width and line.size:
                fill(end, width, extent, setting)
    return result
