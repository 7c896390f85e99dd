"""Making arrays and layouts."""

from typing import Any

from ..._ir.instructions import Field
from ...cpu._kernels.memory import words_at
from ...cpu._kernels.target import inlined, kernel
from . import capi
from .capi import ERROR, field, give, replace, share
from .structures import ELEMENT_BYTES, INTERNED_LAYOUTS, REUSED_ELEMENTS, State

_GOLDEN_RATIO = -0x61C8864680B583EB


@inlined
def mixed(digest: int, word: int) -> int:
    """One step of a hash. The best bits of its result are the high ones."""
    return (digest ^ word) * _GOLDEN_RATIO


@inlined
def slot_of(digest: int, slots: int) -> int:
    return (mixed(digest, digest >> 32) >> 40) & (slots - 1)


@inlined
def new_array(state: Any, buffer: int, address: int, layout: int, writeable: int) -> int:
    array = capi.allocate_object(state[State.ARRAY.value], 0)
    if array != ERROR:
        share(state, array, Field.BUFFER, buffer)
        share(state, array, Field.ADDRESS, address)
        share(state, array, Field.LAYOUT, layout)
        share(state, array, Field.WRITEABLE, writeable)
    return array


@inlined
def set_base(state: Any, view: int, viewed: int) -> None:
    base = field(state, viewed, Field.BASE)
    share(state, view, Field.BASE, base if base else viewed)


@inlined
def element(state: Any, layout: int, nbytes: int) -> int:
    """A 0-d array over memory of its own. Loops drop each at once, so a few are used again."""
    recent, true = words_at(state[State.ELEMENTS.value]), state[State.TRUE.value]
    for place in range(REUSED_ELEMENTS):
        array = recent[place]
        if array and field(state, array, Field.REFERENCES) == 1:
            buffer = field(state, array, Field.BUFFER)
            is_unseen = not field(state, array, Field.WEAK_REFERENCES)
            if is_unseen and field(state, buffer, Field.REFERENCES) == 1:
                capi.incref(array)
                replace(state, array, Field.LAYOUT, layout)
                replace(state, array, Field.WRITEABLE, true)
                replace(state, buffer, Field.BUFFER_BYTES, nbytes)
                return array
    return _new_element(state, layout, nbytes)


@kernel
def _new_element(state: Any, layout: int, nbytes: int) -> int:
    memory, true = capi.new_bytearray(0, 2 * ELEMENT_BYTES), state[State.TRUE.value]
    if memory == ERROR:
        return ERROR
    address = capi.new_integer((capi.bytearray_address(memory) + 15) & -ELEMENT_BYTES)
    buffer = capi.allocate_object(state[State.BORROWED_BUFFER.value], 0) if address else ERROR
    array = ERROR
    if buffer != ERROR:
        share(state, buffer, Field.OWNER, memory)
        share(state, buffer, Field.BUFFER_ADDRESS, address)
        share(state, buffer, Field.BUFFER_BYTES, nbytes)
        share(state, buffer, Field.BUFFER_WRITEABLE, true)
        array = new_array(state, buffer, address, layout, true)
    for part in (memory, address, buffer):
        capi.decref(part)
    if array != ERROR:
        state[State.TURN.value] += 1
        recent, place = words_at(state[State.ELEMENTS.value]), state[State.TURN.value]
        capi.incref(array)
        old, recent[place % REUSED_ELEMENTS] = recent[place % REUSED_ELEMENTS], array
        capi.decref(old)
    return array


@inlined
def _holds(items: int, values: Any, first: int, count: int) -> bool:
    for i in range(count):
        if capi.integer_value(capi.tuple_item(items, i)) != values[first + i]:
            return False
    return True


@kernel
def _new_integers(values: Any, first: int, count: int) -> int:
    items = capi.new_tuple(count)
    for i in range(count if items else 0):
        item = capi.new_integer(values[first + i])
        if item == ERROR:
            capi.decref(items)
            return ERROR
        capi.set_tuple_item(items, i, item)
    return items


@kernel
def interned_layout(state: Any, description: int, ndim: int) -> int:
    """Equal layouts are mostly one object, so that a call on a new view finds its binding."""
    words, digest = words_at(description), ndim
    for i in range(2 + 2 * ndim):
        digest = mixed(digest, words[i])
    slot = words_at(state[State.LAYOUTS.value] + 16 * slot_of(digest, INTERNED_LAYOUTS))
    layout = slot[1]
    if (
        layout
        and slot[0] == digest
        and field(state, layout, Field.DTYPE) == words[0]
        and field(state, layout, Field.DEVICE) == words[1]
        and capi.tuple_size(field(state, layout, Field.SHAPE)) == ndim
        and _holds(field(state, layout, Field.SHAPE), words, 2, ndim)
        and _holds(field(state, layout, Field.STRIDES), words, 2 + ndim, ndim)
    ):
        capi.incref(layout)
        return layout

    layout = capi.allocate_object(state[State.LAZY_LAYOUT.value], 0)
    shape = _new_integers(words, 2, ndim) if layout else ERROR
    strides = _new_integers(words, 2 + ndim, ndim) if shape else ERROR
    if strides == ERROR:
        capi.decref(shape)
        capi.decref(layout)
        return ERROR
    give(state, layout, Field.SHAPE, shape)
    give(state, layout, Field.STRIDES, strides)
    share(state, layout, Field.DTYPE, words[0])
    share(state, layout, Field.DEVICE, words[1])
    capi.incref(layout)
    old, slot[0], slot[1] = slot[1], digest, layout
    capi.decref(old)
    return layout
