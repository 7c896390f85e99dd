"""A compiled function's traces: finding the one for a call, making another, and bounding them."""

import sys
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from .._core import capture, recording
from .._core.capture import Capture
from .._core.fusion_report import Text, counted
from .._core.trace import traces
from . import report, signatures
from .errors import ReplayWarning
from .replay import Replay
from .signatures import Signature
from .tracing import Tracing, run_captured
from .writer import MISS, Entry

MOST_TRACES, MOST_BYTES = 64, 512 << 20  # For each function. The least recently used go first.
QUIET_TRACES = 8


class _Trace(NamedTuple):
    entry: Entry
    signature: Signature
    replay: Replay | None
    obstacle: str | None
    cause: str | None  # Why the trace before it did not serve.

    @property
    def nbytes(self) -> int:
        return 500 * len(self.signature) + (self.replay.nbytes if self.replay else 0)


def _miss(arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
    return MISS


class Compiled:
    def __init__(self, function: Callable[..., Any], is_strict: bool, warns: bool = True) -> None:
        self.latest: Entry = _miss
        self._function, self._is_strict, self._warns = function, is_strict, warns
        self._name = getattr(function, "__name__", type(function).__name__)
        self._fused = recording.recorder(function)
        self._traces: list[
            _Trace
        ] = []  # The most recently used first. It is replaced, not changed.
        self._made = self._failures = 0
        self._varying: set[Any] = set()  # The paths of the floats that have changed.
        self._warned: set[str] = set()
        self._is_tracing = False  # Not a lock: Ctrl-C could strike between `acquire` and `try`.

    def call(self, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
        if traces and capture.current():  # It becomes part of its caller's trace.
            return self._function(*arguments, **options)
        for trace in (known := self._traces):
            if (result := trace.entry(arguments, options)) is not MISS:
                if trace is not known[0]:
                    self._keep(trace)
                return result
        # Waiting for the thread that is tracing could deadlock, if the body waits for this one.
        if self._failures >= QUIET_TRACES or self._is_tracing:
            return self._fused(*arguments, **options)
        self._is_tracing = True
        try:
            result, problems = self._trace(arguments, options)
        finally:
            self._is_tracing = False
        for problem in problems:
            if self._warns and problem not in self._warned:
                self._warned.add(problem)
                warnings.warn(f"{self._name} {problem}", ReplayWarning, _users_level())
        return result

    def _trace(self, arguments: tuple[Any, ...], options: dict[str, Any]) -> tuple[Any, list[str]]:
        tracing = Tracing(self._function, arguments, options, self._is_strict)
        cause, varying = self._compare(tracing.signature)
        made, problems = None, []
        if tracing.obstacle:
            self._refuse_if_strict(tracing.obstacle)
            result = self._fused(*arguments, **options)
        else:
            tracing.run(varying)
            # After many traces, the next one may well never be replayed.
            made = None if tracing.obstacle else tracing.entry(self._made < QUIET_TRACES)
            result = tracing.result()
        if made:
            entry, replay = made
        else:
            assert tracing.obstacle
            self._refuse_if_strict(tracing.obstacle)
            run = _until_first_read if tracing.goes_on_plainly else _call
            target = self._function if tracing.goes_on_plainly else self._fused
            entry, replay = tracing.unreplayed_entry(partial(run, target)), None
            problems.append(f"is not replayed: {tracing.obstacle}")
        self._made, self._varying = self._made + 1, varying
        self._failures = 0 if made else self._failures + 1
        if cause and tracing.pinned:
            cause += f", and {' and '.join(tracing.pinned)} is used in more than arithmetic"
        if made and self._made == QUIET_TRACES + 1:
            problems.append(f"is traced for the ninth time: {cause}")
        self._keep(_Trace(entry, tracing.signature, replay, tracing.obstacle, cause))
        return result, problems

    def _refuse_if_strict(self, obstacle: str) -> None:
        if self._is_strict:
            raise RuntimeError(f"{self._name} cannot be replayed: {obstacle}")

    def _compare(self, new: Signature) -> tuple[str | None, set[Any]]:
        """Why the closest trace does not serve, and the floats that are now known to change."""
        if not self._traces:
            return None, self._varying

        def distance(old: Signature) -> tuple[int, int]:
            paths = signatures.differences(old, new)
            return sum(not signatures.are_floats(old[x], new[x]) for x in paths), len(paths)

        old = min((trace.signature for trace in self._traces), key=distance)
        paths = signatures.differences(old, new)
        floats = {x for x in paths if signatures.are_floats(old[x], new[x])}
        paths.sort(key=lambda path: path in floats)
        causes = [signatures.describe(old[path], new[path]) for path in paths[:3]]
        other = "the overlap or the alignment of its arrays, or the default device, has changed"
        return "; ".join(causes) or other, self._varying | floats

    def _keep(self, newest: _Trace) -> None:
        kept, room = [newest], MOST_BYTES - newest.nbytes
        for trace in self._traces:
            if (
                trace is not newest
                and len(kept) < MOST_TRACES
                and (room := room - trace.nbytes) >= 0
            ):
                kept.append(trace)
        self._traces, self.latest = kept, newest.entry

    def explain(self, *arguments: Any, **options: Any) -> str:
        """Call the function. Return a text on its kernels and memory, or why it is not replayed."""
        if recording.is_on():
            raise RuntimeError("explain cannot be called inside a fused or compiled function")
        with warnings.catch_warnings(action="ignore", category=ReplayWarning):
            self.call(arguments, options)
        if not self._traces:
            return Text(f"{self._name}: another thread is tracing it")
        trace = self._traces[0]
        first, *lines = (
            report.lines_of(trace.replay) if trace.replay else [f"not replayed: {trace.obstacle}"]
        )
        lines.append(f"Traced {counted(self._made, 'time')}, with {len(self._traces)} kept")
        if trace.cause:
            lines.append(f"This trace was made because {trace.cause}")
        return Text("\n".join([f"{self._name}: {first}", *lines]))


def _call(function: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
    return function(*arguments, **options)


def _until_first_read(function: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """Fuse only up to where the traced call did, so that every call rounds in the same way."""
    return run_captured(Capture((), is_strict=False), partial(function, *arguments, **options))


def _users_level() -> int:
    frame: Any = sys._getframe(1)
    level = 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == "numbarray":
        frame, level = frame.f_back, level + 1
    return level
