"""SciPy's spellings of a spectrum's frequencies, and of their order."""

from typing import Any, SupportsIndex

from ... import fft
from ..._core.array import NDArray


def fftfreq(n: SupportsIndex, d: float = 1.0, *, xp: Any = None, device: Any = None) -> NDArray:
    """The frequency of each element of an `fft`, in the namespace `xp` if one is given."""
    return (fft if xp is None else xp.fft).fftfreq(n, d=d, device=device)


def rfftfreq(n: SupportsIndex, d: float = 1.0, *, xp: Any = None, device: Any = None) -> NDArray:
    """The frequency of each element of an `rfft`, in the namespace `xp` if one is given."""
    return (fft if xp is None else xp.fft).rfftfreq(n, d=d, device=device)


def fftshift(x: Any, axes: Any = None) -> NDArray:
    """A spectrum with its zero frequency moved to the middle of `axes`, by default of all."""
    return fft.fftshift(x, axes)


def ifftshift(x: Any, axes: Any = None) -> NDArray:
    """The inverse of `fftshift`."""
    return fft.ifftshift(x, axes)
