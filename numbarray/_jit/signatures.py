"""Comparing what two watches have found, to say why a function is traced again."""

from typing import Any, NamedTuple, TypeAlias

from .._ir.variables import FLOAT_TYPES
from .watch import MISSING, Place, Watch


class Mark(NamedTuple):
    """A place as it was, without the objects in it."""

    label: str
    kind: type
    state: Any  # It is equal if the place is as good as unchanged.
    text: str


Signature: TypeAlias = dict[tuple[Any, ...], Mark]  # By the places' paths.


def _mark(place: Place) -> Mark:
    value, kind, state = place.value, type(place.value), place.detail
    text = f"a {kind.__name__}"
    if place.kind == "array":
        kind, layout = object, value._layout
        text = f"{layout.dtype} of shape {layout.shape} on {layout.device}"
        text += "" if layout.c_contiguous else f" with strides {layout.strides}"
        state = text = text + ("" if value._writeable else ", read-only")
    elif place.kind == "value":
        state = text = hex(value) if kind is int and abs(value) >> 256 else repr(value)
    elif place.kind == "alias":
        state, text = state.path, f"the same object as {state.label}"
    elif place.kind == "identity":
        state, text = id(value), "undefined" if value is MISSING else text
    elif place.kind in ("sequence", "mapping"):
        text += f" of length {len(value)}"
    return Mark(place.label, kind, state, text if len(text) < 100 else text[:97] + "...")


def signature_of(watch: Watch) -> Signature:
    return {place.path: _mark(place) for place in watch.places}


def differences(old: Signature, new: Signature) -> list[tuple[Any, ...]]:
    """The paths that both have, and at which they differ."""
    return [path for path, mark in new.items() if path in old and old[path][1:3] != mark[1:3]]


def are_floats(old: Mark, new: Mark) -> bool:
    return old.kind is new.kind and old.kind in FLOAT_TYPES


def describe(old: Mark, new: Mark) -> str:
    if old.text == new.text:
        return f"{new.label} has changed"
    return f"{new.label} was {old.text}, and is {new.text}"
