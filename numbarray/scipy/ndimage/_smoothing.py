"""Gaussian filters and derivatives, as correlations along one axis after another."""

import numbers
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.polynomial import polynomial

from ..._core.array import NDArray
from ..._ops import elementwise
from . import _arguments as arguments
from ._arguments import Output, Step
from ._correlation import correlate1d

SMALLEST_SIGMA = 1e-15  # Along an axis with no more, nothing is done.


def _line(weights: Any, axis: int, mode: Any, cval: Any) -> Step:
    return lambda image, out: correlate1d(image, weights, axis, out, mode, cval)


@lru_cache(64)
def _gaussian(sigma: float, order: int, radius: int) -> np.ndarray:
    """Weights for correlation: a derivative of the sampled bell, whose own sum is 1, reversed."""
    x = np.arange(radius, -radius - 1, -1)
    bell = np.exp(-0.5 / (sigma * sigma) * x**2)
    bell /= bell.sum()
    factor = np.ones(1)
    for _ in range(order):
        factor = polynomial.polysub(
            polynomial.polyder(factor), polynomial.polymulx(factor) / sigma**2
        )
    return bell * polynomial.polyval(x, factor)


def _gaussian_line(
    cval: Any, truncate: Any, axis: int, sigma: Any, order: Any, mode: Any, radius: Any
) -> Step:
    radius = int(truncate * float(sigma) + 0.5) if radius is None else radius
    if not isinstance(radius, numbers.Integral) or int(radius) < 0:
        raise ValueError(f"Radius must be a nonnegative integer, got {radius!r}")
    if order < 0:
        raise ValueError(f"order must be non-negative, got {order}")
    return _line(_gaussian(float(sigma), int(order), int(radius)), axis, mode, cval)


def gaussian_filter1d(
    input: Any,
    sigma: Any,
    axis: int = -1,
    order: int = 0,
    output: Any = None,
    mode: str = "reflect",
    cval: Any = 0.0,
    truncate: float = 4.0,
    *,
    radius: int | None = None,
) -> NDArray:
    """Convolve along `axis` with a Gaussian, or with its derivative of this `order`."""
    return _gaussian_line(cval, truncate, axis, sigma, order, mode, radius)(input, output)


def gaussian_filter(
    input: Any,
    sigma: Any,
    order: Any = 0,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    truncate: float = 4.0,
    *,
    radius: Any = None,
    axes: Any = None,
) -> NDArray:
    """Convolve with a Gaussian, or with its derivatives. It ends at `truncate` times `sigma`."""
    image = arguments.as_image(input, output)
    out, axes = arguments.as_output(output, image), arguments.chosen_axes(axes, image.ndim)
    named = {"sigma": sigma, "order": order, "mode": mode, "radius": radius}
    lines = zip(
        axes, *(arguments.per_axis(x, len(axes), name) for name, x in named.items()), strict=True
    )
    steps = [_gaussian_line(cval, truncate, *line) for line in lines if line[1] > SMALLEST_SIGMA]
    return arguments.in_turn(steps, image, out)


def _edges(
    across: Sequence[int], input: Any, axis: int, output: Any, mode: Any, cval: Any
) -> NDArray:
    image = arguments.as_image(input, output)
    axis, modes = (
        normalize_axis_index(axis, image.ndim),
        arguments.per_axis(mode, image.ndim, "mode"),
    )
    others = [_line(across, i, modes[i], cval) for i in range(image.ndim) if i != axis]
    steps = [_line((-1, 0, 1), axis, modes[axis], cval), *others]
    return arguments.in_turn(steps, image, arguments.as_output(output, image))


def sobel(
    input: Any, axis: int = -1, output: Any = None, mode: Any = "reflect", cval: Any = 0.0
) -> NDArray:
    """The central difference along `axis`, smoothed by (1, 2, 1) along the others."""
    return _edges((1, 2, 1), input, axis, output, mode, cval)


def prewitt(
    input: Any, axis: int = -1, output: Any = None, mode: Any = "reflect", cval: Any = 0.0
) -> NDArray:
    """The central difference along `axis`, smoothed by (1, 1, 1) along the others."""
    return _edges((1, 1, 1), input, axis, output, mode, cval)


def _over_axes(
    derivative: Callable[[int, Any], Step],
    image: NDArray,
    output: Any,
    mode: Any,
    axes: Any,
    as_norm: bool = False,
) -> NDArray:
    """The sum of the derivatives along each axis, or their norm, in the output's dtype."""
    out: Output = arguments.as_output(output, image)
    axes, total = arguments.chosen_axes(axes, image.ndim), None
    for axis, own_mode in zip(axes, arguments.per_axis(mode, len(axes), "mode"), strict=True):
        term = derivative(axis, own_mode)(image, arguments.dtype_of(out))
        if as_norm:
            term *= term
        total = term if total is None else elementwise.apply("add", (total, term), total)
    if total is None:
        return arguments.deliver(image, out, is_new=False)
    return arguments.deliver(elementwise.apply("sqrt", (total,)) if as_norm else total, out)


def laplace(
    input: Any, output: Any = None, mode: Any = "reflect", cval: Any = 0.0, *, axes: Any = None
) -> NDArray:
    """The sum of the second differences along each axis."""
    image = arguments.as_image(input, output)
    return _over_axes(
        lambda axis, own: _line((1, -2, 1), axis, own, cval), image, output, mode, axes
    )


def _of_gaussian(
    order: int, sigma: Any, cval: Any, options: dict[str, Any]
) -> Callable[[int, Any], Step]:
    def derivative(axis: int, mode: Any) -> Step:
        return lambda image, out: gaussian_filter(
            image,
            sigma,
            [order * (i == axis) for i in range(image.ndim)],
            out,
            mode,
            cval,
            **options,
        )

    return derivative


def gaussian_laplace(
    input: Any,
    sigma: Any,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    *,
    axes: Any = None,
    **kwargs: Any,
) -> NDArray:
    """The Laplacian of the image blurred by a Gaussian. `kwargs` go to `gaussian_filter`."""
    image = arguments.as_image(input, output)
    chosen = arguments.chosen_axes(axes, image.ndim)
    given = dict(zip(chosen, arguments.per_axis(sigma, len(chosen), "sigma"), strict=True))
    sigmas = [given.get(axis, 0) for axis in range(image.ndim)]
    return _over_axes(_of_gaussian(2, sigmas, cval, kwargs), image, output, mode, axes)


def gaussian_gradient_magnitude(
    input: Any,
    sigma: Any,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    *,
    axes: Any = None,
    **kwargs: Any,
) -> NDArray:
    """The norm of the blurred image's gradient. `kwargs` go to `gaussian_filter`."""
    image, derivative = arguments.as_image(input, output), _of_gaussian(1, sigma, cval, kwargs)
    return _over_axes(derivative, image, output, mode, axes, as_norm=True)
