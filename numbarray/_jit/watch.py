"""All that a call depends on: its arguments, and what its code reaches from them or from globals.

The walk follows the attributes that the code names, every item of a container, and the functions
that it comes upon, unless they are a library's.
"""

import dataclasses
import enum
import functools
import io
import sys
from collections import deque
from collections.abc import Callable, Iterator
from types import (
    CodeType,
    EllipsisType,
    FunctionType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    NoneType,
    SimpleNamespace,
)
from typing import Any, Literal, TypeAlias

import numpy as np

from .._core.array import NDArray
from .._core.trace import PendingArray
from .._ir.variables import Variable
from .._runtime.draws import DrawCounter
from . import sources
from .composite import Composite

MOST_PLACES = 50_000
LONGEST_WALKED = 64  # A longer container of plain values is compared as a whole.
MOST_NUMPY_BYTES = 64 << 10  # Of an array of NumPy's whose contents are watched.
ARRAY_TYPES = frozenset([NDArray, PendingArray])
MISSING = object()

_PLAIN_TYPES = frozenset([NoneType, EllipsisType, bool, int, float, complex, str, bytes])
_VALUE_TYPES = int, float, complex, str, bytes, np.generic, np.dtype, range, frozenset
_NEVER_CALLED = frozenset(["__repr__", "__str__", "__hash__", "__del__", "__init_subclass__"])
_CONSTRUCTORS = frozenset(["__init__", "__new__", "__post_init__"])

Kind: TypeAlias = Literal[
    "array",
    "counter",  # That of one of our generators.
    "value",  # Compared by type and value.
    "contents",  # Compared with a copy.
    "identity",
    "alias",  # The same object as an earlier place's.
    "sequence",
    "mapping",
    "object",
    "function",
]


class Place:
    """A value, and how to get it again: `template` is Python, given its parent's and its key."""

    def __init__(
        self, parent: "Place | None", template: str, key: Any, label: str, value: Any
    ) -> None:
        self.parent, self.template, self.key, self.label = parent, template, key, label
        self.value = value
        self.path: tuple[Any, ...] = (parent.path if parent else None, template, _brief(key))
        self.is_argument: bool = bool(parent and parent.is_argument)
        self.kind: Kind = "identity"
        self.detail: Any = None  # What is compared, besides the type.
        self.is_memo = template == ATTRIBUTE and bool(parent and _is_memo(parent.value, key))

    def replace(self, value: Any) -> None:
        """Put another value in this place. A tuple on the way is replaced by a new one."""
        assert self.parent
        holder, self.value = self.parent.value, value
        if isinstance(holder, tuple):
            items = [*holder[: self.key], value, *holder[self.key + 1 :]]
            self.parent.replace(tuple.__new__(type(holder), items))
        elif self.template == ITEM:
            holder[self.key] = value
        else:
            object.__setattr__(holder, self.key, value)

    @property
    def can_be_replaced(self) -> bool:
        if not self.parent or self.template not in (ITEM, ATTRIBUTE):
            return False
        if isinstance(self.parent.value, tuple):
            return self.template == ITEM and self.parent.can_be_replaced
        return self.parent.kind != "object" or not _is_builtin(type(self.parent.value))


ITEM, ATTRIBUTE, ROOT, ARGUMENTS = "{}[{}]", "getattr({}, {})", "{1}", "arguments"
GLOBAL, OPTIONS = "{1}[0].get({1}[1], MISSING)", "options"
CELL = "{}.__closure__[{}].cell_contents"


def _brief(key: Any) -> Any:
    """A key as part of a path, which must not keep objects alive."""
    if type(key) is tuple:
        return tuple(map(_brief, key))
    return key if type(key) in _PLAIN_TYPES else id(key)


def _is_memo(holder: Any, name: str) -> bool:
    return isinstance(holder, Composite) and name in holder._memos


def _is_builtin(kind: type) -> bool:
    return kind.__module__ in ("builtins", "functools")


def contents_of(value: Any) -> Any:
    """A copy that tells 1 from 1.0, and that `==` compares."""
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.strides, value.tobytes()
    if isinstance(value, set):
        return frozenset(value)
    items = [*value, *value.values()] if isinstance(value, dict) else list(value)
    return items, list(map(type, items))


class Watch:
    def __init__(self, function: Any, arguments: list[Any], options: dict[str, Any]) -> None:
        self.places: list[Place] = []
        self.codes: dict[CodeType, None] = {}
        self.obstacle: tuple[Place, str] | None = None  # With what it is, and what to do.
        self.tells_arrays_apart = False
        self._attributes: set[str] = set()
        self._is_reflective = False
        self._seen: dict[int, Place] = {}
        self._globals: set[tuple[int, str]] = set()
        self._holders: list[tuple[Place, set[str]]] = []  # With the attributes that are followed.
        self._waiting: deque[Place] = deque()
        inner = getattr(function, "__wrapped__", function)
        self._package = sources.package_of(getattr(inner, "__globals__", {}))

        code = getattr(inner, "__code__", None)
        self._parameters = code.co_varnames[: code.co_argcount] if code else ()
        self.arguments = self._add(None, ARGUMENTS, None, "the arguments", arguments)
        self.options = self._add(None, OPTIONS, None, "the keyword arguments", options)
        self.arguments.is_argument = self.options.is_argument = True
        self._add(None, ROOT, function, getattr(function, "__name__", "the function"), function)
        while self._waiting and len(self.places) < MOST_PLACES:
            self._visit(self._waiting.popleft())
            for holder, followed in () if self._waiting else self._holders.copy():
                self._follow_attributes(holder, followed)
        if self._waiting:
            self.places = self.places[:3]  # Checking them all would take longer than the call.
            self._refuse(self._waiting[0], f"is among over {MOST_PLACES} values that it may read")

    def _add(self, parent: Place | None, template: str, key: Any, label: str, value: Any) -> Place:
        self.places.append(place := Place(parent, template, key, label, value))
        self._waiting.append(place)
        return place

    def _refuse(self, place: Place, what: str, advice: str = "pass it only what it needs") -> None:
        self.obstacle = self.obstacle or (place, f"{what}{{}}\nTo replay it, {advice}.")

    def _is_followed(self, namespace: Any) -> bool:
        is_own = self._package == sources.package_of(namespace) != "numbarray"
        return is_own or not sources.is_library(namespace)

    def _is_users(self, kind: type) -> bool:
        module = sys.modules.get(kind.__module__)
        return module is None or self._is_followed(vars(module))

    def _visit(self, place: Place) -> None:
        value, kind = place.value, type(place.value)
        if kind is Variable or isinstance(value, enum.Enum) or value is MISSING:
            place.detail = value
        elif kind in _PLAIN_TYPES or isinstance(value, _VALUE_TYPES):
            place.kind, place.detail = "value", value
        elif not isinstance(value, tuple) and self._seen.setdefault(id(value), place) is not place:
            place.kind, place.detail = "alias", self._seen[id(value)]
        elif kind in ARRAY_TYPES:
            place.kind = "array"
        elif isinstance(value, DrawCounter):
            place.kind = "counter"
        elif isinstance(value, (tuple, list, deque, dict)):
            self._visit_container(place)
        elif kind is FunctionType and self._is_followed(value.__globals__):
            self._visit_function(place)
        elif isinstance(value, Composite) and self._is_users(kind):
            self._attributes.update(value._parts, value._hooks)
            self._visit_object(place)
        elif names := _parts_of(value):
            place.kind = "object"
            for name in names:
                self._add_attribute(place, name)
        else:
            self._visit_object(place)

    def _visit_container(self, place: Place) -> None:
        value, is_root = place.value, place.parent is None and place.is_argument
        items = value.values() if isinstance(value, dict) else value
        if len(value) > LONGEST_WALKED and not is_root and set(map(type, items)) <= _PLAIN_TYPES:
            place.kind, place.detail = "contents", contents_of(value)
            return
        if isinstance(value, dict):
            place.kind, place.detail, keys = "mapping", contents_of(list(value)), list(value)
        else:
            place.kind, place.detail, keys = "sequence", len(value), list(range(len(value)))
        for key, item in zip(keys, items, strict=True):
            label = f"{place.label}[{key!r}]"
            if is_root and type(key) is int:
                label = (
                    self._parameters[key] if key < len(self._parameters) else f"number {key + 1}"
                )
            self._add(place, ITEM, key, key if is_root and type(key) is str else label, item)
        if self._is_users(type(value)):
            self._hold(place)

    def _visit_function(self, place: Place) -> None:
        function = place.value
        code = function.__code__
        place.kind, place.detail, self.codes[code] = "function", code, None
        names = sources.names_in(code)
        self._attributes |= names.attributes
        self._is_reflective |= names.is_reflective
        self.tells_arrays_apart |= names.tells_arrays_apart
        for name in names.globals:
            self._add_global(function.__globals__, name, name)
        for number, name in enumerate(code.co_freevars):
            try:
                value = function.__closure__[number].cell_contents
            except ValueError:  # It has yet to be assigned.
                continue
            self._add(place, CELL, number, name, value).is_argument = False
        for name in ("__defaults__", "__kwdefaults__"):
            if defaults := getattr(function, name):
                label = f"the defaults of {place.label}"
                self._add(place, ATTRIBUTE, name, label, defaults).is_argument = False
        self._holders.append((place, set()))

    def _add_global(self, namespace: dict[str, Any], name: str, label: str) -> None:
        if (id(namespace), name) not in self._globals:
            self._globals.add((id(namespace), name))
            self._add(None, GLOBAL, (namespace, name), label, namespace.get(name, MISSING))

    def _visit_object(self, place: Place) -> None:
        value, kind = place.value, type(place.value)
        place.detail = value
        is_given = place.is_argument and place.template == ITEM and _is_direct(place)
        if isinstance(value, np.ndarray):
            if place.is_argument or value.nbytes > MOST_NUMPY_BYTES or value.dtype.hasobject:
                self._refuse_data(place, "an array of NumPy's")
            else:
                place.kind, place.detail = "contents", contents_of(value)
        elif isinstance(value, ModuleType):
            if self._is_followed(vars(value)):
                self._holders.append((place, set()))
        elif isinstance(value, type):
            if self._is_users(value):
                self._holders.append((place, set()))
        elif self._is_users(kind) or kind is SimpleNamespace:
            place.kind, place.detail = "object", None
            self._hold(place)
        elif hasattr(kind, "__array__") or isinstance(value, (bytearray, memoryview)):
            self._refuse_data(place, f"a {kind.__name__}")
        elif hasattr(value, "__dict__") and sources.may_hold_arrays(kind):
            # Its code is not looked into, so any of its attributes may count.
            place.kind, place.detail = "object", None
            self._add(place, ATTRIBUTE, "__dict__", f"vars({place.label})", vars(value))
        elif is_given and not callable(value):
            raise TypeError(
                f"the argument {place.label} is a {kind.__name__}, which jit cannot make part of a "
                "signature. It takes arrays, numbers, strings, None, functions, and tuples, lists, "
                "dicts and objects that hold them"
            )
        elif kind is set:
            place.kind, place.detail = "contents", contents_of(value)
        elif isinstance(value, Iterator) and not isinstance(value, io.IOBase):
            self._refuse(place, "is an iterator", "take its next item outside the function")
        elif hasattr(value, "__wrapped__"):
            self._add_attribute(place, "__wrapped__")

    def _refuse_data(self, place: Place, what: str) -> None:
        place.kind, place.detail = "object", None
        self._refuse(place, f"is {what}", "convert that with numbarray.asarray beforehand")

    def _hold(self, place: Place) -> None:
        self._holders.append((place, set()))
        if hasattr(place.value, "__dict__"):
            # An attribute that is added later may hide the class's.
            self._add(place, "len({}.__dict__)", None, place.label, len(vars(place.value)))

    def _add_attribute(self, place: Place, name: str) -> None:
        value = getattr(place.value, name)
        self._add(place, ATTRIBUTE, name, f"{place.label}.{name}", value)

    def _follow_attributes(self, place: Place, followed: set[str]) -> None:
        value, wanted = place.value, self._wanted(place.value)
        own = getattr(value, "__dict__", {})
        if isinstance(value, ModuleType):
            for name in sorted(own.keys() & self._attributes):
                self._add_global(own, name, f"{place.label}.{name}")
            return
        kind = value if isinstance(value, type) else type(value)
        members = {
            k: v for x in kind.__mro__[::-1] if self._is_users(x) for k, v in vars(x).items()
        }
        for name in dict.fromkeys((*own, *members)):
            if name in followed or not wanted(name, members.get(name)):
                continue
            followed.add(name)
            is_slot = isinstance(members.get(name), MemberDescriptorType) and value is not kind
            if value is not kind and (name in own or (is_slot and hasattr(value, name))):
                self._add_attribute(place, name)
            elif not is_slot and (id(kind), name) not in self._globals and hasattr(kind, name):
                self._globals.add((id(kind), name))
                label = f"{kind.__name__}.{name}"
                self._add(None, "getattr(*{1})", (kind, name), label, getattr(kind, name))

    def _wanted(self, value: Any) -> Callable[[str, Any], bool]:
        """A test of an attribute's name and of its class's member of that name."""
        is_class = isinstance(value, type)
        takes_all = self._is_reflective or (dataclasses.is_dataclass(value) and not is_class)

        def is_wanted(name: str, member: Any) -> bool:
            if not name.startswith("__"):
                is_method = isinstance(member, FunctionType) and not self._is_reflective
                return name in self._attributes or (takes_all and not is_method)
            is_skipped = name in _NEVER_CALLED or (name in _CONSTRUCTORS and not is_class)
            return isinstance(member, FunctionType) and not is_skipped

        return is_wanted


def _is_direct(place: Place) -> bool:
    """Whether it is an argument itself, or lies in one's containers and nothing else."""
    while place.parent and place.template == ITEM:
        place = place.parent
    return place.parent is None


def _parts_of(value: Any) -> tuple[str, ...]:
    """The attributes that are all there is to some of Python's objects, and to some of ours."""
    if isinstance(value, Composite):
        return value._parts + value._memos
    if isinstance(getattr(value, "__dict__", {}).get("_stream"), DrawCounter):
        return ("_stream",)
    return _PARTS.get(type(value), ())


_PARTS: dict[type, tuple[str, ...]] = {
    MethodType: ("__func__", "__self__"),
    functools.partial: ("func", "args", "keywords"),
    functools.cached_property: ("func",),
    property: ("fget", "fset"),
    slice: ("start", "stop", "step"),
}
