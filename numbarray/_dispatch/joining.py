"""Planning a concatenation as one copy for each piece, or for each pair of small ones."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from .._logic import dtypes
from .._logic.dtypes import DType
from .._logic.expression import Expression
from .._logic.layout import Layout, dense, memory_order
from .._logic.plans import ElementwisePlan, Loop
from .._logic.shapes import Shape
from .call import Call, check_shape
from .elementwise import Casting, copy_call

MOST_REMEMBERED_PIECES = 16


class Copy(NamedTuple):
    """`call` takes the address `offset` bytes into the result, and then those of `pieces`."""

    call: Call
    offset: int
    pieces: slice


def joining(
    pieces: tuple[Layout, ...], axis: int, dtype: DType | None, casting: Casting, out: Layout | None
) -> tuple[Layout, list[Copy]]:
    """The result's layout, and the copies that fill it. `axis` is in range, and not negative."""
    plan = _plan if len(pieces) <= MOST_REMEMBERED_PIECES else _plan.__wrapped__
    return plan(pieces, axis, dtype, casting, out)


@lru_cache(256)
def _plan(
    pieces: tuple[Layout, ...], axis: int, dtype: DType | None, casting: Casting, out: Layout | None
) -> tuple[Layout, list[Copy]]:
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
    return out, list(_copies(pieces, axis, out))


def _copies(pieces: tuple[Layout, ...], axis: int, out: Layout) -> Iterator[Copy]:
    first = offset = 0
    while first < len(pieces):
        piece = pieces[first]
        place, step = out.view(piece.shape, out.strides), piece.shape[axis] * out.strides[axis]
        is_brief = 0 < piece.nbytes <= out.device._backend.bytes_per_launch
        if is_brief and piece.dtype == out.dtype and piece in pieces[first + 1 : first + 2]:
            call, count = _pair_call(place, piece, step), 2
        else:
            call, count = copy_call(place, piece), 1
        yield Copy(call, offset, slice(first, first + count))
        first, offset = first + count, offset + count * step


@lru_cache(256)
def _pair_call(place: Layout, piece: Layout, step: int) -> Call:
    """Copy two arrays of one layout, to places that are `step` bytes apart."""
    bits, device = dtypes.raw(piece.dtype), piece.device
    loop = Loop(piece.shape, (place.strides, place.strides, piece.strides, piece.strides))
    both = Expression((bits, bits), (), (0, 1))
    plan = ElementwisePlan(both, ("array",) * 4, loop.simplified(slice(1)))
    launch = device._backend.elementwise(device, plan)
    return Call(place, lambda out, first, second: launch(out, out + step, first, second))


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
