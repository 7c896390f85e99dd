"""Learning routines: when a class of calls keeps missing, one of them is given a dry run."""

import contextvars
import gc
import time
from collections import Counter
from functools import partial
from threading import get_ident
from typing import Any, NamedTuple

from .._ir.instructions import Op
from .._ir.symbols import Stage
from .._runtime import dry_runs
from .._runtime.compiling import run_compiler
from ._engine.structures import State
from .arguments import Arguments
from .assembler import assemble
from .parameters import Parameters
from .stand_ins import DryRun, NeedsReadbackError

FIRST_PATIENCE, MOST_PATIENCE = 8, 1 << 16  # Misses of a class, before the learner is called.
# A dry run takes about 2 ms, so it waits until the misses have taken a comparable time. That is
# some tens of calls on new shapes, and some hundreds on known ones.
WAITING_SECONDS, MOST_WAITING = 0.001, 256
MOST_IN_CLASS, MOST_ROUTINES = 64, 8192


class Learned(NamedTuple):
    code: bytes
    objects: list[object]  # Those whose addresses are in the code or in the key of its class.
    touches_memory: bool


def dry_run(
    parameters: Parameters,
    arguments: tuple[Any, ...],
    options: dict[str, Any],
    readbacks: list[int],
) -> Learned:
    run = DryRun(readbacks)
    graph, reader = run.graph, Arguments(run)

    def stand_in(name: str | None, value: Any, is_positional: bool) -> Any:
        is_operand = name in parameters.operands
        stage = Stage.CALL if is_operand and is_positional else Stage.BIND
        return reader.stand_in(value, stage, not is_operand and name not in parameters.extents)

    try:
        dry_runs.running[get_ident()] = run
        given = [stand_in(parameters.name_at(i), x, True) for i, x in enumerate(arguments)]
        named = {name: stand_in(name, value, False) for name, value in options.items()}
        graph.objects += options
        graph.effect(Op.RETURN, run.result(parameters.function(*given, **named)))
        code = assemble(graph, reader.inputs, run.launches, run.touches_memory)
        return Learned(code, graph.objects, run.touches_memory)
    finally:
        del dry_runs.running[get_ident()]
        graph.close()


class Learner:
    """The engine's routines. `state` and `patience` are its words."""

    def __init__(self, state: Any, patience: Any, first_patience: int) -> None:
        self.routines: dict[bytes, list[bytes]] = {}
        self.parameters: dict[Any, Parameters] = {}  # By entry point.
        self.refusals: Counter[tuple[str, str]] = Counter()  # By function and reason, for tuning.
        self._state, self._patience = state, patience
        self._objects: list[list[object]] = []
        self.start_over(first_patience)

    def start_over(self, first_patience: int) -> None:
        """Forget which dry runs have failed. The routines stay."""
        self._first_patience = first_patience
        self._failures: Counter[int] = Counter()  # By slot.
        self._waiting: set[int] = set()  # The slots whose next turn is a dry run.
        self._patience[:] = [first_patience] * len(self._patience)

    def learn(self, entry: Any, key: bytes, slot: int, /, *arguments: Any, **options: Any) -> Any:
        """The engine calls this in place of the Python path. It returns the call's result."""
        parameters, readbacks = self.parameters[entry], []  # type: ignore[var-annotated]
        if self._first_patience > 1 and slot not in self._waiting:
            return self._time(parameters.function, slot, arguments, options)
        self._waiting.discard(slot)
        attempt = partial(self._attempt, entry, key, slot, arguments, options, readbacks)
        attempt = partial(run_compiler, partial(contextvars.copy_context().run, attempt))
        self._patience[slot] = MOST_PATIENCE  # Meanwhile, no other miss comes here.
        try:
            if attempt() is not NeedsReadbackError:
                return entry(*arguments, **options)
            if get_ident() in dry_runs.readback_logs:  # A function that calls this one is logging.
                return parameters.function(*arguments, **options)
            try:
                dry_runs.readback_logs[get_ident()] = readbacks
                self._state[State.IS_PAUSED] += 1  # A routine would not log.
                result = parameters.function(*arguments, **options)
            finally:
                self._state[State.IS_PAUSED] -= 1
                del dry_runs.readback_logs[get_ident()]
            attempt()
            return result
        finally:
            self._patience[slot] = min(self._first_patience << self._failures[slot], MOST_PATIENCE)

    def _time(
        self, function: Any, slot: int, arguments: tuple[Any, ...], options: dict[str, Any]
    ) -> Any:
        """Make the call in Python, and judge from it how many more misses to wait for."""
        self._waiting.add(slot)
        self._patience[slot] = MOST_WAITING
        start = time.perf_counter()
        result = function(*arguments, **options)
        seconds = max(time.perf_counter() - start, WAITING_SECONDS / MOST_WAITING)
        self._patience[slot] = max(1, round(WAITING_SECONDS / seconds) - self._first_patience)
        return result

    def _attempt(
        self,
        entry: Any,
        key: bytes,
        slot: int,
        arguments: tuple[Any, ...],
        options: dict[str, Any],
        readbacks: list[int],
    ) -> type[Exception] | None:
        """This runs in the compiler's thread, where no signal handler can meet a stand-in."""
        parameters, known = self.parameters[entry], self.routines.get(key, [])
        was_collecting = gc.isenabled()
        gc.disable()  # Nor may a finalizer of the user's.
        self._state[State.IS_PAUSED] += 1
        try:
            if len(known) >= MOST_IN_CLASS or len(self._objects) >= MOST_ROUTINES:
                raise OverflowError("there are too many routines")
            learned = dry_run(parameters, arguments, options, readbacks)
            if learned.code in known:
                raise LookupError("the routine is known, but has missed")
        except Exception as error:  # The real call raises it too, if it is the caller's mistake.
            if type(error) is not NeedsReadbackError or readbacks:
                self._failures[slot] = min(self._failures[slot] + 1, 16)
                self._note(parameters, error)
            return type(error)
        finally:
            self._state[State.IS_PAUSED] -= 1
            if was_collecting:
                gc.enable()
        self._objects.append(learned.objects)
        self.routines.setdefault(key, []).append(learned.code)
        entry.has_views |= not learned.touches_memory
        return None

    def _note(self, parameters: Parameters, error: Exception) -> None:
        if len(self.refusals) < 1000:
            self.refusals[parameters.function.__qualname__, f"{type(error).__name__}: {error}"] += 1
