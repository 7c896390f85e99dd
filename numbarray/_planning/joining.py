"""Planning a concatenation as one copy for each piece, or for each pair of small ones."""

from functools import lru_cache, partial

from .._ir import dtypes
from .._ir.commands import CommandList, Commands, Slot, on
from .._ir.dtypes import DType
from .._ir.expression import Expression
from .._ir.layout import Layout, are_equal, dense, memory_order
from .._ir.plans import ElementwisePlan, Loop
from .._ir.shapes import Shape
from .._runtime.launching import lower
from .call import Call, check_shape
from .elementwise import Casting, copy_call

MOST_PIECES = 16  # In one call. Longer lists are joined in parts, which keeps each plan small.


def joined_layout(
    pieces: tuple[Layout, ...], axis: int, dtype: DType | None, casting: Casting, out: Layout | None
) -> Layout:
    """The result's layout, which is `out` if that fits. `axis` is in range, and not negative."""
    plan = _joined_layout if len(pieces) <= MOST_PIECES else _joined_layout.__wrapped__
    return plan(pieces, axis, dtype, casting, out)


@lru_cache(256)
def _joined_layout(
    pieces: tuple[Layout, ...], axis: int, dtype: DType | None, casting: Casting, out: Layout | None
) -> Layout:
    if not pieces[0].shape:
        raise ValueError("zero-dimensional arrays cannot be concatenated")
    shape, given = _joined_shape(pieces, axis), {piece.dtype for piece in pieces}
    if out is None:
        order = memory_order(shape, [x.strides for x in pieces if x.shape[axis] > 1])
        out = dense(shape, dtype or dtypes.promote(*given), pieces[0].device, order)
    check_shape(out, shape)
    for source in given:
        if not dtypes.can_cast(source, out.dtype, casting):
            raise TypeError(f"cannot cast {source} to {out.dtype} by the rule {casting!r}")
    return out


@lru_cache(256)
def joining_call(out: Layout, pieces: tuple[Layout, ...], axis: int) -> Call:
    """Copy the pieces into `out`, which does not overlap them."""
    steps: list[Commands] = []
    first = offset = 0
    while first < len(pieces):
        piece = pieces[first]
        place, step = out.view(piece.shape, out.strides), piece.shape[axis] * out.strides[axis]
        is_brief = 0 < piece.nbytes <= out.device._backend.bytes_per_launch
        is_pair = (
            is_brief
            and piece.dtype == out.dtype
            and any(are_equal(piece, other) for other in pieces[first + 1 : first + 2])
        )
        call = _pair_call(place, piece) if is_pair else copy_call(place, piece)
        count = len(call.layouts)
        targets = [Slot(0, offset + i * step) for i in range(count)]
        steps.append(on(call.commands, *targets, *(Slot(1 + first + i) for i in range(count))))
        first, offset = first + count, offset + count * step
    return Call(out, partial(CommandList, tuple(steps)), [None] * len(pieces), launches=len(steps))


@lru_cache(256)
def _pair_call(place: Layout, piece: Layout) -> Call:
    """Copy two arrays of one layout to two places of another."""
    bits = dtypes.raw(piece.dtype)
    loop = Loop(piece.shape, (place.strides, place.strides, piece.strides, piece.strides))
    both = Expression((bits, bits), (), (0, 1))
    plan = ElementwisePlan(both, ("array",) * 4, loop.simplified(slice(1)))
    return Call((place, place), partial(lower, piece.device, "elementwise", plan), [None, None])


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
