"""The discrete cosine transforms, each as one Fourier transform of the reordered signal.

The functions of each type work along the last axis of a real array, and multiply by `scale`.
Types 2 and 3 are Makhoul's: the even samples in order, then the odd ones backwards.
"""

import math
import operator
from typing import Any, SupportsIndex

from ..._api.creation.basic import empty_like, zeros_like
from ..._api.math.elementwise import exp, multiply, negative
from ..._core import execute, views
from ..._core.array import NDArray
from ..._ir import dtypes
from ..._ir.shapes import as_axis
from ...fft import fft, irfft, rfft
from .._dense import fused
from ._arguments import lengths_and_axes, opposite, signal

ROOT_OF_2 = math.sqrt(2)
_INVERSE_TYPES = {1: 1, 2: 3, 3: 2, 4: 4}
Pair = tuple[NDArray, NDArray]


@fused
def _phases(k: NDArray, step: float, start: float, scale: float, dtype: str) -> NDArray:
    return (exp((k * step + start) * 1j) * scale).astype(dtype)


def _turns(count: int, step: float, like: NDArray, scale: float, start: float = 0) -> NDArray:
    """`scale * exp(i pi (start + step k))`. Only the result is rounded to the signal's dtype."""
    k = execute.iota(count, dtypes.FLOAT64, like.device)
    dtype = dtypes.promote(like.dtype, complex).char
    return _phases(k, math.pi * step, math.pi * start, float(scale), dtype)


def _resized(x: NDArray, length: int, dtype: Any = None) -> NDArray:
    """A new array whose axes lie in memory as those of `x` do."""
    return empty_like(x, dtype, shape=(*x.shape[:-1], length))


def _halves(reordered: NDArray) -> Pair:
    """Where the even samples lie, and the odd ones."""
    evens = (reordered.shape[-1] + 1) // 2
    return reordered[..., :evens], reordered[..., evens:][..., ::-1]


def _reordered(x: NDArray) -> NDArray:
    evens, odds = _halves(result := empty_like(x))
    evens[...], odds[...] = x[..., ::2], x[..., 1::2]
    return result


def _first_type(x: NDArray, scale: float, is_orthogonal: bool) -> NDArray:
    n = x.shape[-1]
    mirrored = _resized(x, 2 * n - 2)
    mirrored[..., :n], mirrored[..., n:] = x, x[..., -2:0:-1]
    if is_orthogonal:
        mirrored[..., :: n - 1] *= ROOT_OF_2
    result = rfft(mirrored).real * scale
    if is_orthogonal:
        result[..., :: n - 1] /= ROOT_OF_2
    return result


def _second_type(x: NDArray, scale: float, is_orthogonal: bool) -> NDArray:
    n, spectrum, result = x.shape[-1], rfft(_reordered(x)), empty_like(x)
    half = spectrum.shape[-1]
    spectrum *= _turns(half, -0.5 / n, x, 2 * scale)
    result[..., :half] = spectrum.real
    negative(spectrum.imag[..., n - half : 0 : -1], out=result[..., half:])
    if is_orthogonal:
        result[..., 0] /= ROOT_OF_2
    return result


def _third_type(x: NDArray, scale: float, is_orthogonal: bool) -> NDArray:
    n, half = x.shape[-1], x.shape[-1] // 2 + 1
    spectrum = _resized(x, half, dtypes.promote(x.dtype, complex))
    spectrum.real[...], spectrum.imag[..., 0] = x[..., :half], 0
    negative(x[..., : n - half : -1], out=spectrum.imag[..., 1:])
    spectrum *= _turns(half, 0.5 / n, x, scale)
    if is_orthogonal:
        spectrum[..., 0] *= ROOT_OF_2
    result = empty_like(x)
    result[..., ::2], result[..., 1::2] = _halves(irfft(spectrum, n, norm="forward"))
    return result


def _fourth_type(x: NDArray, scale: float, is_orthogonal: bool) -> NDArray:
    """An even length needs only a transform of half that, on pairs of samples from both ends."""
    n, result = x.shape[-1], empty_like(x)
    if n % 2:
        odds = _halves(signed := _reordered(x))[1]
        negative(odds, out=odds)
        spectrum = fft(signed * _turns(n, -1 / n, x, 1))
        result[...] = multiply(spectrum, _turns(n, -0.5 / n, x, 2 * scale, -0.25 / n)).real
        return result
    pairs = _resized(x, n // 2, dtypes.promote(x.dtype, complex))
    pairs.real[...], pairs.imag[...] = x[..., ::2], x[..., ::-2]
    pairs *= _turns(n // 2, -1 / n, x, 1)
    spectrum = fft(pairs)
    spectrum *= _turns(n // 2, -1 / n, x, 2 * scale, -0.25 / n)
    result[..., ::2] = spectrum.real
    negative(spectrum.imag, out=result[..., ::-2])
    return result


_TYPES = {1: _first_type, 2: _second_type, 3: _third_type, 4: _fourth_type}


def _fitted(x: NDArray, length: int) -> NDArray:
    if length <= x.shape[-1]:
        return x[..., :length]
    padded = zeros_like(x, shape=(*x.shape[:-1], length))
    padded[..., : x.shape[-1]] = x
    return padded


def _transform(
    x: NDArray, type: int, lengths: list[int], axes: list[int], norm: str | None, orthogonalize: Any
) -> NDArray:
    if type not in _TYPES:
        raise ValueError(f"type must be 1, 2, 3 or 4, got {type!r}")
    exponent = {"forward": 0.0, "ortho": -0.5, "backward": -1.0}[opposite(norm)]
    is_orthogonal = norm == "ortho" if orthogonalize is None else bool(orthogonalize)
    if axes and x.dtype.kind == "c":
        real, imag = (
            _transform(z, type, lengths, axes, norm, orthogonalize) for z in (x.real, x.imag)
        )
        result = empty_like(real, x.dtype)
        result.real[...], result.imag[...] = real, imag
        return result
    for length, axis in zip(lengths, axes, strict=True):
        if length < 1:
            raise ValueError(f"invalid number of data points ({length}) specified")
        if length == type == 1:
            raise RuntimeError("a cosine transform of type 1 needs at least two points")
        scale = (2 * length - 2 * (type == 1)) ** exponent
        along = _fitted(views.swap_axes(x, axis, -1), length)
        x = views.swap_axes(_TYPES[type](along, scale, is_orthogonal), axis, -1)
    return x


def dct(
    x: Any,
    type: int = 2,
    n: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    norm: str | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
) -> NDArray:
    """The cosine transform of `type` 1 to 4, of length `n` along `axis`.

    `norm` is "backward" (the default), "ortho" or "forward". `orthogonalize` weights the first or
    last samples so that the matrix is orthogonal, and is the default with "ortho".
    """
    array = signal(x, workers)
    along = as_axis(axis, array.ndim)
    length = array.shape[along] if n is None else operator.index(n)
    return _transform(array, type, [length], [along], norm, orthogonalize)


def idct(
    x: Any,
    type: int = 2,
    n: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    norm: str | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
) -> NDArray:
    """The inverse of `dct` with the same `type`, `norm` and `orthogonalize`."""
    inverse = _INVERSE_TYPES.get(type, type)
    return dct(x, inverse, n, axis, opposite(norm), overwrite_x, workers, orthogonalize)


def dctn(
    x: Any,
    type: int = 2,
    s: Any = None,
    axes: Any = None,
    norm: str | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    orthogonalize: bool | None = None,
) -> NDArray:
    """As `dct`, of the lengths `s` along `axes`."""
    array = signal(x, workers)
    return _transform(array, type, *lengths_and_axes(array, s, axes), norm, orthogonalize)


def idctn(
    x: Any,
    type: int = 2,
    s: Any = None,
    axes: Any = None,
    norm: str | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
) -> NDArray:
    """The inverse of `dctn` with the same `type`, `norm` and `orthogonalize`."""
    inverse = _INVERSE_TYPES.get(type, type)
    return dctn(x, inverse, s, axes, opposite(norm), False, workers, orthogonalize=orthogonalize)
