"""Choosing the kernel of a scan or a fold. Each line is taken in order, by one thread."""

from .._ir import dtypes
from .._ir.commands import Command, Commands, on, slots
from .._ir.plans import FoldPlan, Loop, NonzeroPlan, Role, ScanPlan, SegmentPlan
from ._elementwise import TILE_ELEMENTS, step_class
from ._kernels.specs import SCAN_LANES, FoldSpec, NonzeroSpec, ScanSpec
from ._loader import words
from ._tasks import WORK_WITHOUT_GIL, Tasks
from ._walk import walk, with_rows

FEWEST_LANES = 4


def _arranged(loop: Loop, source: int) -> tuple[bool, Loop, tuple[int, int, int]]:
    """Whether to run along each line rather than down many at once, and that loop and its tile."""
    *_, lines, length = loop.shape
    *_, between, within = loop.strides[source]
    row_axis = len(loop.shape) - 2
    if abs(within) <= abs(between) or lines < FEWEST_LANES:
        return True, loop, (row_axis, max(1, TILE_ELEMENTS // length), length)
    return False, loop.take([*range(row_axis), -1, -2]), (row_axis, length, SCAN_LANES)


def lower(plan: ScanPlan) -> Commands:
    along, loop, tile = _arranged(plan.loop, source=1)
    spec = ScanSpec(plan.operation, plan.dtypes, along)
    return walk(spec, ("array", "array"), 1, loop, tile, 2 * loop.size)


def _lower_segments(plan: SegmentPlan) -> Commands:
    shape, (out, values, numbers) = with_rows(plan.loop)
    still = (0,) * len(shape)
    loop, cost = Loop(shape, (out, values, still, still, numbers)), plan.length // plan.segments + 2
    outputs = max(1, TILE_ELEMENTS // cost)
    columns = min(shape[-1], outputs)
    tile = len(shape) - 2, outputs // columns, columns
    spec = FoldSpec(plan.operation, plan.dtype, "segments", (step_class(plan.stride, plan.dtype),))
    roles: tuple[Role, ...] = "array", "array", "array", "scalar", "position"
    command = walk(spec, roles, 1, loop, tile, loop.size * cost)
    return on(command, *slots(3), words((plan.segments, plan.length, plan.stride)), 0)


def lower_fold(plan: FoldPlan | SegmentPlan) -> Commands:
    if isinstance(plan, SegmentPlan):
        return _lower_segments(plan)
    along, loop, tile = _arranged(plan.loop, source=2)
    out, _, values, *flags = (strides[-1] for strides in loop.strides)
    # A start is read only once, so its stride is not worth compiling in.
    steps = step_class(out, plan.dtype), None, step_class(values, plan.dtype)
    flag_steps = tuple(step_class(stride, dtypes.BOOL) for stride in flags)
    spec = FoldSpec(plan.operation, plan.dtype, "along" if along else "down", steps + flag_steps)
    roles: tuple[Role, ...] = tuple("array" for _ in loop.strides)
    return walk(spec, roles, 1, loop, tile, loop.size)


def lower_nonzero(plan: NonzeroPlan) -> Commands:
    grid = Tasks(plan.length, plan.length >= WORK_WITHOUT_GIL)
    return Command(NonzeroSpec(), ("array", "array", "position"), (0,), grid)
