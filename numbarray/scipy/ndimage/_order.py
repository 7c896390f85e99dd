"""Filters that take one of a window's values: its minimum, its maximum, or that of any rank."""

import math
import operator
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..._core.array import NDArray
from ..._ir import dtypes
from ..._ir.dtypes import DType
from ..._ir.windows import CONSTANT, Fold
from ..._ops import checks, elementwise
from .._windows import Window, fold_windows, uploaded
from . import _arguments as arguments
from ._arguments import Output
from ._correlation import line_window, line_windows


def _carrier(image: NDArray) -> DType:
    return dtypes.UINT8 if image.dtype == dtypes.BOOL else dtypes.widened(image.dtype)


def _as_element(cval: Any, dtype: DType) -> float:
    """The constant as C would cast it, so integers are truncated and wrap."""
    with np.errstate(all="ignore"):
        value = np.float64(cval)
        return float((value if dtype.kind in "fV" else value.astype(np.int64)).astype(dtype))


def _along_line(window: Window, cval: Any, image: NDArray, out: Output) -> NDArray:
    """Here SciPy compares the constant itself, even if the image's dtype cannot hold it."""
    carrier, constant = _carrier(image), float(cval) if window.mode == CONSTANT else 0.0
    is_exact = (
        _as_element(constant, carrier) == constant
        or arguments.dtype_of(out) == carrier == dtypes.FLOAT32
    )
    return fold_windows(
        image, window._replace(constant=constant), carrier if is_exact else dtypes.FLOAT64, out
    )


def over_box(
    fold: Fold, image: NDArray, size: Any, out: Output, mode: Any, cval: Any, origin: Any, axes: Any
) -> NDArray:
    windows = line_windows(fold, image, size, axes, mode, origin)
    return arguments.in_turn([partial(_along_line, x, cval) for x in windows], image, out)


def _footprint(size: Any, footprint: Any, read: Callable[[Any, Any], Any]) -> Any:
    if footprint is None:
        return None
    if size is not None:
        warnings.warn("ignoring size because footprint is set", stacklevel=5)
    return read(footprint, bool)


def _heights(structure: Any, mask: Any) -> Any:
    """The structure, with NaN outside the footprint."""
    if mask is None:
        return structure
    if mask.shape != structure.shape:
        raise RuntimeError(f"structure has shape {structure.shape}, but footprint has {mask.shape}")
    if isinstance(mask, NDArray) or isinstance(structure, NDArray):
        device = (mask if isinstance(mask, NDArray) else structure).device
        operands = [uploaded(x, x.dtype, device) for x in (mask, structure)]
        return elementwise.apply("where", (*operands, math.nan))
    return np.where(mask, structure, math.nan)


def extreme(
    fold: Fold,
    input: Any,
    size: Any,
    footprint: Any,
    output: Any,
    mode: Any,
    cval: Any,
    origin: Any,
    axes: Any,
    heights: Any = None,
) -> NDArray:
    """`heights`, if given, are added to the window's values first."""
    image = arguments.real_image(input, footprint, heights, output)
    out, mask = (
        arguments.as_output(output, image),
        _footprint(size, footprint, arguments.read_unless_traced),
    )
    if heights is None:
        if mask is None and size is None:
            raise RuntimeError("no footprint provided: give size or footprint")
        if mask is not None:
            checks.refuse(~mask.any(), "an all-zero footprint is not supported")
        if mask is None or (isinstance(mask, np.ndarray) and mask.all()):
            return over_box(
                fold, image, size if mask is None else mask.shape, out, mode, cval, origin, axes
            )
    table, axes = (
        mask if heights is None else _heights(heights, mask),
        arguments.chosen_axes(axes, image.ndim),
    )
    arguments.check_rank(table, axes, "footprint" if heights is None else "structure")
    place, constant = (
        arguments.placed(table.shape, origin, axes, image.ndim),
        _as_element(cval, _carrier(image)),
    )
    window = Window(fold, *place, arguments.mode_code(mode), constant, "mask", table)
    if heights is None:
        return fold_windows(image, window, _carrier(image), out)
    return fold_windows(image, window._replace(kind="heights"), dtypes.FLOAT64, out)


def _line_filter(fold: Fold) -> Callable[..., NDArray]:
    def filter1d(
        input: Any,
        size: int,
        axis: int = -1,
        output: Any = None,
        mode: str = "reflect",
        cval: Any = 0.0,
        origin: int = 0,
    ) -> NDArray:
        image = arguments.real_image(input, output)
        window = line_window(fold, image, size, axis, mode, origin)
        return _along_line(window, cval, image, arguments.as_output(output, image))

    return named(filter1d, f"{fold}_filter1d", f"The {fold} of each window along `axis`.")


def _window_filter(fold: Fold) -> Callable[..., NDArray]:
    def filter(
        input: Any,
        size: Any = None,
        footprint: Any = None,
        output: Any = None,
        mode: Any = "reflect",
        cval: Any = 0.0,
        origin: Any = 0,
        *,
        axes: Any = None,
    ) -> NDArray:
        return extreme(fold, input, size, footprint, output, mode, cval, origin, axes)

    return named(
        filter, f"{fold}_filter", f"The {fold} of each box of `size`, or over `footprint`."
    )


def named(function: Callable[..., NDArray], name: str, meaning: str) -> Callable[..., NDArray]:
    function.__name__, function.__qualname__, function.__doc__ = name, name, meaning
    return function


minimum_filter1d, maximum_filter1d = _line_filter("minimum"), _line_filter("maximum")
minimum_filter, maximum_filter = _window_filter("minimum"), _window_filter("maximum")


def _ranked(
    rank_among: Callable[[int], int],
    input: Any,
    size: Any,
    footprint: Any,
    output: Any,
    mode: Any,
    cval: Any,
    origin: Any,
    axes: Any,
) -> NDArray:
    image, mask = (
        arguments.real_image(input, footprint, output),
        _footprint(size, footprint, arguments.read),
    )
    axes = arguments.chosen_axes(axes, image.ndim)
    if mask is None and size is None:
        raise RuntimeError("no footprint or filter size provided")
    if mask is None:
        mask = np.ones(arguments.per_axis(size, len(axes), "size"), bool)
    arguments.check_rank(mask, axes, "footprint")
    shape, before = arguments.placed(mask.shape, origin, axes, image.ndim)
    rank = rank_among(count := int(np.count_nonzero(mask)))
    if not -count <= rank < count:
        raise RuntimeError(f"rank {rank} is not within the footprint's {count} elements")
    if rank % count in (0, count - 1):
        fold: Fold = "maximum" if rank % count else "minimum"
        modes = mode if isinstance(mode, str) else arguments.per_axis(mode, len(axes), "mode")
        origins = [before[axis] - shape[axis] // 2 for axis in sorted(axes)]
        modes = modes if isinstance(modes, str) else [modes[axes.index(i)] for i in sorted(axes)]
        return extreme(fold, image, None, mask, output, modes, cval, origins, sorted(axes))
    window = Window(
        "rank", shape, before, arguments.mode_code(mode), _as_element(cval, _carrier(image))
    )
    if count < mask.size:
        window = window._replace(kind="mask", table=mask)
    return fold_windows(
        image,
        window._replace(rank=rank % count),
        _carrier(image),
        arguments.as_output(output, image),
    )


def rank_filter(
    input: Any,
    rank: int,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> NDArray:
    """The value that a sort of each window would put at `rank`. NaN comes last."""
    rank = operator.index(rank)
    return _ranked(lambda _: rank, input, size, footprint, output, mode, cval, origin, axes)


def median_filter(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> NDArray:
    """The middle value of each window, or the upper of the two."""
    return _ranked(lambda n: n // 2, input, size, footprint, output, mode, cval, origin, axes)


def percentile_filter(
    input: Any,
    percentile: float,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> NDArray:
    """The value at a percentile of each window. A negative one counts down from 100."""
    share = float(percentile) + 100 * (float(percentile) < 0)
    if not 0 <= share <= 100:
        raise RuntimeError(f"invalid percentile {percentile}: it must be from -100 to 100")

    def rank_among(count: int) -> int:
        return min(int(count * share / 100), count - 1)

    return _ranked(rank_among, input, size, footprint, output, mode, cval, origin, axes)
