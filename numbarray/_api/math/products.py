"""Matrix products, and the contractions that are built on them."""

import operator
from typing import Any, SupportsIndex, get_args

from ..._core import convert, results, views
from ..._core.array import NDArray
from ..._fast import fast
from ..._ir import dtypes, subscripts
from ..._ir.layout import as_order
from ..._ir.shapes import MAX_DIMENSIONS, as_axes, as_axis, broadcast_shapes, integers
from ..._ops import contraction, elementwise, ufuncs
from ..._ops import matmul as products
from ..._planning.elementwise import Casting
from ..creation.basic import asarray, empty

__all__ = [
    "cross", "dot", "einsum", "inner", "kron", "matmul", "matrix_transpose", "matvec", "outer",
    "tensordot", "vdot", "vecdot", "vecmat",
]  # fmt: skip


@fast()
def matmul(
    x1: Any,
    x2: Any,
    /,
    out: NDArray | None = None,
    *,
    dtype: Any = None,
    casting: Casting = "same_kind",
    axes: Any = None,
) -> NDArray:
    """The matrix product. Leading axes are batches, which broadcast; a vector is allowed.

    `axes` names other axes than the last for the matrices of `x1`, `x2` and the result.
    """
    if dtype is None and casting == "same_kind" and axes is None:
        return products.matmul(x1, x2, out)
    pair = convert.arrays((x1, x2), out)
    common = dtypes.promote(*(x.dtype for x in pair)) if dtype is None else dtype
    pair = [x.astype(common, "K", casting, copy=False) for x in pair]
    if axes is None:
        if casting == "same_kind":
            return products.matmul(pair[0], pair[1], out)
        return results.deliver(products.matmul(pair[0], pair[1]), out, casting)
    named = list(map(integers, axes))
    if list(map(len, named[:2])) != [min(x.ndim, 2) for x in pair] or len(named) > 3:
        raise ValueError(f"axes {axes} do not name the matrices of both operands and the result")
    a, b = (
        views.move_axes(x, own, range(-len(own), 0)) for x, own in zip(pair, named, strict=False)
    )
    last = named[2] if len(named) == 3 else ()
    return results.deliver(views.move_axes(a @ b, range(-len(last), 0), last), out, casting)


def matrix_transpose(x: Any, /) -> NDArray:
    """A view with the last two axes swapped."""
    return views.swap_last_axes(asarray(x))


@fast()
def dot(a: Any, b: Any, out: NDArray | None = None) -> NDArray:
    """The sum of products over the last axis of `a` and the last but one (or only) of `b`."""
    left, right = convert.arrays((a, b), out)
    if not (left.ndim and right.ndim):
        return results.deliver(left * right, out)
    if right.ndim <= 2:
        return products.matmul(left, right, out)
    return results.deliver(
        contraction.tensordot(left, right, [left.ndim - 1], [right.ndim - 2]), out
    )


@fast()
def vecdot(
    x1: Any,
    x2: Any,
    /,
    out: NDArray | None = None,
    *,
    axis: SupportsIndex = -1,
    dtype: Any = None,
    keepdims: bool = False,
) -> NDArray:
    """The sum of `conj(x1) * x2` along `axis`. The other axes broadcast."""
    a, b = convert.arrays((x1, x2), out)
    if dtype is not None:
        a, b = (x.astype(dtype, "K", "same_kind", copy=False) for x in (a, b))
    if keepdims:
        return results.deliver(views.expand_dims(vecdot(a, b, axis=axis), axis), out)
    if not (a.ndim and b.ndim) or a.shape[as_axis(axis, a.ndim)] != b.shape[as_axis(axis, b.ndim)]:
        raise ValueError(f"vecdot: shapes {a.shape} and {b.shape} do not align on axis {axis}")
    a, b = (views.move_axes(x, axis, -1) for x in (a.conj() if a.dtype.kind == "c" else a, b))
    if max(a.ndim, b.ndim) == MAX_DIMENSIONS:  # There is no room for the axis of a matrix.
        return results.deliver((a * b).sum(-1, dtypes.promote(a.dtype, b.dtype)), out)
    if a.ndim == b.ndim == 1:
        return results.deliver(a @ b, out)
    return results.deliver((a[..., None, :] @ b[..., None])[..., 0, 0], out)


def _matrix_and_vector(name: str, matrix: Any, vector: Any, out: Any) -> list[NDArray]:
    arrays = convert.arrays((matrix, vector), out)
    if arrays[0].ndim < 2 or not arrays[1].ndim:
        shapes = f"{arrays[0].shape} and {arrays[1].shape}"
        raise ValueError(f"{name} needs a matrix and a vector, got shapes {shapes}")
    return arrays


@ufuncs.compound
def matvec(x1: Any, x2: Any, /, out: NDArray | None = None) -> NDArray:
    """Each matrix times each vector. The leading axes broadcast."""
    matrices, vectors = _matrix_and_vector("matvec", x1, x2, out)
    return results.deliver((matrices @ vectors[..., None])[..., 0], out)


@ufuncs.compound
def vecmat(x1: Any, x2: Any, /, out: NDArray | None = None) -> NDArray:
    """The conjugate of each vector times each matrix. The leading axes broadcast."""
    matrices, vectors = _matrix_and_vector("vecmat", x2, x1, out)
    rows = vectors.conj() if vectors.dtype.kind == "c" else vectors
    return results.deliver((rows[..., None, :] @ matrices)[..., 0, :], out)


@fast()
def vdot(a: Any, b: Any, /) -> NDArray:
    """The sum of `conj(a) * b` over two arrays of one size, flattened."""
    left, right = convert.arrays((a, b))
    return vecdot(left.reshape(-1), right.reshape(-1))


@fast()
def inner(a: Any, b: Any, /) -> NDArray:
    """The sum of products over the last axis of each."""
    left, right = convert.arrays((a, b))
    if left.ndim == right.ndim == 1:
        return left @ right
    return tensordot(left, right, (-1, -1)) if left.ndim and right.ndim else left * right


def kron(a: Any, b: Any) -> NDArray:
    """The Kronecker product: a block for each element of `a`, which is that element times `b`."""
    left, right = convert.arrays((a, b))
    ndim = max(left.ndim, right.ndim)
    blocks, within = ((1,) * (ndim - x.ndim) + x.shape for x in (left, right))
    # Each axis becomes two: which block, and where in it. Those of length one are left out.
    sides = [side for m, n in zip(blocks, within, strict=True) for side in ((m, 1), (1, n))]
    sides = [side for side in sides if side != (1, 1)]
    product = left.reshape([m for m, _ in sides]) * right.reshape([n for _, n in sides])
    return product.reshape(list(map(operator.mul, blocks, within)))


def tensordot(a: Any, b: Any, axes: Any = 2) -> NDArray:
    """The sum of products over pairs of axes.

    `axes` lists those of `a` and those of `b`. A number n means the last n and the first n.
    """
    a, b = convert.arrays((a, b))
    if isinstance(axes, tuple | list):
        left, right = axes
    else:
        count = operator.index(axes)
        if not 0 <= count <= min(a.ndim, b.ndim):
            raise ValueError(f"cannot sum over {count} axes of shapes {a.shape} and {b.shape}")
        left, right = range(-count, 0), range(count)
    return contraction.tensordot(a, b, as_axes(left, a.ndim), as_axes(right, b.ndim))


@fast()
def outer(a: Any, b: Any, out: NDArray | None = None) -> NDArray:
    """The matrix of every product of an element of `a` and one of `b`."""
    a, b = convert.arrays((a, b), out)
    return elementwise.apply("multiply", (a.reshape(a.size, 1), b.reshape(1, b.size)), out)


def einsum(
    *operands: Any,
    out: NDArray | None = None,
    dtype: Any = None,
    order: str = "K",
    casting: Casting = "safe",
    optimize: Any = None,
) -> NDArray:
    """Evaluate Einstein's summation convention, as in `einsum("ij,jk->ik", a, b)`.

    Operands are always contracted in pairs and in a good order, so `optimize` has no effect.
    """
    if operands and isinstance(operands[0], str):
        text, values = operands[0], operands[1:]
    elif len(operands) > 1:
        pairs = len(operands) // 2 * 2
        output = operands[-1] if len(operands) % 2 else None
        text, values = subscripts.from_sublists(operands[1:pairs:2], output), operands[:pairs:2]
    else:
        raise ValueError("einsum needs subscripts and at least one operand")
    if casting not in get_args(Casting):
        raise ValueError(f"casting must be one of {get_args(Casting)}, got {casting!r}")
    arrays = convert.arrays(values, out)
    equation = subscripts.parse(text, tuple(array.shape for array in arrays))
    common = dtypes.promote(*(x.dtype for x in (*arrays, out) if x is not None))
    if dtype is not None:
        given, common = dtypes.promote(*(array.dtype for array in arrays)), dtypes.as_dtype(dtype)
        if not dtypes.can_cast(given, common, casting):
            raise TypeError(f"einsum cannot cast {given} to {common} by the rule {casting!r}")
        if not dtypes.can_cast(given, common):
            arrays = [array.astype(common, copy=False) for array in arrays]
    result = contraction.evaluate(equation, arrays, common)
    result = result if result.ndim or out is not None else result[()]
    if as_order(order, "K") == "A":
        order = "CF"[all(array._layout.f_contiguous for array in arrays)]
    if order != "K" and out is None:
        return result.astype(common, order, copy=False)
    return results.deliver(result, out, "unsafe" if casting == "unsafe" else "same_kind")


def cross(
    a: Any,
    b: Any,
    axisa: SupportsIndex = -1,
    axisb: SupportsIndex = -1,
    axisc: SupportsIndex = -1,
    axis: SupportsIndex | None = None,
) -> NDArray:
    """The cross product of vectors along the axes named, or all along `axis`.

    A vector of two elements lies in the plane. Two of those give only the third component.
    """
    if axis is not None:
        axisa = axisb = axisc = axis
    left, right = convert.arrays((a, b))
    if not (left.ndim and right.ndim):
        raise ValueError("a cross product needs vectors, got a 0-d array")
    u, v = views.move_axes(left, axisa, -1), views.move_axes(right, axisb, -1)
    if not {u.shape[-1], v.shape[-1]} <= {2, 3}:
        raise ValueError(
            f"a cross product needs 2 or 3 elements along its axes, got {u.shape[-1]} and "
            f"{v.shape[-1]} in shapes {left.shape} and {right.shape}"
        )
    if u.shape[-1] == v.shape[-1] == 2:
        return u[..., 0] * v[..., 1] - u[..., 1] * v[..., 0]
    shape = *broadcast_shapes(u.shape[:-1], v.shape[:-1]), 3
    result = empty(shape, dtypes.promote(u.dtype, v.dtype), device=u.device)
    for i, j, k in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
        terms = [
            u[..., m] * v[..., n] if m < u.shape[-1] and n < v.shape[-1] else 0
            for m, n in ((j, k), (k, j))
        ]
        elementwise.apply("subtract", terms, result[..., i])
    return views.move_axes(result, -1, axisc)
