"""A dry run: arrays whose memory is symbolic, and the allocations and launches on them."""

import weakref
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from .._core import storage
from .._core.array import NDArray
from .._ir import dtypes
from .._ir.commands import (
    Aligned,
    Command,
    Commands,
    Computed,
    EnoughMemory,
    HostFunction,
    Setting,
    Slot,
)
from .._ir.instructions import Field, Op
from .._ir.layout import Layout, LazyLayout, ScalarLayout
from .._ir.numbers import words_of
from .._ir.symbols import Graph, Stage, Symbol, UntraceableError, Word, example_of, simplest
from .._planning.call import Call
from .._runtime import pool
from .._runtime.backend import KernelBackend
from .._runtime.buffers import Buffer, Region
from .._runtime.device import Device

# An example address for the blocks of a dry run, as aligned as the pools' and far from any other.
_FIRST_NEW_BLOCK, _BLOCK_DISTANCE = 1 << 60, 1 << 50


class NeedsReadbackError(UntraceableError):
    """The dry run cannot go on without the value that a real run reads back."""


class Boxed(NamedTuple):
    """A stand-in for a Python number that is only fit to be returned."""

    symbol: Symbol


class StandInBuffer(Buffer):
    __slots__ = ("symbol", "is_argument")

    def __init__(self, graph: Graph, symbol: Symbol, start: int, is_argument: bool) -> None:
        self.symbol, self.is_argument = symbol, is_argument
        self._address = graph.pure(Op.NUMBER, symbol, Field.BUFFER_ADDRESS, example=start)  # type: ignore[assignment]
        self.nbytes = graph.pure(Op.NUMBER, symbol, Field.BUFFER_BYTES)  # type: ignore[assignment]


@cache
def _taker(device: Device) -> Callable[[int], Buffer]:
    return partial(pool.Pool.take, device._pool)


def _backend_of(device: Device) -> KernelBackend:
    if not isinstance(device._backend, KernelBackend):
        raise UntraceableError("the backend launches its kernels from Python")
    return device._backend


class DryRun:
    """`readbacks` are the values that the call's scalar readbacks have in the example."""

    def __init__(self, readbacks: Sequence[int]) -> None:
        self.graph = Graph()
        self.launches, self.touches_memory = 0, False
        self._readbacks = list(readbacks)
        self._blocks = 0
        self._taken: list[tuple[weakref.ref[StandInBuffer], Symbol]] = []  # And not yet dropped.
        self._arrays: list[tuple[NDArray, Symbol]] = []  # Those that are objects already.

    def adopt(self, symbol: Symbol, layout: Layout, real: NDArray | None) -> NDArray:
        """A stand-in for an argument, or without `real` for an array that the routine has made."""
        start = self._new_address() if real is None else real._buffer._address
        owner = self.graph.pure(Op.FIELD, symbol, Field.BUFFER)
        buffer = StandInBuffer(self.graph, owner, start, real is not None)
        example = start if real is None else real._address
        address: Word = self.graph.pure(Op.NUMBER, symbol, Field.ADDRESS, example=example)
        array = storage.over(buffer, address, layout, real is None or real._writeable)
        self._arrays.append((array, symbol))
        return array

    def _new_address(self) -> int:
        self._blocks += 1
        return _FIRST_NEW_BLOCK + self._blocks * _BLOCK_DISTANCE

    def _boxed_integer(self, value: Word) -> Word:
        value = simplest(value)
        is_constant = type(value) is int
        return self.graph.constant(_kept(value)) if is_constant else self._box(value)

    def _box(self, value: Symbol) -> Symbol:
        return self.graph.pure(Op.BOX_INTEGER, value)

    def _take(self, device: Device, nbytes: Word, is_optional: bool = False) -> StandInBuffer:
        graph, self.touches_memory = self.graph, True
        if is_optional and graph.is_committed:
            raise UntraceableError("a decision follows a write to an argument")
        self._drop_dead_buffers()
        size = self._boxed_integer(pool.block_size(nbytes))
        allocator = graph.pure(Op.ITEM, graph.constant(device._pool.allocators), size)
        kind = graph.constant(device._pool.buffer_class)
        in_python = 0 if is_optional else graph.constant(_taker(device))
        symbol = graph.effect(Op.TAKE, allocator, self._boxed_integer(nbytes), kind, in_python)
        buffer = StandInBuffer(graph, symbol, self._new_address(), is_argument=False)
        self._taken.append((weakref.ref(buffer), symbol))
        return buffer

    def _drop_dead_buffers(self) -> None:
        """So a routine never holds more memory at once than the Python path does."""
        for reference, symbol in self._taken:
            if reference() is None:
                self.graph.effect(Op.DROP, symbol)
        self._taken = [pair for pair in self._taken if pair[0]() is not None]

    def empty(self, layout: Layout) -> NDArray:
        if type(layout) is ScalarLayout and layout.device.type == "cpu":
            self.touches_memory = True
            operands = self.graph.constant(layout), self._boxed_integer(layout.nbytes)
            return self.adopt(self.graph.effect(Op.ELEMENT, *operands), layout, None)
        buffer = self._take(layout.device, layout.nbytes)
        return storage.over(buffer, buffer._address, layout, True)

    def launch(self, call: Call, operands: Sequence[Any]) -> None:
        for operand in operands:
            if isinstance(operand, NDArray) and type(operand._buffer) is not StandInBuffer:
                raise UntraceableError("an operand is neither an argument nor a result")
        self.launches, self.touches_memory = self.launches + call.launches, True
        self._record(call.layout.device, call.commands, list(operands))

    def _record(self, device: Device, commands: Commands, values: list[Any]) -> None:
        """As `launching.link` writes Python for commands, this adds instructions."""
        if commands.operands is not None:
            values = [_operand(argument, values) for argument in commands.operands]
        if isinstance(commands, Command):
            if isinstance(commands.kernel, HostFunction):
                raise UntraceableError("a command runs in Python")
            operands = [words_of(x) if type(x) is bytes else x for x in values]
            _backend_of(device).record(device, self.graph, commands, operands)
            for number in commands.writes:
                self.graph.is_committed |= getattr(values[number]._buffer, "is_argument", False)
        elif not self._holds(commands.condition, values):
            assert commands.fallback
            self._record(device, commands.fallback(), values)
        else:
            scratch = [self._take(device, *wanted) for wanted in commands.scratch][::-1]
            for step in commands.steps:
                self._record(device, step, values if step.operands is None else values + scratch)

    def _holds(self, condition: Aligned | Setting | EnoughMemory | None, values: list[Any]) -> bool:
        if isinstance(condition, Setting):
            self.graph.require_setting(condition.read, found := condition.read())
            return found == condition.value
        misalignment = 0
        if isinstance(condition, Aligned):
            for value, alignment in zip(values, condition.alignments, strict=False):
                if alignment > 1:
                    misalignment |= value._address & alignment - 1
        return not misalignment  # Optional scratch that is not at hand is a miss.

    def read_back(self, call: Call, array: NDArray) -> Callable[[], Word]:
        if not self._readbacks:
            raise NeedsReadbackError("a value is read back")
        layout, example = call.layout, self._readbacks.pop(0)
        finish = _backend_of(layout.device).record_read_back(
            layout.device, self.graph, layout.nbytes, lambda out: self.launch(call, (out, array))
        )

        def fetch() -> Word:
            symbol = finish()
            symbol.example = example
            if symbol < 0:
                raise UntraceableError("an integer needs more than 64 bits")
            return symbol

        return fetch

    def _bits(self, array: NDArray, example: int | None = None) -> Symbol:
        device, nbytes, self.touches_memory = array.device, array.itemsize, True
        if type(array._buffer) is not StandInBuffer or array.dtype.kind == "c":
            raise UntraceableError("this element cannot be read")
        address = _backend_of(device).record_download(device, self.graph, array._address, nbytes)
        return self.graph.effect(Op.READ, address, nbytes, example=example)

    def _integer(self, array: NDArray, bits: Symbol) -> Word:
        if array.dtype == dtypes.UINT64:
            self.graph.guard(Op.LESS_EQUAL, 0, bits)
        if array.dtype.kind != "i" or array.itemsize == 8:
            return bits
        sign = 1 << 8 * array.itemsize - 1
        return (bits ^ sign) - sign

    def element(self, array: NDArray, kind: type | None) -> Boxed:
        graph, dtype, bits = self.graph, array.dtype, self._bits(array)
        own = {"b": bool, "i": int, "u": int}.get(dtype.kind, float)
        if (kind or own) is bool:
            # A float is false if all but its sign is zero.
            magnitude = bits & (1 << 8 * dtype.itemsize - 1) - 1 if own is float else bits
            return Boxed(graph.pure(Op.BOX_BOOL, magnitude))
        if own is int and kind is float:
            double = graph.pure(Op.INTEGER_TO_DOUBLE, self._integer(array, bits))
        elif own is int:
            return Boxed(self._box(self._integer(array, bits)))
        elif kind is not int and dtype in (dtypes.FLOAT32, dtypes.FLOAT64):
            double = bits if dtype.itemsize == 8 else graph.pure(Op.FLOAT_TO_DOUBLE, bits)
        else:
            raise UntraceableError("this conversion is left to Python")
        return Boxed(graph.pure(Op.BOX_DOUBLE, double))

    def index(self, array: NDArray) -> Word:
        if not getattr(array._buffer, "is_argument", False):
            raise UntraceableError("an index is computed")
        word = np.zeros(1, np.int64)
        target = word.view(np.uint8)[: array.itemsize]
        array.device._backend.download(array.device, target, example_of(array._address))
        return self._integer(array, self._bits(array, int(word[0])))

    def result(self, value: Any) -> Word:
        """The object that the routine returns."""
        graph = self.graph
        if type(value) is Boxed:
            return value.symbol
        if value is None or value is NotImplemented:
            return graph.constant(value)
        if type(value) is Symbol or type(value) is int:
            return self._boxed_integer(value)
        if type(value) is not NDArray or type(buffer := value._buffer) is not StandInBuffer:
            raise UntraceableError(f"the result is a {type(value).__name__}")
        for array, symbol in self._arrays:
            if array is value:
                return symbol
        address: Word = simplest(value._address)
        if type(address) is Symbol and address.op is Op.NUMBER:  # Its object can be shared.
            address = graph.pure(Op.FIELD, *address.operands)
        else:
            address = self._boxed_integer(address)
        writeable = graph.constant(bool(value._writeable))
        base = getattr(value, "_base", None)
        viewed = next((symbol for array, symbol in self._arrays if array is base), 0)
        layout = self._layout(value)
        return graph.effect(Op.ARRAY, buffer.symbol, address, layout, writeable, viewed)

    def _layout(self, array: NDArray) -> Word:
        graph, layout = self.graph, array._layout
        if type(layout) is not LazyLayout:
            return graph.constant(layout)
        kinds = graph.constant(layout.dtype), graph.constant(layout.device)
        words = graph.block([*kinds, *layout.shape, *layout.strides], Stage.BIND)
        return graph.pure(Op.LAYOUT, words, len(layout.shape))


@cache
def _kept(value: int) -> int:
    """Equal routines must hold the very same objects."""
    return value


def _operand(argument: Any, values: list[Any]) -> Any:
    if type(argument) is Computed:
        raise UntraceableError("an operand is computed in Python")
    if type(argument) is not Slot:
        return argument
    value = values[argument.number]
    return Region(value, argument.offset) if hasattr(value, "_buffer") else value
