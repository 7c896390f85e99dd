"""Folding a range of values into a running result, in order."""

from typing import Any

from ..._ir import dtypes
from ..._ir.items import ItemFunction
from ..source import scalar_function
from ..target import Function
from .kit import Kit


def build(kit: Kit, function: ItemFunction) -> Function:
    """The option is an expression of the result and one value.

    Operands: the result, a line of values, and the range's int64 start and stop. Words: the line's
    stride, and a power of two. Unless that is 0, whole aligned blocks of so many are left out.
    """
    result, value = function.option.inputs
    load_result, load_value, load_index = map(kit.loader, (result, value, dtypes.INT64))
    store, step = kit.storer(result), scalar_function(kit.target, function.option)

    def fold_range(operands: Any, words: Any, work: Any, lane: int) -> None:
        running, stride, block = load_result(operands[0], 0), words[0], words[1]
        place, stop = load_index(operands[2], 0), load_index(operands[3], 0)
        while place < stop:
            if block and not place & (block - 1) and stop - place >= block:
                place = stop & -block
            else:
                running = step(running, load_value(operands[1], place * stride))
                place += 1
        store(operands[0], 0, running)

    return kit.target.jit(fold_range)
