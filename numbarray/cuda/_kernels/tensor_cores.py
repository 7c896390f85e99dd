"""The instructions that feed and run tensor cores, as inline PTX. The tests have stand-ins.

Addresses in shared memory have 32 bits. See `matmul.fragments` for how a warp holds its sums.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

from llvmlite import ir
from numba import types

from ..._codegen.target import Function
from ..._ir import dtypes
from ..._ir.dtypes import DType
from .numba_cuda import TENSOR_MAPS, intrinsic
from .pointers import SHARED
from .primitives import I32, I64
from .specs import BOX, SLICE_BYTES

_REGISTERS = {"r": types.int32, "l": types.int64, "f": types.float32, "d": types.float64}
_NAMES = {dtypes.FLOAT16: "f16", dtypes.BFLOAT16: "bf16"}


def _items(builder: Any, aggregate: Any) -> list[Any]:
    return [builder.extract_value(aggregate, i) for i in range(len(aggregate.type))]


def _registers(first: int, count: int) -> str:
    return "{" + ", ".join(f"${number}" for number in range(first, first + count)) + "}"


def _snippet(text: str, inputs: str = "", outputs: str = "") -> Function:
    """Return `run(operands)`. Each letter is a class of register; the outputs share one."""
    item = _REGISTERS[outputs[0]] if outputs else types.void
    result = types.UniTuple(item, len(outputs)) if len(outputs) > 1 else item
    constraints = ",".join([*(f"={letter}" for letter in outputs), *inputs, "~{memory}"])

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        given = zip(_items(builder, arguments[0]), signature.args[0], inputs, strict=True)
        values = [context.cast(builder, x, kind, _REGISTERS[letter]) for x, kind, letter in given]
        returned = context.get_value_type(item) if outputs else ir.VoidType()
        if len(outputs) > 1:
            returned = ir.LiteralStructType([returned] * len(outputs))
        kind = ir.FunctionType(returned, [value.type for value in values])
        value = builder.asm(kind, text, constraints, values, side_effect=True)
        if len(outputs) > 1:
            return context.make_tuple(builder, result, _items(builder, value))
        return value if outputs else context.get_dummy_value()

    return intrinsic(lambda _, operands: (result(operands), lower))


def _update(
    builder: Any, text: str, sums: list[Any], operands: Sequence[Any] = (), letters: str = ""
) -> list[Any]:
    """Run `text`, which changes the registers of `sums` in place. `operands` are numbered next."""
    letter = "d" if sums[0].type == ir.DoubleType() else "f"
    constraints = [*[f"={letter}"] * len(sums), *letters, *map(str, range(len(sums))), "~{memory}"]
    values = [*operands, *sums]
    kind = ir.FunctionType(ir.LiteralStructType([x.type for x in sums]), [x.type for x in values])
    return _items(builder, builder.asm(kind, text, ",".join(constraints), values, side_effect=True))


@intrinsic
def dynamic_shared(_: Any) -> Any:
    """The address of the shared memory that the launch asked for."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = ir.GlobalVariable(builder.module, ir.ArrayType(ir.IntType(8), 0), "ring", SHARED)
        array.linkage, array.align = "external", 128
        return builder.ptrtoint(array, I32)

    return types.int32(), lower


@cache
def pair_packer(dtype: DType) -> Function:
    """Return `pack(first, second)`: two floats rounded to `dtype`, as the bits of a word."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind, text = ir.FunctionType(I32, [ir.FloatType()] * 2), "cvt.rn.{}x2.f32 $0, $2, $1;"
        return builder.asm(kind, text.format(_NAMES[dtype]), "=r,f,f", arguments, False)

    return intrinsic(lambda _, first, second: (types.int32(types.float32, types.float32), lower))


# Compute capability 8.0 and later.

# (target, source, bytes to read); the rest of the 16 are zero.
copy_chunk = _snippet("cp.async.cg.shared.global [$0], [$1], 16, $2;", "rlr")
commit_copies = _snippet("cp.async.commit_group;")
load_double = _snippet("ld.shared.f64 $0, [$1];", "r", "d")


def copy_waiter(pending: int) -> Function:
    """Wait until all but the last `pending` of this thread's groups of copies have arrived."""
    return _snippet(f"cp.async.wait_group {pending};")


def matrix_loader(transposed: bool) -> Function:
    """Return `load((address,))`: a lane's share of four matrices, whose 32 rows the lanes name."""
    form = "x4.trans" if transposed else "x4"
    return _snippet(
        f"ldmatrix.sync.aligned.m8n8.{form}.shared.b16 {_registers(0, 4)}, [$4];", "r", "rrrr"
    )


@cache
def warp_multiplier(element: DType, half: int, has_tall_doubles: bool) -> Function:
    """Return `multiply(block, a, b)`: the block plus 16 rows times one half of 16 columns."""
    mma = "mma.sync.aligned.{}.row.col.{} {sums}, {}, {}, {sums};".format
    if element != dtypes.FLOAT64:
        kinds, letters = f"f32.{_NAMES[element]}.{_NAMES[element]}.f32", "r" * 6
        text = mma("m16n8k16", kinds, _registers(4, 4), _registers(8, 2), sums=_registers(0, 4))
    elif has_tall_doubles:
        kinds, letters = "f64.f64.f64.f64", "ddd"
        text = mma("m16n8k4", kinds, _registers(4, 2), "{$6}", sums=_registers(0, 4))
    else:
        kinds, letters = "f64.f64.f64.f64", "ddd"
        text = " ".join(
            mma("m8n8k4", kinds, _registers(4 + i, 1), "{$6}", sums=_registers(2 * i, 2))
            for i in range(2)
        )

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        block, a, b = (_items(builder, argument) for argument in arguments)
        share = len(b) // 2
        operands = [*a, *b[half * share : (half + 1) * share]]
        sums = _update(builder, text, block, operands, letters)
        return context.make_tuple(builder, signature.return_type, sums)

    return intrinsic(lambda _, block, a, b: (block(block, a, b), lower))


# Hopper.

start_barrier = _snippet("mbarrier.init.shared::cta.b64 [$0], $1;", "rr")
publish_barriers = _snippet("fence.proxy.async.shared::cta;")
arrive = _snippet("mbarrier.arrive.shared::cta.b64 _, [$0];", "r")
expect_bytes = _snippet("mbarrier.arrive.expect_tx.shared::cta.b64 _, [$0], $1;", "rr")
wait_for_phase = _snippet(
    "{ .reg .pred p; AGAIN: mbarrier.try_wait.parity.shared::cta.b64 p, [$0], $1; @!p bra AGAIN; }",
    "rr",
)
tensor_maps = _snippet(
    f"{{ .reg .b64 t; mov.b64 t, {TENSOR_MAPS}; cvta.param.u64 $0, t; }}", "", "l"
)
# (target, tensor map, three coordinates, the barrier that counts the bytes)
copy_box = _snippet(
    "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
    " [$0], [$1, {$2, $3, $4}], [$5];",
    "rlrrrr",
)


def _update_strip(
    context: Any, builder: Any, kind: Any, strip: Any, text: str, operands: Sequence[Any] = ()
) -> Any:
    sums = [value for block in _items(builder, strip) for value in _items(builder, block)]
    sums = _update(builder, text, sums, operands, "l" * len(operands))
    blocks = [
        context.make_tuple(builder, kind.dtype, sums[i : i + 4]) for i in range(0, len(sums), 4)
    ]
    return context.make_tuple(builder, kind, blocks)


def _descriptor(builder: Any, address: Any) -> Any:
    """Describe boxes with the 128-byte swizzle: the steps to the next box, and to 8 rows on."""
    steps = (BOX * SLICE_BYTES >> 4) << 16 | (8 * SLICE_BYTES >> 4) << 32
    start = builder.lshr(builder.and_(address, I32(0x3FFFF)), I32(4))
    return builder.or_(builder.zext(start, I64), I64(steps | 1 << 62))


def group_multiplier(
    element: DType,
    columns: int,
    along_depth: tuple[bool, bool],
    offsets: Sequence[tuple[int, int]],
    accumulates: bool,
) -> Function:
    """Return `start(strip, left, right)`, whose result is valid only after a `group_waiter`.

    A warpgroup sums products of 64 by 16 by `columns`, one for each pair of `offsets` from the
    addresses `left` and `right`. If it `accumulates`, it adds the strip that it was given.
    """
    count, name = columns // 2, _NAMES[element]
    transposed = ", ".join(str(int(not along)) for along in along_depth)
    products = "".join(
        f"add.s64 a, ${count}, {left >> 4}; add.s64 b, ${count + 1}, {right >> 4}; "
        f"wgmma.mma_async.sync.aligned.m64n{columns}k16.f32.{name}.{name} "
        f"{_registers(0, count)}, a, b, {int(accumulates or number > 0)}, 1, 1, {transposed};\n"
        for number, (left, right) in enumerate(offsets)
    )
    fenced = f"wgmma.fence.sync.aligned; {products} wgmma.commit_group.sync.aligned;"
    text = f"{{ .reg .b64 a, b; {fenced} }}"

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        descriptors = [_descriptor(builder, address) for address in arguments[1:]]
        return _update_strip(
            context, builder, signature.return_type, arguments[0], text, descriptors
        )

    return intrinsic(lambda _, strip, left, right: (strip(strip, types.int32, types.int32), lower))


def group_waiter(pending: int) -> Function:
    """Return `wait(strip)`, which waits for all but the last `pending` that were started."""
    text = f"wgmma.wait_group.sync.aligned {pending};"

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _update_strip(context, builder, signature.return_type, arguments[0], text)

    return intrinsic(lambda _, strip: (strip(strip), lower))
