"""Distances between points."""

from ... import _fallback
from ._cdist import cdist

__all__ = ["cdist"]

_fallback.complete(__name__)
