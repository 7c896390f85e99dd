"""The loop along a row for expressions whose time goes to `vector_math`, rather than to memory."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ..._codegen.lowering import call_external
from ..._codegen.target import Function
from .memory import I32, I64, WORD

# Each step of a polynomial waits for the one before, and only other vectors can fill those waits.
VECTORS_A_TURN = 4


def _interleaving(module: ir.Module) -> ir.MDValue:
    count = module.add_metadata(["llvm.loop.interleave.count", I32(VECTORS_A_TURN)])
    loop = ir.MDValue(module, [], name=str(len(module.metadata)))
    loop.operands = loop, count  # LLVM tells loops apart by this reference to itself.
    return loop


def _unguessable(builder: Any, strides: Any) -> Any:
    """The same strides. LLVM would vectorize a plain variable only for the case that it is 1."""
    floored = [
        call_external(builder, "llvm.smax.i64", I64, [stride, I64(-(2**62))])
        for stride in cgutils.unpack_tuple(builder, strides)
    ]
    return cgutils.pack_array(builder, floored)


def math_loop(element: Function, interleaves: bool) -> Function:
    """Return `loop(bases, down, across, row, start, stop)`, which calls `element` along a row."""

    def loop(
        typing: Any, bases: Any, down: Any, across: Any, row: Any, start: Any, stop: Any
    ) -> Any:
        callee = types.Dispatcher(element)
        called = typing.resolve_function_type(callee, (bases, down, across, WORD, WORD), {})

        def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            *place, first, end = arguments
            place[2] = _unguessable(builder, place[2])
            with cgutils.for_range_slice(builder, first, end, I64(1)) as (column, _):
                context.get_function(callee, called)(builder, (*place, column))
                last_block = builder.block
            if interleaves:
                last_block.terminator.set_metadata("llvm.loop", _interleaving(builder.module))
            return context.get_dummy_value()

        return types.void(bases, down, across, WORD, WORD, WORD), lower

    return intrinsic(loop)
