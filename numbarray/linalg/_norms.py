"""Norms of vectors and matrices, and condition numbers."""

import math
from collections.abc import Callable
from typing import Any

from numpy.linalg import LinAlgError

from .._api.creation.basic import asarray, eye
from .._api.linear_algebra.factorizations import inv, slogdet, svdvals
from .._api.manipulation.shapes import moveaxis
from .._api.math.elementwise import where
from .._core import views
from .._core.array import NDArray
from .._ir import dtypes
from .._ir.shapes import AxesLike, as_axes
from .._ops import contraction, elementwise

Axes = tuple[int, ...]


def _largest(sizes: NDArray, axes: Axes) -> NDArray:
    """The norm of nothing is zero, which is also its sum."""
    return sizes.max(axes) if math.prod(sizes.shape[axis] for axis in axes) else sizes.sum(axes)


def _sum_of_squares(x: NDArray, axes: Axes) -> NDArray:
    """As a product of `x` with itself, which stores no squares."""
    if x.dtype.kind == "c":
        return _sum_of_squares(x.real, axes) + _sum_of_squares(x.imag, axes)
    # In the order of memory, the summed axes can most often be merged without a copy.
    order = tuple(sorted(range(x.ndim), key=lambda axis: -abs(x.strides[axis])))
    term = contraction.Term(views.permute(x, order), order)
    kept = [axis for axis in range(x.ndim) if axis not in axes]
    return contraction.multiply(term, term, kept, x.dtype).arranged(kept)


def _of_vectors(x: NDArray, ord: Any, axes: Axes) -> NDArray:
    if isinstance(ord, str):
        raise ValueError(f"invalid norm order {ord!r} for vectors")
    power = 2.0 if ord is None else float(ord)
    if power == 2:
        return elementwise.apply("sqrt", (_sum_of_squares(x, axes),))
    if power == 0:
        return (x != 0).sum(axes).astype(dtypes.component(x.dtype))
    if math.isinf(power):
        return _largest(abs(x), axes) if power > 0 else abs(x).min(axes)
    sizes = abs(x)
    if power == 1:
        return sizes.sum(axes)
    sizes **= power
    return sizes.sum(axes) ** (1 / power)


def _of_matrices(x: NDArray, ord: Any, axes: Axes) -> NDArray:
    if ord in (None, "fro", "f"):
        return _of_vectors(x, 2, axes)
    if ord not in ("nuc", 1, -1, 2, -2, math.inf, -math.inf):
        raise ValueError(f"invalid norm order {ord!r} for matrices")
    matrices = moveaxis(x, axes, (-2, -1))
    if ord == "nuc":
        return svdvals(matrices).sum(-1)
    sizes = svdvals(matrices) if ord in (2, -2) else abs(matrices).sum(-2 if ord in (1, -1) else -1)
    return _largest(sizes, (-1,)) if ord > 0 else sizes.min(-1)


def _measured(
    measure: Callable[[NDArray, Any, Axes], NDArray],
    x: NDArray,
    ord: Any,
    axes: Axes,
    keepdims: bool,
) -> NDArray:
    dtype = x.dtype if dtypes.kind(x.dtype) in "fc" else dtypes.FLOAT64
    result = measure(x.astype(dtypes.widened(dtype), copy=False), ord, axes)
    result = result.astype(dtypes.component(dtype), copy=False)
    return views.expand_dims(result, axes) if keepdims else result


def vector_norm(
    x: Any, /, *, axis: AxesLike = None, keepdims: bool = False, ord: float = 2
) -> NDArray:
    """`sum(abs(x) ** ord) ** (1 / ord)` over `axis`. Order 0 counts what is not zero."""
    array = asarray(x)
    return _measured(_of_vectors, array, ord, as_axes(axis, array.ndim), keepdims)


def matrix_norm(x: Any, /, *, keepdims: bool = False, ord: float | str | None = "fro") -> NDArray:
    """The norm of each matrix."""
    array = asarray(x)
    return _measured(_of_matrices, array, ord, as_axes((-2, -1), array.ndim), keepdims)


def norm(
    x: Any, ord: float | str | None = None, axis: AxesLike = None, keepdims: bool = False
) -> NDArray:
    """A vector norm over one axis, or a matrix norm over two. By default, the 2-norm of all."""
    array = asarray(x)
    axes = as_axes(axis, array.ndim)
    if len(axes) == 1 or (ord is None and axis is None):
        return _measured(_of_vectors, array, ord, axes, keepdims)
    if len(axes) != 2:
        raise ValueError(f"a norm of order {ord!r} is over one axis or two, not {len(axes)}")
    return _measured(_of_matrices, array, ord, axes, keepdims)


def cond(x: Any, p: float | str | None = None) -> NDArray:
    """The condition number of each matrix in the norm `p`, by default the 2-norm."""
    array = asarray(x)
    if array.ndim >= 2 and 0 in array.shape[-2:]:
        raise LinAlgError(f"empty matrices have no condition number, got shape {array.shape}")
    if p in (None, 2, -2):
        values = svdvals(array)
        ratio = values[..., -1] / values[..., 0] if p == -2 else values[..., 0] / values[..., -1]
        return where((ratio != ratio) & (array == array).all((-2, -1)), math.inf, ratio)
    is_singular = slogdet(array).sign == 0
    identity = eye(array.shape[-1], dtype=array.dtype, device=array.device)
    inverse = inv(where(is_singular[..., None, None], identity, array))
    ratio = matrix_norm(array, ord=p) * matrix_norm(inverse, ord=p)
    is_lost = (ratio != ratio) & (array == array).all((-2, -1))
    return where(is_singular | is_lost, math.inf, ratio)
