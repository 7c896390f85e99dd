"""What the Python path needs to know of dry runs, from which the fast path learns its routines.

In a dry run, a function is called on stand-ins: arrays whose extents, strides and addresses are
symbols. Allocations and launches are then recorded instead of done. Whatever else reads or writes
an array's memory, or a setting, must call `refuse` or `depend_on`.
"""

from collections.abc import Callable, Sequence
from threading import get_ident
from typing import Any, Protocol

from .._ir.layout import Layout
from .._ir.symbols import Graph, UntraceableError, Word


class DryRun(Protocol):
    graph: Graph

    def empty(self, layout: Layout) -> Any:
        """A stand-in for a new array."""

    def launch(self, call: Any, operands: Sequence[Any]) -> None:
        """Record the commands of a `Call`."""

    def read_back(self, call: Any, array: Any) -> Callable[[], Word]:
        """Record a scalar readback."""

    def element(self, array: Any, kind: type | None) -> Any:
        """A stand-in for an array's one element, as a Python number of this or its own kind."""

    def index(self, array: Any) -> Word:
        """The symbol for the integer in a 0-d array."""


# By thread. It is nearly always empty, which is all that hot code checks.
running: dict[int, DryRun] = {}
# By thread: the results of a real call's scalar readbacks, for the dry run that follows it.
readback_logs: dict[int, list[int]] = {}


def current() -> DryRun | None:
    return running.get(get_ident())


def refuse(reason: str) -> None:
    if running and current():
        raise UntraceableError(reason)


def depend_on(read: Callable[[], object]) -> None:
    """The routine holds only while `read` gives what it gives now."""
    if running and (dry_run := current()):
        dry_run.graph.require_setting(read, read())
