"""Spatial algorithms, of which we have the distances between two sets of points."""

from .. import _fallback
from . import distance

__all__ = ["distance"]

_fallback.complete(__name__)
