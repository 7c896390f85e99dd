"""Convolution and correlation of whole arrays, directly or through the FFT."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ..._api.creation.basic import empty
from ..._core import capture, convert, execute, storage, views
from ..._core.array import NDArray
from ..._ir import dtypes
from ..._ir.dtypes import DType
from ..._ir.errors import UnsupportedError
from ..._ir.layout import dense
from ..._ir.shapes import Shape
from ..._ir.windows import CONSTANT, REFLECT, WRAP
from ..._ops import elementwise
from ...fft import _transforms as transforms
from .._windows import Window, built_in, fold_windows, padded
from ..fft._lengths import next_fast_len

_BOUNDARIES = {
    **{"fill": CONSTANT, "pad": CONSTANT, "wrap": WRAP, "circular": WRAP},
    **{"symm": REFLECT, "symmetric": REFLECT},
}
# What the FFT method costs, in products of the direct one: for each element times the logarithm of
# their number, and for starting its ten or so operations.
_FFT_COST = {"cpu": (12, 500_000), "gpu": (4, 200_000_000)}
# Integers go through float64 transforms only if no sum can be so large that rounding could matter.
_EXACT_SUMS = 2**44


def _operands(in1: Any, in2: Any, mode: str) -> list[NDArray]:
    a, b = convert.arrays((in1, in2))
    if mode not in ("full", "same", "valid"):
        raise ValueError(f"mode must be 'full', 'same' or 'valid', got {mode!r}")
    if a.ndim != b.ndim:
        raise ValueError(f"the inputs need the same dimensionality, got {a.shape} and {b.shape}")
    return [built_in(a), b]


def _kept(a: Shape, b: Shape, mode: str, axes: Sequence[int]) -> list[slice]:
    """The part of the full convolution that a mode keeps. Other axes than these are broadcast."""
    longer = {a[axis] > b[axis] for axis in axes if a[axis] != b[axis]}
    if mode == "valid" and len(longer) > 1:
        raise ValueError(f"in 'valid' mode, one shape must contain the other, got {a} and {b}")
    parts = []
    for axis, (m, n) in enumerate(zip(a, b, strict=True)):
        full, valid = (m + n - 1, abs(m - n) + 1) if axis in axes else (max(m, n),) * 2
        length = {"full": full, "same": m, "valid": valid}[mode]
        parts.append(slice((full - length) // 2, (full - length) // 2 + length))
    return parts


def _flipped(array: NDArray) -> NDArray:
    return views.flip(array, None)


def _directly(
    a: NDArray, b: NDArray, kept: list[slice], dtype: DType, boundary: int, fill: complex
) -> NDArray:
    if boundary == CONSTANT and not fill and b.size > a.size:
        a, b = b, a
    before = tuple(n - 1 - part.start for n, part in zip(b.shape, kept, strict=True))
    shape = tuple(part.stop - part.start for part in kept)

    def real(image: NDArray, taps: NDArray, constant: float, out: DType) -> NDArray:
        window = Window("sum", b.shape, before, boundary, constant, "weights", _flipped(taps))
        carrier = dtypes.INT64 if out.kind in "biu" else dtypes.FLOAT64
        return fold_windows(image, window, carrier, out, shape)

    if dtype.kind != "c":
        return real(a, b, fill.real, dtype)
    a, b = (x if x.dtype.kind == "c" else x.astype(dtype) for x in (a, b))
    out, wide = storage.empty(dense(shape, dtype, a.device)), dtypes.FLOAT64
    out.real = real(a.real, b.real, fill.real, wide) - real(a.imag, b.imag, fill.imag, wide)
    out.imag = real(a.real, b.imag, fill.real, wide) + real(a.imag, b.real, fill.imag, wide)
    return out


def _periods(a: Shape, b: Shape, kept: list[slice], axes: Sequence[int], real: bool) -> list[int]:
    """The lengths of a cyclic convolution in which nothing that wraps round is kept."""
    least = [max(a[i], b[i], kept[i].stop, a[i] + b[i] - 1 - kept[i].start) for i in axes]
    return [next_fast_len(length, real) for length in least]


def _by_transforms(a: NDArray, b: NDArray, kept: list[slice], axes: Sequence[int]) -> NDArray:
    if not axes:
        return execute.copied((a * b)[tuple(kept)], None, "C")
    is_real = "c" not in (a.dtype.kind, b.dtype.kind)
    lengths = _periods(a.shape, b.shape, kept, axes, is_real)
    forward, inverse = (
        (transforms.rfftn, transforms.irfftn) if is_real else (transforms.fftn, transforms.ifftn)
    )
    spectrum = forward(a, lengths, axes) * forward(b, lengths, axes)
    return execute.copied(inverse(spectrum, lengths, axes)[tuple(kept)], None, "C")


def _largest(dtype: DType) -> int:
    return 1 if dtype == dtypes.BOOL else -int(np.iinfo(dtype).min) or int(np.iinfo(dtype).max)


def _are_small_integers(a: NDArray, b: NDArray) -> bool:
    """The dtypes may tell. If not, the values do, unless reading them would stop a replay."""
    terms = min(a.size, b.size)
    if _largest(a.dtype) * _largest(b.dtype) * terms < _EXACT_SUMS:
        return True
    if capture.is_on():
        return False
    first, second = (abs(x.astype(dtypes.FLOAT64)).max() for x in (a, b))
    return bool(first * second * terms < _EXACT_SUMS)


def _prefers_fft(a: NDArray, b: NDArray, kept: list[slice]) -> bool:
    dtype = dtypes.promote(a.dtype, b.dtype)
    products = math.prod(part.stop - part.start for part in kept) * min(a.size, b.size)
    per_element, fixed = _FFT_COST["cpu" if a.device.type == "cpu" else "gpu"]
    if dtype == dtypes.BOOL or products * (4 if dtype.kind == "c" else 1) < fixed:
        return False
    size = math.prod(_periods(a.shape, b.shape, kept, range(a.ndim), dtype.kind != "c"))
    is_faster = (
        products * (2 if dtype.kind == "c" else 1) > per_element * size * math.log2(size) + fixed
    )
    return is_faster and (dtype.kind not in "iu" or _are_small_integers(a, b))


def _by_fft(a: NDArray, b: NDArray, kept: list[slice], dtype: DType) -> NDArray:
    axes = [axis for axis in range(a.ndim) if a.shape[axis] > 1 < b.shape[axis]]
    if dtype.kind in "biu":
        exact = _by_transforms(a.astype(dtypes.FLOAT64), b.astype(dtypes.FLOAT64), kept, axes)
        return elementwise.apply("rint", (exact,)).astype(dtypes.INT64).astype(dtype, copy=False)
    wide = dtypes.widened(dtypes.component(dtype))
    a, b = (x.astype(dtypes.promote(wide, x.dtype), copy=False) for x in (a, b))
    return _by_transforms(a, b, kept, axes).astype(dtype, copy=False)


def _check_filled(a: NDArray, b: NDArray) -> None:
    if not (a.size and b.size):
        raise ValueError(f"the inputs must not be empty, got shapes {a.shape} and {b.shape}")


def choose_conv_method(in1: Any, in2: Any, mode: str = "full", measure: bool = False) -> str:
    """ "fft" or "direct", whichever `convolve` would use on this device."""
    if measure:
        raise UnsupportedError("measure=True times SciPy's methods")
    a, b = _operands(in1, in2, mode)
    return "fft" if _prefers_fft(a, b, _kept(a.shape, b.shape, mode, range(a.ndim))) else "direct"


def convolve(in1: Any, in2: Any, mode: str = "full", method: str = "auto") -> NDArray:
    """The convolution wherever the two meet, in the first's shape, or of full overlaps."""
    a, b = _operands(in1, in2, mode)
    if method not in ("auto", "direct", "fft"):
        raise ValueError(f"method must be 'auto', 'direct' or 'fft', got {method!r}")
    if not a.ndim:
        return a * b
    _check_filled(a, b)
    kept, dtype = _kept(a.shape, b.shape, mode, range(a.ndim)), dtypes.promote(a.dtype, b.dtype)
    if method == "fft" or (method == "auto" and _prefers_fft(a, b, kept)):
        return _by_fft(a, b, kept, dtype)
    return _directly(a, b, kept, dtype, CONSTANT, 0)


def _reversed_conjugate(array: NDArray) -> NDArray:
    return _flipped(array.conj() if array.dtype.kind == "c" else array)


def correlate(in1: Any, in2: Any, mode: str = "full", method: str = "auto") -> NDArray:
    """The convolution of the first with the reversed conjugate of the second."""
    a, b = _operands(in1, in2, mode)
    return convolve(a, _reversed_conjugate(b), mode, method)


def fftconvolve(in1: Any, in2: Any, mode: str = "full", axes: Any = None) -> NDArray:
    """The convolution along `axes` through the FFT, in floats. Other axes are broadcast."""
    a, b = _operands(in1, in2, mode)
    if not a.ndim:
        return a * b
    if not (a.size and b.size):
        return empty(0, device=a.device)
    chosen = range(a.ndim) if axes is None else normalize_axis_tuple(axes, a.ndim, "axes")
    if not chosen:
        raise ValueError("when provided, axes cannot be empty")
    long = [axis for axis in chosen if a.shape[axis] > 1 < b.shape[axis]]
    sides = enumerate(zip(a.shape, b.shape, strict=True))
    if any(axis not in long and 1 != m != n != 1 for axis, (m, n) in sides):
        raise ValueError(f"incompatible shapes for in1 and in2: {a.shape} and {b.shape}")
    return _by_transforms(a, b, _kept(a.shape, b.shape, mode, long), long)


def _planar(
    a: NDArray, b: NDArray, mode: str, boundary: str, fillvalue: Any, correlates: bool
) -> NDArray:
    if a.ndim != 2:
        raise ValueError(f"the inputs must both be 2-D arrays, got shapes {a.shape} and {b.shape}")
    if boundary not in _BOUNDARIES:
        raise ValueError(f"boundary must be 'fill', 'wrap' or 'symm', got {boundary!r}")
    _check_filled(a, b)
    dtype, kept = dtypes.promote(a.dtype, b.dtype), _kept(a.shape, b.shape, mode, (0, 1))
    if correlates and mode == "same":  # SciPy centres an even kernel otherwise here.
        kept = [slice(n // 2, n // 2 + m) for m, n in zip(a.shape, b.shape, strict=True)]
    extension, fill = CONSTANT if mode == "valid" else _BOUNDARIES[boundary], 0j
    if mode != "valid" and extension == CONSTANT:
        if np.size(fillvalue) != 1 or (np.iscomplexobj(fillvalue) and dtype.kind != "c"):
            raise ValueError(f"fillvalue must be one number of dtype {dtype}, got {fillvalue!r}")
        fill = complex(np.asarray(fillvalue).astype(dtype).item())
    if not _prefers_fft(a, b, kept):
        return _directly(a, b, kept, dtype, extension, fill)
    if extension != CONSTANT or fill:
        widths = [
            (n - 1 - x.start, x.stop - m) for m, n, x in zip(a.shape, b.shape, kept, strict=True)
        ]
        a = padded(a.astype(dtype, copy=False), widths, extension, fill if fill.imag else fill.real)
        kept = _kept(a.shape, b.shape, "valid", (0, 1))
    return _by_fft(a, b, kept, dtype)


def convolve2d(
    in1: Any, in2: Any, mode: str = "full", boundary: str = "fill", fillvalue: Any = 0
) -> NDArray:
    """The convolution of two matrices. The first goes on as `fillvalue`, wraps, or is reflected."""
    a, b = _operands(in1, in2, mode)
    return _planar(a, b, mode, boundary, fillvalue, correlates=False)


def correlate2d(
    in1: Any, in2: Any, mode: str = "full", boundary: str = "fill", fillvalue: Any = 0
) -> NDArray:
    """The correlation of two matrices, with the options of `convolve2d`."""
    a, b = _operands(in1, in2, mode)
    return _planar(a, _reversed_conjugate(b), mode, boundary, fillvalue, correlates=True)
