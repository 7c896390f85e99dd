"""Running a function's body under a capture, and making an entry of what it has launched."""

from collections.abc import Callable, Collection
from threading import get_ident
from typing import Any

from .._core import fusion_report, recording
from .._core.capture import Capture
from .._core.payoff import Tally
from .._core.trace import flush, traces
from .._ir.variables import FLOAT_TYPES, Variable
from .._runtime.device import DEFAULTS
from .._runtime.kernel_cache import counters
from . import regions, scalars, sources
from .replay import Replay
from .results import ResultError, Results, without_variables
from .signatures import Signature, differences, signature_of
from .watch import Place, Watch
from .writer import Entry, Writer


def run_captured(capture: Capture, body: Callable[[], Any]) -> Any:
    """However the body ends, its launches have been made by then."""

    def captured() -> Any:
        capture.start()
        try:
            return body()
        finally:
            try:
                if trace := traces.get(get_ident()):
                    flush(trace, fusion_report.RETURN)
            finally:
                capture.stop()

    tally = Tally()
    capture.has_paid = lambda: tally.gain > 0
    try:
        result = recording.run_aside(recording.recorder(captured, tally))
    finally:
        capture.stop()  # Again, in case Ctrl-C struck just as it started or stopped.
    if not capture.is_whole:
        raise RuntimeError(
            "the function went on after an error, so some of its arrays have no value"
        )
    return result


class Tracing:
    """One call of a function's body. It refers to the call's arrays, so it is not kept."""

    def __init__(
        self, function: Any, arguments: tuple[Any, ...], options: dict[str, Any], is_strict: bool
    ) -> None:
        self._function, self._is_strict = function, is_strict
        self.watch = Watch(function, list(arguments), dict(options))
        self.signature: Signature = signature_of(self.watch)
        self.obstacle: str | None = None  # Why it cannot be replayed.
        self.changing: set[Any] = set()  # The paths of the state that each call changes.
        self.goes_on_plainly = False
        self._inputs: dict[Place, Variable] = {}
        if self.watch.obstacle:
            place, what = self.watch.obstacle
            self.obstacle = f"{place.label} {what.format(self._line_of(place))}"

    def _line_of(self, place: Place) -> str:
        name = place.label.partition("[")[0].rpartition(".")[2]
        return sources.line_that_uses(name, self.watch.codes)

    def run(self, varying: Collection[Any]) -> Any:
        """Call the function, with a stand-in for each float argument whose path is `varying`."""
        watch = self.watch
        self._regions = regions.regions_of(watch)
        self._capture = Capture(list(self._regions), self._is_strict)
        self._variables = self._capture.variables
        originals = {place: place.value for place in watch.places}
        for place in watch.places:
            is_float = type(place.value) in FLOAT_TYPES and place.path in varying
            if is_float and place.is_argument and place.can_be_replaced:
                self._inputs[place] = self._variables.add_input(place.value)
        try:
            for place, variable in self._inputs.items():
                place.replace(variable)
            self._result = run_captured(self._capture, self._call)
        finally:
            after = self._without_stand_ins(originals)
        self.obstacle, self.goes_on_plainly = self._capture.obstacle, self._capture.goes_on_plainly
        self._note_changes(after)
        return self._result

    def _call(self) -> Any:
        return self._function(*self.watch.arguments.value, **self.watch.options.value)

    def _without_stand_ins(self, originals: dict[Place, Any]) -> Watch:
        """Put floats back, wherever the body has left their stand-ins. Return a new watch."""
        watch = self.watch
        if self._inputs:
            for place in Watch(self._function, watch.arguments.value, watch.options.value).places:
                if type(place.value) is Variable and place.can_be_replaced:
                    place.replace(place.value.value)
            for place, value in originals.items():
                place.value = value
        return Watch(self._function, watch.arguments.value, watch.options.value)

    def _note_changes(self, after: Watch) -> None:
        now, marks = {place.path: place for place in after.places}, signature_of(after)
        memos = {place.path for place in self.watch.places if place.is_memo}
        changed = set(differences(self.signature, marks)) - memos
        for place in self.watch.places:
            is_rebound = place.path in now and now[place.path].value is not place.value
            if is_rebound and place.kind in ("array", "counter"):
                changed.add(place.path)
        # State that is only set up by this call, as in `if self.total is None`, then stays.
        self.changing = {x for x in changed if marks[x].kind is self.signature[x].kind}
        if changed and not self.obstacle:
            first = [place for place in self.watch.places if place.path in changed]
            added = [x for x in after.places if x.path not in self.signature and x.parent]
            place = added[0] if added and first[0].key is None else first[0]
            self.changing -= {x.path for x in first if x.key is None}
            self.obstacle = (
                f"it changes {place.label}{self._line_of(place)}\nTo replay it, do that outside "
                "the function, or keep the state in an array and change that in place."
            )

    def result(self) -> Any:
        return without_variables(self._result) if self._inputs else self._result

    def unreplayed_entry(self, fallback: Entry) -> Entry:
        writer = Writer()
        floats = {x.path for x in self.watch.places if type(x.value) in FLOAT_TYPES}
        writer.check_places(self.watch, floats, self.changing)
        writer.do(f"return {writer.constant(fallback)}(arguments, options)")
        return writer.finish()

    def entry(self, is_built_now: bool) -> tuple[Entry, Replay] | None:
        """None if the results cannot be made again, which `obstacle` then explains."""
        writer, watch, capture, variables = Writer(), self.watch, self._capture, self._variables
        free = {
            x.path
            for x, variable in self._inputs.items()
            if variable.number not in variables.pinned
        }
        writer.check_places(watch, free)
        for read in DEFAULTS:
            writer.miss_if(f"{writer.constant(read)}() is not {writer.constant(read())}")
        try:
            results = Results(writer, watch, capture, self._regions, self._result)
        except ResultError as error:
            self.obstacle = (
                f"it returns {error}\nTo replay it, return arrays and numbers, in tuples, lists, "
                "dicts or dataclasses."
            )
            return None
        replay = Replay(capture, list(results.blocks), self._is_run_time)
        used = [*results.variables, *(source for source, _ in replay.scalars)]
        scalars.compute_floats(writer, variables, self._inputs, used)
        names = regions.check(writer, self._regions, list(capture.kept), watch.tells_arrays_apart)
        names |= {block: f"{name}._address" for block, name in results.blocks.items()}
        generators = scalars.take_draws(writer, watch, capture.draws)
        for line in results.allocations():
            writer.do(line)
        if replay.launches:
            addresses = ", ".join(names[block] for block in replay.blocks)  # type: ignore[index]
            given = scalars.packed(writer, replay.scalars, generators)
            if is_built_now and replay.executable() and (run := replay.direct_run()):
                writer.do(f"{writer.constant(run)}([{addresses}, 0], {given})")
                writer.do(f"{writer.constant(counters)}.launched += {replay.kernels}")
            else:
                writer.do(f"{writer.constant(replay.run)}([{addresses}], {given})")
        for line in results.lines:
            writer.do(line)
        return writer.finish(), replay

    def _is_run_time(self, source: Any) -> bool:
        if type(source) is Variable:
            return source.owner is self._variables
        return source in self._capture.draws

    @property
    def pinned(self) -> list[str]:
        """The floats that had stand-ins, and stay in the signature all the same."""
        return [x.label for x, v in self._inputs.items() if v.number in self._variables.pinned]
