"""The device primitives: all that kernels need beyond plain Python. The tests have stand-ins.

Those that move data are defined here.
"""

from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from ..._codegen.lowering import private_allocator, value_type
from ..._codegen.target import Function
from ..._ir import dtypes
from ..._ir.dtypes import DType
from ..._scalar import primitives as scalar
from .arithmetic import TARGET, device
from .arithmetic import float_extreme as float_extreme
from .arithmetic import multiply_high as multiply_high
from .numba_cuda import cuda, intrinsic
from .pointers import GLOBAL, SHARED, WORD, emit_address, pointer_type
from .pointers import accessed as accessed
from .pointers import address_of as address_of
from .pointers import pointers as pointers
from .unrolling import over_leaves as over_leaves
from .unrolling import tree_of_leaves as tree_of_leaves
from .unrolling import unrolled as unrolled

I16, I32, I64 = ir.IntType(16), ir.IntType(32), ir.IntType(64)
ALL_LANES = 0xFFFFFFFF
_GUARD = ".reg .pred p; setp.ne.b32 p, $2, 0;"


def _memory_type(context: Any, dtype: DType, width: int) -> tuple[Any, int]:
    """The type of one access to `width` elements, and the bytes that it needs to be aligned to."""
    part = dtypes.component(dtype)
    nbytes, count = width * dtype.itemsize, width * dtype.itemsize // part.itemsize
    element = context.get_data_type(value_type(part))
    if part.itemsize < 4 and width > 1:  # PTX moves at most four values at once, so pack them.
        element, count = ir.IntType(8 * min(nbytes, 4)), max(nbytes // 4, 1)
    kind = ir.VectorType(element, count) if count > 1 else element
    return kind, nbytes if width > 1 else part.itemsize


def _items(builder: Any, loaded: Any) -> list[Any]:
    if not isinstance(loaded.type, ir.VectorType):
        return [loaded]
    return [builder.extract_element(loaded, I32(i)) for i in range(loaded.type.count)]


def _from_integers(context: Any, builder: Any, dtype: DType, parts: list[Any]) -> Any:
    """One element, from integers whose low bits are its real and imaginary parts."""
    part = dtypes.component(dtype)
    exact, element = ir.IntType(8 * part.itemsize), context.get_data_type(value_type(part))
    items = [builder.bitcast(builder.trunc(bits, exact), element) for bits in parts]
    return _unpack(context, builder, dtype, 1, items)[0]


def _unpack(context: Any, builder: Any, dtype: DType, width: int, items: list[Any]) -> list[Any]:
    if dtype.kind == "c":
        numbers = [context.make_complex(builder, value_type(dtype)) for _ in range(width)]
        for number, real, imag in zip(numbers, items[::2], items[1::2], strict=True):
            number.real, number.imag = real, imag
        return [number._getvalue() for number in numbers]
    if len(items) < width:
        bits = 8 * dtype.itemsize
        items = [
            builder.trunc(builder.lshr(word, word.type(shift)), ir.IntType(bits))
            for word in items
            for shift in range(0, word.type.width, bits)
        ]
    return (
        [builder.icmp_unsigned("!=", x, x.type(0)) for x in items] if dtype.kind == "b" else items
    )


def _pack(builder: Any, dtype: DType, kind: Any, values: list[Any]) -> Any:
    element, count = (kind.element, kind.count) if isinstance(kind, ir.VectorType) else (kind, 1)
    if dtype.kind == "c":
        values = [builder.extract_value(value, part) for value in values for part in range(2)]
    elif dtype.kind == "b" or count < len(values):
        per_word, words = len(values) // count, [element(0)] * count
        for i, value in enumerate(values):
            shift = element(i % per_word * 8 * dtype.itemsize)
            shifted = builder.shl(builder.zext(value, element), shift)
            words[i // per_word] = builder.or_(words[i // per_word], shifted)
        values = words
    if count == 1:
        return values[0]
    vector = ir.Constant(kind, ir.Undefined)
    for i, value in enumerate(values):
        vector = builder.insert_element(vector, value, I32(i))
    return vector


@cache
def loader(dtype: DType, width: int | None = None) -> Function:
    """Return `load(address)`: an element, or with `width` an aligned tuple of that many."""
    result = value_type(dtype) if width is None else types.UniTuple(value_type(dtype), width)

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind, alignment = _memory_type(context, dtype, width or 1)
        address = emit_address(builder, arguments[0], (width or 1) * dtype.itemsize)
        pointer = builder.inttoptr(address, kind.as_pointer(GLOBAL))
        loaded = builder.load(pointer, align=alignment)
        values = _unpack(context, builder, dtype, width or 1, _items(builder, loaded))
        return values[0] if width is None else context.make_tuple(builder, result, values)

    return intrinsic(lambda _, address: (result(pointer_type(address)), lower))


@cache
def _offset_loader(dtype: DType) -> Function:
    load = loader(dtype)
    return device(lambda table, offset: load(table + offset))


TARGET.loader = _offset_loader


def _parts_in_registers(
    builder: Any, dtype: DType, pointer: Any, wanted: Any
) -> tuple[int, Any, str, list[Any]]:
    """The bits, register type, constraint letter and addresses of an element's real parts."""
    bits = 8 * dtypes.component(dtype).itemsize
    address = emit_address(builder, pointer, dtype.itemsize, wanted)
    register, letter = {32: (I32, "r"), 64: (I64, "l")}.get(bits, (I16, "h"))  # None has 8 bits.
    addresses = [builder.add(address, I64(at)) for at in range(0, dtype.itemsize, bits // 8)]
    return bits, register, letter, addresses


@cache
def guarded_loader(dtype: DType) -> Function:
    """Return `load(address, wanted)`, which gives zero without touching memory unless `wanted`.

    An `if` would become a branch around each load, with its address worked out inside.
    """

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits, register, letter, addresses = _parts_in_registers(builder, dtype, *arguments)
        text = f"{{ {_GUARD} mov.b{register.width} $0, 0; @p ld.global.u{bits} $0, [$1]; }}"
        kind, wanted = ir.FunctionType(register, [I64, I32]), builder.zext(arguments[1], I32)
        parts = [builder.asm(kind, text, f"={letter},l,r", [at, wanted], True) for at in addresses]
        return _from_integers(context, builder, dtype, parts)

    value = value_type(dtype)
    return intrinsic(lambda _, at, wanted: (value(pointer_type(at), types.boolean), lower))


@cache
def guarded_storer(dtype: DType) -> Function:
    """Return `store(address, wanted, value)`, the reverse of `guarded_loader`."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, wanted, value = arguments
        bits, register, letter, addresses = _parts_in_registers(builder, dtype, address, wanted)
        text = f"{{ {_GUARD} @p st.global.u{bits} [$1], $0; }}"
        kind = ir.FunctionType(ir.VoidType(), [register, I64, I32])
        for number, at in enumerate(addresses):
            part = builder.extract_value(value, number) if dtype.kind == "c" else value
            held = builder.zext(part, register) if bits < 16 else builder.bitcast(part, register)
            builder.asm(kind, text, f"{letter},l,r", [held, at, builder.zext(wanted, I32)], True)
        return context.get_dummy_value()

    rest = types.boolean, value_type(dtype)
    return intrinsic(lambda _, at, wanted, value: (types.void(pointer_type(at), *rest), lower))


@cache
def storer(dtype: DType, width: int | None = None) -> Function:
    """Return `store(address, value)`, the reverse of `loader`."""
    given = value_type(dtype) if width is None else types.UniTuple(value_type(dtype), width)

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, value = arguments
        kind, alignment = _memory_type(context, dtype, width or 1)
        values = (
            [value] if width is None else [builder.extract_value(value, i) for i in range(width)]
        )
        address = emit_address(builder, address, (width or 1) * dtype.itemsize)
        pointer = builder.inttoptr(address, kind.as_pointer(GLOBAL))
        builder.store(_pack(builder, dtype, kind, values), pointer, align=alignment)
        return context.get_dummy_value()

    return intrinsic(lambda _, address, value: (types.void(pointer_type(address), given), lower))


@cache
def scalar_reader(dtype: DType) -> Function:
    """Return `read(words)`, the element whose bytes begin a pair of 64-bit words."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        parts = [
            builder.lshr(builder.extract_value(arguments[0], start // 64), I64(start % 64))
            for start in range(0, 8 * dtype.itemsize, 8 * dtypes.component(dtype).itemsize)
        ]
        return _from_integers(context, builder, dtype, parts)

    return intrinsic(lambda _, words: (value_type(dtype)(types.UniTuple(WORD, 2)), lower))


def shared_allocator(dtype: DType, count: int) -> Function:
    """Return a function that gives a pointer to `count` shared elements, aligned for vectors."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        element, module = context.get_data_type(value_type(dtype)), builder.module
        kind = ir.ArrayType(element, count)
        array = ir.GlobalVariable(module, kind, module.get_unique_name("shared"), SHARED)
        array.linkage, array.align = "internal", 16
        array.initializer = ir.Constant(kind, ir.Undefined)
        generic = builder.addrspacecast(array, kind.as_pointer())
        return builder.bitcast(generic, element.as_pointer())

    return intrinsic(lambda _: (types.CPointer(value_type(dtype))(), lower))


def register_allocator(dtype: DType, count: int) -> Function:
    """As `shared_allocator`, for one thread. They stay in registers if every index is constant."""
    return private_allocator(intrinsic, dtype, count)


@cache
def shared_loader(dtype: DType, width: int) -> Function:
    """Return `load(array, index)`: a tuple of `width` elements, if `index` is a multiple of it."""
    result = types.UniTuple(value_type(dtype), width)
    piece = min(width, 16 // dtype.itemsize)

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind, alignment = _memory_type(context, dtype, piece)
        values = []
        for first in range(0, width, piece):
            element = builder.gep(arguments[0], [builder.add(arguments[1], I32(first))])
            loaded = builder.load(builder.bitcast(element, kind.as_pointer()), align=alignment)
            values += _unpack(context, builder, dtype, piece, _items(builder, loaded))
        return context.make_tuple(builder, result, values)

    return intrinsic(lambda _, array, index: (result(array, types.int32), lower))


@cache
def shared_storer(dtype: DType) -> Function:
    """Return `store(array, index, value)`."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        context.pack_value(
            builder, value_type(dtype), arguments[2], builder.gep(arguments[0], [arguments[1]])
        )
        return context.get_dummy_value()

    return intrinsic(
        lambda _, array, index, value: (types.void(array, types.int32, value_type(dtype)), lower)
    )


def _exchanger(dtype: DType, shuffle: Any) -> Function:
    make_complex, narrow = TARGET.bind(scalar.make_complex), dtype.type
    if dtype.kind == "c":
        part = _exchanger(dtypes.component(dtype), shuffle)
        return device(lambda z, lane: make_complex(part(z.real, lane), part(z.imag, lane)))
    carrier = narrow if dtype.kind == "f" else np.int64 if dtype.itemsize == 8 else np.int32
    return device(lambda x, lane: narrow(shuffle(ALL_LANES, carrier(x), lane)))


@cache
def shuffler(dtype: DType) -> Function:
    """Return `shuffle(value, distance)`: the value of the lane whose number differs by that bit."""
    return _exchanger(dtype, cuda.shfl_xor_sync)


@cache
def lane_reader(dtype: DType) -> Function:
    """Return `read(value, lane)`: that lane's value. Numbers wrap round."""
    return _exchanger(dtype, cuda.shfl_sync)


@intrinsic
def prefetch(_: Any, address: Any) -> Any:
    """Start bringing a line into the L2 cache. It is no access, so it takes a bare address."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.VoidType(), [I64])
        builder.asm(kind, "prefetch.global.L2 [$0];", "l", arguments, side_effect=True)
        return context.get_dummy_value()

    return types.void(WORD), lower


@device
def ballot(is_set: bool) -> Any:
    """A bit for each lane."""
    return np.uint32(cuda.ballot_sync(ALL_LANES, is_set))


@intrinsic
def lanes_with_same_byte(_: Any, byte: Any) -> Any:
    """A bit for each lane whose byte equals this one's. Eight votes are faster than `match.any`."""
    votes = "".join(
        f"and.b32 v, $1, {1 << bit}; setp.ne.b32 p, v, 0; vote.sync.ballot.b32 v, p, {ALL_LANES}; "
        "@!p not.b32 v, v; and.b32 same, same, v; "
        for bit in range(8)
    )
    text = f"{{ .reg .pred p; .reg .b32 v, same; mov.b32 same, -1; {votes} mov.b32 $0, same; }}"

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.asm(ir.FunctionType(I32, [I32]), text, "=r,r", arguments, side_effect=True)

    return types.uint32(types.int32), lower


@device
def count_bits(bits: Any) -> Any:
    return np.int32(cuda.popc(np.uint32(bits)))


@device
def sync_warp() -> None:
    cuda.syncwarp()
