"""Running a fused function plainly, where recording it takes longer than fusing saves.

Now and then a call is tallied. If it has not paid, later calls whose largest argument has the same
layout are not recorded. That is done only if it cannot change a bit of any result, and so never
for a function that fuses a reduction.
"""

from collections.abc import Callable, Sequence
from typing import Any

from .._planning.fusion.program import Summary
from . import fusion_report
from .array import NDArray
from .recording import recorder
from .trace import traces

CALLS_BETWEEN_TALLIES = 64
MOST_LAYOUTS = 256
# In microseconds, beyond what the fast path takes. The ratios matter, and hold on most machines.
RECORDING, COMPUTING, WRITING, UNFUSED = 2.5, 7, 16, 6
GPU_LAUNCH = 3.5
CPU_BYTES = 25_000  # Of a temporary in the cache, that cost one microsecond.


class Tally(fusion_report.FusionReport):
    """The microseconds that recording has gained over the plain calls."""

    def __init__(self) -> None:
        self.gain, self.keeps_bits = 0.0, True

    def add_fused(self, summaries: Sequence[Summary], cause: str) -> None:
        self.gain -= COMPUTING + WRITING * (cause is fusion_report.WRITE)
        for summary in summaries:
            count, launch = len(summary.operations), summary.domain.device._backend.bytes_per_launch
            if launch:
                self.gain += GPU_LAUNCH * max(count - 1, 2 * summary.saved_bytes / launch)
            else:
                self.gain += summary.saved_bytes / CPU_BYTES
            self.gain -= RECORDING * count
            self.keeps_bits &= summary.keeps_bits

    def add_unfused(self) -> None:
        self.gain -= UNFUSED


def where_it_pays(function: Callable[..., Any]) -> Callable[..., Any]:
    """`recorder(function)`, for the calls that gain from it."""
    recorded, countdown = recorder(function), CALLS_BETWEEN_TALLIES
    position, unpaid = 0, set[Any]()  # That of the largest argument, and its layouts.

    def choosing(*arguments: Any, **options: Any) -> Any:
        nonlocal countdown, position
        if unpaid and position < len(arguments):
            largest = arguments[position]
            if type(largest) is NDArray and largest._layout in unpaid:
                return function(*arguments, **options)
        countdown -= 1
        if countdown > 0 or traces:
            return recorded(*arguments, **options)
        countdown = CALLS_BETWEEN_TALLIES
        sizes = [(x.nbytes, -i) for i, x in enumerate(arguments) if type(x) is NDArray]
        result = recorder(function, tally := Tally())(*arguments, **options)
        if sizes and tally.gain < 0 and tally.keeps_bits:
            if position != -max(sizes)[1] or len(unpaid) >= MOST_LAYOUTS:
                unpaid.clear()
            position = -max(sizes)[1]
            unpaid.add(arguments[position]._layout)
        return result

    return choosing
