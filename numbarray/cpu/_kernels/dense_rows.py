"""The loop kernel that reduces dense rows one after another, each in vector registers.

It takes the frame and commands of `lanes`. A lane is an output, and the frame's rows are the
elements of the reduced axis. Those are folded a piece at a time, in any order within a piece.
"""

import os
from typing import Any

import numpy as np

from ..._codegen.target import Function
from .any_order import fold_in_any_order
from .lanes import FRAME_HEADER, element_function, lanes_of
from .memory import prefetch_for_later, tuple_loader
from .specs import CACHE_LINE, DenseRowsSpec
from .target import inlined, kernel

SUM_PIECE = int(
    os.environ.get("NUMBA_X_SUM", 256)
)  # So that no vector lane adds more values in a row than pairwise summation does.
PIECE_BYTES = int(os.environ.get("NUMBA_X_PIECE", 2048))
AHEAD_BYTES = int(os.environ.get("NUMBA_X_AHEAD", 4096))
if os.environ.get("NUMBA_X_L1"):
    from .memory import prefetch as prefetch_for_later


def build(spec: DenseRowsSpec) -> Function:
    steps, get, put, obey = lanes_of(spec, collapses=False)
    accumulate, locates, neutral = steps.accumulate, steps.locates, steps.identity[0]
    dtype, nowhere = steps.state_dtypes[0], steps.state_dtypes[1].type(-steps.locates)
    element, fold = (
        element_function(spec),
        fold_in_any_order(spec.reducer.removeprefix("arg"), dtype),
    )
    count = len(spec.steps)
    read, read_header = tuple_loader(count), tuple_loader(FRAME_HEADER)
    lead = next(i for i, step in enumerate(spec.steps) if step)
    itemsize = spec.expression.inputs[lead].itemsize
    is_compensated = spec.reducer == "sum" and dtype.kind == "f"
    piece = SUM_PIECE if is_compensated else PIECE_BYTES // itemsize
    fetches_ahead = spec.fetches_ahead

    @inlined
    def stretch(bases: Any, between: Any, along: Any, lane: int, start: int, stop: int) -> Any:
        partial = neutral
        for column in range(start, stop):
            partial = fold(partial, element(bases, between, along, lane, column))
        return partial

    @inlined
    def find(
        bases: Any, between: Any, along: Any, lane: int, start: int, stop: int, best: Any
    ) -> int:
        """The first place of a piece's best value. An early exit would not vectorize."""
        first, offset = np.int32(piece), np.int32(0)
        for column in range(start, stop):
            value = element(bases, between, along, lane, column)
            first = min(first, offset if (value == best) | (value != value) else np.int32(piece))
            offset = np.int32(offset + 1)
        return start + first

    @kernel
    def dense_rows(frame: int, length: int, lanes: int) -> int:
        if length < 0:
            obey(frame, length, lanes)
            return 0
        states, _, _, _, origin, _ = read_header(frame, 0)
        bases, along = read(frame, FRAME_HEADER), read(frame, FRAME_HEADER + count)
        between = read(frame, FRAME_HEADER + 2 * count)
        for lane in range(lanes):
            state, start = get(states, lane), 0
            if locates:  # Until the row's end, the position is that of the best piece.
                state = state[0], nowhere
            while start < length:
                stop = min(start + piece, length)
                if fetches_ahead:
                    row, offset = bases[lead] + lane * between[lead] + AHEAD_BYTES, start * itemsize
                    while offset < stop * itemsize:
                        prefetch_for_later(row, offset)
                        offset += CACHE_LINE
                state = accumulate(state, stretch(bases, between, along, lane, start, stop), start)
                start = stop
            if not locates:
                put(states, lane, state)
            elif state[1] != nowhere:
                stop = min(state[1] + piece, length)
                place = find(bases, between, along, lane, state[1], stop, state[0])
                put(states, lane, accumulate(get(states, lane), state[0], origin + place))
        return 0

    return dense_rows
