"""Weighted sums over a window."""

import operator
from functools import partial
from typing import Any

from numpy.lib.array_utils import normalize_axis_index

from ..._core.array import NDArray
from ..._ir.dtypes import FLOAT64
from ..._ir.shapes import Shape
from .._windows import Window, fold_windows
from . import _arguments as arguments
from ._arguments import Output


def _summed(window: Window, image: NDArray, out: Output, cval: float) -> NDArray:
    return fold_windows(image, window._replace(constant=cval), FLOAT64, out)


def _weighted(image: NDArray, window: Window, output: Any, cval: Any) -> NDArray:
    weights = window.table
    if weights is None or weights.dtype.kind != "c":
        return arguments.by_parts(
            partial(_summed, window), image, arguments.as_output(output, image), cval
        )
    out = arguments.as_output(output, image, is_complex=True)
    dtype = arguments.dtype_of(out)
    by_real, by_imag = (
        arguments.by_parts(partial(_summed, window._replace(table=part)), image, dtype, cval)
        for part in (weights.real, weights.imag)
    )
    # A product with 1j would make NaN of the other part of an infinity.
    by_real.real -= by_imag.imag
    by_real.imag += by_imag.real
    return arguments.deliver(by_real, out)


def _along_line(
    image: NDArray, weights: Any, axis: Any, output: Any, mode: Any, cval: Any, origin: Any
) -> NDArray:
    arguments.check_constant(cval, image)
    arguments.check_rank(weights, [axis], "weights")
    place = arguments.along(image, normalize_axis_index(axis, image.ndim), weights.size, origin)
    window = Window("line", *place, arguments.mode_code(mode), 0.0, "weights", weights)
    return _weighted(image, window, output, cval)


def _conjugate(weights: Any) -> Any:
    return weights.conj() if weights.dtype.kind == "c" else weights


def correlate1d(
    input: Any,
    weights: Any,
    axis: int = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: Any = 0.0,
    origin: int = 0,
) -> NDArray:
    """The sum of each window along `axis` times the conjugates of `weights`."""
    image, taps = arguments.as_image(input, weights, output), arguments.parameter(weights)
    return _along_line(image, _conjugate(taps), axis, output, mode, cval, origin)


def convolve1d(
    input: Any,
    weights: Any,
    axis: int = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: Any = 0.0,
    origin: int = 0,
) -> NDArray:
    """The sum of each window along `axis` times the reversed `weights`."""
    image, taps = arguments.as_image(input, weights, output), arguments.parameter(weights)
    (origin,) = arguments.flipped_origins([taps.size], [origin])
    return _along_line(image, arguments.flipped(taps), axis, output, mode, cval, origin)


def _over_box(
    image: NDArray, weights: Any, place: tuple[Shape, Shape], output: Any, mode: Any, cval: Any
) -> NDArray:
    window = Window("sum", *place, arguments.mode_code(mode), 0.0, "sparse weights", weights)
    return _weighted(image, window, output, cval)


def _prepared(
    input: Any, weights: Any, output: Any, origin: Any, axes: Any
) -> tuple[NDArray, Any, Any]:
    image, taps = arguments.as_image(input, weights, output), arguments.parameter(weights)
    axes = arguments.chosen_axes(axes, image.ndim)
    arguments.check_rank(taps, axes, "weights")
    return image, taps, arguments.placed(taps.shape, origin, axes, image.ndim)


def correlate(
    input: Any,
    weights: Any,
    output: Any = None,
    mode: str = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> NDArray:
    """The sum of each window times the conjugates of `weights`."""
    image, taps, place = _prepared(input, weights, output, origin, axes)
    return _over_box(image, _conjugate(taps), place, output, mode, cval)


def convolve(
    input: Any,
    weights: Any,
    output: Any = None,
    mode: str = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> NDArray:
    """The sum of each window times the reversed `weights`."""
    image, taps, (shape, before) = _prepared(input, weights, output, origin, axes)
    after = tuple(size - 1 - reach for size, reach in zip(shape, before, strict=True))
    return _over_box(image, arguments.flipped(taps), (shape, after), output, mode, cval)


def line_window(fold: Any, image: NDArray, size: Any, axis: Any, mode: Any, origin: Any) -> Window:
    axis = normalize_axis_index(axis, image.ndim)
    if operator.index(size) < 1:
        raise RuntimeError(f"the filter's size must be at least 1, got {size}")
    place = arguments.along(image, axis, operator.index(size), origin)
    return Window(fold, *place, arguments.mode_code(mode))


def line_windows(
    fold: Any, image: NDArray, size: Any, axes: Any, mode: Any, origin: Any
) -> list[Window]:
    """A box as one line for each axis along which it has several taps."""
    axes = arguments.chosen_axes(axes, image.ndim)
    named = {"size": size, "mode": mode, "origin": origin}
    sizes, modes, origins = (arguments.per_axis(x, len(axes), name) for name, x in named.items())
    lines = zip(sizes, axes, modes, origins, strict=True)
    return [line_window(fold, image, int(size), *rest) for size, *rest in lines if size > 1]


def uniform_filter1d(
    input: Any,
    size: int,
    axis: int = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: Any = 0.0,
    origin: int = 0,
) -> NDArray:
    """The mean of each window along `axis`. A NaN affects only the windows that hold it."""
    image = arguments.as_image(input, output)
    return _weighted(image, line_window("mean", image, size, axis, mode, origin), output, cval)


def uniform_filter(
    input: Any,
    size: Any = 3,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> NDArray:
    """The mean of each box, taken along one axis after another."""
    image = arguments.as_image(input, output)
    steps: list[arguments.Step] = [
        lambda x, out, window=window: _weighted(x, window, out, cval)  # type: ignore[misc]
        for window in line_windows("mean", image, size, axes, mode, origin)
    ]
    return arguments.in_turn(steps, image, arguments.as_output(output, image))
