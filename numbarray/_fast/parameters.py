"""What an entry point's parameters do with numbers."""

from collections.abc import Callable, Collection
from inspect import CO_VARARGS, unwrap
from typing import Any, NamedTuple

MOST_POSITIONS = 32


class Parameters(NamedTuple):
    """A function, and what its parameters do with numbers. See `fast`."""

    function: Callable[..., Any]
    operands: Collection[str]
    extents: Collection[str]

    def name_at(self, position: int) -> str | None:
        code = unwrap(self.function).__code__
        if position < code.co_argcount:
            return code.co_varnames[position]
        is_variadic = code.co_flags & CO_VARARGS
        return code.co_varnames[code.co_argcount + code.co_kwonlyargcount] if is_variadic else None

    @property
    def operand_bits(self) -> int:
        return sum((self.name_at(i) in self.operands) << i for i in range(MOST_POSITIONS))
