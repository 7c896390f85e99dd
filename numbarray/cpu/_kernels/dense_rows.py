"""The loop kernel that reduces dense rows one after another, each in vector registers.

It takes the frame and commands of `lanes`. A lane is an output, and the frame's rows are the
elements of the reduced axis. Those are folded a piece at a time, in any order within a piece.
"""

from typing import Any

import numpy as np

from ..._codegen.target import Function
from . import processor
from .any_order import fold_in_any_order
from .lanes import FRAME_HEADER, element_function, lanes_of
from .memory import prefetch_for_later, tuple_loader
from .specs import AHEAD_BYTES, DenseRowsSpec
from .target import inlined, kernel

SUM_PIECE = 256  # So that a vector's lane adds no more values in a row than pairwise summation.
PIECE_BYTES = 1024
LONG_PIECE_BYTES = 1 << 20  # Where nothing is done between pieces, since each ends in a slow fold.


def build(spec: DenseRowsSpec) -> Function:
    steps, get, put, obey = lanes_of(spec, collapses=False)
    accumulate, is_arg_reduction, neutral = (
        steps.accumulate,
        steps.is_arg_reduction,
        steps.identity[0],
    )
    dtype, nowhere = (
        steps.state_dtypes[0],
        steps.state_dtypes[1].type(-1 if is_arg_reduction else 0),
    )
    element = element_function(spec)
    fold = fold_in_any_order(spec.reducer.removeprefix("arg"), dtype)
    count, step = len(spec.steps), spec.steps[0] or 0
    fetches_ahead = not processor.is_amd()  # It gains a half on a Xeon, and loses on a Zen 4.
    read, read_header = tuple_loader(count), tuple_loader(FRAME_HEADER)
    is_compensated = spec.reducer == "sum" and dtype.kind == "f"
    can_settle = dtype.kind == "b"  # Nothing changes an `any` once it is true, and so on.
    piece_bytes = (
        PIECE_BYTES if is_arg_reduction or can_settle or fetches_ahead else LONG_PIECE_BYTES
    )
    piece = SUM_PIECE if is_compensated else piece_bytes // spec.expression.inputs[0].itemsize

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
        return start + int(first)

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
            if is_arg_reduction:  # Until the row's end, the position is that of the best piece.
                state = state[0], nowhere
            while start < length and not (can_settle and state[0] != neutral):
                stop = min(start + piece, length)
                if fetches_ahead:
                    ahead = bases[0] + lane * between[0] + AHEAD_BYTES
                    prefetch_for_later(ahead, start * step, stop * step)
                state = accumulate(state, stretch(bases, between, along, lane, start, stop), start)
                start = stop
            if not is_arg_reduction:
                put(states, lane, state)
            elif state[1] != nowhere:
                stop = min(state[1] + piece, length)
                place = find(bases, between, along, lane, state[1], stop, state[0])
                put(states, lane, accumulate(get(states, lane), state[0], origin + place))
        return 0

    return dense_rows
