"""A trace's commands as a program for the native loop, which does what `_tasks.launcher` does."""

import struct
from array import array
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from .._ir.commands import Command, Given, HostFunction, Placed, Slot
from .._ir.numbers import words_of
from .._runtime.threads import get_num_threads
from . import _thread_pool
from ._kernels.specs import ReplaySpec, ShareSpec, WalkSpec
from ._loader import bound_kernel, kernel_address
from ._walk import single_tile

# A call's words are these three, the address of each block, then of each workspace, and last the
# run-time scalars. A negative base stands for the address of the words themselves.
ZERO, PROGRAM, THREAD_POOL, FIRST_BLOCK = range(4)
SCALAR_BYTES = 16


class NativeLoop:
    def __init__(self, steps: Sequence[Placed], blocks: int, scalars: int) -> None:
        self._words = array("q", bytes(8 * len(steps)))
        self._constants: dict[bytes, int] = {}
        self._tables: dict[int, tuple[int, list[int]]] = {}  # By their commands' ids.
        self._most_threads = 1
        # These belong to the calling thread, so their addresses are read at each call.
        regions = (x for _, operands in steps for x in operands if getattr(x, "_address", 0))
        self._workspaces = list(dict.fromkeys(regions))
        self._first_workspace = FIRST_BLOCK + blocks
        self._first_scalar = self._first_workspace + len(self._workspaces)
        form = f"{self._first_scalar}q" + f"{SCALAR_BYTES}s" * scalars
        self._pack = struct.Struct(form).pack
        # Brief jobs are worth sharing only if one keeps the workers awake for the next.
        self._shares_all = sum(bool(x.grid) and x.grid.most_threads > 1 for x, _ in steps) > 1

        run, start = bound_kernel(ReplaySpec(), (), release_gil=True), 0
        self._segments: list[Callable[[bytes], object]] = []
        records: dict[tuple[Any, ...], int] = {}
        for number, (command, operands) in enumerate(steps):
            if isinstance(command.kernel, HostFunction):
                function = partial(_call_host, command.kernel.function, operands)
                self._segments += partial(run, start, number), function
                start = number + 1
                continue
            if (key := (id(command), operands)) not in records:
                records[key] = self._add_record(command, operands)
            self._words[number] = records[key]
        self._segments.append(partial(run, start, len(steps)))
        self._program = self._words.buffer_info()[0]
        self._constants, self._tables = {}, {}

    def runner(self) -> Callable[[list[int], Sequence[bytes]], Any]:
        """`run`, or for the plainest programs a function that is twice as cheap."""
        if self._most_threads > 1 or self._workspaces or len(self._segments) > 1:
            return self.run
        (loop,), pack, program = self._segments, self._pack, self._program

        def run(addresses: list[int], scalars: Sequence[bytes], _: object = self._words) -> None:
            """The default keeps the program alive."""
            loop(pack(0, program, 0, *addresses, *scalars))

        return run

    def run(self, addresses: list[int], scalars: Sequence[bytes]) -> None:
        threads = 0
        if self._most_threads > 1:
            threads = _thread_pool.started(self._most_threads)
        if self._workspaces:
            addresses = addresses + [workspace._address for workspace in self._workspaces]
        words = self._pack(0, self._program, threads, *addresses, *scalars)
        for segment in self._segments:
            segment(words)

    def _add(self, words: Sequence[int]) -> int:
        self._words.extend(words)
        return 8 * (len(self._words) - len(words))

    def _pair(self, operand: Any) -> tuple[int, int]:
        if type(operand) is Slot:
            return FIRST_BLOCK + operand.number, operand.offset
        if type(operand) is Given:
            return -1, 8 * self._first_scalar + SCALAR_BYTES * operand.number
        if isinstance(operand, bytes):
            if operand not in self._constants:
                self._constants[operand] = self._add(words_of(operand))
            return PROGRAM, self._constants[operand]
        if isinstance(operand, int) or not operand._address:
            return ZERO, operand if isinstance(operand, int) else 0
        return self._first_workspace + self._workspaces.index(operand), 0

    def _add_record(self, command: Command, operands: tuple[Any, ...]) -> int:
        stop, releases_gil, most_threads, wakes_threads, start = command.grid
        if id(command) not in self._tables:
            constants = [kernel_address(command.kernel), releases_gil, *map(int, command.constants)]
            self._tables[id(command)] = self._add(constants), constants
        table, (walker, _, *constants) = self._tables[id(command)]
        pairs = [word for operand in operands for word in self._pair(operand)]
        threads = min(most_threads, stop, _thread_pool.MOST_THREADS)
        if threads > 1 and (wakes_threads or self._shares_all) and get_num_threads() > 1:
            threads = min(threads, get_num_threads())
            self._most_threads = max(self._most_threads, threads)
            header = kernel_address(ShareSpec()), stop, threads
            pairs = [ZERO, 0, THREAD_POOL, 0, ZERO, len(operands), PROGRAM, table, *pairs]
        elif stop == 1 and command.kernel == _PLAIN_WALK:  # One tile needs no walker.
            kernel, strides, rows, columns = single_tile(constants)
            header = kernel, rows, columns
            pairs += [word for stride in strides for word in (ZERO, stride)]
        else:
            header = walker, start, stop
            pairs = [PROGRAM, table + 16, *pairs, ZERO, 0]
        return self._add([*header, len(pairs) // 2, *pairs]) // 8


_PLAIN_WALK = WalkSpec(False)


def _call_host(function: Callable[..., object], operands: tuple[Any, ...], words: bytes) -> None:
    bases = memoryview(words).cast("q")
    function(*[bases[FIRST_BLOCK + x[0]] + x[1] if type(x) is Slot else x for x in operands])
