"""Folding ranges of values with any operation, on the built-in backends."""

from functools import lru_cache

from .._core import execute
from .._core.array import NDArray
from .._ir import dtypes
from .._ir.dtypes import DType
from .._ir.expression import Expression, ExpressionBuilder
from .._ir.layout import MEMO_SIZE, dense
from .._planning.batches import fold_ranges_call
from .._planning.elementwise import loop_dtypes
from .._runtime.device import as_device
from . import derived, folding

BLOCK = 32


@lru_cache(MEMO_SIZE)
def _step(name: str, result: DType, value: DType, arity: int) -> Expression:
    """As in NumPy, the operands choose the dtype of each step, whose result is then cast back."""
    operands = [dense((), dtype, as_device("cpu")) for dtype in (result, value)[:arity]]
    if name in derived.FUNCTIONS:
        *computed, found = [derived.result_dtype(name, operands, None)] * (arity + 1)
    else:
        *computed, found = loop_dtypes(name, operands, None)
    builder = ExpressionBuilder(result, value)
    arguments = tuple(map(builder.cast, range(arity), computed))
    step = builder.apply(folding.step_name(name), arguments, found)
    return builder.finish(builder.cast(step, result))


def fold_in_order(
    name: str, out: NDArray, values: NDArray, ends: tuple[NDArray, NDArray], arity: int = 2
) -> None:
    """Take a range of the last axis of `values` into each element of the last axis of `out`.

    `ends` are the starts and the stops, as dense vectors. A unary operation ignores the values.
    """
    _fold(_step(name, out.dtype, values.dtype, arity), out, values, *ends, 0)


def fold_in_any_order(
    name: str, out: NDArray, values: NDArray, ends: tuple[NDArray, NDArray]
) -> None:
    """The same, but whole blocks are folded first, so that no thread has a long range."""
    step, (starts, stops) = _step(name, out.dtype, values.dtype, 2), ends
    while (blocks := values.shape[-1] // BLOCK) > 2:
        _fold(step, out, values, starts, stops, BLOCK)
        firsts = execute.iota(blocks, dtypes.INT64, out.device) * BLOCK
        folded = execute.copied(values[..., : blocks * BLOCK : BLOCK])
        _fold(step, folded, values, firsts + 1, firsts + BLOCK, 0)
        values, starts, stops = folded, (starts + (BLOCK - 1)) // BLOCK, stops // BLOCK
    _fold(step, out, values, starts, stops, 0)


def _fold(
    step: Expression, out: NDArray, values: NDArray, starts: NDArray, stops: NDArray, block: int
) -> None:
    call = fold_ranges_call(step, out._layout, values._layout, starts._layout, block)
    execute.run(call, (values, starts, stops), out)
