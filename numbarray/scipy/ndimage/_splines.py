"""The coefficients of the B-spline that passes through an image's values."""

import math
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ..._core.array import NDArray
from . import _arguments as arguments
from ._correlation import correlate1d

# For each pole z of an order's recursive filter, -(z + 1 / z).
_POLE_SUMS = {
    2: (6.0,),
    3: (4.0,),
    4: (228 / (38 + math.sqrt(1216)), 38 + math.sqrt(1216)),
    5: (64 / (13 + math.sqrt(105)), 13 + math.sqrt(105)),
}
# How the image goes on while its coefficients are found. Other modes mirror it.
_EXTENSIONS = {
    **dict.fromkeys(("reflect", "grid-mirror", "nearest"), "reflect"),
    "grid-wrap": "wrap",
}


@cache
def _response(order: int) -> np.ndarray:
    """The recursive filter's response to one impulse, as far as a float64 can tell it from zero.

    Correlating with it gives the same coefficients, and does not wait for the element before.
    """
    poles = [-2 / (w + math.sqrt(w * w - 4)) for w in _POLE_SUMS[order]]
    radius = math.ceil(-54 / math.log2(-poles[0]))
    distances, response = abs(np.arange(-2 * radius, 2 * radius + 1)), np.ones(1)
    for pole in poles:
        response = np.convolve(response, (1 - pole) / (1 + pole) * pole**distances)
    half = response[response.size // 2 :][: radius + 1]
    return np.concatenate([half[:0:-1], half])


def check_order(order: Any, lowest: int = 0) -> None:
    if order not in range(lowest, 6):
        raise RuntimeError(f"spline order {order} is not supported: it must be from {lowest} to 5")


def _along(order: int, axis: int, mode: Any, image: NDArray, out: Any) -> NDArray:
    arguments.mode_code(mode)
    return correlate1d(image, _response(order), axis, out, _EXTENSIONS.get(mode, "mirror"))


def coefficients(image: NDArray, order: int, axes: Any, out: Any, mode: Any) -> NDArray:
    return arguments.in_turn([partial(_along, order, axis, mode) for axis in axes], image, out)


def spline_filter1d(
    input: Any, order: int = 3, axis: int = -1, output: Any = np.float64, mode: str = "mirror"
) -> NDArray:
    """The coefficients of the spline through each line along `axis`."""
    check_order(order)
    image = arguments.as_image(input, output)
    axes = [normalize_axis_index(axis, image.ndim)] if order > 1 else []
    return coefficients(image, order, axes, arguments.as_output(output, image), mode)


def spline_filter(
    input: Any, order: int = 3, output: Any = np.float64, mode: str = "mirror"
) -> NDArray:
    """The coefficients of the spline through the image, for `prefilter=False`."""
    check_order(order, 2)
    image = arguments.as_image(input, output)
    return coefficients(image, order, range(image.ndim), arguments.as_output(output, image), mode)
