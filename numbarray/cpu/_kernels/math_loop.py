"""The loop along a row for expressions whose time goes to `vector_math`, rather than to memory."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ..._codegen.lowering import call_external
from ..._codegen.target import Function
from .loop_hints import hinted
from .memory import I32, I64, WORD, emit_prefetches
from .specs import AHEAD_BYTES, ElementwiseSpec, LongMathSpec

# Each step of a polynomial waits for the one before, and only other vectors can fill those waits.
VECTORS_A_TURN = 4
PIECE = 256  # In elements.


def _unguessable(builder: Any, strides: Any) -> Any:
    """The same strides. LLVM would vectorize a plain variable only for the case that it is 1."""
    floored = [
        call_external(builder, "llvm.smax.i64", I64, [stride, I64(-(2**62))])
        for stride in cgutils.unpack_tuple(builder, strides)
    ]
    return cgutils.pack_array(builder, floored)


def _fetch_ahead(builder: Any, spec: LongMathSpec, place: list[Any], start: Any, stop: Any) -> None:
    """An interleaved loop loads in bursts, and would leave the memory idle between them."""
    bases, down, _, row = place
    for operand in range(len(spec.expression.outputs), len(spec.steps)):
        if step := spec.steps[operand]:
            base, pitch = (builder.extract_value(words, operand) for words in (bases, down))
            ahead = builder.add(builder.add(base, builder.mul(row, pitch)), I64(AHEAD_BYTES))
            first, end = builder.mul(start, I64(step)), builder.mul(stop, I64(step))
            emit_prefetches(builder, ahead, first, end)


def math_loop(element: Function, spec: ElementwiseSpec | None = None) -> Function:
    """Return `loop(bases, down, across, row, start, stop)`, which calls `element` along a row.

    It interleaves if `spec` is for long rows.
    """

    def loop(
        typing: Any, bases: Any, down: Any, across: Any, row: Any, start: Any, stop: Any
    ) -> Any:
        callee = types.Dispatcher(element)
        called = typing.resolve_function_type(callee, (bases, down, across, WORD, WORD), {})

        def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            *place, first, end = arguments
            place[2] = _unguessable(builder, place[2])

            def emit_loop(start: Any, stop: Any) -> Any:
                with cgutils.for_range_slice(builder, start, stop, I64(1)) as (column, _):
                    context.get_function(callee, called)(builder, (*place, column))
                    last_block = builder.block
                return last_block.terminator

            if isinstance(spec, LongMathSpec):
                with cgutils.for_range_slice(builder, first, end, I64(PIECE)) as (start, _):
                    limits = [builder.add(start, I64(PIECE)), end]
                    stop = call_external(builder, "llvm.smin.i64", I64, limits)
                    _fetch_ahead(builder, spec, place, start, stop)
                    hinted(emit_loop(start, stop), "interleave.count", I32(VECTORS_A_TURN))
            else:
                emit_loop(first, end)
            return context.get_dummy_value()

        return types.void(bases, down, across, WORD, WORD, WORD), lower

    return intrinsic(loop)
