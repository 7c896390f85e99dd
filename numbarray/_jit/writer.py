"""Writing a trace's entry: straight-line Python that checks a call, and then serves it.

Walking the watch's places at each call would take several times as long as a small kernel.
"""

from collections.abc import Callable, Container
from typing import Any, TypeAlias

import numpy as np

from .._core.trace import traces
from .._ir.layout import Layout, ScalarLayout
from .._ir.variables import FLOAT_TYPES
from .watch import ARRAY_TYPES, ATTRIBUTE, GLOBAL, MISSING, ROOT, Place, Watch, contents_of

MISS = object()  # What an entry returns for a call that it does not serve.
Entry: TypeAlias = Callable[[tuple[Any, ...], dict[str, Any]], Any]


def is_same_layout(found: Layout, expected: Layout) -> bool:
    return (
        found.shape == expected.shape
        and found.strides == expected.strides
        and found.dtype == expected.dtype
        and found.device is expected.device
        and (type(found) is ScalarLayout) == (type(expected) is ScalarLayout)
    )


def _bits(number: Any) -> bytes:
    return np.asarray(number).tobytes()


class Writer:
    """`check` adds to the part that may give `MISS`, and `do` to the part that serves the call."""

    def __init__(self) -> None:
        self._checks: list[str] = []
        self._body: list[str] = []
        self.names: dict[Place, str] = {}
        self._scope: dict[str, Any] = {
            # The module's name tells warnings that this frame is not the user's.
            **{"__name__": __name__, "MISS": MISS, "MISSING": MISSING, "traces": traces},
            **{"ARRAY_TYPES": ARRAY_TYPES, "is_same_layout": is_same_layout},
            **{"contents_of": contents_of, "bits": _bits},
        }

    def constant(self, value: Any) -> str:
        self._scope[name := f"c{len(self._scope)}"] = value
        return name

    def check(self, line: str) -> None:
        self._checks.append(line)

    def miss_if(self, condition: str) -> None:
        self._checks.append(f"if {condition}: return MISS")

    def do(self, line: str) -> None:
        self._body.append(line)

    def finish(self) -> Entry:
        # Whatever a check raises, the call is unlike the traced one.
        lines = [
            "try:",
            *(f"    {x}" for x in self._checks),
            "except Exception:",
            "    return MISS",
        ]
        text = "\n    ".join(["def entry(arguments, options):", *lines, *self._body])
        exec(compile(text, "<numbarray>", "exec"), self._scope)
        return self._scope.pop("entry")  # Or it would be in a cycle with its globals.

    def check_places(
        self, watch: Watch, run_time: Container[Any] = (), ignored: Container[Any] = ()
    ) -> None:
        """Floats whose paths are in `run_time` may have any value, and those `ignored` anything."""
        for place in watch.places:
            if place.path in ignored or (place.parent and place.parent not in self.names):
                continue
            name = self.names[place] = f"v{len(self.names)}"
            self.check(f"{name} = {self._getter(place)}")
            if place.path in run_time:
                self.miss_if(f"type({name}) is not {self.constant(type(place.value))}")
            elif place.template != ROOT and (condition := self._mismatch(place, name)):
                self.miss_if(condition)

    def _getter(self, place: Place) -> str:
        parent, key = self.names[place.parent] if place.parent else "", place.key
        if place.template == GLOBAL:
            return f"{self.constant(key[0])}.get({self.constant(key[1])}, MISSING)"
        if place.template == ATTRIBUTE and key.isidentifier() and key.isascii() and "_" in key[:1]:
            return f"{parent}.{key}"
        return place.template.format(parent, key if type(key) is int else self.constant(key))

    def _mismatch(self, place: Place, name: str) -> str | None:
        value, constant = place.value, self.constant
        if place.parent is None and place.is_argument:
            if place.kind == "sequence":
                return f"len({name}) != {place.detail}"
            return f"list({name}) != {constant(list(value))}" if value else name
        other_type = f"type({name}) is not {constant(type(value))}"
        match place.kind:
            case "array":
                layout = constant(value._layout)
                same = f"(layout := {name}._layout) is {layout} or is_same_layout(layout, {layout})"
                return f"not (type({name}) in ARRAY_TYPES and ({same}))"
            case "value":
                differs = f"{name} != {(expected := constant(value))}"
                is_real = type(value) in FLOAT_TYPES and value == value and value != 0
                if isinstance(value, (float, complex, np.inexact)) and not is_real:
                    differs = f"bits({name}) != {constant(_bits(value))}"  # For -0.0 and NaN.
                return f"{name} is not {expected} and ({other_type} or {differs})"
            case "contents":
                return f"{other_type} or contents_of({name}) != {constant(place.detail)}"
            case "alias":
                known = place.detail in self.names
                return f"{name} is not {self.names[place.detail]}" if known else None
            case "sequence":
                return f"{other_type} or len({name}) != {place.detail}"
            case "mapping":
                keys, types = place.detail
                differs = f"list({name}) != {constant(keys)}"
                if set(types) != {str}:
                    differs = f"contents_of(list({name})) != {constant(place.detail)}"
                return f"{other_type} or {differs}"
            case "function":
                code, namespace = constant(value.__code__), constant(value.__globals__)
                differs = f"{name}.__code__ is not {code} or {name}.__globals__ is not {namespace}"
                return f"{other_type} or {differs}"
            case "identity":
                return f"{name} is not {constant(value)}"
        return other_type
