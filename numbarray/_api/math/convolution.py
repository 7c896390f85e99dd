"""Sliding products of two vectors."""

from typing import Any, Literal

from ..._core import convert, execute
from ..._core.array import NDArray
from ..._planning.reduce import padded_products_call
from ..creation.basic import zeros
from ..manipulation import stride_tricks
from ..manipulation.joining import concat
from ..manipulation.shapes import atleast_1d

__all__ = ["convolve", "correlate"]

Mode = Literal["full", "same", "valid"]


_MODES = "valid", "same", "full"


def _named(mode: str | int) -> str:
    name = _MODES[mode] if isinstance(mode, int) and 0 <= mode < len(_MODES) else mode
    if name not in _MODES:
        kind = ValueError if isinstance(mode, (str, int)) else TypeError
        raise kind(f"mode must be 'full', 'same' or 'valid', got {mode!r}")
    return str(name)


def _vectors(a: Any, v: Any) -> list[NDArray]:
    vectors = [atleast_1d(x) for x in convert.arrays((a, v))]
    for vector in vectors:
        if vector.ndim != 1 or not vector.size:
            raise ValueError(f"expected a vector that is not empty, got shape {vector.shape}")
    return vectors


def _sliding_products(signal: NDArray, kernel: NDArray, mode: str) -> NDArray:
    """The dot product of `kernel` with each window of `signal`, which is at least as long."""
    reach = kernel.size - 1
    before = {"full": reach, "same": kernel.size // 2, "valid": 0}[mode]
    middle = stride_tricks.sliding_window_view(signal, kernel.size, 0) @ kernel
    if not before:
        return middle
    after = reach if mode == "full" else reach - before
    head = _overhanging(signal[:reach], kernel, before, 0)
    return concat(
        (head, middle, _overhanging(signal[-reach:], kernel, 0, after)) if after else (head, middle)
    )


def _overhanging(end: NDArray, kernel: NDArray, before: int, after: int) -> NDArray:
    """The products with the windows that reach up to so far before or after `end`."""
    padded = zeros(before + end.size + after, end.dtype, device=end.device)
    is_inside = zeros(padded.shape, bool, device=end.device)
    padded[before : before + end.size], is_inside[before : before + end.size] = end, True
    inputs = (
        *(stride_tricks.sliding_window_view(x, kernel.size, 0) for x in (padded, is_inside)),
        kernel,
    )
    return execute.run(padded_products_call(*(x._layout for x in inputs)), inputs)


def convolve(a: Any, v: Any, mode: Mode = "full") -> NDArray:
    """The convolution of two vectors: wherever they meet, the longer's length, or full overlaps."""
    longer, shorter = sorted(_vectors(a, v), key=len, reverse=True)
    return _sliding_products(longer, shorter[::-1], _named(mode))


def correlate(a: Any, v: Any, mode: Mode = "valid") -> NDArray:
    """The sum of `a[n + k] * conj(v[n])` for each shift `k`. The modes are those of `convolve`."""
    signal, kernel = _vectors(a, v)
    if kernel.dtype.kind == "c":
        kernel = kernel.conj()
    if signal.size < kernel.size:
        return _sliding_products(kernel, signal, _named(mode))[::-1].copy()
    return _sliding_products(signal, kernel, _named(mode))
