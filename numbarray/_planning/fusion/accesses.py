"""Following a loop through a view of a value that has no memory, to that value's own inputs."""

from collections.abc import Sequence
from typing import NamedTuple

from ..._ir.layout import Layout, Strides, offset_of
from ..._ir.shapes import Shape


class Access(NamedTuple):
    """The byte of an array that a loop starts at, and how far each of the loop's axes moves on."""

    offset: int
    strides: Strides


class Index(NamedTuple):
    """The same, in elements along one axis of the array."""

    start: int
    steps: tuple[int, ...]

    def bounds(self, shape: Shape) -> tuple[int, int]:
        """The lowest and the highest index in a loop of this shape."""
        reaches = [step * (extent - 1) for step, extent in zip(self.steps, shape, strict=True)]
        below = sum(reach for reach in reaches if reach < 0)
        return self.start + below, self.start + sum(reaches) - below


def indices(access: Access, shape: Shape, axes: Sequence[tuple[int, int]]) -> list[Index] | None:
    """An access to a dense array as an index for each of `axes`, if each moves by even steps.

    An axis is its extent and its stride. They do not if the loop runs over the end of a row.
    """
    offsets = [access.offset + s * (n > 1) for s, n in zip(access.strides, shape, strict=True)]
    found = []
    for extent, stride in axes:
        start = access.offset // stride % extent
        index = Index(start, tuple([offset // stride % extent - start for offset in offsets]))
        low, high = index.bounds(shape)
        if low < 0 or high >= extent:
            return None
        found.append(index)
    return found


def at(index: Sequence[Index], strides: Sequence[int], rank: int) -> Access:
    """The access to an array that has these strides along the axes of `index`."""
    steps = [offset_of([x.steps[axis] for x in index], strides) for axis in range(rank)]
    return Access(offset_of([x.start for x in index], strides), tuple(steps))


def through(access: Access, shape: Shape, result: Layout, strides: Strides) -> Access | None:
    """From an access to a dense result, that to an input which has `strides` over its shape."""
    axes: list[tuple[int, int, int]] = []
    for own, extent, theirs in sorted(zip(result.strides, result.shape, strides, strict=True)):
        if extent > 1 and axes and theirs == axes[-1][0] * axes[-1][2]:
            axes[-1] = axes[-1][0] * extent, *axes[-1][1:]  # It is one run in both.
        elif extent > 1:
            axes.append((extent, own, theirs))
    index = indices(access, shape, [axis[:2] for axis in axes])
    return None if index is None else at(index, [axis[2] for axis in axes], len(shape))
