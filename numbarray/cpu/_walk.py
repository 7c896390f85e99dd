"""Running a two-dimensional loop kernel over the tiles of a loop of any rank."""

from collections.abc import Sequence
from typing import Any

from .._ir.commands import Command
from .._ir.plans import Loop, Role
from ._kernels.specs import Spec, WalkSpec
from ._loader import KernelAddress
from ._tasks import tasks_for


def with_rows(loop: Loop) -> Loop:
    """The same loop with at least two axes."""
    if len(loop.shape) > 1:
        return loop
    return Loop((1, *loop.shape), tuple((0, *strides) for strides in loop.strides))


def as_passed(roles: tuple[Role, ...]) -> tuple[Role, ...]:
    """A kernel gets a table as it does any array."""
    return tuple(["array" if role == "table" else role for role in roles])


def walk(
    spec: Spec,
    roles: tuple[Role, ...],
    outputs: int,
    loop: Loop,
    tile: tuple[int, int, int],
    work: int,
    streams: bool = False,
    worker_bytes: int = 0,
) -> Command:
    """A task for each `tile`, which is the axis of its rows, its rows and its columns.

    With `worker_bytes`, the last operand is scratch that has so many bytes for each thread.
    """
    (row_axis, rows, columns), tiles = tile, loop.tiled(*tile)
    table = [
        *(KernelAddress(spec), len(loop.strides), len(tiles.shape)),
        *(rows, loop.shape[row_axis], columns, loop.shape[-1], worker_bytes),
        *(strides[row_axis] for strides in loop.strides),
        *(strides[-1] for strides in loop.strides),
        *axis_table(tiles),
    ]
    grid = tasks_for(tiles.size, work)
    return Command(WalkSpec(streams), as_passed(roles), tuple(range(outputs)), grid, table)


def single_tile(table: Sequence[Any]) -> tuple[int, Sequence[int], int, int]:
    """From the table of a walk of one tile: the loop kernel, its strides, its rows and columns."""
    kernel, count, _, _, rows, _, columns, _, *rest = table
    return kernel, rest[: 2 * count], rows, columns


def with_extra_operand(loop: Loop) -> Loop:
    """The loop with one more operand, which is the same at every point."""
    return Loop(loop.shape, (*loop.strides, (0,) * len(loop.shape)))


def axis_table(loop: Loop) -> list[int]:
    """Each axis's extent and strides, innermost first, as the kernels' `advance` reads them."""
    axes = list(zip(loop.shape, *loop.strides, strict=True))
    return [word for axis in reversed(axes) for word in axis]
