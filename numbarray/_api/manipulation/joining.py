"""Joining arrays into one, and splitting one into views."""

import itertools
from collections.abc import Sequence
from typing import Any, SupportsIndex

from ..._core import convert, execute, storage, views
from ..._core.array import NDArray
from ..._fast import fast
from ..._ir import dtypes
from ..._ir.shapes import as_axis, check_dimensions, integers
from ..._ir.symbols import type_of
from ..._planning.elementwise import Casting
from ..._planning.joining import MOST_PIECES, joined_layout, joining_call
from ..creation.basic import asarray
from .shapes import atleast_1d, atleast_2d, atleast_3d

__all__ = [
    "append", "array_split", "block", "column_stack", "concat", "dsplit", "dstack", "hsplit",
    "hstack", "split", "stack", "unstack", "vsplit", "vstack",
]  # fmt: skip


def _pieces(arrays: Any, out: NDArray | None = None) -> list[NDArray]:
    if not hasattr(arrays, "__getitem__"):
        raise TypeError(f"the arrays to join must be a sequence, got {type(arrays).__name__}")
    if not len(arrays):
        raise ValueError("need at least one array to join")
    return convert.arrays(list(arrays), out)


@fast()
def concat(
    arrays: Sequence[Any] | NDArray,
    /,
    axis: SupportsIndex | None = 0,
    out: NDArray | None = None,
    *,
    dtype: Any = None,
    casting: Casting = "same_kind",
) -> NDArray:
    """The arrays, end to end along an axis that they have. None flattens them first."""
    pieces = _pieces(arrays, out)
    if axis is None:
        # Python's numbers are weak here, as in arithmetic.
        if isinstance(arrays, list | tuple) and {int, float, complex} & {*map(type_of, arrays)}:
            items = convert.operands(list(arrays), out)[0]
            common = convert.common_dtype(items)
            pieces = [asarray(item, common, device=pieces[0].device) for item in items]
        pieces, axis = [piece.reshape(-1) for piece in pieces], 0
    if out is not None and dtype is not None:
        raise TypeError("give out or dtype, not both")
    layouts, along = tuple([piece._layout for piece in pieces]), as_axis(axis, pieces[0].ndim or 1)
    element = None if dtype is None else dtypes.as_dtype(dtype)
    layout = joined_layout(layouts, along, element, casting, None if out is None else out._layout)
    if out is not None and any(views.may_overlap(out, piece) for piece in pieces):
        return execute.copy_into(out, concat(pieces, along, dtype=out.dtype, casting=casting))
    if len(pieces) <= MOST_PIECES:
        return execute.run(joining_call(layout, layouts, along), pieces, out)
    result, stop = storage.empty(layout) if out is None else out, 0
    for first in range(0, len(pieces), MOST_PIECES):
        part = slice(first, first + MOST_PIECES)
        start, stop = stop, stop + sum(piece.shape[along] for piece in layouts[part])
        target = views.span(result, along, start, stop)
        execute.run(joining_call(target._layout, layouts[part], along), pieces[part], target)
    return result


@fast()
def stack(
    arrays: Sequence[Any] | NDArray,
    axis: SupportsIndex = 0,
    out: NDArray | None = None,
    *,
    dtype: Any = None,
    casting: Casting = "same_kind",
) -> NDArray:
    """Arrays of one shape, side by side along a new axis."""
    pieces = _pieces(arrays, out)
    if any(piece.shape != pieces[0].shape for piece in pieces):
        shapes = sorted({piece.shape for piece in pieces})
        raise ValueError(f"arrays to stack must have one shape, got {shapes}")
    along = as_axis(axis, pieces[0].ndim + 1)
    key = (slice(None),) * along + (None,)
    return concat([piece[key] for piece in pieces], along, out, dtype=dtype, casting=casting)


@fast()
def hstack(tup: Sequence[Any], *, dtype: Any = None, casting: Casting = "same_kind") -> NDArray:
    """The arrays, joined along their second axis, or the only axis of vectors."""
    pieces = [atleast_1d(piece) for piece in _pieces(tup)]
    return concat(pieces, 0 if pieces[0].ndim == 1 else 1, dtype=dtype, casting=casting)


@fast()
def vstack(tup: Sequence[Any], *, dtype: Any = None, casting: Casting = "same_kind") -> NDArray:
    """The arrays, joined along their first axis. A vector is one row."""
    return concat([atleast_2d(piece) for piece in _pieces(tup)], 0, dtype=dtype, casting=casting)


def dstack(tup: Sequence[Any]) -> NDArray:
    """The arrays, joined along their third axis."""
    return concat([atleast_3d(piece) for piece in _pieces(tup)], 2)


def column_stack(tup: Sequence[Any]) -> NDArray:
    """The arrays, joined along their second axis. A vector is one column."""
    return concat([x if x.ndim > 1 else x.reshape(x.size, 1) for x in _pieces(tup)], 1)


def append(arr: Any, values: Any, axis: SupportsIndex | None = None) -> NDArray:
    """A new array of `arr` and then `values`, both flattened unless `axis` is given."""
    return concat(convert.arrays((arr, values)), axis)


def block(arrays: Any) -> NDArray:
    """Assemble nested lists of blocks. The innermost lists are joined along the last axis."""
    leaves: list[Any] = []
    depth = _collect_blocks(arrays, leaves)
    blocks = convert.arrays(leaves)
    ndim = max(depth, *(piece.ndim for piece in blocks))
    remaining = (piece[(None,) * (ndim - piece.ndim) + (...,)] for piece in blocks)

    def assemble(nest: Any, levels: int) -> NDArray:
        return (
            concat([assemble(x, levels - 1) for x in nest], -levels) if levels else next(remaining)
        )

    return assemble(arrays, depth) if depth else blocks[0].copy()


def _collect_blocks(nest: Any, leaves: list[Any], level: int = 0) -> int:
    """Append the blocks in order, and return how deep they lie."""
    if isinstance(nest, tuple):
        raise TypeError("block takes nested lists, not tuples")
    if not isinstance(nest, list):
        leaves.append(nest)
        return 0
    check_dimensions(level + 1)
    depths = {_collect_blocks(item, leaves, level + 1) for item in nest}
    if len(depths) != 1:
        raise ValueError("the lists of blocks must not be empty, and must be nested equally deep")
    return depths.pop() + 1


def unstack(x: Any, /, *, axis: SupportsIndex = 0) -> tuple[NDArray, ...]:
    """A view for each position along `axis`."""
    array = asarray(x)
    if not array.ndim:
        raise ValueError("cannot unstack a 0-d array")
    along = as_axis(axis, array.ndim)
    return tuple(array[(slice(None),) * along + (i, ...)] for i in range(array.shape[along]))


def _is_count(indices_or_sections: Any) -> bool:
    is_list = isinstance(indices_or_sections, list | tuple | range | set)
    return not is_list and getattr(indices_or_sections, "ndim", 0) == 0


def array_split(ary: Any, indices_or_sections: Any, axis: SupportsIndex = 0) -> list[NDArray]:
    """Views of the parts between indices, or of so many parts, the longer ones first."""
    array = asarray(ary)
    along = as_axis(axis, array.ndim)
    if _is_count(indices_or_sections):
        count = int(indices_or_sections)
        if count <= 0:
            raise ValueError(f"the number of sections must be positive, got {count}")
        length, longer = divmod(array.shape[along], count)
        cuts = tuple(itertools.accumulate([length + 1] * longer + [length] * (count - longer - 1)))
    else:
        is_array = isinstance(indices_or_sections, NDArray)
        cuts = integers(indices_or_sections.tolist() if is_array else indices_or_sections)
    bounds = itertools.pairwise((0, *cuts, None))
    return [views.span(array, along, start, stop) for start, stop in bounds]


def split(ary: Any, indices_or_sections: Any, axis: SupportsIndex = 0) -> list[NDArray]:
    """Views of the parts between indices, or of so many equal parts."""
    array = asarray(ary)
    extent = array.shape[as_axis(axis, array.ndim)]
    if _is_count(indices_or_sections) and extent % int(indices_or_sections):
        raise ValueError(f"cannot split {extent} into {indices_or_sections} equal sections")
    return array_split(array, indices_or_sections, axis)


def _with_dimensions(name: str, ary: Any, ndim: int) -> NDArray:
    array = asarray(ary)
    if array.ndim < ndim:
        raise ValueError(f"{name} needs {ndim} or more dimensions, got shape {array.shape}")
    return array


def hsplit(ary: Any, indices_or_sections: Any) -> list[NDArray]:
    """`split` along the second axis, or the only axis of a vector."""
    array = _with_dimensions("hsplit", ary, 1)
    return split(array, indices_or_sections, 1 if array.ndim > 1 else 0)


def vsplit(ary: Any, indices_or_sections: Any) -> list[NDArray]:
    """`split` along the first axis."""
    return split(_with_dimensions("vsplit", ary, 2), indices_or_sections, 0)


def dsplit(ary: Any, indices_or_sections: Any) -> list[NDArray]:
    """`split` along the third axis."""
    return split(_with_dimensions("dsplit", ary, 3), indices_or_sections, 2)
