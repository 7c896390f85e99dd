"""A trace's launches as one call of a backend: a CUDA graph, or a native loop on the CPU."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from ..._ir.commands import Computed, Given, Slot
from ..._ir.variables import RunTimeScalar
from ..._runtime.backend import KernelBackend, StreamBackend
from ..._runtime.device import Device
from ..._runtime.pool import Allocator, PooledBuffer
from . import memory
from .launches import Block, Launch
from .staging import staged
from .steps import Unfolding


class Executable:
    """`run` takes the address of each of `blocks`, then the arena's, and the run-time scalars.

    It is None if the backend has to be called from Python.
    """

    def __init__(
        self,
        device: Device,
        launches: Sequence[Launch],
        blocks: Sequence[Block],
        scalars: Mapping[int, int],
    ) -> None:
        """`scalars` has the number of each run-time scalar, by its id."""
        if isinstance(device._backend, StreamBackend):
            launches = staged(launches, set(blocks))
        unfolding, arena = Unfolding(launches), Block(device, 0, is_new=True)
        numbers = {block: number for number, block in enumerate((*blocks, arena))}
        planned = memory.plan(unfolding.steps, set(blocks), arena)
        places = {block: (numbers[host], at) for block, (host, at) in planned.items()}
        places |= {block: (number, 0) for block, number in numbers.items()}

        def placed(operand: Any) -> Any:
            if type(operand) is tuple:
                number, start = places[operand[0]]
                return Slot(number, start + operand[1])
            if type(operand) is RunTimeScalar:
                return Given(scalars[id(operand)]) if id(operand) in scalars else bytes(operand)
            if type(operand) is Computed:
                return Computed(operand.function, placed(operand.slot))
            return operand

        steps = [(command, tuple(map(placed, operands))) for command, operands in unfolding.steps]
        assert isinstance(device._backend, KernelBackend)
        more = {read: read() for read in device._backend.replay_settings(device, steps)}
        self.settings = list((unfolding.settings | more).items())
        self.arena_bytes = arena.nbytes
        self._allocator, self._last_arena = Allocator(device._pool, arena.nbytes), 0
        sizes = [block.nbytes for block in numbers]
        self.run: Callable[[list[int], Sequence[bytes]], None] | None
        self.run = device._backend.executable(device, steps, sizes, len(set(scalars.values())))

    def is_current(self) -> bool:
        for read, value in self.settings:  # noqa: SIM110 (a generator costs as much as a kernel)
            if read() != value:
                return False
        return True

    def take_arena(self) -> PooledBuffer:
        """The last call's block if it is free, so that a graph's nodes can stay as they are."""
        free = self._allocator.free
        with suppress(IndexError, ValueError):
            if free[-1] != self._last_arena:
                free.remove(address := self._last_arena)
                free.append(address)
        arena = self._allocator.take()
        self._last_arena = arena._address
        return arena
