"""Array code that a replay of `jit` runs in Python, since its launches depend on values."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

from .._core import capture, execute, storage
from .._core.array import NDArray
from .._ir.commands import Command, HostFunction, arrays
from .._ir.layout import MEMO_SIZE, Layout
from .._planning.call import Call
from .._runtime.launching import lower


def run_each_time(function: Callable[..., None], *operands: NDArray) -> None:
    """Call `function(*operands)`, which may read their values and write to any of them.

    It must make no new array, which a trace might put off. There are two operands or more.
    """
    if capture.is_on():
        execute.run(_call(function, *(x._layout for x in operands)), (), operands)
    else:
        function(*operands)


@lru_cache(MEMO_SIZE)
def _call(function: Callable[..., None], *layouts: Layout) -> Call:
    device, count = layouts[0].device, len(layouts)
    backend: Any = device._backend

    def at_addresses(*addresses: int) -> None:
        operands = (
            storage.over(backend.operand_at(device, at)._buffer, at, layout, True)
            for at, layout in zip(addresses, layouts, strict=True)
        )
        capture.run_suspended(lambda: function(*operands))

    command = Command(HostFunction(at_addresses), arrays(count), tuple(range(count)))
    commands = partial(lower, device, "callback", command)
    return Call(layouts, (lambda: command) if device.type == "cpu" else commands, [])
