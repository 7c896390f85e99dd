"""Atomic and volatile accesses to global memory. The tests have stand-ins for them."""

from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from ..._codegen.lowering import value_type
from ..._codegen.source import binary_function
from ..._codegen.target import Function
from ..._ir import dtypes
from ..._ir.dtypes import DType
from .numba_cuda import intrinsic
from .pointers import emit_address, pointer_type
from .primitives import I32, I64, TARGET, accessed, device, scalar_reader, unrolled

_SUFFIXES = {"i": "s", "u": "u", "f": "f"}


def _atomic(text: str, result: DType | None, *operands: DType) -> Function:
    """Return `run(address, operands)` for one instruction, whose operands are numbered in order."""

    def letter(dtype: DType) -> str:
        return ("fd" if dtype.kind == "f" else "rl")[dtype.itemsize == 8]

    outputs = [f"={letter(result)}"] if result is not None else []
    constraints = ",".join([*outputs, "l", *map(letter, operands), "~{memory}"])
    nbytes = (operands[0] if result is None else result).itemsize
    returned = types.void if result is None else value_type(result)

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = [emit_address(builder, arguments[0], nbytes)]
        for i, (given, wanted) in enumerate(zip(signature.args[1], operands, strict=True)):
            item = builder.extract_value(arguments[1], i)
            values.append(context.cast(builder, item, given, value_type(wanted)))
        kind = ir.VoidType() if result is None else context.get_value_type(returned)
        function = ir.FunctionType(kind, [value.type for value in values])
        value = builder.asm(function, text, constraints, values, side_effect=True)
        return context.get_dummy_value() if result is None else value

    return intrinsic(lambda _, address, items: (returned(pointer_type(address), items), lower))


@cache
def swapper(dtype: DType) -> Function:
    """Return `swap(address, (expected, new))`, which gives the integer that it found."""
    return _atomic(f"atom.global.cas.b{8 * dtype.itemsize} $0, [$1], $2, $3;", *[dtype] * 3)


# `arrive(address, (last,))` counts up to `last` and then from 0 again, and gives what it found.
# Whoever arrives sees what earlier arrivals had written.
arrive = _atomic("atom.acq_rel.gpu.global.inc.u32 $0, [$1], $2;", dtypes.INT32, dtypes.INT32)
_load_fresh = _atomic("ld.volatile.global.u64 $0, [$1];", dtypes.INT64)
_store_at_once = _atomic("st.volatile.global.u64 [$0], $1;", None, dtypes.INT64)


@cache
def _bits_reader(dtype: DType) -> Function:
    """Return `bits(value)`: its bytes, padded with zeros, as a tuple of 32-bit words."""
    result = types.UniTuple(types.uint32, -(-dtype.itemsize // 4))
    part_bits = 8 * dtypes.component(dtype).itemsize

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (value,), words = arguments, []
        parts = (
            [builder.extract_value(value, i) for i in range(2)] if dtype.kind == "c" else [value]
        )
        for part in parts:
            bits = part if dtype.kind == "b" else builder.bitcast(part, ir.IntType(part_bits))
            wide = builder.zext(bits, I64)
            words += [
                builder.trunc(builder.lshr(wide, I64(at)), I32) for at in range(0, part_bits, 32)
            ]
        return context.make_tuple(builder, result, words)

    return intrinsic(lambda _, value: (result(value_type(dtype)), lower))


def _retrying_updater(dtype: DType, operation: str) -> Function:
    """Swap in the new value until no other thread came between. Small items share a word."""
    word = dtypes.UINT64 if dtype.itemsize == 8 else dtypes.UINT32
    swap, combine = swapper(word), binary_function(TARGET, operation, dtype)
    to_value, to_bits, as_word = scalar_reader(dtype), _bits_reader(dtype), word.type
    itemsize, within, is_long = dtype.itemsize, word.itemsize - 1, dtype.itemsize == 8
    mask = as_word((1 << 8 * dtype.itemsize) - 1)

    @device
    def update(pointer: int, value: Any) -> None:
        address = accessed(pointer, itemsize)  # The rest of its word keeps its value.
        shift, expected = as_word(8 * (address & within)), as_word(0)
        while True:
            bits = to_bits(combine(to_value((np.int64(expected >> shift), 0)), value))
            item = as_word(bits[0]) | (as_word(bits[-1]) << as_word(32) if is_long else as_word(0))
            new = as_word((expected & ~(mask << shift)) | (item << shift))
            found = swap(address & ~within, (expected, new))
            if found == expected:
                return
            expected = found

    return update


@cache
def updater(dtype: DType, operation: str) -> Function:
    """Return `update(address, value)`, which applies the operation in one indivisible step."""
    if dtype.kind == "c":
        part, half = updater(dtypes.component(dtype), operation), dtype.itemsize // 2
        return device(lambda at, z: (part(at, z.real), part(at + half, z.imag)))
    is_sum, bits = operation in ("add", "subtract"), 8 * dtype.itemsize
    if bits < 32 or (dtype.kind == "f" and not is_sum):
        return _retrying_updater(dtype, operation)
    suffix = "u" if is_sum and dtype.kind == "i" else _SUFFIXES[dtype.kind]
    run = _atomic(
        f"red.global.{'add' if is_sum else operation[:3]}.{suffix}{bits} [$0], $1;", None, dtype
    )
    negates, retry = operation == "subtract", _retrying_updater(dtype, operation)
    # The float32 instruction flushes subnormal numbers, which matters only beside tiny values.
    flushes, tiny = dtype == dtypes.FLOAT32, np.float32(2.0**-100)

    @device
    def update(address: int, value: Any) -> None:
        if flushes and abs(value) < tiny:
            retry(address, value)
        else:
            run(address, (-value if negates else value,))

    return update


@intrinsic
def count_in_shared(_: Any, array: Any, index: Any) -> Any:
    """Add one to an int32 in shared memory."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.atomic_rmw("add", builder.gep(arguments[0], [arguments[1]]), I32(1), "monotonic")
        return context.get_dummy_value()

    return types.void(array, types.int32), lower


@cache
def tile_state_access(dtype: DType) -> tuple[Function, Function]:
    """Return `publish(address, value)`, and `wait_for(address)`, which spins until it is there.

    Each 32 bits of the value travel in a zeroed 64-bit word, with a flag that says they are there.
    """
    to_bits, to_value, count = _bits_reader(dtype), scalar_reader(dtype), -(-dtype.itemsize // 4)
    load_all = unrolled(device(lambda i, at: _load_fresh(at + 8 * i, ())), count)
    second, third, fourth = (min(i, count - 1) for i in (1, 2, 3))

    @device
    def publish(address: int, value: Any) -> None:
        bits = to_bits(value)
        for i in range(count):
            _store_at_once(address + 8 * i, (np.int64(bits[i]) | 1 << 32,))

    @device
    def wait_for(address: int) -> Any:
        words = load_all((address,))
        while not (words[0] & words[second] & words[third] & words[fourth]) >> 32:
            words = load_all((address,))
        low = (words[0] & 0xFFFFFFFF) | words[second] << 32
        return to_value((low, (words[third] & 0xFFFFFFFF) | words[fourth] << 32))

    return publish, wait_for
