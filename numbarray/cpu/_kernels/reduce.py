"""Reductions: the loop kernel that updates running results side by side.

Running results ("lanes") are independent, so LLVM vectorizes across them without reordering any
sum. *Across* the reduced axis, each lane is one output. *Along* it, a row is cut into pieces as
wide as the lanes, which are combined at the end.
"""

from typing import Any

from ..._codegen.reducers import Reducer, fold_leaf
from ..._codegen.source import Source
from ..._codegen.target import Function
from ..._logic.dtypes import DType
from .elementwise import ELEMENT_PARAMETERS
from .lanes import FRAME_HEADER, element_function, lanes_of
from .memory import loader, prefetch, stack_allocator, storer, tuple_loader
from .specs import LEAF, STRIDED_LANES, ReduceSpec
from .target import TARGET, inlined, kernel

PIECE_BYTES = 512  # Wide rows are reduced in pieces, between which the next rows are asked for.
PREFETCH_BYTES = 4096


def _leaf_function(element: Function, steps: Reducer) -> Function:
    source = Source(TARGET, f"{ELEMENT_PARAMETERS}, position, step")
    values = [source.call(element, f"bases, down, across, row + {i}, column") for i in range(LEAF)]
    positions = [f"position + {i} * step" for i in range(LEAF)]
    return source.finish(fold_leaf(source, steps, values, positions))


@inlined
def _stage_nothing(
    stage: int, bases: Any, down: Any, across: Any, row: int, rows: int, lanes: int
) -> Any:
    return bases


def _through_stage(element: Function, dtype: DType) -> tuple[Function, Function]:
    """Return a new `element`, and the `stage` that copies a leaf's rows to where it reads them.

    LLVM will not vectorize a search over strided elements, and scalar comparisons mispredict.
    """
    load, store, size = loader(dtype, "stage"), storer(dtype, "stage"), dtype.itemsize

    @inlined
    def staged_element(stage: int, down: Any, across: Any, row: int, lane: int) -> Any:
        return load(stage, ((row & (LEAF - 1)) * STRIDED_LANES + lane) * size)

    @inlined
    def fill(
        stage: int, bases: Any, down: Any, across: Any, row: int, rows: int, lanes: int
    ) -> int:
        for lane in range(lanes):
            for i in range(rows):
                value = element(bases, down, across, row + i, lane)
                store(stage, (i * STRIDED_LANES + lane) * size, value)
        return stage

    return staged_element, fill


def build(spec: ReduceSpec) -> Function:
    steps, get, put, obey = lanes_of(spec, collapses=True)
    element, stage = element_function(spec), _stage_nothing
    if steps.locates and None in spec.steps:
        element, stage = _through_stage(element, steps.state_dtypes[0])
    leaf, accumulate = _leaf_function(element, steps), steps.accumulate
    count = len(spec.steps)
    allocate_stage = stack_allocator(LEAF * STRIDED_LANES * steps.state_dtypes[0].itemsize)
    read, read_header = tuple_loader(count), tuple_loader(FRAME_HEADER)
    itemsize = spec.expression.inputs[0].itemsize
    is_dense, piece = spec.steps[0] == itemsize, max(STRIDED_LANES, PIECE_BYTES // itemsize)

    @inlined
    def fetch_ahead(next_leaf: int, pitch: int, lanes: int, first: int, last: int) -> None:
        """Fetch a share of the next leaf's rows, in the order that they have in memory."""
        row, lane = divmod(first * LEAF, lanes)
        at, left = row * pitch + lane * itemsize, (lanes - lane) * itemsize
        for _ in range(0, (last - first) * LEAF * itemsize, 64):
            prefetch(next_leaf, at)
            at, left = at + 64, left - 64
            if left <= 0:
                at, left = at + left + pitch - lanes * itemsize, lanes * itemsize

    @kernel
    def reduce(frame: int, rows: int, lanes: int) -> int:
        if rows < 0:
            obey(frame, rows, lanes)
            return 0
        states, _, _, _, origin, pace = read_header(frame, 0)
        bases = read(frame, FRAME_HEADER)
        down, across = read(frame, FRAME_HEADER + count), read(frame, FRAME_HEADER + 2 * count)
        whole = rows - rows % LEAF
        room = allocate_stage()
        for row in range(0, whole, LEAF):
            # A leaf reads these bytes out of order, which defeats the hardware's prefetcher.
            if down[0] == lanes * across[0] and 0 < down[0] <= PREFETCH_BYTES // LEAF:
                for offset in range(0, LEAF * down[0], 64):
                    prefetch(bases[0], row * down[0] + offset + PREFETCH_BYTES)
            source = stage(room, bases, down, across, row, LEAF, lanes)
            for first in range(0, lanes, piece):
                last = min(first + piece, lanes)
                if is_dense and lanes > piece and row + 2 * LEAF <= rows:
                    fetch_ahead(bases[0] + (row + LEAF) * down[0], down[0], lanes, first, last)
                for lane in range(first, last):
                    value, position = leaf(
                        source, down, across, row, lane, origin + row * pace, pace
                    )
                    put(states, lane, accumulate(get(states, lane), value, position))
        source = stage(room, bases, down, across, whole, rows - whole, lanes)
        for row in range(whole, rows):
            for lane in range(lanes):
                value = element(source, down, across, row, lane)
                put(states, lane, accumulate(get(states, lane), value, origin + row * pace))
        return 0

    return reduce
