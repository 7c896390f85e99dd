"""Stand-ins for a call's arguments, in the order in which `_engine/keys.py` reads the real ones."""

from types import EllipsisType, NoneType
from typing import Any

import numpy as np

from .._core.array import NDArray
from .._ir import dtypes
from .._ir.layout import LazyLayout
from .._ir.numbers import Number, double_bits, pinned
from .._ir.symbols import Stage, Symbol, UntraceableError
from .._runtime.device import Device
from ._engine.structures import FIRST_BOUND_INPUT, FIRST_INPUT, Kind
from .stand_ins import DryRun

_CONSTANTS = (NoneType, EllipsisType, bool, np.bool_, type, Device, np.ufunc)
# The types that an argument may have, besides arrays, slices, and tuples and lists of all these.
KINDS: dict[type, Kind] = {
    **dict.fromkeys((*_CONSTANTS, *map(type, dtypes.SUPPORTED)), Kind.CONSTANT),
    **dict.fromkeys((int, *(x.type for x in dtypes.SUPPORTED if x.kind in "iu")), Kind.INTEGER),
    **dict.fromkeys((float, np.float32, np.float64), Kind.REAL),
    **dict.fromkeys((complex, np.complex128), Kind.COMPLEX),
    str: Kind.STRING,
}


class Arguments:
    def __init__(self, dry_run: DryRun) -> None:
        self._dry_run, self._graph = dry_run, dry_run.graph
        self.inputs: list[tuple[Symbol, int]] = []  # Each with its register.
        self._next = {Stage.CALL: FIRST_INPUT, Stage.BIND: FIRST_BOUND_INPUT}

    def _input(self, stage: Stage, example: int | None) -> Symbol:
        symbol = Symbol(self._graph, None, (), stage, example)
        self.inputs.append((symbol, self._next[stage]))
        self._next[stage] += 1
        return symbol

    def stand_in(self, value: Any, stage: Stage, is_pinned: bool) -> Any:
        """`stage` is that of its integers. If `is_pinned`, numbers stay as they are."""
        if type(value) is tuple or type(value) is list:
            return type(value)([self._item(item, stage, is_pinned) for item in value])
        return self._item(value, stage, is_pinned)

    def _item(self, value: Any, stage: Stage, is_pinned: bool) -> Any:
        if type(value) is slice:
            parts = value.start, value.stop, value.step
            return slice(*[self._atom(part, Stage.BIND) for part in parts])
        found = self._atom(value, stage)
        return pinned(found) if is_pinned else found

    def _atom(self, value: Any, stage: Stage) -> Any:
        if type(value) is NDArray:
            return self._array(value)
        kind = KINDS.get(type(value))
        if kind is Kind.STRING:
            return value
        if kind is Kind.CONSTANT:
            self._graph.constant(value)  # Its address is in the key, so it must live on.
            return value
        if kind is Kind.INTEGER:
            symbol = self._input(stage, int(value))
            return symbol if type(value) is int else Number(value, (symbol,), is_integer=True)
        if kind is None:
            raise UntraceableError("an argument has changed")
        parts = [value] if kind is Kind.REAL else [value.real, value.imag]
        symbols = tuple([self._input(Stage.CALL, double_bits(float(part))) for part in parts])
        return Number(value, symbols, is_integer=False)

    def _array(self, array: NDArray) -> NDArray:
        layout = array._layout
        self._graph.objects += layout.dtype, layout.device
        if layout.shape:
            shape: Any = tuple([self._input(Stage.BIND, x) for x in layout.shape])
            strides: Any = tuple([self._input(Stage.BIND, x) for x in layout.strides])
            layout = LazyLayout(shape, strides, layout.dtype, layout.device)
        return self._dry_run.adopt(self._input(Stage.CALL, None), layout, array)
