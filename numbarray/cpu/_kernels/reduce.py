"""Reductions: the loop kernel that updates running results side by side.

Running results ("lanes") are independent, so LLVM vectorizes across them without reordering any
sum. *Across* the reduced axis, each lane is one output. *Along* it, a row is cut into pieces as
wide as the lanes, which are combined at the end.

A leaf takes one row from each eighth of the rows, so that memory is read as eight streams. Eight
neighbouring rows that share pages would defeat the hardware's prefetcher.
"""

from typing import Any

from ..._codegen.reducers import Reducer, fold_leaf
from ..._codegen.source import Source
from ..._codegen.target import Function
from ..._ir.dtypes import DType
from .elementwise import ELEMENT_PARAMETERS
from .lanes import FRAME_HEADER, element_function, lanes_of
from .memory import loader, stack_allocator, storer, tuple_loader
from .specs import LEAF, STRIDED_LANES, ReduceSpec
from .target import TARGET, inlined, kernel


def _leaf_function(element: Function, steps: Reducer) -> Function:
    source = Source(TARGET, f"{ELEMENT_PARAMETERS}, gap, position, step")
    rows = [f"row + {i} * gap" for i in range(LEAF)]
    values = [source.call(element, f"bases, down, across, {row}, column") for row in rows]
    positions = [f"position + {i} * step" for i in range(LEAF)]
    return source.finish(fold_leaf(source, steps, values, positions))


@inlined
def _stage_nothing(
    stage: int, bases: Any, down: Any, across: Any, row: int, gap: int, rows: int, lanes: int
) -> tuple[Any, int, int]:
    return bases, row, gap


def _through_stage(element: Function, dtype: DType) -> tuple[Function, Function]:
    """Return a new `element`, and the `stage` that copies a leaf's rows to where it reads them.

    LLVM will not vectorize a search over strided elements, and scalar comparisons mispredict.
    """
    load, store, size = loader(dtype, "stage"), storer(dtype, "stage"), dtype.itemsize

    @inlined
    def staged_element(stage: int, down: Any, across: Any, row: int, lane: int) -> Any:
        return load(stage, (row * STRIDED_LANES + lane) * size)

    @inlined
    def fill(
        stage: int, bases: Any, down: Any, across: Any, row: int, gap: int, rows: int, lanes: int
    ) -> tuple[int, int, int]:
        for lane in range(lanes):
            for i in range(rows):
                value = element(bases, down, across, row + i * gap, lane)
                store(stage, (i * STRIDED_LANES + lane) * size, value)
        return stage, 0, 1

    return staged_element, fill


def build(spec: ReduceSpec) -> Function:
    steps, get, put, obey = lanes_of(spec, collapses=True)
    element, stage = element_function(spec), _stage_nothing
    if steps.is_arg_reduction and None in spec.steps:
        element, stage = _through_stage(element, steps.state_dtypes[0])
    leaf, accumulate, combine = _leaf_function(element, steps), steps.accumulate, steps.combine
    # Leaves interleave, so a tie is decided by its positions.
    join = (
        inlined(lambda state, x, at: combine(state, (x, at)))
        if steps.is_arg_reduction
        else accumulate
    )
    count = len(spec.steps)
    allocate_stage = stack_allocator(LEAF * STRIDED_LANES * steps.state_dtypes[0].itemsize)
    read, read_header = tuple_loader(count), tuple_loader(FRAME_HEADER)

    @kernel
    def reduce(frame: int, rows: int, lanes: int) -> int:
        if rows < 0:
            obey(frame, rows, lanes)
            return 0
        states, _, _, _, origin, pace = read_header(frame, 0)
        bases = read(frame, FRAME_HEADER)
        down, across = read(frame, FRAME_HEADER + count), read(frame, FRAME_HEADER + 2 * count)
        room, leaves = allocate_stage(), rows // LEAF
        for row in range(leaves):
            source, first, gap = stage(room, bases, down, across, row, leaves, LEAF, lanes)
            for lane in range(lanes):
                value, position = leaf(
                    source, down, across, first, lane, gap, origin + row * pace, leaves * pace
                )
                put(states, lane, join(get(states, lane), value, position))
        done = leaves * LEAF
        source, first, _ = stage(room, bases, down, across, done, 1, rows - done, lanes)
        for row in range(done, rows):
            for lane in range(lanes):
                value = element(source, down, across, first + row - done, lane)
                put(states, lane, accumulate(get(states, lane), value, origin + row * pace))
        return 0

    return reduce
