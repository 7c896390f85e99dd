"""Names for annotations, as in `numpy.typing`."""

from numpy.typing import ArrayLike, DTypeLike

from ._core.array import NDArray

__all__ = ["ArrayLike", "DTypeLike", "NDArray"]
