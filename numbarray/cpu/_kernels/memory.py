"""Memory access by address, which Numba has no syntax for."""

from functools import cache
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ..._codegen.lowering import call_external, value_type
from ..._codegen.target import Function
from ..._ir import dtypes
from ..._ir.dtypes import DType
from .specs import CACHE_LINE

I8, I32, I64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)
WORD = types.int64


def pointer_to(builder: Any, kind: Any, base: Any, offset: Any) -> Any:
    """LLVM's vectorizer follows an offset from a fixed base, but not a sum of integers."""
    return builder.bitcast(
        builder.gep(builder.inttoptr(base, I8.as_pointer()), [offset]), kind.as_pointer()
    )


def _tag(builder: Any, access: Any, region: str) -> Any:
    """Promise LLVM that accesses to different regions never touch the same bytes.

    Its own test for overlap would send in-place operations down the scalar loop. Those are safe
    in any order, because each element is stored only after it was loaded.
    """
    add = builder.module.add_metadata
    kind = add([region, add(["numbarray"]), I64(0)])
    access.set_metadata("tbaa", add([kind, kind, I64(0)]))
    return access


@cache
def loader(dtype: DType, region: str = "input") -> Function:
    """Return `load(base, offset)`. Both are in bytes."""
    kind, alignment = value_type(dtype), dtypes.component(dtype).itemsize

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def load(stored: Any, offset: Any) -> Any:
            pointer = pointer_to(builder, stored, arguments[0], offset)
            return _tag(builder, builder.load(pointer, align=alignment), region)

        if dtype.kind == "c":
            number = context.make_complex(builder, kind)
            part = context.get_value_type(kind.underlying_float)
            number.real = load(part, arguments[1])
            number.imag = load(part, builder.add(arguments[1], I64(alignment)))
            return number._getvalue()
        value = load(context.get_data_type(kind), arguments[1])
        return builder.icmp_unsigned("!=", value, I8(0)) if dtype.kind == "b" else value

    return intrinsic(lambda _, base, offset: (kind(WORD, WORD), lower))


@cache
def storer(dtype: DType, region: str = "output") -> Function:
    """Return `store(base, offset, value)`."""
    kind, alignment = value_type(dtype), dtypes.component(dtype).itemsize

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        base, offset, value = arguments
        if dtype.kind == "c":
            parts = [builder.extract_value(value, part) for part in range(2)]
        else:
            parts = [builder.zext(value, I8) if dtype.kind == "b" else value]
        for number, part in enumerate(parts):
            at = builder.add(offset, I64(number * alignment))
            pointer = pointer_to(builder, part.type, base, at)
            _tag(builder, builder.store(part, pointer, align=alignment), region)
        return context.get_dummy_value()

    return intrinsic(lambda _, base, offset, value: (types.void(WORD, WORD, kind), lower))


@cache
def tuple_loader(count: int) -> Function:
    """Return `load(address, first)`, which gives `count` words from word number `first`."""
    kind = types.UniTuple(WORD, count)

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start = builder.gep(builder.inttoptr(arguments[0], I64.as_pointer()), [arguments[1]])
        values = [builder.load(builder.gep(start, [I64(i)])) for i in range(count)]
        return context.make_tuple(builder, kind, values)

    return intrinsic(lambda _, address, first: (kind(WORD, WORD), lower))


@cache
def record_loader(record: type[Any]) -> Function:
    """Return `load(address)`, which gives a named tuple of words."""
    kind = types.NamedUniTuple(WORD, len(record._fields), record)

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start = builder.inttoptr(arguments[0], I64.as_pointer())
        values = [builder.load(builder.gep(start, [I64(i)])) for i in range(kind.count)]
        return context.make_tuple(builder, kind, values)

    return intrinsic(lambda _, address: (kind(WORD), lower))


@intrinsic
def new_frame(_: Any, words: Any) -> Any:
    """Put a tuple of integers in the caller's frame, and return its address."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        slot = cgutils.alloca_once(builder, I64, size=len(words), zfill=False)
        for i, word in enumerate(cgutils.unpack_tuple(builder, arguments[0])):
            builder.store(context.cast(builder, word, words[i], WORD), builder.gep(slot, [I64(i)]))
        return builder.ptrtoint(slot, I64)

    return WORD(words), lower


@intrinsic
def words_at(_: Any, address: Any) -> Any:
    """A pointer to 64-bit words, which can be indexed."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], I64.as_pointer())

    return types.CPointer(WORD)(WORD), lower


@cache
def stack_allocator(nbytes: int) -> Function:
    """Return a function that gives the address of `nbytes` in its caller's frame."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        slot = cgutils.alloca_once(builder, I8, size=nbytes, zfill=False)
        slot.align = 64
        return builder.ptrtoint(slot, I64)

    return intrinsic(lambda _: (WORD(), lower))


def emit_prefetch(builder: Any, pointer: Any, level: int = 1) -> None:
    hints = [I32(0), I32(4 - level), I32(1)]  # Read, into the cache of that level, data.
    call_external(builder, "llvm.prefetch.p0", ir.VoidType(), [pointer, *hints])


def emit_prefetches(builder: Any, base: Any, start: Any, stop: Any, level: int = 1) -> None:
    with cgutils.for_range_slice(builder, start, stop, I64(CACHE_LINE)) as (offset, _):
        emit_prefetch(builder, pointer_to(builder, I8, base, offset), level)


def _prefetcher(level: int) -> Function:
    """Return `prefetch(base, start, stop)`, which starts loading the lines between those offsets.

    They need not be valid.
    """

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        base, start, stop = arguments
        emit_prefetches(builder, base, start, stop, level)
        return context.get_dummy_value()

    return intrinsic(lambda _, base, start, stop: (types.void(WORD, WORD, WORD), lower))


prefetch, prefetch_for_later = _prefetcher(1), _prefetcher(2)


@intrinsic
def call_kernel(_: Any, address: Any, a: Any, b: Any, c: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(I64, [I64] * 3)
        return builder.call(builder.inttoptr(arguments[0], kind.as_pointer()), arguments[1:])

    return WORD(WORD, WORD, WORD, WORD), lower
