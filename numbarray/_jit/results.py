"""Writing the part of an entry that makes a call's results."""

import dataclasses
import enum
from types import EllipsisType, NoneType, SimpleNamespace
from typing import Any

import numpy as np

from .._core import storage
from .._core.array import NDArray
from .._core.capture import Capture, CapturedBlock
from .._ir.dtypes import UINT8
from .._ir.layout import dense
from .._ir.variables import Variable
from .._runtime.buffers import NO_BUFFER
from .allocating import empty_like
from .composite import Composite
from .watch import Place, Watch
from .writer import Writer

_IMMUTABLE = NoneType, EllipsisType, int, float, complex, str, bytes, np.generic, np.dtype, range
_MOST_DEPTH = 64


class ResultError(Exception):
    """A result cannot be made again. The argument says what it is."""


def _instance(kind: Any, fields: dict[str, Any]) -> Any:
    made = kind.__new__(kind)
    for name, value in fields.items():
        object.__setattr__(made, name, value)
    return made


def _fields_of(value: Any) -> dict[str, Any] | None:
    if type(value) is SimpleNamespace or isinstance(value, Composite):
        return dict(vars(value))
    if not dataclasses.is_dataclass(value):
        return None
    fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return fields | getattr(value, "__dict__", {})


def without_variables(value: Any, depth: int = 0) -> Any:
    """The traced call's own result, with a float for each of its stand-ins."""
    if type(value) is Variable:
        return value.value
    if depth > _MOST_DEPTH:
        return value
    if isinstance(value, tuple):
        items = [without_variables(item, depth + 1) for item in value]
        is_same = all(new is old for new, old in zip(items, value, strict=True))
        return value if is_same else tuple.__new__(type(value), items)
    is_container = isinstance(value, (list, dict))
    fields: Any = (
        (dict(enumerate(value)) if isinstance(value, list) else value) if is_container else None
    )
    for key, item in list((fields or _fields_of(value) or {}).items()):
        if (new := without_variables(item, depth + 1)) is not item:
            (type(value).__setitem__ if is_container else object.__setattr__)(value, key, new)
    return value


class Results:
    """`lines` make the results, once each of `blocks` has a buffer."""

    def __init__(
        self,
        writer: Writer,
        watch: Watch,
        capture: Capture,
        regions: dict[CapturedBlock, list[Place]],
        value: Any,
    ) -> None:
        self._writer, self._capture, self._regions = writer, capture, regions
        self.blocks: dict[CapturedBlock, str] = {}  # Each with the name of its bytes.
        self.variables: list[Variable] = []
        self.lines: list[str] = []
        # What the call was given comes back as the same object.
        self._names = {
            id(place.value): name
            for place, name in writer.names.items()
            if place.kind != "alias" and place not in (watch.arguments, watch.options)
            if not isinstance(place.value, tuple)
        }
        self.lines.append(f"return {self._text(value, 0)}")

    def _text(self, value: Any, depth: int) -> str:
        if type(value) is Variable:
            self.variables.append(value)
            return f"number{value.number}"
        if isinstance(value, (*_IMMUTABLE, enum.Enum, type)):
            return self._writer.constant(value)
        if id(value) not in self._names:
            if depth > _MOST_DEPTH:
                raise ResultError("containers that are nested too deeply")
            text = self._array(value) if type(value) is NDArray else self._container(value, depth)
            self._names[id(value)] = name = f"result{len(self.lines)}"
            self.lines.append(f"{name} = {text}")
        return self._names[id(value)]

    def _container(self, value: Any, depth: int) -> str:
        constant, kind = self._writer.constant, type(value)
        if kind in (tuple, list) or (isinstance(value, tuple) and hasattr(kind, "_make")):
            items = "".join([f"{self._text(item, depth + 1)}, " for item in value])
            made = f"[{items}]" if kind is list else f"({items})"
            return made if kind in (tuple, list) else f"{constant(kind._make)}({made})"
        if (fields := value if kind is dict else _fields_of(value)) is None:
            raise ResultError(f"a {kind.__name__}")
        pairs = [
            f"{self._text(k, depth + 1)}: {self._text(v, depth + 1)}" for k, v in fields.items()
        ]
        made = f"{{{', '.join(pairs)}}}"
        return made if kind is dict else f"{constant(_instance)}({constant(kind)}, {made})"

    def _array(self, array: NDArray) -> str:
        writer, name = self._writer, f"array{len(self.lines)}"
        block, offset = self._capture.place_of(array.device, array)
        writeable = str(bool(array._writeable))
        if block.is_new:
            is_first = block not in self.blocks
            whole = self.blocks.setdefault(block, f"bytes{len(self.blocks)}")
            if is_first and not offset and array._writeable:
                self.lines.append(f"{whole}._layout = {writer.constant(array._layout)}")
                return whole
            buffer, address = f"{whole}._buffer", f"{whole}._address + {offset}"
        elif block in self._regions:
            base = self._base_of(array, block)
            buffer, distance = f"{writer.names[base]}._buffer", array._address - base.value._address
            address = f"{writer.names[base]}._address + {distance}"
            writer.miss_if(f"{'not ' * base.value._writeable}{writer.names[base]}._writeable")
        elif block.is_hosts:
            raise ResultError("an array over NumPy's memory")
        else:
            buffer, address = writer.constant(array._buffer), str(array._address)
        self.lines += [
            f"{name} = {writer.constant(object.__new__)}({writer.constant(NDArray)})",
            f"{name}._buffer, {name}._address = {buffer}, {address}",
            f"{name}._layout, {name}._writeable = {writer.constant(array._layout)}, {writeable}",
        ]
        return name

    def _base_of(self, view: NDArray, block: CapturedBlock) -> Place:
        for place in self._regions[block]:
            base, distance = place.value, view._address - place.value._address
            low, high = distance + view._layout.low, distance + view._layout.high
            if base._layout.low <= low and high <= base._layout.high:
                return place
        raise ResultError("a view that reaches beyond its array")

    def allocations(self) -> list[str]:
        constant, lines = self._writer.constant, []
        for block, name in self.blocks.items():
            template = storage.over(
                NO_BUFFER, 0, dense((block.nbytes,), UINT8, block.device), False
            )
            lines.append(f"{name} = {constant(empty_like)}({constant(template)})")
        return lines
