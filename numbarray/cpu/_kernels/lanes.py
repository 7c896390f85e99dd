"""A reduction's accumulators, one for each *lane*, and the requests that its loop kernel obeys.

A loop kernel gets (frame, command or number of rows to accumulate, number of lanes). Here a command
is a small integer from the walker, such as SAVE.
"""

from typing import NamedTuple

from ..._codegen.reducers import Reducer, reducer
from ..._codegen.source import Source, scalar_function
from ..._codegen.target import Function
from ..._scalar.primitives import from_bits as bits_to_float
from .elementwise import ELEMENT_PARAMETERS, input_values
from .memory import loader, storer, tuple_loader
from .specs import LANE_BYTES, ReduceSpec
from .target import TARGET, inlined

RESET, COLLAPSE, SAVE, RESTORE, FINISH = range(-5, 0)
# The words of a frame. Each input's address and its two strides follow them.
STATES, TARGET_ADDRESS, TARGET_STEP, DIVISOR, POSITION, POSITION_STEP = range(6)
FRAME_HEADER = 6
# A state's second half lies this far on; not a multiple of 4096, which would share cache sets.
SECOND_HALF = LANE_BYTES + 1024


class Lanes(NamedTuple):
    steps: Reducer
    get: Function  # (states, lane) -> state
    put: Function  # (states, lane, state)
    obey: Function  # (frame, command, lanes)


def element_function(spec: ReduceSpec) -> Function:
    source = Source(TARGET, ELEMENT_PARAMETERS)
    return source.finish(*source.evaluate(spec.expression, input_values(source, spec)))


def lanes_of(spec: ReduceSpec, collapses: bool) -> Lanes:
    """Without `collapses`, COLLAPSE is left out, which saves time in the compiler."""
    steps = reducer(TARGET, spec.reducer, spec.expression.output_dtypes[0], spec.wide)
    identity, accumulate, combine = steps.identity, steps.accumulate, steps.combine
    epilogue, result_part = scalar_function(TARGET, spec.epilogue), int(steps.is_arg_reduction)
    store_result = storer(spec.epilogue.output_dtypes[0])
    from_bits, read_header = TARGET.bind(bits_to_float), tuple_loader(FRAME_HEADER)

    first, second = steps.state_dtypes
    load_first, store_first = loader(first, "first"), storer(first, "first")
    load_second, store_second = loader(second, "second"), storer(second, "second")
    is_arg_reduction, index = steps.is_arg_reduction, second.type
    first_size, second_size = first.itemsize, second.itemsize

    @inlined
    def get(states: int, lane: int) -> tuple:
        return (
            load_first(states, lane * first_size),
            load_second(states, SECOND_HALF + lane * second_size),
        )

    @inlined
    def put(states: int, lane: int, state: tuple) -> None:
        store_first(states, lane * first_size, state[0])
        store_second(states, SECOND_HALF + lane * second_size, state[1])

    @inlined
    def obey(frame: int, command: int, lanes: int) -> None:
        states, target, step, divisor, _, _ = read_header(frame, 0)
        if command == RESET:
            for lane in range(lanes):
                put(states, lane, identity)
        elif command == SAVE:  # The values, and `step` bytes on, any positions.
            for lane in range(lanes):
                state = get(states, lane)
                store_first(target, lane * first_size, state[0])
                if is_arg_reduction:
                    store_second(target, step + lane * second_size, state[1])
        elif command == RESTORE:
            for lane in range(lanes):
                value = load_first(target, lane * first_size)
                position = load_second(target, step + lane * second_size) if is_arg_reduction else 0
                put(states, lane, accumulate(get(states, lane), value, position))
        elif command == FINISH:
            for lane in range(lanes):
                result = epilogue(get(states, lane)[result_part], from_bits(divisor))
                store_result(target, lane * step, result)
        elif collapses:
            if is_arg_reduction:  # So far each lane has held the position of its piece's start.
                for lane in range(lanes):
                    value, position = get(states, lane)
                    put(states, lane, (value, index(position + lane)))
            while lanes > 1:
                pairs = lanes // 2
                lanes -= pairs
                for lane in range(pairs):
                    put(states, lane, combine(get(states, lane), get(states, lanes + lane)))

    return Lanes(steps, get, put, obey)
