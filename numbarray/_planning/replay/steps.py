"""Unfolding launches into single commands, with each of their conditions decided."""

import struct
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any, TypeAlias

from ..._ir.commands import Aligned, Command, Commands, Computed, Setting, Slot
from ..._ir.layout import MEMO_SIZE
from ..._runtime import compile_workers
from ..._runtime.backend import KernelBackend
from ..._runtime.device import Device
from .launches import Block, Launch

# A command and its operands, as a launch has them. That of a `Computed` is an array's tuple too.
Step: TypeAlias = tuple[Command, list[Any]]


class Unfolding:
    """The commands of some launches, which hold while each of `settings` keeps its value."""

    def __init__(self, launches: Iterable[Launch] = ()) -> None:
        self.steps: list[Step] = []
        self.settings: dict[Callable[[], object], object] = {}
        for call, operands in launches:
            self.add(call.layout.device, call.commands, list(operands))

    def add(self, device: Device, commands: Commands, values: list[Any]) -> None:
        if commands.operands is not None:
            values = [_operand(argument, values) for argument in commands.operands]
        if isinstance(commands, Command):
            self.steps.append((commands, values))
        elif commands.condition is None or self._holds(commands.condition, values):
            scratch = [(Block(device, x.nbytes, True), 0) for x in reversed(commands.scratch)]
            for step in commands.steps:
                self.add(device, step, values if step.operands is None else values + scratch)
        else:
            self.add(device, _planned(commands.fallback), values)

    def _holds(self, condition: Any, values: list[Any]) -> bool:
        if isinstance(condition, Setting):
            return self.settings.setdefault(condition.read, condition.read()) == condition.value
        if isinstance(condition, Aligned):
            for value, alignment in zip(values, condition.alignments, strict=False):
                if alignment > 1 and (value[0].misalignment + value[1]) % alignment:
                    return False
        return True  # If memory is short, the launches are run from Python instead.


@lru_cache(MEMO_SIZE)
def _planned(fallback: Callable[[], Commands]) -> Commands:
    return fallback()


def _operand(argument: Any, values: list[Any]) -> Any:
    if type(argument) is Slot:
        value = values[argument.number]
        if not argument.offset:
            return value
        return (
            (value[0], value[1] + argument.offset) if type(value) is tuple else value + argument[1]
        )
    if type(argument) is Computed:
        return Computed(argument.function, _operand(argument.slot, values))
    return struct.pack(f"{len(argument)}q", *argument) if type(argument) is tuple else argument


def compile_ahead(launches: Iterable[Launch]) -> None:
    """Compile the kernels of some launches side by side."""
    jobs: dict[str, Callable[[], bytes]] = {}
    seen: set[Any] = set()
    for call, operands in dict(launches).items():
        device = call.layout.device
        if not call.has_run and isinstance(device._backend, KernelBackend):
            for command, _ in Unfolding([(call, operands)]).steps:
                jobs |= device._backend.compile_jobs(device, command, seen)
    compile_workers.compile_all(jobs)
