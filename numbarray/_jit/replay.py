"""A trace's launches, and making them again with other arrays."""

from collections.abc import Callable, Sequence
from typing import Any

from .._core import capture as capturing
from .._core.capture import Capture
from .._planning.replay import launches
from .._planning.replay.executable import Executable
from .._planning.replay.launches import Block
from .._runtime.backend import KernelBackend
from .._runtime.buffers import BorrowedBuffer
from .._runtime.kernel_cache import counters
from .._runtime.pool import OutOfMemoryError

MOST_EXECUTABLES = 4  # For as many settings, such as numbers of threads.
LAUNCH_BYTES, CALL_BYTES = 400, 4000  # About what the host keeps for each, and for each kind.


class Replay:
    """`run` takes the address of each of `blocks`, and the bytes of each of `scalars`."""

    def __init__(
        self, capture: Capture, results: Sequence[Block], is_run_time: Callable[[Any], bool]
    ) -> None:
        self._checks, self._check_block = capture.checks, capture.check_block
        checked = [self._check_block] if self._checks and self._check_block else []
        self.launches = launches.live(capture.launches, [*results, *checked])
        self.dropped = len(capture.launches) - len(self.launches)
        used = {x: None for _, operands in self.launches for x in launches.blocks_of(operands)}
        self.kept = {block: buffer for block, buffer in capture.kept.items() if block in used}
        self.blocks = [*(x for x in used if not x.is_new and x not in self.kept), *results]
        self._all_blocks: list[Block] = [*self.blocks, *self.kept, *checked]
        self._kept_addresses = [buffer._address for buffer in self.kept.values()]

        numbers: dict[tuple[int, Any], int] = {}
        self.scalars: list[tuple[Any, Any]] = []  # The origin of each.
        self._scalar_numbers: dict[int, int] = {}  # By the operands' ids.
        for scalar in launches.run_time_scalars(self.launches):
            if is_run_time(source := scalar.origin[0]):
                number = numbers.setdefault((id(source), scalar.origin[1]), len(numbers))
                self.scalars[number:] = self.scalars[number:] or [scalar.origin]
                self._scalar_numbers[id(scalar)] = number

        calls = {call for call, _ in self.launches}
        self.sites = {call: capture.sites[call] for call in calls}
        self.kernels = sum(call.launches for call, _ in self.launches)
        self.nbytes = LAUNCH_BYTES * len(self.launches) + CALL_BYTES * len(calls)
        self.nbytes += 2 * capture.constant_bytes
        devices = {call.layout.device for call in calls}
        self.device = devices.pop() if len(devices) == 1 else None
        self._is_native = bool(self.device and isinstance(self.device._backend, KernelBackend))
        self._executables: list[Executable] = []
        self._is_building = False  # Not a lock: Ctrl-C could strike between `acquire` and `try`.

    def executable(self) -> Executable | None:
        """The one for the present settings, if the backend has any."""
        for executable in self._executables:
            if executable.is_current():
                return executable if executable.run else None
        if not (self._is_native and self.device) or self._is_building:
            return None
        self._is_building = True
        try:
            made = Executable(self.device, self.launches, self._all_blocks, self._scalar_numbers)
            self._executables = [made, *self._executables[: MOST_EXECUTABLES - 1]]
        finally:
            self._is_building = False
        return made if made.run else None

    def direct_run(self) -> Callable[[list[int], Sequence[bytes]], None] | None:
        """The executable's own function, if a call needs nothing else: no arena, check or setting.

        It takes 0 as one more address, and does not count its launches.
        """
        if not self._executables or self._checks or self.kept:
            return None
        executable = self._executables[0]
        return None if executable.settings or executable.arena_bytes else executable.run

    def run(self, addresses: list[int], scalars: Sequence[bytes]) -> None:
        addresses += self._kept_addresses
        if self._checks and (block := self._check_block):
            results = block.device._pool.take(block.nbytes)
            addresses.append(results._address)
        executable: Any = self.executable()
        try:
            arena = executable and executable.arena_bytes and executable.take_arena()
        except OutOfMemoryError:  # Temporaries that are taken one by one may still fit.
            executable = None
        if executable is None:
            self._run_from_python(addresses, scalars)
        else:
            addresses.append(executable.arena_bytes and arena._address)
            executable.run(addresses, scalars)
            counters.launched += self.kernels
        if self._checks and block:
            capturing.verify(self._checks, block.device, results._address)

    def _run_from_python(self, addresses: list[int], scalars: Sequence[bytes]) -> None:
        pairs = zip(self._all_blocks, addresses, strict=True)
        memory = {block: BorrowedBuffer(at, block.nbytes, None, True) for block, at in pairs}
        given = {key: scalars[number] for key, number in self._scalar_numbers.items()}
        launches.run(self.launches, memory, given)
