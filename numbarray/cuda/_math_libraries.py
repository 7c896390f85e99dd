"""cuFFT, cuSOLVER and cuBLAS: loading them, their plans and handles, and calls as commands."""

import importlib
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

from .._ir.commands import Command
from .._runtime.backend import BoundKernel
from ._cards import extra_for
from ._driver import LEGACY_STREAM, Driver
from ._ordering import DriverStream, Ordering

MOST_PLANS = 32
# For each library, its module of nvmath-python's, and the one that has its version and its error.
_MODULES = {
    "cuFFT": ("cufft", "cufft"),
    "cuSOLVER": ("cusolverDn", "cusolver"),
    "cuBLAS": ("cublas", "cublas"),
}
MAJOR_VERSION = 0


class LibraryCall(NamedTuple):
    """In place of a kernel: a function of the current stream and of each operand's address."""

    name: str
    function: Callable[..., object]


def between_graphs(command: Command) -> Command:
    """A `HostFunction` that launches kernels, as a call that a replay keeps out of its graphs."""
    function = command.kernel.function
    return command._replace(kernel=LibraryCall("a callback", lambda _, *given: function(*given)))


class MathLibraries:
    """Those of one card. Only `lock`'s holder uses them, and with the card's context current."""

    def __init__(self, driver: Driver, index: int) -> None:
        self._driver, self._index, self.lock = driver, index, threading.RLock()
        self._bindings: dict[str, Any] = {}
        self._problems: dict[str, str | None] = {}
        self._errors: tuple[type[Exception], ...] = ()
        self._plans: OrderedDict[Hashable, Any] = OrderedDict()
        self._handles: dict[tuple[str, int], int] = {}
        self._parameters = 0

    def import_bindings(self, module: str) -> Any:
        return importlib.import_module(f"nvmath.bindings.{module}")

    def problem(self, name: str) -> str | None:
        """Load a library. Return why that has failed, if it has."""
        if name not in self._problems:
            try:
                functions, basics = map(self.import_bindings, _MODULES[name])
                # The library itself is loaded by its first call. cuBLAS's version needs a handle.
                basics.get_property(MAJOR_VERSION) if name == "cuBLAS" else basics.get_version()
            except (ImportError, RuntimeError) as error:
                card = self._driver.properties(self._index)
                extra = f"numbarray[{extra_for(self._driver.version, [card])}]"
                cause = str(error).partition("\n")[0]
                self._problems[name] = f"{name} is missing ({cause}): install '{extra}'"
            else:
                self._errors += (getattr(basics, f"{name}Error"),)
                self._bindings[name], self._problems[name] = functions, None
        return self._problems[name]

    def __getitem__(self, name: str) -> Any:
        return self._bindings[name]

    def kept_plan(self, key: Hashable) -> tuple[int, int] | None:
        if found := self._plans.get(key):
            self._plans.move_to_end(key)
        return found

    def plan(self, key: Hashable, make: Callable[[int], int]) -> tuple[int, int]:
        """A plan of cuFFT's, and the bytes of its work area. `make` sets one up and gives those."""
        if found := self.kept_plan(key):
            return found
        self.drop_plans(keep=MOST_PLANS - 1)
        handle = self["cuFFT"].create()
        try:
            self["cuFFT"].set_auto_allocation(handle, 0)
            return self._plans.setdefault(key, (handle, make(handle)))
        except BaseException:
            self["cuFFT"].destroy(handle)
            raise

    def drop_plans(self, keep: int = 0) -> None:
        if len(self._plans) > keep and not self._driver.is_gone:
            with self.lock, self._driver.context(self._index):
                self._driver.synchronize(self._index)  # Kernels may still read a plan's tables.
                while len(self._plans) > keep:
                    self["cuFFT"].destroy(self._plans.popitem(last=False)[1][0])

    def solver(self, stream: int = LEGACY_STREAM) -> tuple[int, int]:
        """cuSOLVER's handle for a stream, and its parameters."""
        self._parameters = self._parameters or self["cuSOLVER"].create_params()
        return self.handle("cuSOLVER", stream), self._parameters

    def handle(self, name: str, stream: int) -> int:
        """cuSOLVER's or cuBLAS's, for one of the two streams that `on_fixed_stream` gives."""
        if (name, stream) not in self._handles:
            handle = self[name].create()
            self[name].set_stream(handle, stream)
            self._handles[name, stream] = handle
        return self._handles[name, stream]

    def on_fixed_stream(self, name: str, function: Callable[..., object]) -> LibraryCall:
        """A call that runs on the default stream, or else on one that stands in for all others.

        If a handle serves several streams, cuBLAS chooses kernels by which of its workspaces are
        free, and results differ from run to run. A handle for each would take too much memory.
        """

        def call(stream: DriverStream, *addresses: int) -> None:
            if stream.handle == LEGACY_STREAM:
                function(stream, *addresses)
                return
            side = self._side_stream
            stream.precede(side.handle)
            try:
                function(side, *addresses)
            finally:
                side.precede(stream.handle)

        return LibraryCall(name, call)

    @cached_property
    def _side_stream(self) -> DriverStream:
        return DriverStream(self._driver, self._index, self._driver.create_stream(self._index))

    def retrying(
        self, name: str, make_room: Callable[[], None], setup: Any, *arguments: Any
    ) -> Any:
        """They report a lack of memory in many ways, so room is made after any error."""
        with suppress(*self._errors):
            return setup(*arguments)
        make_room()
        try:
            return setup(*arguments)
        except self._errors as error:
            raise self._explained(name, error) from None

    def _explained(self, name: str, error: Exception) -> Exception:
        kind = MemoryError if "ALLOC_FAILED" in str(error) else RuntimeError
        return kind(f"{name} failed on cuda:{self._index}: {error}")

    def bind(self, command: Command, ordering: Ordering, thread: Any) -> BoundKernel:
        """`thread.stream` is the current stream."""
        (name, function), writes = command.kernel, command.writes

        def launch(*addresses: int) -> None:
            stream = thread.stream
            if ordering.is_active:
                for number, address in enumerate(addresses):
                    ordering.touch(stream, address, number in writes)
            with self.lock, self._driver.context(self._index):
                try:
                    function(stream, *addresses)
                except self._errors as error:
                    raise self._explained(name, error) from None

        return BoundKernel(launch, takes_buffers=False)
