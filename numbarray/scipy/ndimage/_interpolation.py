"""Sampling an image between its elements."""

import math
import operator
import warnings
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ..._api.manipulation.joining import concat
from ..._core import convert, execute
from ..._core.array import NDArray
from ..._ir.dtypes import FLOAT32, FLOAT64
from ..._ir.items import Interpolation
from ..._ir.shapes import Shape
from ..._ir.windows import CONSTANT, CUT, JOINED, bits_of
from ..._ops import checks
from ..._planning.images import interpolation_call
from .._windows import overlaps, padded, result_layout, uploaded
from . import _arguments as arguments
from ._arguments import Output
from ._splines import check_order, coefficients

# The coefficients for these modes are found from an image that is padded, by as much as in SciPy.
PADDED_MODES, PADDING = ("nearest", "grid-constant"), 12


class _Sampling(NamedTuple):
    order: int
    mode: str
    cval: Any
    prefilter: bool


def _checked(image: NDArray, sampling: _Sampling) -> _Sampling:
    check_order(sampling.order)
    arguments.mode_code(sampling.mode)
    if not image.ndim:
        raise RuntimeError("the input must have at least one dimension")
    return sampling._replace(order=int(sampling.order))


def _resampled(
    image: NDArray,
    numbers: NDArray,
    mapping: Any,
    shape: Shape,
    output: Any,
    sampling: _Sampling,
    carried: tuple[int, ...] = (),
) -> NDArray:
    """`mapping` and `numbers` are as in `Interpolation`. The `carried` axes stay as they are."""
    order, mode, cval, prefilter = sampling
    if not shape:
        raise RuntimeError("the output must have at least one dimension")
    axes = [axis for axis in range(image.ndim) if axis not in carried]
    prefilter = prefilter and order > 1
    code = {"constant": CUT, "wrap": JOINED}.get(mode, arguments.mode_code(mode))
    padding = PADDING if prefilter and mode in PADDED_MODES else 0

    def compute(source: NDArray, out: Output, constant: float) -> NDArray:
        layout = result_layout(out, shape, image.device)
        if not (layout.size and source.size):
            filled = execute.fill(arguments.allocated(FLOAT64, shape, image), constant)
            return arguments.deliver(filled, out)
        if padding:
            widths = [(padding * (axis in axes),) * 2 for axis in range(image.ndim)]
            source = padded(source, widths, code, constant)
        if prefilter:
            source = coefficients(source, order, axes, FLOAT64, mode)
        if overlaps(out, source, numbers):
            layout = result_layout(layout.dtype, shape, image.device)
        spline = Interpolation(source.dtype, len(axes), order, code == CONSTANT, mapping)
        layouts = layout, source._layout, numbers._layout
        call = interpolation_call(spline, *layouts, carried, bits_of(constant), padding, code)
        inputs = source, numbers, *[0] * (len(call.packers) - 2)
        if isinstance(out, NDArray) and not overlaps(out, source, numbers):
            return execute.run(call, inputs, out)
        return arguments.deliver(execute.run(call, inputs), out)

    return arguments.by_parts(
        compute, image, arguments.as_output(output, image, shape), cval, shape
    )


def map_coordinates(
    input: Any,
    coordinates: Any,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: Any = 0.0,
    prefilter: bool = True,
) -> NDArray:
    """The image's spline of this `order` at some points. `coordinates[i]` are along axis i."""
    image = arguments.as_image(input, coordinates, output)
    sampling = _checked(image, _Sampling(order, mode, cval, prefilter))
    points = convert.on_device(arguments.real_image(coordinates, image), None, image.device)
    if points.shape[:1] != (image.ndim,):
        raise RuntimeError(f"coordinates of shape {points.shape} need a first axis of {image.ndim}")
    points = points if points.dtype == FLOAT32 else points.astype(FLOAT64, copy=False)
    return _resampled(image, points, points.dtype, points.shape[1:], output, sampling)


def _scaled(
    image: NDArray,
    rows: list[tuple[float, float, float]],
    shape: Shape,
    output: Any,
    sampling: _Sampling,
) -> NDArray:
    """Along each axis, a result's coordinate is `(index + a) * b + c`."""
    # A spline passes through its knots, so an axis that is not moved, such as colour, is skipped.
    is_exact = sampling.prefilter or sampling.order < 2
    carried = tuple(
        axis
        for axis, (a, b, c) in enumerate(rows)
        if is_exact and b == 1 and a + c == 0 and shape[axis] == image.shape[axis]
    )[: image.ndim - 1]
    moved = [row for axis, row in enumerate(rows) if axis not in carried]
    return _resampled(
        image, uploaded(moved, FLOAT64, image.device), None, shape, output, sampling, carried
    )


def _affine_rows(matrix: Any, offset: Any, image: NDArray, columns: int) -> Any:
    """The matrix, with the offset as one more column."""
    rank = image.ndim
    if matrix.shape == (rank + 1, rank + 1):
        wrong = (
            uploaded(np.eye(rank + 1)[-1], FLOAT64, matrix.device)
            if isinstance(matrix, NDArray)
            else np.eye(rank + 1)[-1]
        )
        checks.refuse(
            (matrix[-1] != wrong).any(), "the last row of a homogeneous matrix must be 0, ..., 0, 1"
        )
    is_homogeneous = matrix.shape in ((rank, rank + 1), (rank + 1, rank + 1))
    if matrix.shape != (rank, columns) if not is_homogeneous else rank != columns:
        raise RuntimeError(
            f"an affine matrix of shape {matrix.shape} does not map {columns} indices to {rank}"
        )
    if is_homogeneous:
        return matrix[:rank]
    shifts = arguments.parameter(offset, float)
    if shifts.shape not in ((), (rank,)):
        raise RuntimeError(f"offset must be one number or {rank}, got shape {shifts.shape}")
    column = shifts.reshape(-1, 1).repeat(rank // shifts.size, 0)
    if isinstance(matrix, NDArray) or isinstance(column, NDArray):
        return concat([uploaded(x, FLOAT64, image.device) for x in (matrix, column)], axis=1)
    return np.hstack([matrix, column])


def affine_transform(
    input: Any,
    matrix: Any,
    offset: Any = 0.0,
    output_shape: Any = None,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: Any = 0.0,
    prefilter: bool = True,
) -> NDArray:
    """The image at `matrix @ index + offset`. `matrix` may be a diagonal, or homogeneous."""
    image = arguments.as_image(input, matrix, output)
    sampling = _checked(image, _Sampling(order, mode, cval, prefilter))
    if output_shape is None:
        output_shape = (output if isinstance(output, (NDArray, np.ndarray)) else image).shape
    shape, factors = tuple(map(operator.index, output_shape)), arguments.parameter(matrix, float)
    if min(shape, default=0) < 0:
        raise ValueError(f"output_shape must not be negative, got {shape}")
    if factors.ndim == 1 and len(factors) == len(shape) == image.ndim:
        shifts = map(float, arguments.per_axis(offset, image.ndim, "offset"))
        rows = [
            (a / b, b, 0.0) if b else (0.0, b, a)
            for a, b in zip(shifts, factors.tolist(), strict=True)
        ]
        return _scaled(image, rows, shape, output, sampling)
    numbers = uploaded(_affine_rows(factors, offset, image, len(shape)), FLOAT64, image.device)
    return _resampled(image, numbers, len(shape), shape, output, sampling)


def shift(
    input: Any,
    shift: Any,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: Any = 0.0,
    prefilter: bool = True,
) -> NDArray:
    """The image moved by `shift`, which need not be whole, along each axis."""
    image = arguments.as_image(input, output)
    sampling = _checked(image, _Sampling(order, mode, cval, prefilter))
    amounts = arguments.parameter(shift, float)
    if not isinstance(amounts, NDArray) or amounts.shape not in ((), (image.ndim,)):
        rows = [(-float(x), 1.0, 0.0) for x in arguments.per_axis(shift, image.ndim, "shift")]
        return _scaled(image, rows, image.shape, output, sampling)
    numbers = uploaded([(0, 1, 0)] * image.ndim, FLOAT64, image.device).copy()
    numbers[:, 0] = -uploaded(amounts, FLOAT64, image.device)
    return _resampled(image, numbers, None, image.shape, output, sampling)


def zoom(
    input: Any,
    zoom: Any,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: Any = 0.0,
    prefilter: bool = True,
    *,
    grid_mode: bool = False,
) -> NDArray:
    """The image enlarged. Its outer pixels' centres stay, or with `grid_mode` their edges."""
    image = arguments.as_image(input, output)
    sampling = _checked(image, _Sampling(order, mode, cval, prefilter))
    factors = [float(x) for x in arguments.per_axis(zoom, image.ndim, "zoom")]
    shape = tuple(round(n * factor) for n, factor in zip(image.shape, factors, strict=True))
    if min(shape) < 0:
        raise ValueError(f"zoom must not be negative, got {zoom}")
    if prefilter and set(factors) == {1}:
        return arguments.deliver(image, arguments.as_output(output, image), is_new=False)
    if grid_mode and mode in ("constant", "wrap"):
        warnings.warn(f"It is recommended to use mode = grid-{mode} with grid_mode", stacklevel=3)
    half, ends = (0.5, 0) if grid_mode else (0.0, 1)
    scales = [
        (m - ends) / (n - ends) if n != ends else 1.0
        for m, n in zip(image.shape, shape, strict=True)
    ]
    return _scaled(image, [(half, scale, -half) for scale in scales], shape, output, sampling)


def _cosine_and_sine(degrees: float) -> tuple[float, float]:
    """They are exact at right angles, so that such a turn loses no border."""
    if not math.isfinite(degrees):
        raise ValueError(f"angle must be finite, got {degrees}")
    rest = math.remainder(degrees, 90)
    turned = complex(math.cos(math.radians(rest)), math.sin(math.radians(rest)))
    turned *= (1, 1j, -1, -1j)[round((degrees - rest) / 90) % 4]
    return turned.real, turned.imag


def rotate(
    input: Any,
    angle: float,
    axes: Any = (1, 0),
    reshape: bool = True,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: Any = 0.0,
    prefilter: bool = True,
) -> NDArray:
    """The image turned by `angle` degrees in the plane of `axes`. It grows to fit if `reshape`."""
    image = arguments.as_image(input, output)
    if image.ndim < 2 or len(axes) != 2 or not all(float(axis).is_integer() for axis in axes):
        raise ValueError(f"axes must be two of the input's {image.ndim} axes, got {axes}")
    plane = sorted(normalize_axis_tuple([int(axis) for axis in axes], image.ndim, "axes"))
    sampling = _checked(image, _Sampling(order, mode, cval, prefilter))
    cosine, sine = _cosine_and_sine(float(angle))
    turn, extents = np.array([[cosine, sine], [-sine, cosine]]), np.array(image.shape)[plane]
    turned = (abs(turn) @ extents + 0.5).astype(int) if reshape else extents
    offset = (extents - 1) / 2 - turn @ ((turned - 1) / 2)
    new = dict(zip(plane, turned.tolist(), strict=True))
    shape = tuple(new.get(axis, extent) for axis, extent in enumerate(image.shape))
    numbers = uploaded(np.column_stack([turn, offset]), FLOAT64, image.device)
    carried = tuple(axis for axis in range(image.ndim) if axis not in plane)
    return _resampled(image, numbers, 2, shape, output, sampling, carried)
