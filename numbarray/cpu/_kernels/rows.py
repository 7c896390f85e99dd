"""The fused row kernel, as for softmax: it reduces a cached row and uses the results."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._codegen.reducers import reducers_of
from ..._codegen.source import Source, tuple_of
from ..._codegen.target import Function
from ..._ir.dtypes import INT32
from ..._ir.expression import CAST, Step
from ..._ir.passes import Pass
from .any_order import fold_in_any_order
from .elementwise import operand_value, place_of
from .memory import loader, prefetch_for_later, stack_allocator, storer, tuple_loader
from .specs import CACHE_LINE, KEPT_STACK_BYTES, RowSpec
from .target import TARGET, inlined, kernel

# A piece of a row is folded in any order, so that it vectorizes. Pieces are added with Kahan's
# compensation, which keeps a long sum as accurate as a short one.
PIECE = 256
# Where a row lies, and the room for what is kept: `pitch` elements of each value.
PLACE = "bases, down, across, row, room, pitch"


def _narrowed_positions(spec: RowSpec) -> list[int]:
    """Those that count along a row, and are used only as int32. LLVM would count in 64 bits."""
    inputs, steps, outputs = spec.expression
    return [
        number
        for number in range(len(inputs))
        if spec.positions[number] and spec.steps[len(outputs) + number] == 1
        if [step for step in steps if number in step.arguments] == [Step(CAST, (number,), INT32)]
        if number not in outputs
    ]


def _input(source: Source, spec: RowSpec, number: int) -> str:
    operand, dtype = len(spec.expression.outputs) + number, spec.expression.inputs[number]
    if number in (narrowed := _narrowed_positions(spec)):
        return f"origins[{narrowed.index(number)}] + {source.call(np.int32, 'column')}"
    return operand_value(source, operand, dtype, spec.steps[operand], spec.positions[number])


def _store(source: Source, spec: RowSpec, outputs: Sequence[int], values: Sequence[str]) -> None:
    for output, value in zip(outputs, values, strict=True):
        store = storer(spec.expression.output_dtypes[output])
        source.call(store, *place_of(output, spec.steps[output]), value)


def _element_function(spec: RowSpec, each: Pass) -> Function:
    """It returns the partial results, with this element folded in."""
    source = Source(TARGET, "place, column, partial")
    source.assign(f"{PLACE}, origins, uniform", "place")
    dtype_of = spec.expression.dtype_of

    def kept_at(value: int) -> tuple[str, str]:
        before = sum(dtype_of(other).itemsize for other in spec.kept if other < value)
        return "room", f"pitch * {before} + column * {dtype_of(value).itemsize}"

    inputs = [
        *(f"uniform[{i}]" for i in range(len(each.uniform))),
        *(_input(source, spec, number) for number in each.loaded),
        *(source.call(loader(dtype_of(x), f"kept {x}"), *kept_at(x)) for x in each.recalled),
    ]
    values = source.evaluate(each.expression, inputs)
    for value, name in zip(each.kept, values[len(each.results) :], strict=True):
        source.call(storer(dtype_of(value), f"kept {value}"), *kept_at(value), name)
    if not each.folds:
        varying = [i for i in range(len(spec.expression.outputs)) if spec.steps[i] != 0]
        _store(source, spec, varying, values)
    folded = []
    for i, (name, dtype, _) in enumerate(reducers_of(TARGET, spec.expression, each.folds)):
        folded.append(source.call(fold_in_any_order(name, dtype), f"partial[{i}]", values[i]))
    return source.finish(tuple_of(folded))


def _sweep(spec: RowSpec, each: Pass) -> Function:
    """Return a function that makes one pass along a row, and gives each fold's result."""
    element, folds = _element_function(spec, each), reducers_of(TARGET, spec.expression, each.folds)
    neutral = tuple(steps.identity[0] for *_, steps in folds)

    @inlined
    def stretch(place: Any, start: int, stop: int) -> Any:
        partial = neutral
        for column in range(start, stop):
            partial = element(place, column, partial)
        return partial

    if not any(name == "sum" and dtype.kind in "fc" for name, dtype, _ in folds):
        return stretch
    identities = tuple(steps.identity for *_, steps in folds)
    source = Source(TARGET, "states, partial")
    joined = [
        source.call(steps.accumulate, f"states[{i}], partial[{i}], 0")
        for i, (*_, steps) in enumerate(folds)
    ]
    join = source.finish(f"{tuple_of(joined)}, {tuple_of(f'{state}[0]' for state in joined)}")
    lead, itemsize = len(spec.expression.outputs), spec.expression.inputs[0].itemsize
    # A later pass reads nothing new, which leaves the memory free to bring the next row.
    ahead = itemsize if each is not spec.passes[0] and spec.steps[lead] == itemsize else 0

    @inlined
    def in_pieces(place: Any, start: int, stop: int) -> Any:
        states, totals = identities, neutral
        next_row = place[0][lead] + (place[3] + 1) * place[1][lead]
        while start < stop:
            end = start + PIECE if start + PIECE < stop else stop
            prefetch_for_later(next_row, start * ahead, end * ahead)
            (states, totals), start = join(states, stretch(place, start, end)), end
        return totals

    return in_pieces


def _row_function(spec: RowSpec) -> Function:
    source = Source(TARGET, f"{PLACE}, column, length")
    expression, outputs = spec.expression, len(spec.expression.outputs)
    known = {
        number: _input(source, spec, number)
        for number, step in enumerate(spec.steps[outputs:])
        if step == 0
    }
    starts = [
        f"bases[{outputs + i}] + row * down[{outputs + i}]" for i in _narrowed_positions(spec)
    ]
    origins = tuple_of([source.call(np.int32, start) for start in starts])
    for each in spec.passes:
        uniform = tuple_of(source.derive(expression, known, each.uniform))
        totals = source.call(_sweep(spec, each), f"({PLACE}, {origins}, {uniform}), column, length")
        known |= {fold: f"{totals}[{i}]" for i, fold in enumerate(each.folds)}
    per_row = [output for output in range(outputs) if spec.steps[output] == 0]
    values = source.derive(expression, known, [expression.outputs[i] for i in per_row])
    _store(source, spec, per_row, values)
    return source.finish()


def build(spec: RowSpec) -> Function:
    do_row, count = _row_function(spec), len(spec.steps) + 1
    read, allocate = tuple_loader(count), stack_allocator(KEPT_STACK_BYTES if spec.kept else 8)

    @kernel
    def rows(frame: int, height: int, length: int) -> int:
        bases, down, across = read(frame, 0), read(frame, count), read(frame, 2 * count)
        # The last operand is scratch, or 0 if what is kept fits on the stack.
        room = bases[count - 1] or allocate()
        pitch, first = (length + CACHE_LINE - 1) & -CACHE_LINE, np.int64(0)
        for row in range(height):
            do_row(bases, down, across, row, room, pitch, first, length)
        return 0

    return rows
