"""NumPy's rules for the arguments of the transforms."""

import operator
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Protocol, SupportsIndex

import numpy as np

from .._core import convert, results
from .._core.array import NDArray
from .._ir import dtypes
from .._ir.layout import MEMO_SIZE, Layout
from .._ir.shapes import as_axis
from .._ops import fourier, on_host
from .._ops.fourier import Pass, Step

_OPPOSITE_NORMS = {"backward": "forward", "ortho": "ortho", "forward": "backward"}
Lengths = tuple[int | None, ...]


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


def _passes(name: str, source: Layout, lengths: Lengths, axes: tuple[int, ...]) -> list[Pass]:
    """In NumPy's order. `name` is that of the transform along the last of the axes."""
    passes = []
    for number, (length, axis) in enumerate(zip(lengths, axes, strict=True), 1):
        along = as_axis(axis, len(source.shape))
        own = name if number == len(axes) else name.replace("r", "")
        if length is None:
            length = 2 * source.shape[along] - 2 if own == "irfft" else source.shape[along]
        if length < 1:
            raise ValueError(f"Invalid number of FFT data points ({length}) specified.")
        passes.append(Pass(own, along, length))
    return passes if name == "irfft" else passes[::-1]


@lru_cache(MEMO_SIZE)
def _steps(
    name: str, source: Layout, lengths: Lengths, axes: tuple[int, ...], norm: str | None
) -> list[Step]:
    if norm is not None and norm not in _OPPOSITE_NORMS:
        raise ValueError(f'norm must be "backward", "ortho" or "forward", got {norm!r}')
    if name == "rfft" and source.dtype.kind == "c":
        raise TypeError(f"this transform needs real numbers, got {source.dtype}")
    passes, device = _passes(name, source, lengths, axes), source.device
    problem = None
    if device.type != "cpu" and on_host.is_built_in(device):
        problem = device._backend.library_problem(device, "cuFFT")
    if not problem and on_host.is_built_in(device):
        return fourier.steps_for(source, passes, norm or "backward")

    def by_numpy(x: np.ndarray) -> np.ndarray:
        for own, axis, length in passes:
            x = getattr(np.fft, own)(x, length, axis, norm)
        return x

    return [lambda x: on_host.call(f"fft.{name}", by_numpy, (x,), {}, None, False, problem)]


def _operand(a: Any, out: NDArray | None) -> NDArray:
    array = a if isinstance(a, NDArray) else convert.arrays((a,), out)[0]
    return array.astype(dtypes.FLOAT32) if array._layout.dtype is dtypes.BFLOAT16 else array


def _transform(
    name: str, x: NDArray, lengths: Lengths, axes: tuple[int, ...], norm: str | None
) -> NDArray:
    if name == "hfft":
        return _transform("irfft", _conj(x), lengths, axes, _opposite(norm))
    if name == "ihfft":
        return _conj(_transform("rfft", x, lengths, axes, _opposite(norm)))
    for step in _steps(name, x._layout, lengths, axes, norm):
        x = step(x)
    return x


def _conj(x: NDArray) -> NDArray:
    return x.conj() if x.dtype.kind == "c" else x


def _opposite(norm: str | None) -> str | None:
    return _OPPOSITE_NORMS.get(norm or "backward", norm)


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
        result = _transform(name, _operand(a, out), (length,), (operator.index(axis),), norm)
        return result if out is None else results.deliver(result, out)

    return _named(transform, name, f"{summary}, of length `n` along `axis`.")


def _over_axes(name: str, summary: str, usual_axes: tuple[int, ...] | None = None) -> _OverAxes:
    def transform(
        a: Any,
        s: Sequence[int] | None = None,
        axes: Sequence[int] | None = usual_axes,
        norm: str | None = None,
        out: NDArray | None = None,
    ) -> NDArray:
        array = _operand(a, out)
        if axes is None:  # With lengths, NumPy does the same but deprecates it.
            axes = range(-(array.ndim if s is None else len(s)), 0)
        chosen = tuple(map(operator.index, axes))
        if s is not None and len(s) != len(chosen):
            raise ValueError(f"s and axes must have one length, got {len(s)} and {len(chosen)}")
        if not chosen and "r" in name:
            raise IndexError(f"{name} needs at least one axis")
        lengths = tuple(
            None if n is None else array.shape[axis] if n == -1 else operator.index(n)
            for n, axis in zip([None] * len(chosen) if s is None else s, chosen, strict=True)
        )
        return results.deliver(_transform(name[:-1], array, lengths, chosen, norm), out)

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
