"""The device primitives: all that kernels need beyond plain Python. The tests have stand-ins."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from ..._codegen.lowering import call_external, shared_primitives, value_type
from ..._codegen.target import Function, Target
from ..._logic import dtypes
from ..._logic.dtypes import DType
from ..._scalar import primitives as scalar
from ..._scalar.casts import float_to_bfloat
from .numba_cuda import cuda, intrinsic

I16, I32, I64 = ir.IntType(16), ir.IntType(32), ir.IntType(64)
GLOBAL, SHARED = 1, 3  # LLVM's numbers for the address spaces.
WORD = types.int64
ALL_LANES = 0xFFFFFFFF
_GUARD = ".reg .pred p; setp.ne.b32 p, $2, 0;"

device = cuda.jit(device=True, forceinline=True)


def _instruction(builder: Any, text: str, constraints: str, result: Any, *operands: Any) -> Any:
    kind = ir.FunctionType(result, [operand.type for operand in operands])
    return builder.asm(kind, text, constraints, operands, side_effect=False)


# Numba's own 16-bit floats link a C++ file, which cannot be cached.
@intrinsic
def _half_to_float(_: Any, bits: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _instruction(builder, "cvt.f32.f16 $0, $1;", "=f,h", ir.FloatType(), *arguments)

    return types.float32(types.uint16), lower


@intrinsic
def _float_to_half(_: Any, x: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _instruction(builder, "cvt.rn.f16.f32 $0, $1;", "=h,f", I16, *arguments)

    return types.uint16(types.float32), lower


def _on_ampere(builder: Any, newer: Callable[[], Any], older: Callable[[], Any]) -> Any:
    """The value of `newer` from sm_80 on, and else of `older`. NVVM drops the other branch."""
    text = ir.ArrayType(ir.IntType(8), 12)(bytearray(b"__CUDA_ARCH\0"))
    name = ir.GlobalVariable(builder.module, text.type, builder.module.get_unique_name("arch"))
    name.linkage, name.global_constant, name.initializer = "private", True, text
    target = call_external(builder, "__nvvm_reflect", I32, [name.gep([I32(0), I32(0)])])
    found = []
    with builder.if_else(builder.icmp_signed(">=", target, I32(800))) as branches:
        for branch, make in zip(branches, (newer, older), strict=True):
            with branch:
                found.append((make(), builder.block))
    result = builder.phi(found[0][0].type)
    for value, block in found:
        result.add_incoming(value, block)
    return result


def _ampere_instruction(builder: Any, text: str, constraints: str, result: Any, *given: Any) -> Any:
    """With a side effect, so that it is not moved out of its branch."""
    kind = ir.FunctionType(result, [operand.type for operand in given])
    return builder.asm(kind, text, constraints, given, side_effect=True)


@intrinsic
def _float_to_bfloat(typing_context: Any, x: Any) -> Any:
    portable = typing_context.resolve_value_type(_PORTABLE.bind(float_to_bfloat))
    called = portable.get_call_type(typing_context, (types.float32,), {})

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        text = "cvt.rn.bf16.f32 $0, $1;"
        return _on_ampere(
            builder,
            lambda: _ampere_instruction(builder, text, "=h,f", I16, *arguments),
            lambda: context.get_function(portable, called)(builder, arguments),
        )

    return types.uint16(types.float32), lower


@cache
def float_extreme(name: str) -> Function:
    """Return "max" or "min" of two float32s. NaN wins, and either of two zeros may."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (a, b), text = arguments, f"{name}.NaN.f32 $0, $1, $2;"
        beats = builder.fcmp_ordered(">" if name == "max" else "<", a, b)
        return _on_ampere(
            builder,
            lambda: _ampere_instruction(builder, text, "=f,f,f", a.type, a, b),
            lambda: builder.select(builder.or_(beats, builder.fcmp_unordered("uno", a, a)), a, b),
        )

    return intrinsic(lambda _, a, b: (types.float32(types.float32, types.float32), lower))


_SHARED = shared_primitives(intrinsic, lambda name, bits: f"__nv_{name}{'f' * (bits == 32)}")
_PORTABLE = Target(device, _SHARED)
_fabs, _like, _library_hypot = (_SHARED[f] for f in (scalar.fabs, scalar.like, scalar.hypot))


@device
def _hypot(x: Any, y: Any) -> Any:
    """NVIDIA's can round the largest float up to infinity, beside a side too short to count."""
    a, b = _fabs(x), _fabs(y)
    longer, shorter = (a, b) if a > b else (b, a)
    return longer if shorter < longer * _like(x, 2.0**-30) else _library_hypot(x, y)


@intrinsic
def _rounded_product(_: Any, a: Any, b: Any) -> Any:
    """The compiler may merge a plain product into a later sum, and `a*a - a*a` is then not 0."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        name = f"llvm.nvvm.mul.rn.{'f' if a.bitwidth == 32 else 'd'}"
        return call_external(builder, name, arguments[0].type, list(arguments))

    return a(a, a), lower


def _rounded_square(x: Any) -> Any:
    return _rounded_product(x, x)


TARGET = Target(
    device,
    _SHARED
    | {scalar.half_to_float: _half_to_float, scalar.float_to_half: _float_to_half}
    | {scalar.hypot: _hypot, float_to_bfloat: _float_to_bfloat},
    {
        (name, dtype): function
        for name, function in [("multiply", _rounded_product), ("square", _rounded_square)]
        for dtype in ("float32", "float64")
    },
    intrinsic,
)


@intrinsic
def multiply_high(_: Any, a: Any, b: Any) -> Any:
    """The upper half of the product of two integers of one type, both read as unsigned."""
    text = f"mul.hi.u{a.bitwidth} $0, $1, $2;"
    constraints = "=r,r,r" if a.bitwidth == 32 else "=l,l,l"

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _instruction(builder, text, constraints, arguments[0].type, *arguments)

    return a(a, a), lower


@cache
def unrolled(function: Function, count: int) -> Function:
    """Return `each(arguments)`, the tuple of `function(k, *arguments)` for k below `count`.

    Whether a loop is unrolled is up to the compiler, but values stay in registers only if it is.
    """

    @intrinsic
    def each(typing_context: Any, arguments: Any) -> Any:
        callee = typing_context.resolve_value_type(function)
        called = callee.get_call_type(typing_context, (types.int32, *arguments), {})
        result = types.UniTuple(called.return_type, count)

        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            call = context.get_function(callee, called)
            shared = [builder.extract_value(values[0], i) for i in range(len(arguments))]
            results = [call(builder, [I32(k), *shared]) for k in range(count)]
            return context.make_tuple(builder, result, results)

        return result(arguments), lower

    return each


def _leaves(builder: Any, kind: Any, value: Any) -> list[tuple[Any, Any]]:
    """The type and value of each item in nested tuples."""
    if not isinstance(kind, types.BaseTuple):
        return [(kind, value)]
    items = [(item, builder.extract_value(value, i)) for i, item in enumerate(kind)]
    return [leaf for item in items for leaf in _leaves(builder, *item)]


def _leaf_type(kind: Any) -> Any:
    return _leaf_type(kind[0]) if isinstance(kind, types.BaseTuple) else kind


def _nest_type(like: Any, leaf: Any) -> Any:
    if not isinstance(like, types.BaseTuple):
        return leaf
    return types.BaseTuple.from_types([_nest_type(item, leaf) for item in like])


def _nested(context: Any, builder: Any, kind: Any, leaves: Iterator[Any]) -> Any:
    if not isinstance(kind, types.BaseTuple):
        return next(leaves)
    return context.make_tuple(builder, kind, [_nested(context, builder, x, leaves) for x in kind])


def over_leaves(function: Function) -> Function:
    """Return `each(shared, nests)`, for nests of tuples that have one shape.

    It calls `function(*shared, *leaves)` at each place, and gives a nest for each item of the
    tuple that this returns. Numba compiles `function` once, however many leaves there are.
    """

    @intrinsic
    def each(typing_context: Any, shared: Any, nests: Any) -> Any:
        callee = typing_context.resolve_value_type(function)
        called = callee.get_call_type(typing_context, (*shared, *map(_leaf_type, nests)), {})
        result = types.BaseTuple.from_types([_nest_type(nests[0], x) for x in called.return_type])

        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            call = context.get_function(callee, called)
            given = [builder.extract_value(values[0], i) for i in range(len(shared))]
            leaves = [value for _, value in _leaves(builder, nests, values[1])]
            count = len(leaves) // len(nests)
            found = [call(builder, [*given, *leaves[k::count]]) for k in range(count)]
            items = (builder.extract_value(x, i) for i in range(len(result)) for x in found)
            return _nested(context, builder, result, items)

        return result(shared, nests), lower

    return each


@cache
def tree_of_leaves(fold: Function) -> Function:
    """Return a function that folds the leaves of nested tuples, as a balanced tree."""

    @intrinsic
    def tree(typing_context: Any, nest: Any) -> Any:
        callee, leaf = typing_context.resolve_value_type(fold), _leaf_type(nest)
        called = callee.get_call_type(typing_context, (leaf, leaf), {})

        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            call = context.get_function(callee, called)
            queue = [value for _, value in _leaves(builder, nest, values[0])]
            while len(queue) > 1:
                queue = [*queue[2:], call(builder, queue[:2])]
            return queue[0]

        return leaf(nest), lower

    return tree


def _memory_type(context: Any, dtype: DType, width: int) -> tuple[Any, int]:
    """The type of one access to `width` elements, and the bytes that it needs to be aligned to."""
    part = dtypes.component(dtype)
    nbytes, count = width * dtype.itemsize, width * dtype.itemsize // part.itemsize
    element = context.get_data_type(value_type(part))
    if part.itemsize < 4 and width > 1:  # PTX moves at most four values at once, so pack them.
        element, count = ir.IntType(8 * min(nbytes, 4)), max(nbytes // 4, 1)
    return ir.VectorType(
        element, count
    ) if count > 1 else element, nbytes if width > 1 else part.itemsize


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
        pointer = builder.inttoptr(arguments[0], kind.as_pointer(GLOBAL))
        loaded = builder.load(pointer, align=alignment)
        values = _unpack(context, builder, dtype, width or 1, _items(builder, loaded))
        return values[0] if width is None else context.make_tuple(builder, result, values)

    return intrinsic(lambda _, address: (result(WORD), lower))


def _parts_in_registers(
    builder: Any, dtype: DType, address: Any
) -> tuple[int, Any, str, list[Any]]:
    """The bits, register type, constraint letter and addresses of an element's real parts."""
    bits = 8 * dtypes.component(dtype).itemsize
    register, letter = {32: (I32, "r"), 64: (I64, "l")}.get(bits, (I16, "h"))  # None has 8 bits.
    addresses = [builder.add(address, I64(at)) for at in range(0, dtype.itemsize, bits // 8)]
    return bits, register, letter, addresses


@cache
def guarded_loader(dtype: DType) -> Function:
    """Return `load(address, wanted)`, which gives zero without touching memory unless `wanted`.

    An `if` would become a branch around each load, with its address worked out inside.
    """

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits, register, letter, addresses = _parts_in_registers(builder, dtype, arguments[0])
        text = f"{{ {_GUARD} mov.b{register.width} $0, 0; @p ld.global.u{bits} $0, [$1]; }}"
        kind, wanted = ir.FunctionType(register, [I64, I32]), builder.zext(arguments[1], I32)
        parts = [builder.asm(kind, text, f"={letter},l,r", [at, wanted], True) for at in addresses]
        return _from_integers(context, builder, dtype, parts)

    return intrinsic(lambda _, address, wanted: (value_type(dtype)(WORD, types.boolean), lower))


@cache
def guarded_storer(dtype: DType) -> Function:
    """Return `store(address, wanted, value)`, the reverse of `guarded_loader`."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, wanted, value = arguments
        bits, register, letter, addresses = _parts_in_registers(builder, dtype, address)
        text = f"{{ {_GUARD} @p st.global.u{bits} [$1], $0; }}"
        kind = ir.FunctionType(ir.VoidType(), [register, I64, I32])
        for number, at in enumerate(addresses):
            part = builder.extract_value(value, number) if dtype.kind == "c" else value
            held = builder.zext(part, register) if bits < 16 else builder.bitcast(part, register)
            builder.asm(kind, text, f"{letter},l,r", [held, at, builder.zext(wanted, I32)], True)
        return context.get_dummy_value()

    signature = types.void(WORD, types.boolean, value_type(dtype))
    return intrinsic(lambda _, address, wanted, value: (signature, lower))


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
        pointer = builder.inttoptr(address, kind.as_pointer(GLOBAL))
        builder.store(_pack(builder, dtype, kind, values), pointer, align=alignment)
        return context.get_dummy_value()

    return intrinsic(lambda _, address, value: (types.void(WORD, given), lower))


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
    """Start bringing a line into the L2 cache."""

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
