"""Filters, interpolation, labelling and convolution."""

from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import numpy as np
from scipy import ndimage

from .case import Case

PLANE, VOLUME = (4096, 4096), (256, 256, 256)


@cache
def noise(shape: tuple[int, ...], dtype: str = "float32") -> dict[str, Any]:
    values = np.random.default_rng(0).random(shape, np.float32)
    return {"a": (256 * values).astype(dtype)}


@cache
def with_points(shape: tuple[int, ...]) -> dict[str, Any]:
    """Each pixel is moved by a few pixels, as in an elastic deformation.

    The coordinates fit a float32, since CuPy takes the wrong pixel for some that do not.
    """
    steps = np.random.default_rng(1).integers(-768, 768, (len(shape), *shape))
    return noise(shape) | {
        "points": (np.indices(shape) + (steps + 0.5) / 256).clip(0, shape[0] - 1)
    }


@cache
def blobs(shape: tuple[int, ...], sigma: float) -> dict[str, Any]:
    smooth = ndimage.gaussian_filter(noise(shape)["a"], sigma)
    return {"a": smooth > 128 + smooth.std() / 2}


def with_kernel(shape: tuple[int, ...], side: int) -> dict[str, Any]:
    return noise(shape) | {"k": noise((side,) * len(shape))["a"]}


def _size(shape: tuple[int, ...]) -> str:
    return f"{shape[0]}{' ²³'[len(shape) - 1]}".strip()


def _filters(is_gpu: bool) -> Iterator[Case]:
    def case(call: str, shape: tuple[int, ...], dtype: str, targets: Any) -> Case:
        name, inputs = f"{call}, {_size(shape)} {dtype}", partial(noise, shape, dtype)
        return Case(name, f"sp.ndimage.{call}", inputs, targets, tolerance=1e-5)

    for shape in (PLANE, VOLUME):
        for dtype in ("float32", "float64"):
            for call in ("gaussian_filter(a, 2)", "uniform_filter(a, 5)"):
                yield case(call, shape, dtype, (1.5, 4))
        for call in ("gaussian_filter(a, 8)", "uniform_filter(a, 3)", "uniform_filter(a, 21)"):
            yield case(call, shape, "float32", (1.5, 4))
    plane = PLANE if is_gpu else (1024, 1024)
    for side in (3, 5):
        for dtype in ("uint8", "float32", "float64"):
            yield case(f"median_filter(a, {side})", plane, dtype, (1.5, 5))
    for call in ("median_filter(a, 11)", "maximum_filter(a, 7)", "sobel(a)"):
        yield case(call, plane, "float32", (None, None))
    yield case("gaussian_filter(a, 2)", (256, 256), "float32", (None, None))
    name = f"binary_erosion, {_size(PLANE)}"
    yield Case(name, "sp.ndimage.binary_erosion(a)", partial(blobs, PLANE, 2), (None, None))


def _interpolation(is_gpu: bool) -> Iterator[Case]:
    plane, volume = (PLANE, VOLUME) if is_gpu else ((1024, 1024), (96, 96, 96))
    for call, shape, orders in [
        ("map_coordinates(a, points", plane, (0, 1, 3)),
        ("map_coordinates(a, points", volume, (1, 3)),
        ("rotate(a, 30", plane, (1, 3)),
        ("zoom(a, 1.5", plane, (1, 3)),
        ("shift(a, 2.3", plane, (1, 3)),
    ]:
        inputs = partial(with_points if "points" in call else noise, shape)
        for order in orders:
            statement = f"sp.ndimage.{call}, order={order}, mode='mirror')"
            name = f"{call.partition('(')[0]}, order {order}, {_size(shape)}"
            # CuPy finds coordinates and weights in float32.
            yield Case(name, statement, inputs, (1, 1.5), tolerance=2e-3 if is_gpu else 1e-6)


def _labels(is_gpu: bool) -> Iterator[Case]:
    for shape in (PLANE, VOLUME):
        for kind, sigma in (("noise", 0), ("blobs", 4)):
            name, inputs = f"label, {_size(shape)} {kind}", partial(blobs, shape, sigma)
            yield Case(name, "sp.ndimage.label(a)", inputs, (1, 0.8), compared="x[0]")
    if is_gpu:  # CuPy 14's `sum_labels` gives only zeros for the case below.
        return
    setup = "labels, n = sp.ndimage.label(a); index = xp.arange(1, n + 1); v = a * 1.5"
    statement, inputs = "sp.ndimage.sum_labels(v, labels, index)", partial(blobs, PLANE, 4)
    yield Case(f"sum_labels, {_size(PLANE)}", statement, inputs, (None, None), setup)


def _convolutions(is_gpu: bool) -> Iterator[Case]:
    plane, line = ((2048, 2048), (2**22,)) if is_gpu else ((512, 512), (2**20,))
    for call, shape, sides in [
        ("convolve", line, (31, 255, 4095)),
        ("convolve2d", plane, (5, 15, 31)),
        ("fftconvolve", plane, (15,)),
    ]:
        for side in sides:
            name, inputs = f"{call}, {_size(shape)} by {side}", partial(with_kernel, shape, side)
            yield Case(
                name, f"sp.signal.{call}(a, k, 'same')", inputs, (None, None), tolerance=1e-4
            )


def cases(is_gpu: bool) -> Iterator[Case]:
    yield from (
        *_filters(is_gpu),
        *_interpolation(is_gpu),
        *_labels(is_gpu),
        *_convolutions(is_gpu),
    )
