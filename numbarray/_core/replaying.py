"""Skipping the body of a fused formula whose kernels follow from its arguments' layouts.

That is so for the functions of `nn`, but not for a user's, which may read anything.
"""

import functools
from threading import get_ident
from types import NoneType
from typing import Any, NamedTuple, TypeVar, cast

from .._ir.layout import Layout
from .._planning.fusion.program import PROGRAMS, Program, program_of
from .._runtime.kernel_cache import counters
from . import capture, recording, storage
from .array import NDArray
from .trace import traces

Fused = TypeVar("Fused")

_PLAIN_TYPES = frozenset([NDArray, NoneType, bool, int, float, str])


class _Replay(NamedTuple):
    program: Program
    operands: list[Any]
    arrays: list[tuple[int, int]]  # The position of each among the operands, and the arguments.
    result: int  # Its position among the program's buffers.
    layout: Layout

    def run(self, values: tuple[Any, ...]) -> NDArray:
        operands = self.operands.copy()
        for operand, argument in self.arrays:
            operands[operand] = values[argument]
        buffer = self.program.run(operands, None, capture.launch)[self.result]
        return storage.over(buffer, buffer._address, self.layout, True)


def replayed(fused: Fused) -> Fused:
    """For a fused function that gives one array, and whose steps depend on no array's values."""
    function: Any = fused
    replays: dict[tuple[Any, ...], _Replay] = {}

    @recording.recorder
    def learn(key: tuple[Any, ...], arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
        trace, launched = traces[get_ident()], counters.launched
        result = function(*arguments, **options)
        given = [
            (position, id(value))
            for position, value in enumerate((*arguments, *options.values()))
            if type(value) is NDArray
        ]
        # An array that was converted first, or passed twice, is not one operand of the trace.
        is_direct = sorted(trace.numbers) == sorted(identity for _, identity in given)
        is_direct = is_direct and not trace.aliases and not trace.waited
        is_whole = trace.holds(result) and type(result._number) is int
        if is_direct and is_whole and counters.launched == launched:
            if len(replays) >= PROGRAMS:
                replays.clear()
            program = program_of(tuple(trace.entries), False, result._number)
            arrays = [(~trace.numbers[identity], position) for position, identity in given]
            position = program.places[result._number][0]
            scalars = [None if type(x) is NDArray else x for x in trace.operands]
            replays[key] = _Replay(program, scalars, arrays, position, result._layout)
        return result

    @functools.wraps(function)
    def replaying(*arguments: Any, **options: Any) -> Any:
        values = *arguments, *options.values()
        kinds = tuple(map(type, values))
        if traces or not _PLAIN_TYPES.issuperset(kinds):
            return function(*arguments, **options)
        key = *[x._layout if type(x) is NDArray else x for x in values], kinds, *options
        replay = replays.get(key)
        return replay.run(values) if replay else learn(key, arguments, options)

    return cast(Fused, replaying)
