"""From a kernel's handles to the pointers that it computes with, and checking accesses by them.

An array operand is a pair: a `DeviceNDArray` of bytes, and a byte offset in it. `pointers` turns
each into an int64 address. If the operand has a third item, the address of a report, its pointer
is instead a `CheckedPointer`, which carries its handle's bounds through every addition. The
primitives check each access through one. One that is out of bounds goes to the report instead:

    bytes 0 to 23:   the access's size and offset, and the handle's size
    bytes 32 to 47:  the target of the access
"""

import operator
from functools import cache
from typing import Any

from llvmlite import ir
from numba import types
from numba.cuda.extending import models, overload, register_model

from .numba_cuda import intrinsic
from .specs import Passing, Role

I64 = ir.IntType(64)
GLOBAL, SHARED = 1, 3  # LLVM's numbers for the address spaces.
WORD = types.int64
HANDLE = types.Array(types.uint8, 1, "C")
SINK_OFFSET = 32
_FIELDS = "address", "start", "size", "report"


class CheckedPointer(types.Type):
    def __init__(self) -> None:
        super().__init__("CheckedPointer")


CHECKED = CheckedPointer()


@cache
def _teach_numba_checked_pointers() -> None:
    """It waits until they are needed, since Numba tries every overload of `+` on every sum."""

    @register_model(CheckedPointer)
    class Model(models.StructModel):
        def __init__(self, manager: Any, kind: Any) -> None:
            super().__init__(manager, kind, [(field, WORD) for field in _FIELDS])

    @intrinsic
    def moved(_: Any, pointer: Any, offset: Any) -> Any:
        def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            address = builder.add(builder.extract_value(arguments[0], 0), arguments[1])
            return builder.insert_value(arguments[0], address, 0)

        return CHECKED(CHECKED, WORD), lower

    def add(pointer, offset):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202 (Numba compares the two signatures)
        if pointer == CHECKED and isinstance(offset, types.Integer):
            return lambda pointer, offset: moved(pointer, offset)
        return None

    for addition in (operator.add, operator.iadd):
        overload(addition)(add)


def operand_types(roles: tuple[Role, ...], passing: Passing) -> Any:
    """The type of a kernel's parameter `operands`. A scalar is the two words of its bytes."""
    if passing == "checked":
        _teach_numba_checked_pointers()
    pair = HANDLE, WORD
    array = {"handle": types.Tuple(pair), "checked": types.Tuple((*pair, WORD)), "address": WORD}
    kinds = {"array": array[passing], "scalar": types.UniTuple(WORD, 2), "position": WORD}
    return types.Tuple.from_types([kinds[role] for role in roles])


def _pointer_type(operand: Any) -> Any:
    if not (isinstance(operand, types.BaseTuple) and isinstance(operand[0], types.Array)):
        return operand
    if len(operand) == 2:
        return WORD
    _teach_numba_checked_pointers()
    return CHECKED


@intrinsic
def pointers(_: Any, operands: Any) -> Any:
    """The operands, with each array replaced by a pointer to its first element."""
    result = types.Tuple.from_types([_pointer_type(operand) for operand in operands])

    def pointer(context: Any, builder: Any, operand: Any, value: Any) -> Any:
        handle = context.make_array(operand[0])(context, builder, builder.extract_value(value, 0))
        start = builder.ptrtoint(handle.data, I64)
        address = builder.add(start, builder.extract_value(value, 1))
        if len(operand) == 2:
            return address
        checked = context.get_constant_undef(CHECKED)
        size = builder.mul(handle.nitems, handle.itemsize)
        for number, field in enumerate((address, start, size, builder.extract_value(value, 2))):
            checked = builder.insert_value(checked, field, number)
        return checked

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        items = [builder.extract_value(arguments[0], i) for i in range(len(operands))]
        for i, operand in enumerate(operands):
            if result[i] != operand:
                items[i] = pointer(context, builder, operand, items[i])
        return context.make_tuple(builder, result, items)

    return result(operands), lower


def pointer_type(given: Any) -> Any:
    """What a primitive declares for a pointer. Any integer is converted to an int64."""
    return CHECKED if given == CHECKED else WORD


def emit_address(builder: Any, pointer: Any, nbytes: Any, wanted: Any = None) -> Any:
    """The int64 address for an access of `nbytes`, which happens only if `wanted` is true."""
    if pointer.type == I64:
        return pointer
    address, start, size, report = (builder.extract_value(pointer, i) for i in range(len(_FIELDS)))
    nbytes, offset = I64(nbytes) if isinstance(nbytes, int) else nbytes, builder.sub(address, start)
    is_outside = builder.or_(
        builder.icmp_signed("<", offset, I64(0)),
        builder.icmp_signed(">", builder.add(offset, nbytes), size),
    )
    is_fault = is_outside if wanted is None else builder.and_(is_outside, wanted)
    with builder.if_then(is_fault, likely=False):
        for number, word in enumerate((nbytes, offset, size)):
            field = builder.add(report, I64(8 * number))
            builder.store(word, builder.inttoptr(field, I64.as_pointer(GLOBAL)))
    return builder.select(is_fault, builder.add(report, I64(SINK_OFFSET)), address)


@intrinsic
def accessed(_: Any, pointer: Any, nbytes: Any) -> Any:
    """The address for an access of `nbytes`, by an instruction that takes a bare one."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wanted = builder.icmp_signed(">", arguments[1], I64(0))
        return emit_address(builder, arguments[0], arguments[1], wanted)

    return WORD(pointer_type(pointer), WORD), lower


@intrinsic
def address_of(_: Any, pointer: Any) -> Any:
    """A pointer's address, to test its alignment or whether it is null."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return arguments[0] if arguments[0].type == I64 else builder.extract_value(arguments[0], 0)

    return WORD(pointer_type(pointer)), lower
