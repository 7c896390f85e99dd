"""Discrete Fourier and cosine transforms."""

from .. import _fallback
from ._lengths import next_fast_len, prev_fast_len

__all__ = ["next_fast_len", "prev_fast_len"]

_fallback.complete(__name__)
