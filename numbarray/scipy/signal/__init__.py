"""Convolution and correlation."""

from .. import _fallback
from ._convolution import (
    choose_conv_method,
    convolve,
    convolve2d,
    correlate,
    correlate2d,
    fftconvolve,
)

__all__ = [
    "choose_conv_method", "convolve", "convolve2d", "correlate", "correlate2d", "fftconvolve",
]  # fmt: skip

_fallback.complete(__name__)
