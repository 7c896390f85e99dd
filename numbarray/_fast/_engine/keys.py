"""Reading a call's arguments into keys and inputs, in the order that `arguments.py` mirrors.

A call's key names its binding. It has a tag and a payload for each item: an array's layout, a
number's type, a constant's address, or the value of an integer that is bound, as a slice's are.
The key of its class names its routines, and leaves out extents, strides and bound integers.
"""

from typing import Any

import numpy as np

from ..._ir.instructions import Field
from ...cpu._kernels.memory import words_at
from ...cpu._kernels.target import inlined, kernel
from . import capi
from .capi import field
from .structures import (
    CLASS_KEY,
    FIRST_BOUND_INPUT,
    FIRST_INPUT,
    FIRST_REGISTER,
    HEADER,
    HELD_LIST,
    KEY,
    MOST_STRINGS,
    Kind,
    State,
)

# A tag is the address of a type, with these bits in addition.
IN_SLICE, IS_WRITEABLE, IS_BOUND = 1, 2, 4
NO_KEY = 0


@inlined
def is_array(state: Any, tag: int) -> bool:
    return tag & -8 == state[State.ARRAY.value]


@kernel
def _kind_of(state: Any, kind: int) -> int:
    found = capi.dict_item(state[State.KINDS.value], kind)
    if found:
        return capi.integer_value(found)
    capi.clear_error()
    return Kind.OTHER.value


@kernel
def _first_equal(state: Any, string: int) -> int:
    """Equal strings need one address, and NumPy makes a new "__call__" for each of its calls."""
    strings = state[State.STRINGS.value]
    found = capi.dict_item(strings, string)
    if not found and capi.dict_size(strings) < MOST_STRINGS:
        found = capi.set_default(strings, string, string)
        if not found:
            capi.clear_error()
    return found


@inlined
def _add_item(
    state: Any, frame: Any, end: int, inputs: int, item: int, flags: int
) -> tuple[int, int]:
    """Return the new ends of the key and of the inputs."""
    if end + 2 > CLASS_KEY or inputs + 2 > FIRST_REGISTER:
        return NO_KEY, 0
    kind = field(state, item, Field.TYPE)
    tag, payload = kind | flags & IN_SLICE, 0
    if kind == state[State.ARRAY.value]:
        payload, writeable = field(state, item, Field.LAYOUT), field(state, item, Field.WRITEABLE)
        if writeable == state[State.TRUE.value]:
            tag |= IS_WRITEABLE
        elif writeable != state[State.FALSE.value]:
            return NO_KEY, 0
        frame[inputs] = item
        inputs += 1
    else:
        if kind == state[State.INT.value]:
            category = Kind.INTEGER.value
        elif item == state[State.NONE.value]:
            category = Kind.CONSTANT.value
        else:
            is_float = kind == state[State.FLOAT.value]
            category = Kind.REAL.value if is_float else _kind_of(state, kind)
        if category == Kind.INTEGER:
            is_int = kind == state[State.INT.value]
            value = capi.integer_value(item) if is_int else capi.index_value(item)
            if value == -1 and capi.error_occurred():
                capi.clear_error()
                return NO_KEY, 0
            if flags & IS_BOUND:
                tag, payload = tag | IS_BOUND, value
            else:
                frame[inputs] = value
                inputs += 1
        elif category == Kind.CONSTANT:
            payload = item
        elif category == Kind.REAL:
            frame[inputs] = np.float64(capi.float_value(item)).view(np.int64)
            inputs += 1
        elif category == Kind.COMPLEX:
            frame[inputs] = np.float64(capi.real_part(item)).view(np.int64)
            frame[inputs + 1] = np.float64(capi.imaginary_part(item)).view(np.int64)
            inputs += 2
        elif category == Kind.STRING:
            payload = _first_equal(state, item)
            if not payload:
                return NO_KEY, 0
        else:
            return NO_KEY, 0
    frame[end], frame[end + 1] = tag, payload
    return end + 2, inputs


@inlined
def read_arguments(
    state: Any, frame: Any, entry: int, operands: int, arguments: int, count: int, names: int
) -> int:
    """Fill in the frame's key and inputs. Return where the key ends, or `NO_KEY`."""
    named = capi.tuple_size(names) if names else 0
    if KEY + 4 * (count + named) >= CLASS_KEY:
        return NO_KEY
    frame[KEY], frame[KEY + 1] = entry, count
    end, inputs = KEY + 2, FIRST_INPUT
    for position in range(named):
        frame[end], frame[end + 1] = 0, capi.tuple_item(names, position)
        end += 2
    for position in range(count + named):
        item = sequence = words_at(arguments)[position]
        flags = 0 if position < count and operands >> position & 1 else IS_BOUND
        kind, length = field(state, item, Field.TYPE), 1
        is_sequence = kind == state[State.TUPLE.value] or kind == state[State.LIST.value]
        if is_sequence:
            if kind == state[State.LIST.value]:
                if frame[HELD_LIST] or capi.list_size(item) > FIRST_REGISTER:
                    return NO_KEY
                # Another thread may change the list while a kernel reads its arrays.
                frame[HELD_LIST] = sequence = capi.list_as_tuple(item)
                if not sequence:
                    capi.clear_error()
                    return NO_KEY
            length = capi.tuple_size(sequence)
            if end + 2 > CLASS_KEY:
                return NO_KEY
            frame[end], frame[end + 1] = kind, length
            end += 2
        for index in range(length):
            if is_sequence:
                item = capi.tuple_item(sequence, index)
            if field(state, item, Field.TYPE) == state[State.SLICE.value]:
                for part in range(3):
                    bound = words_at(item + state[Field.START.value + part])[0]
                    end, inputs = _add_item(state, frame, end, inputs, bound, IN_SLICE | IS_BOUND)
                    if end == NO_KEY:
                        return NO_KEY
            else:
                end, inputs = _add_item(state, frame, end, inputs, item, flags)
                if end == NO_KEY:
                    return NO_KEY
    return end


@kernel
def classify(state: Any, frame: Any, key_end: int) -> int:
    """Fill in the key of the class and the bound inputs. Return where that ends, or `NO_KEY`."""
    end, inputs = CLASS_KEY, FIRST_BOUND_INPUT
    for at in range(KEY, key_end, 2):
        tag, payload = frame[at], frame[at + 1]
        if end + 5 > HEADER or inputs >= KEY:
            return NO_KEY
        frame[end] = tag
        if is_array(state, tag):
            shape = field(state, payload, Field.SHAPE)
            strides, ndim = field(state, payload, Field.STRIDES), capi.tuple_size(shape)
            if inputs + 2 * ndim > KEY:
                return NO_KEY
            frame[end + 1] = field(state, payload, Field.TYPE) == state[State.SCALAR_LAYOUT.value]
            frame[end + 2] = field(state, payload, Field.DTYPE)
            frame[end + 3] = field(state, payload, Field.DEVICE)
            frame[end + 4] = ndim
            for axis in range(ndim):
                frame[inputs + axis] = capi.integer_value(capi.tuple_item(shape, axis))
                frame[inputs + ndim + axis] = capi.integer_value(capi.tuple_item(strides, axis))
            end, inputs = end + 5, inputs + 2 * ndim
        elif tag & IS_BOUND:
            frame[inputs] = payload
            end, inputs = end + 1, inputs + 1
        else:
            frame[end + 1] = payload
            end += 2
    if capi.error_occurred():  # A stride that is never taken may need more than 64 bits.
        capi.clear_error()
        return NO_KEY
    return end
