"""The loop kernel for products with so few columns that a row of the result is one LLVM vector.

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
from .vectors import broadcast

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
    """A complex row is a vector of twice as many real lanes."""

    def __init__(
        self, context: Any, builder: Any, spec: NarrowProductSpec, accessors: list[Function]
    ) -> None:
        self.context, self.builder, self.spec, self.accessors = context, builder, spec, accessors
        self.summed = dtypes.widened(spec.dtypes[0])
        self.real = dtypes.component(self.summed)
        self.reals = self.summed.itemsize // self.real.itemsize
        self.lanes = spec.columns * self.reals
        self.vector = ir.VectorType(context.get_value_type(value_type(self.real)), self.lanes)

    def _access(self, operand: int, base: Any, offset: Any, *value: Any) -> Any:
        callee = types.Dispatcher(self.accessors[operand])
        given = WORD, WORD, *[value_type(self.summed)] * len(value)
        signature = self.context.typing_context.resolve_function_type(callee, given, {})
        return self.context.get_function(callee, signature)(self.builder, (base, offset, *value))

    def _parts(self, operand: int, base: Any, offset: Any) -> list[Any]:
        value = self._access(operand, base, offset)
        return cgutils.unpack_tuple(self.builder, value, 2) if self.reals == 2 else [value]

    def _load_row(self, row: Any, across: Any) -> Any:
        builder, values = self.builder, self.vector(None)
        if self.spec.reads_vectors:
            return builder.load(pointer_to(builder, self.vector, row, I64(0)), align=1)
        for j in range(self.spec.columns):
            parts = self._parts(2, row, builder.mul(I64(j), across))
            for lane, part in enumerate(parts, j * self.reals):
                values = builder.insert_element(values, part, I32(lane))
        return values

    def _store_row(self, row: Any, across: Any, values: Any) -> None:
        builder = self.builder
        if self.spec.writes_vectors:
            builder.store(values, pointer_to(builder, self.vector, row, I64(0)), align=1)
            return
        for j in range(self.spec.columns):
            lanes = range(j * self.reals, (j + 1) * self.reals)
            parts = [builder.extract_element(values, I32(lane)) for lane in lanes]
            value = cgutils.make_anonymous_struct(builder, parts) if self.reals == 2 else parts[0]
            self._access(0, row, builder.mul(I64(j), across), value)

    def _times_i(self, row: Any) -> Any:
        order = [lane - 1 if lane % 2 else self.lanes + lane + 1 for lane in range(self.lanes)]
        negated = self.builder.fneg(row)
        return self.builder.shuffle_vector(row, negated, ir.VectorType(I32, self.lanes)(order))

    def _multiply_add(self, x: Any, y: Any, total: Any) -> Any:
        builder = self.builder
        if self.real.kind == "f":
            name = f"llvm.fmuladd.v{self.lanes}f{8 * self.real.itemsize}"
            return call_external(builder, name, self.vector, [x, y, total])
        if self.real.kind == "b":
            return builder.or_(builder.and_(x, y), total)
        return builder.add(builder.mul(x, y), total)

    def strip(self, given: _Arguments, top: Any, height: int) -> None:
        """Compute `height` rows of the result."""
        builder = self.builder
        numbers = [builder.add(top, I64(i)) for i in range(height)]
        lefts = [builder.add(given.left, builder.mul(i, given.left_down)) for i in numbers]
        sums = [cgutils.alloca_once_value(builder, self.vector(None)) for _ in numbers]
        with cgutils.for_range(builder, given.depth) as loop:
            right = builder.add(given.right, builder.mul(loop.index, given.right_down))
            row = self._load_row(right, given.right_across)
            ys = [row, self._times_i(row)] if self.reals == 2 else [row]
            for left, total in zip(lefts, sums, strict=True):
                xs = self._parts(1, left, builder.mul(loop.index, given.left_across))
                for x, y in zip(xs, ys, strict=True):
                    factor = broadcast(builder, x, self.lanes)
                    builder.store(self._multiply_add(factor, y, builder.load(total)), total)
            last_block = builder.block
        hinted(last_block.terminator, "unroll.disable")  # The loop is too short to repay that.
        for i, total in zip(numbers, sums, strict=True):
            out = builder.add(given.out, builder.mul(i, given.out_down))
            self._store_row(out, given.out_across, builder.load(total))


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
            multiply((out, left, right, down[0], down[1], rows) + rest)
            out, left, right = out + between[0], left + between[1], right + between[2]
        return 0

    return narrow_product
