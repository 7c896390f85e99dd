"""From plans to commands, and from commands to a function that runs them.

Walking a list of commands would cost as much as a small kernel does. So `link` writes it out once
as straight-line Python. That text holds only numbered names, and many lists share one compile.
"""

import struct
from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial
from typing import Any, TypeAlias

from .._ir.commands import (
    Aligned,
    Argument,
    Command,
    CommandList,
    Commands,
    Computed,
    EnoughMemory,
    HostFunction,
    Scratch,
    Setting,
    Slot,
)
from .._ir.primitives import PRIMITIVES
from .backend import BoundKernel, KernelBackend, Launch
from .buffers import ArrayOperand, BorrowedBuffer, Buffer, moved
from .device import Device
from .pool import Allocator, OutOfMemoryError

# Takes each operand, outputs first: an `ArrayOperand`, a scalar's bytes or a position.
Linked: TypeAlias = Callable[..., object]
# In generated text, a variable that holds an operand, and the sum of its offsets as " + c1 + c2".
_Value: TypeAlias = tuple[str, str]


class _NoScratchError(Exception):
    """The pool has no room for optional scratch."""


def lower(device: Device, primitive: str, plan: Any, **options: Any) -> Commands:
    """The commands for a plan. An outside backend's launch function is one command."""
    backend = device._backend
    if isinstance(backend, KernelBackend):
        return backend.lower(device, primitive, plan, **options)
    roles, outputs = PRIMITIVES[primitive]
    launch = getattr(backend, primitive)(device, plan)
    return Command(HostFunction(launch), roles(plan), tuple(range(outputs(plan))))


def link(device: Device, commands: Commands, count: int) -> Linked:
    """A function of `count` operands that runs the commands on the current stream."""
    writer, names = _Writer(device), [f"x{number}" for number in range(count)]
    writer.write(commands, [(name, "") for name in names], "")
    return _compiled(", ".join(names), len(writer.constants), tuple(writer.lines))(
        *writer.constants
    )


def read_back(
    device: Device, nbytes: int, write: Callable[[ArrayOperand], object]
) -> Callable[[], int]:
    """Have `write` store one unsigned integer, and return a function that waits for it."""
    backend = device._backend
    if isinstance(backend, KernelBackend):
        return backend.read_back(device, nbytes, write)
    return backend.ask(device, nbytes, lambda at: write(BorrowedBuffer(at, nbytes, None, True)))


@lru_cache(1024)
def _compiled(parameters: str, constants: int, lines: tuple[str, ...]) -> Callable[..., Linked]:
    header = f"def bind({', '.join(f'c{number}' for number in range(constants))}):"
    body = [f"def launch({parameters}):", *(f"    {x}" for x in lines or ["pass"]), "return launch"]
    # The module's name tells warnings that these frames are not the user's.
    scope: dict[str, Any] = {"__name__": __name__, "moved": moved}
    exec(compile("\n    ".join([header, *body]), "<numbarray>", "exec"), scope)
    return scope["bind"]


class _Writer:
    def __init__(self, device: Device) -> None:
        self._device = device
        self.lines: list[str] = []
        self.constants: list[Any] = []

    def _constant(self, value: Any) -> str:
        self.constants.append(value)
        return f"c{len(self.constants) - 1}"

    def _value(self, argument: Argument, values: Sequence[_Value]) -> _Value:
        if type(argument) is Slot:
            name, offsets = values[argument.number]
            if argument.offset:
                offsets += f" + {self._constant(argument.offset)}"
            return name, offsets
        if type(argument) is Computed:
            name, offsets = self._value(argument.slot, values)
            return f"{self._constant(argument.function)}({name}._address{offsets})", ""
        if type(argument) is tuple:
            argument = struct.pack(f"{len(argument)}q", *argument)
        return self._constant(argument), ""

    def write(self, commands: Commands, values: list[_Value], indent: str) -> None:
        if commands.operands is not None:
            values = [self._value(argument, values) for argument in commands.operands]
        if isinstance(commands, Command):
            self.lines.append(indent + self._launch(commands, values))
        elif commands.condition is None:
            self._write_steps(commands, values, indent)
        else:
            self._write_choice(commands, values, indent)

    def _launch(self, command: Command, values: Sequence[_Value]) -> str:
        backend = self._device._backend
        if isinstance(command.kernel, HostFunction):
            function, takes_buffers = BoundKernel(command.kernel.function, takes_buffers=False)
        else:
            assert isinstance(backend, KernelBackend)
            function, takes_buffers = backend.bind(self._device, command)
        arguments = []
        if isinstance(function, partial) and not function.keywords:  # This saves a call.
            arguments = [*map(self._constant, function.args)]
            function = function.func
        for role, (name, offsets) in zip(command.roles, values, strict=True):
            if role != "array":
                arguments.append(name + offsets)
            elif takes_buffers:
                buffer = f"(buffer := {name}._buffer).nbytes, (start := buffer._address)"
                arguments.append(f"{buffer}, {name}._address - start{offsets}")
            else:
                arguments.append(f"{name}._address{offsets}")
        return f"{self._constant(function)}({', '.join(arguments)})"

    def _write_steps(self, commands: CommandList, values: list[_Value], indent: str) -> None:
        takers = [self._constant(_taker(self._device, scratch)) for scratch in commands.scratch]
        self.lines += [f"{indent}scratch_{take} = {take}()" for take in takers]
        scratch = [(f"scratch_{take}", "") for take in reversed(takers)]
        for step in commands.steps:
            self.write(step, values if step.operands is None else values + scratch, indent)
        if scratch:  # Later steps may then use the same blocks.
            self.lines.append(f"{indent}buffer = {' = '.join(name for name, _ in scratch)} = None")

    def _write_choice(self, commands: CommandList, values: list[_Value], indent: str) -> None:
        device, condition, count = self._device, commands.condition, len(values)
        assert commands.fallback
        other = cache(partial(_link_planned, device, commands.fallback, count))
        operands = ", ".join(f"moved({x}, 0{offsets})" if offsets else x for x, offsets in values)
        if isinstance(condition, EnoughMemory):
            preferred = link(device, CommandList(commands.steps, commands.scratch), count)
            either = partial(_unless_memory_is_short, preferred, other)
            self.lines.append(f"{indent}{self._constant(either)}({operands})")
            return
        self.lines += [
            f"{indent}if {self._violation(condition, values)}:",
            f"{indent}    {self._constant(other)}()({operands})",
            f"{indent}else:",
        ]
        self._write_steps(commands, values, indent + "    ")

    def _violation(self, condition: Aligned | Setting | None, values: Sequence[_Value]) -> str:
        if isinstance(condition, Setting):
            return f"{self._constant(condition.read)}() != {self._constant(condition.value)}"
        assert condition
        return " or ".join(
            f"{name}._address{offsets} & {alignment - 1}"
            for (name, offsets), alignment in zip(values, condition.alignments, strict=False)
            if alignment > 1
        )


def _link_planned(device: Device, plan: Callable[[], Commands], count: int) -> Linked:
    return link(device, plan(), count)


def _unless_memory_is_short(preferred: Linked, other: Callable[[], Linked], *operands: Any) -> None:
    try:
        preferred(*operands)
        return
    except _NoScratchError:
        pass  # The scratch that it did get is freed with the exception.
    other()(*operands)


def _taker(device: Device, scratch: Scratch) -> Callable[[], Buffer]:
    allocator = Allocator(device._pool, scratch.nbytes)
    if not scratch.is_optional:
        return allocator.take
    pool = device._pool.start()

    def take() -> Buffer:
        # Asking in vain would empty the cache and collect garbage, on every call.
        if pool.allocated + allocator.block_size > pool.limit:
            raise _NoScratchError
        try:
            return allocator.take()
        except OutOfMemoryError:
            raise _NoScratchError from None

    return take


def _address_launcher(primitive: str) -> Any:
    def prepare(self: KernelBackend, device: Device, plan: Any) -> Launch:
        roles = PRIMITIVES[primitive].roles(plan)
        linked = link(device, self.lower(device, primitive, plan), len(roles))

        def launch(*arguments: Any) -> None:
            pairs = zip(roles, arguments, strict=True)
            linked(*(self.operand_at(device, x) if role == "array" else x for role, x in pairs))

        return launch

    return prepare


class LinkingBackend(KernelBackend):
    """`Backend`'s launch functions in terms of commands, for outside backends that delegate."""

    elementwise, copy, rows = map(_address_launcher, ("elementwise", "copy", "rows"))
    reduce, matmul, scan = map(_address_launcher, ("reduce", "matmul", "scan"))
    gather, scatter, nonzero = map(_address_launcher, ("gather", "scatter", "nonzero"))
    sort, search = map(_address_launcher, ("sort", "search"))

    def ask(self, device: Device, nbytes: int, write: Launch) -> Callable[[], int]:
        return self.read_back(device, nbytes, lambda operand: write(operand._address))
