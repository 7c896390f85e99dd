"""Carrying out a routine's instructions. `_ir/instructions.py` says what each one does."""

from typing import Any

import numpy as np

from ..._ir.instructions import INSTRUCTION_NUMBERS, Op
from ...cpu._kernels.memory import words_at
from ...cpu._kernels.target import inlined, kernel
from . import blocks, capi, objects
from .capi import DONE, ERROR, MISS, read_16
from .structures import State

_LOWEST = -(2**63)


@inlined
def _double(bits: int) -> float:
    return np.int64(bits).view(np.float64)


@inlined
def _read(address: int, nbytes: int) -> int:
    if nbytes >= 4:
        return capi.read_64(address) if nbytes == 8 else capi.read_32(address)
    return read_16(address) if nbytes == 2 else capi.read_8(address)


@kernel
def _returns(function: int, expected: int) -> int:
    found = capi.call_without_arguments(function)
    is_equal = -1 if found == ERROR else capi.compare(found, expected, np.int32(capi.PY_EQ))
    capi.decref(found)
    return ERROR if is_equal < 0 else DONE if is_equal else MISS


@kernel
def _call_python(function: int, word: int) -> int:
    argument = capi.new_integer(word)
    result = ERROR if argument == ERROR else capi.call_with(function, argument)
    capi.decref(argument)
    capi.decref(result)
    return ERROR if result == ERROR else DONE


@inlined
def _new_object(state: Any, frame: Any, code: int, op: int, a: int, b: int) -> int:
    if op == Op.ARRAY:
        array = objects.new_array(state, a, b, frame[read_16(code + 8)], frame[read_16(code + 10)])
        viewed = frame[read_16(code + 12)]
        if viewed and array != ERROR:
            objects.set_base(state, array, viewed)
        return array
    if op == Op.ELEMENT:
        return objects.element(state, a, b)
    if op == Op.TAKE:
        return blocks.take(state, a, b, frame[read_16(code + 8)], frame[read_16(code + 10)])
    if op == Op.BOX_INTEGER:
        return capi.new_integer(a)
    if op == Op.BOX_DOUBLE:
        return capi.new_float(_double(a))
    if op == Op.BOX_BOOL:
        truth = state[State.TRUE.value] if a else state[State.FALSE.value]
        capi.incref(truth)
        return truth
    if op == Op.LAYOUT:
        return objects.interned_layout(state, a, b)
    if op == Op.ITEM:
        return capi.get_item(a, b)
    return capi.call_with(a, b) if b else capi.call_without_arguments(a)


@kernel
def interpret(state: Any, frame: Any, code: int) -> int:
    """Return a new reference to the routine's result, or `ERROR`, `MISS` or `DONE`."""
    while True:
        op, a, b = read_16(code), frame[read_16(code + 4)], frame[read_16(code + 6)]
        value: Any = 0
        is_missed = False
        if op == Op.MOVE:
            value = a
        elif op == Op.ADD:
            value, is_missed = capi.checked_add(a, b)
        elif op == Op.SUBTRACT:
            value, is_missed = capi.checked_subtract(a, b)
        elif op == Op.MULTIPLY:
            value, is_missed = capi.checked_multiply(a, b)
        elif op == Op.FLOOR_DIVIDE or op == Op.REMAINDER:
            if b == 0 or a == _LOWEST:
                return MISS
            quotient, remainder = divmod(a, b)
            value = quotient if op == Op.FLOOR_DIVIDE else remainder
        elif op == Op.AND:
            value = a & b
        elif op == Op.OR:
            value = a | b
        elif op == Op.XOR:
            value = a ^ b
        elif op == Op.SHIFT_LEFT:
            value = a << (b & 63)
            is_missed = not 0 <= b < 64 or value >> b != a
        elif op == Op.SHIFT_RIGHT:
            value, is_missed = a >> (b & 63), not 0 <= b < 64
        elif op == Op.MINIMUM:
            value = min(a, b)
        elif op == Op.MAXIMUM:
            value = max(a, b)
        elif op == Op.BIT_LENGTH:
            value = capi.bit_length(abs(a))
        elif op == Op.PAIR:
            value = a & 0xFFFFFFFF | b << 32
        elif op == Op.INTEGER_TO_DOUBLE:
            value = np.float64(a).view(np.int64)
        elif op == Op.DOUBLE_TO_FLOAT:
            value = np.int64(np.float32(_double(a)).view(np.uint32))
        elif op == Op.FLOAT_TO_DOUBLE:
            value = np.float64(np.uint32(a).view(np.float32)).view(np.int64)
        elif op == Op.EQUAL:
            is_missed = a != b
        elif op == Op.NOT_EQUAL:
            is_missed = a == b
        elif op == Op.LESS:
            is_missed = a >= b
        elif op == Op.LESS_EQUAL:
            is_missed = a > b
        elif op == Op.RETURNS:
            value = _returns(a, b)
            if value != DONE:
                return value
        elif op == Op.ADDRESS:
            value = capi.address_of(frame) + 8 * read_16(code + 4)
        elif op == Op.RELOCATE:
            pointers = words_at(a + 8 * b)
            for i in range(frame[read_16(code + 8)]):
                pointers[i] += a
        elif op == Op.READ:
            value = _read(a, b)
        elif op == Op.FIELD:
            value = words_at(a + state[b])[0]
        elif op == Op.NUMBER:
            value = capi.integer_value(words_at(a + state[b])[0])
            if value == -1 and capi.error_occurred():
                capi.clear_error()
                return MISS
        elif op == Op.UNBOX:
            value = capi.integer_value(a)
            if value == -1 and capi.error_occurred():
                capi.clear_error()
                return MISS
        elif op == Op.CALL_C:
            c, d, e = frame[read_16(code + 8)], frame[read_16(code + 10)], frame[read_16(code + 12)]
            thread = capi.release_gil() if frame[read_16(code + 14)] else 0
            value = capi.call_c(a, b, c, d, e)
            if thread:
                capi.acquire_gil(thread)
        elif op == Op.CALL_PYTHON_IF:
            if a and _call_python(b, frame[read_16(code + 8)]) == ERROR:
                return ERROR
        elif op == Op.DROP:
            frame[read_16(code + 4)] = 0
            capi.decref(a)
        elif op == Op.BOUND:
            return DONE
        elif op == Op.RETURN:
            capi.incref(a)
            return a
        else:
            value = _new_object(state, frame, code, op, a, b)
            if value <= MISS:
                return value
        if is_missed:
            return MISS
        frame[read_16(code + 2)] = value
        code += 2 * INSTRUCTION_NUMBERS
