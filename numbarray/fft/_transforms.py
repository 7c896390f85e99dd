"""The transforms. NumPy computes them: on the same memory for the CPU, and else on a copy."""

import operator
from collections.abc import Sequence
from typing import Any, Protocol, SupportsIndex

import numpy as np

from .._core import convert
from .._core.array import NDArray
from .._ir import dtypes
from .._ops import on_host


class _OverOneAxis(Protocol):
    def __call__(
        self,
        a: Any,
        n: SupportsIndex | None = None,
        axis: SupportsIndex = -1,
        norm: str | None = None,
        out: NDArray | None = None,
    ) -> NDArray: ...


class _OverAxes(Protocol):
    def __call__(
        self,
        a: Any,
        s: Sequence[int] | None = None,
        axes: Sequence[int] | None = ...,
        norm: str | None = None,
        out: NDArray | None = None,
    ) -> NDArray: ...


def _by_numpy(name: str, a: Any, out: NDArray | None, **options: Any) -> NDArray:
    (array,) = convert.arrays((a,), out)
    if array.dtype == dtypes.BFLOAT16:
        array = array.astype(dtypes.FLOAT32)
    function, options["out"] = getattr(np.fft, name), out
    return on_host.call(f"fft.{name}", function, (array,), options, may_write=out is not None)


def _named(function: Any, name: str, summary: str) -> Any:
    function.__name__ = function.__qualname__ = name
    function.__module__ = "numbarray.fft"
    function.__doc__ = f'{summary} `norm` is "backward" (the default), "ortho" or "forward".'
    return function


def _over_one_axis(name: str, summary: str) -> _OverOneAxis:
    def transform(
        a: Any,
        n: SupportsIndex | None = None,
        axis: SupportsIndex = -1,
        norm: str | None = None,
        out: NDArray | None = None,
    ) -> NDArray:
        length = None if n is None else operator.index(n)
        return _by_numpy(name, a, out, n=length, axis=operator.index(axis), norm=norm)

    return _named(transform, name, f"{summary}, of length `n` along `axis`.")


def _over_axes(name: str, summary: str, usual_axes: tuple[int, ...] | None = None) -> _OverAxes:
    def transform(
        a: Any,
        s: Sequence[int] | None = None,
        axes: Sequence[int] | None = usual_axes,
        norm: str | None = None,
        out: NDArray | None = None,
    ) -> NDArray:
        if s is not None and axes is None:  # NumPy does the same, but deprecates it.
            axes = range(-len(s), 0)
        return _by_numpy(name, a, out, s=s, axes=axes, norm=norm)

    return _named(transform, name, f"{summary}, of the lengths `s` along `axes`.")


fft = _over_one_axis("fft", "The Fourier transform")
ifft = _over_one_axis("ifft", "The inverse of `fft`")
rfft = _over_one_axis("rfft", "The first half of the Fourier transform of real numbers")
irfft = _over_one_axis("irfft", "The inverse of `rfft`")
hfft = _over_one_axis("hfft", "The real Fourier transform of a Hermitian signal, given its half")
ihfft = _over_one_axis("ihfft", "The inverse of `hfft`")

fftn = _over_axes("fftn", "The Fourier transform")
ifftn = _over_axes("ifftn", "The inverse of `fftn`")
rfftn = _over_axes("rfftn", "Half of the Fourier transform of real numbers")
irfftn = _over_axes("irfftn", "The inverse of `rfftn`")
fft2 = _over_axes("fft2", "The Fourier transform of images", (-2, -1))
ifft2 = _over_axes("ifft2", "The inverse of `fft2`", (-2, -1))
rfft2 = _over_axes("rfft2", "Half of the Fourier transform of real images", (-2, -1))
irfft2 = _over_axes("irfft2", "The inverse of `rfft2`", (-2, -1))
