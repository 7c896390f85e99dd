"""Numbers as the words that a kernel is given, and the stand-in for a scalar operand."""

import struct
from typing import Any, NoReturn

from .dtypes import DType, is_half
from .instructions import Op
from .symbols import Symbol, UntraceableError, Word
from .variables import Variable

LARGEST_EXACT = 2**53  # Of the integers that a double holds.


def words_of(data: bytes) -> tuple[int, ...]:
    count = -(-len(data) // 8)
    return struct.unpack(f"{count}q", data.ljust(8 * count, b"\0"))


def double_bits(value: Any) -> Word:
    """The bits of a float, or of an integer as a float."""
    if type(value) is Symbol:
        return value.graph.pure(Op.INTEGER_TO_DOUBLE, value)
    return words_of(struct.pack("d", value))[0]


def double_operand(value: Any) -> bytes | tuple[Word]:
    """A number as a command's float64 operand."""
    return (double_bits(value),) if type(value) is Symbol else struct.pack("d", value)


def as_float(value: Any) -> Any:
    """`float`, except that a symbol stays one, for `double_bits` to convert."""
    return value if type(value) is Symbol else float(value)


class Number:
    """Stands for any scalar but a Python int: one integer, or the bits of one or two doubles."""

    __slots__ = ("example", "parts", "is_integer")

    def __init__(self, example: Any, parts: tuple[Symbol, ...], is_integer: bool) -> None:
        self.example, self.parts, self.is_integer = example, parts, is_integer

    __class__ = property(lambda self: type(self.example))
    dtype = property(lambda self: self.example.dtype)
    ndim = property(lambda self: self.example.ndim)
    __hash__ = None  # type: ignore[assignment]

    def pinned(self) -> Any:
        """The example, for code that needs the value itself."""
        for part in self.parts:
            int(part)
        return self.example

    def __eq__(self, other: object) -> bool:
        if self.is_integer:
            return self.parts[0] == other
        if len(self.parts) == 1 and isinstance(other, (int, float)) and 0 < abs(other) < 2**31:
            return self.parts[0] == double_bits(other)
        return self.pinned() == other

    def __bool__(self) -> bool:
        return bool(self.pinned())

    def __float__(self) -> float:
        return float(self.pinned())

    def __lt__(self, other: Any) -> bool:
        return (self.parts[0] if self.is_integer else self.pinned()) < other

    def __array__(self, *arguments: Any, **options: Any) -> NoReturn:
        raise UntraceableError("a scalar becomes a NumPy array")

    def _as_symbol(self) -> Symbol:
        if not self.is_integer:
            raise UntraceableError("a float is used as an integer")
        return self.parts[0]


STAND_INS = frozenset([Symbol, Number, Variable])


def pinned(value: Any) -> Any:
    """The number that a stand-in has in the example. Anything else is left as it is."""
    if type(value) is Number or type(value) is Variable:
        return value.pinned()
    return int(value) if type(value) is Symbol else value


def converted_words(value: Any, dtype: DType) -> tuple[Word, ...] | None:
    """A stand-in as an element of `dtype`. None means that NumPy has to convert its value."""
    is_integer = type(value) is Symbol or value.is_integer
    parts: list[Word] = [value] if type(value) is Symbol else [*value.parts]
    graph = parts[0].graph
    if dtype.kind in "iu" and is_integer:
        bits = 8 * dtype.itemsize
        low = -(2 ** (bits - 1)) if dtype.kind == "i" else 0
        return (parts[0],) if low <= parts[0] < low + 2**bits else None
    if dtype.kind not in "fc" or is_half(dtype) or (len(parts) == 2 and dtype.kind == "f"):
        return None
    is_single = dtype.itemsize == (8 if dtype.kind == "c" else 4)
    if is_integer:
        if is_single and not -LARGEST_EXACT <= parts[0] <= LARGEST_EXACT:  # It would round twice.
            return None
        parts = [graph.pure(Op.INTEGER_TO_DOUBLE, parts[0])]
    if is_single:
        parts = [graph.pure(Op.DOUBLE_TO_FLOAT, part) for part in parts]
    if dtype.kind == "f":
        return (parts[0],)
    real, imaginary = [*parts, 0][:2]
    return (graph.pure(Op.PAIR, real, imaginary),) if is_single else (real, imaginary)
