"""Times one statement under several libraries."""

import statistics
import time
import timeit
from collections.abc import Callable
from typing import Any

ROUNDS = 7
FEWEST_ROUNDS = 3
# A GPU's timings are steadier than a CPU's, so shorter batches do.
BATCH_SECONDS = {"cpu": 0.04, "cuda": 0.006}
# A library stops after its fewest rounds once it has taken the time of this many batches.
BUDGET_IN_BATCHES = 25
# A brief statement is first run until numbarray's fast path has learned its calls.
BRIEF_SECONDS, WARM_UP_SECONDS, MOST_WARM_UP_CALLS = 0.002, 0.15, 300
# Pools of threads keep spinning after a call, which would slow the library whose turn is next.
THREAD_REST_SECONDS = 0.25


class Stopwatch:
    """Times batches of calls between two synchronizations."""

    def __init__(
        self, statement: str, scope: dict[str, Any], synchronize: Callable[[], object]
    ) -> None:
        def clock() -> float:
            synchronize()
            return time.perf_counter()

        self._timer = timeit.Timer(statement, timer=clock, globals=scope)
        self._calls = 1
        self.batches: list[float] = []

    def calibrate(self, batch_seconds: float) -> None:
        self._timer.timeit(1)  # Compiles, and fills the memory pool.
        if (seconds := min(self._timer.repeat(2, 1))) < BRIEF_SECONDS:
            self._timer.timeit(min(MOST_WARM_UP_CALLS, round(WARM_UP_SECONDS / seconds)))
            seconds = self._timer.timeit(1)
        while seconds < batch_seconds / 4:
            self._calls *= 4
            seconds = self._timer.timeit(self._calls)
        self._calls = max(1, round(self._calls * batch_seconds / seconds))

    def sample(self, rest: float) -> None:
        if rest:
            time.sleep(rest)
            self._timer.timeit(max(1, self._calls // 4))  # Wakes this library's own threads.
        self.batches.append(self._timer.timeit(self._calls))

    def median(self) -> float:
        return statistics.median(self.batches) / self._calls


def median_seconds(
    stopwatches: dict[str, Stopwatch], device: str, threads: int = 1
) -> dict[str, float]:
    """Seconds per call. The libraries take turns, so that drift in the machine hits all alike."""
    batch_seconds, rest = BATCH_SECONDS[device], THREAD_REST_SECONDS * (threads > 1)
    for stopwatch in stopwatches.values():
        time.sleep(rest)
        stopwatch.calibrate(batch_seconds)
    for done in range(FEWEST_ROUNDS if rest else ROUNDS):
        for stopwatch in stopwatches.values():
            if done < FEWEST_ROUNDS or sum(stopwatch.batches) < BUDGET_IN_BATCHES * batch_seconds:
                stopwatch.sample(rest)
    return {name: stopwatch.median() for name, stopwatch in stopwatches.items()}
