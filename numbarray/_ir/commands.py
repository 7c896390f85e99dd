"""Launches as data. A backend lowers a plan to commands, and `_runtime/launching.py` runs them.

Commands hold no memory of a call's arrays. They name the call's operands by slot, outputs first, so
the same commands serve every call with the same layouts.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from .plans import Role


class Slot(NamedTuple):
    """An operand of the enclosing list, moved on by `offset` bytes if it is no scalar.

    The numbers from 0 up are the list's operands, and -1, -2 and so on are its scratch.
    """

    number: int
    offset: int = 0


class Computed(NamedTuple):
    """A scalar operand whose bytes follow from an array's address, such as a tensor map."""

    function: Callable[[int], bytes]
    slot: Slot


# Anything but a `Slot` or a `Computed` is a constant: a scalar's bytes or a tuple of its words, a
# position, or a region of memory that the backend keeps for itself.
Argument: TypeAlias = Any


class Scratch(NamedTuple):
    """Memory from the pool, which lives while its list runs."""

    nbytes: int
    is_optional: bool = False  # Whether a list with `EnoughMemory` can do without it.


class HostFunction(NamedTuple):
    """A kernel that runs in Python, and takes each array as its address."""

    function: Callable[..., object]


class Command(NamedTuple):
    """One launch. It may read all of its arrays, and writes those whose numbers are in `writes`."""

    kernel: Any  # One of the backend's specs, or a `HostFunction`.
    roles: tuple[Role, ...]
    writes: tuple[int, ...]
    grid: Any = ()  # How the work is divided: blocks and threads, or tasks for CPU threads.
    constants: Sequence[Any] = ()  # Integers, in nested sequences, that precede the operands.
    operands: tuple[Argument, ...] | None = None  # None means the enclosing list's, in order.


class Aligned(NamedTuple):
    """The condition that each operand's address is a multiple of its entry."""

    alignments: Sequence[int]


class Setting(NamedTuple):
    """The condition that a setting, such as the number of threads, has the value planned for."""

    read: Callable[[], object]
    value: object


class EnoughMemory(NamedTuple):
    """The condition that the pool has room for all optional scratch, that of inner lists too."""


class CommandList(NamedTuple):
    """Steps that run in order if `condition` holds. If not, what `fallback` plans runs instead."""

    steps: tuple["Commands", ...]
    scratch: tuple[Scratch, ...] = ()
    condition: Aligned | Setting | EnoughMemory | None = None
    fallback: Callable[[], "Commands"] | None = None  # Planning may compile, so it is put off.
    operands: tuple[Argument, ...] | None = None  # As in `Command`.


Commands: TypeAlias = Command | CommandList


class Given(NamedTuple):
    """A scalar that each replay of a trace gives anew."""

    number: int


# A command of a trace, with its operands. Here a `Slot` numbers the blocks that a replay is given.
Placed: TypeAlias = tuple[Command, tuple[Argument, ...]]

NOTHING = CommandList(())


def arrays(count: int) -> tuple[Role, ...]:
    """The roles of a command whose operands are all arrays."""
    role: Role = "array"
    return (role,) * count


def slots(count: int) -> tuple[Slot, ...]:
    """The first `count` operands."""
    return tuple(map(Slot, range(count)))


def on(commands: Commands, *operands: Argument) -> Commands:
    """`commands` as a step of another list, which gives it these operands."""
    if commands.operands is None:
        return commands._replace(operands=operands)
    return CommandList((commands,), operands=operands)


def if_aligned(
    commands: Commands, alignments: Sequence[int], fallback: Callable[[], Commands]
) -> Commands:
    if max(alignments, default=1) == 1:
        return commands
    return CommandList((commands,), (), Aligned(alignments), fallback)
