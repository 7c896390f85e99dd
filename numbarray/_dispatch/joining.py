"""Planning a concatenation as one copy for each piece."""

from functools import lru_cache

from .._logic import dtypes
from .._logic.dtypes import DType
from .._logic.layout import Layout, dense, memory_order
from .._logic.shapes import Shape
from .call import Call, check_shape
from .elementwise import Casting, copy_call

MOST_REMEMBERED_PIECES = 16


def joining(
    pieces: tuple[Layout, ...], axis: int, dtype: DType | None, casting: Casting, out: Layout | None
) -> tuple[Layout, list[tuple[Call, int]]]:
    """The result's layout, and each piece's copy with the offset in bytes that it goes to.

    `axis` is in range, and not negative.
    """
    plan = _plan if len(pieces) <= MOST_REMEMBERED_PIECES else _plan.__wrapped__
    return plan(pieces, axis, dtype, casting, out)


@lru_cache(256)
def _plan(
    pieces: tuple[Layout, ...], axis: int, dtype: DType | None, casting: Casting, out: Layout | None
) -> tuple[Layout, list[tuple[Call, int]]]:
    if not pieces[0].shape:
        raise ValueError("zero-dimensional arrays cannot be concatenated")
    shape, given = _joined_shape(pieces, axis), {piece.dtype for piece in pieces}
    if out is None:
        order = memory_order(shape, list({x.strides for x in pieces if x.shape[axis] > 1}))
        out = dense(shape, dtype or dtypes.promote(*given), pieces[0].device, order)
    check_shape(out, shape)
    for source in given:
        if not dtypes.can_cast(source, out.dtype, casting):
            raise TypeError(f"cannot cast {source} to {out.dtype} by the rule {casting!r}")
    copies, offset = [], 0
    for piece in pieces:
        copies.append((copy_call(out.view(piece.shape, out.strides), piece), offset))
        offset += piece.shape[axis] * out.strides[axis]
    return out, copies


def _joined_shape(pieces: tuple[Layout, ...], axis: int) -> Shape:
    first = pieces[0].shape
    before, after = first[:axis], first[axis + 1 :]
    for number, shape in enumerate(piece.shape for piece in pieces):
        if len(shape) != len(first) or (shape[:axis], shape[axis + 1 :]) != (before, after):
            raise ValueError(
                f"arrays joined along axis {axis} must match in every other, "
                f"but array 0 has shape {first} and array {number} has shape {shape}"
            )
    return (*before, sum(piece.shape[axis] for piece in pieces), *after)
