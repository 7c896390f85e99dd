"""The loop kernel for products with so few columns that whole rows of the result stay in registers.

Nothing is packed, and one call does many matrices, so a small one costs only its arithmetic.
The walker's rows are the matrices of a batch, and its columns are the rows of each.
"""

from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ..._codegen.lowering import call_external, value_type
from ..._codegen.source import Source
from ..._codegen.target import Function
from ..._ir import dtypes
from ..._ir.expression import conversion
from .loop_hints import hinted
from .memory import I32, I64, WORD, loader, pointer_to, storer, tuple_loader
from .specs import NarrowProductSpec
from .target import TARGET, kernel
from .vectors import broadcast, shuffled

OPERANDS = 4  # The fourth is the address of the last five of `_Arguments`.
MOST_ROWS, SUM_REGISTERS = 4, 8  # Of the result, that are summed side by side.


class _Arguments(NamedTuple):
    out: Any
    left: Any
    right: Any
    out_down: Any
    left_down: Any
    rows: Any
    depth: Any
    out_across: Any
    left_across: Any
    right_down: Any
    right_across: Any


def _accessors(spec: NarrowProductSpec) -> list[Function]:
    """Return `store(base, offset, sum)`, and `load(base, offset)` for each factor."""
    result, summed = spec.dtypes[0], dtypes.widened(spec.dtypes[0])
    source = Source(TARGET, "base, offset, value")
    source.call(storer(result), "base, offset", source.convert("value", summed, result))
    functions = [source.finish()]
    for dtype in spec.dtypes[1:]:
        source = Source(TARGET, "base, offset")
        loaded = [source.call(loader(dtype), "base, offset")]
        functions.append(source.finish(*source.evaluate(conversion(dtype, result, summed), loaded)))
    return functions


class _Emitter:
    """A complex row has twice as many real lanes."""

    def __init__(
        self, context: Any, builder: Any, spec: NarrowProductSpec, accessors: list[Function]
    ) -> None:
        self.context, self.builder, self.spec, self.accessors = context, builder, spec, accessors
        self.summed = dtypes.widened(spec.dtypes[0])
        self.real = dtypes.component(self.summed)
        self.reals = self.summed.itemsize // self.real.itemsize
        self.scalar = context.get_value_type(value_type(self.real))
        # LLVM would take a vector of an odd length apart, so a row is pieces of its own sizes.
        lanes, most = spec.columns * self.reals, spec.vector_bytes // self.real.itemsize
        self.pieces = [range(first, min(first + most, lanes)) for first in range(0, lanes, most)]

    def _access(self, operand: int, base: Any, offset: Any, *value: Any) -> Any:
        callee = types.Dispatcher(self.accessors[operand])
        given = WORD, WORD, *[value_type(self.summed)] * len(value)
        signature = self.context.typing_context.resolve_function_type(callee, given, {})
        return self.context.get_function(callee, signature)(self.builder, (base, offset, *value))

    def _parts(self, operand: int, base: Any, offset: Any) -> list[Any]:
        value = self._access(operand, base, offset)
        return cgutils.unpack_tuple(self.builder, value, 2) if self.reals == 2 else [value]

    def _zeros(self, piece: range) -> Any:
        return ir.VectorType(self.scalar, 1 << (len(piece) - 1).bit_length())(None)

    def _pointer(self, row: Any, piece: range) -> Any:
        kind = ir.VectorType(self.scalar, len(piece))
        return pointer_to(self.builder, kind, row, I64(piece.start * self.real.itemsize))

    def _load(self, row: Any, across: Any, piece: range) -> Any:
        builder, values = self.builder, self._zeros(piece)
        if self.spec.reads_vectors:
            loaded = builder.load(self._pointer(row, piece), align=1)
            order = [min(lane, len(piece)) for lane in range(values.type.count)]
            return shuffled(builder, loaded, loaded.type(None), order)
        for first in piece[:: self.reals]:
            parts = self._parts(2, row, builder.mul(I64(first // self.reals), across))
            for lane, part in enumerate(parts, first - piece.start):
                values = builder.insert_element(values, part, I32(lane))
        return values

    def _store(self, row: Any, across: Any, piece: range, values: Any) -> None:
        builder = self.builder
        if self.spec.writes_vectors:
            used = shuffled(builder, values, values, range(len(piece)))
            builder.store(used, self._pointer(row, piece), align=1)
            return
        for first in piece[:: self.reals]:
            lanes = range(first - piece.start, first - piece.start + self.reals)
            parts = [builder.extract_element(values, I32(lane)) for lane in lanes]
            value = cgutils.make_anonymous_struct(builder, parts) if self.reals == 2 else parts[0]
            self._access(0, row, builder.mul(I64(first // self.reals), across), value)

    def _times_i(self, values: Any) -> Any:
        count = values.type.count
        order = [lane - 1 if lane % 2 else count + lane + 1 for lane in range(count)]
        return shuffled(self.builder, values, self.builder.fneg(values), order)

    def _multiply_add(self, factor: Any, y: Any, total: Any) -> Any:
        builder, x = self.builder, broadcast(self.builder, factor, y.type.count)
        if self.real.kind == "f":
            name = f"llvm.fmuladd.v{y.type.count}f{8 * self.real.itemsize}"
            return call_external(builder, name, y.type, [x, y, total])
        if self.real.kind == "b":
            return builder.or_(builder.and_(x, y), total)
        return builder.add(builder.mul(x, y), total)

    def strip(self, given: _Arguments, top: Any, height: int) -> None:
        """Compute `height` rows of the result."""
        builder = self.builder
        numbers = [builder.add(top, I64(i)) for i in range(height)]
        lefts = [builder.add(given.left, builder.mul(i, given.left_down)) for i in numbers]
        sums = {
            (i, piece): cgutils.alloca_once_value(builder, self._zeros(piece))
            for i in range(height)
            for piece in self.pieces
        }
        depth = given.depth if self.spec.depth is None else I64(self.spec.depth)
        with cgutils.for_range(builder, depth) as loop:
            right = builder.add(given.right, builder.mul(loop.index, given.right_down))
            along = builder.mul(loop.index, given.left_across)
            row = {piece: self._load(right, given.right_across, piece) for piece in self.pieces}
            for part in range(self.reals):
                if part:
                    row = {piece: self._times_i(values) for piece, values in row.items()}
                xs = [self._parts(1, left, along)[part] for left in lefts]
                for (i, piece), total in sums.items():
                    builder.store(self._multiply_add(xs[i], row[piece], builder.load(total)), total)
            last_block = builder.block
        # The loop is too short to repay unrolling by a count that is only known as it runs.
        hinted(last_block.terminator, "unroll.full" if self.spec.depth else "unroll.disable")
        for (i, piece), total in sums.items():
            out = builder.add(given.out, builder.mul(numbers[i], given.out_down))
            self._store(out, given.out_across, piece, builder.load(total))


def _multiplier(spec: NarrowProductSpec) -> Function:
    """Return `multiply(arguments)`, for a tuple with the fields of `_Arguments`."""
    row_bytes = spec.columns * dtypes.widened(spec.dtypes[0]).itemsize
    tallest = max(1, min(MOST_ROWS, SUM_REGISTERS // -(-row_bytes // spec.vector_bytes)))
    accessors = _accessors(spec)

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        given = _Arguments(*cgutils.unpack_tuple(builder, arguments[0]))
        emitter = _Emitter(context, builder, spec, accessors)
        rest = builder.urem(given.rows, I64(tallest))
        even = builder.sub(given.rows, rest)
        with cgutils.for_range_slice(builder, I64(0), even, I64(tallest)) as (top, _):
            emitter.strip(given, top, tallest)
        for height in range(1, tallest):
            with builder.if_then(builder.icmp_signed("==", rest, I64(height))):
                emitter.strip(given, even, height)
        return context.get_dummy_value()

    signature = types.void(types.UniTuple(WORD, len(_Arguments._fields)))
    return intrinsic(lambda _, arguments: (signature, lower))


def build(spec: NarrowProductSpec) -> Function:
    multiply, read, read_rest = _multiplier(spec), tuple_loader(OPERANDS), tuple_loader(5)

    @kernel
    def narrow_product(frame: int, matrices: int, rows: int) -> int:
        bases, between, down = read(frame, 0), read(frame, OPERANDS), read(frame, 2 * OPERANDS)
        (out, left, right), rest = bases[:3], read_rest(bases[3], 0)
        for _ in range(matrices):
            multiply((out, left, right, down[0], down[1], rows, *rest))
            out, left, right = out + between[0], left + between[1], right + between[2]
        return 0

    return narrow_product
