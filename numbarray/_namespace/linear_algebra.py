"""Matrix products."""

from typing import Any

from .._array import NDArray, views
from .._array import matmul as products
from .creation import asarray

__all__ = [
    "matmul", "matrix_transpose",
]  # fmt: skip


def matmul(x1: Any, x2: Any, /, out: NDArray | None = None) -> NDArray:
    """The matrix product. Leading axes are batches, which broadcast; a vector is allowed."""
    return products.matmul(x1, x2, out)


def matrix_transpose(x: Any, /) -> NDArray:
    """A view with the last two axes swapped."""
    return views.swap_last_axes(asarray(x))
