"""The loop kernel that folds each row and uses the results, while that row is in the cache."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from numba.extending import intrinsic

from ..._codegen.lowering import call_external
from ..._codegen.reducers import Reducer, reducer
from ..._codegen.source import Source, tuple_of
from ..._codegen.target import Function
from ..._logic.dtypes import DType
from ..._logic.passes import Pass
from .elementwise import ELEMENT_PARAMETERS, operand_value, place_of
from .memory import loader, prefetch, stack_allocator, storer, tuple_loader
from .specs import CACHE_LINE, KEPT_BYTES, RowSpec
from .target import TARGET, inlined, kernel

# A piece of a row is folded in any order, so that it vectorizes. Pieces are added with Kahan's
# compensation, which keeps a long sum as accurate as a short one.
PIECE = 256


@cache
def _in_any_order(name: str) -> Function:
    """A float operation that LLVM may turn into running results in a vector."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if name in ("max", "min"):
            symbol = f"llvm.{name}imum.f{signature.return_type.bitwidth}"
            return call_external(builder, symbol, arguments[0].type, list(arguments))
        return (builder.fadd if name == "sum" else builder.fmul)(*arguments, flags=["reassoc"])

    return intrinsic(lambda _, a, b: (a(a, a), lower))


def _folds(spec: RowSpec, each: Pass) -> list[tuple[str, DType, Reducer]]:
    steps = [spec.expression.steps[fold - len(spec.expression.inputs)] for fold in each.folds]
    return [(name, dtype, reducer(TARGET, name, dtype, False)) for name, _, dtype in steps]


def _input(source: Source, spec: RowSpec, number: int) -> str:
    operand, dtype = len(spec.expression.outputs) + number, spec.expression.inputs[number]
    return operand_value(source, operand, dtype, spec.steps[operand], spec.positions[number])


def _store(source: Source, spec: RowSpec, outputs: Sequence[int], values: Sequence[str]) -> None:
    for output, value in zip(outputs, values, strict=True):
        store = storer(spec.expression.output_dtypes[output])
        source.call(store, *place_of(output, spec.steps[output]), value)


def _element_function(spec: RowSpec, each: Pass) -> Function:
    """It returns the partial results, with this element folded in."""
    source = Source(TARGET, f"{ELEMENT_PARAMETERS}, uniform, room, pitch, partial")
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
    return source.finish(
        tuple_of(
            source.call(
                _in_any_order(name) if dtype.kind == "f" else steps.fold, f"partial[{i}]", values[i]
            )
            for i, (name, dtype, steps) in enumerate(_folds(spec, each))
        )
    )


def _sweep(spec: RowSpec, each: Pass, fetches_ahead: bool) -> Function:
    """Return a function that makes one pass along a row, and gives each fold's state."""
    element, folds = _element_function(spec, each), [steps for *_, steps in _folds(spec, each)]
    identities = tuple(steps.identity for steps in folds)
    neutral = tuple(state[0] for state in identities)
    source = Source(TARGET, "states, partial")
    join = source.finish(
        tuple_of(
            source.call(steps.accumulate, f"states[{i}], partial[{i}], 0")
            for i, steps in enumerate(folds)
        )
    )
    lead = len(spec.expression.outputs)
    itemsize = spec.expression.inputs[0].itemsize
    fetches_ahead &= spec.steps[lead] == itemsize

    @inlined
    def sweep(place: Any, length: int, uniform: Any, room: int) -> Any:
        bases, down, across, row = place
        states, pitch = identities, (length + CACHE_LINE - 1) & -CACHE_LINE
        for start in range(0, length, PIECE):
            stop, partial = min(start + PIECE, length), neutral
            if fetches_ahead:
                for offset in range(start * itemsize, stop * itemsize, CACHE_LINE):
                    prefetch(bases[lead], (row + 1) * down[lead] + offset)
            for column in range(start, stop):
                partial = element(bases, down, across, row, column, uniform, room, pitch, partial)
            states = join(states, partial)
        return states

    return sweep


def _row_function(spec: RowSpec) -> Function:
    source = Source(TARGET, f"{ELEMENT_PARAMETERS}, length, room")
    expression, outputs = spec.expression, len(spec.expression.outputs)
    known = {
        number: _input(source, spec, number)
        for number, step in enumerate(spec.steps[outputs:])
        if step == 0
    }
    for number, each in enumerate(spec.passes):
        uniform = tuple_of(source.derive(expression, known, each.uniform))
        # The second pass reads nothing new, which leaves the memory free for the next row.
        sweep = _sweep(spec, each, fetches_ahead=number == 1)
        states = source.call(sweep, "(bases, down, across, row), length", uniform, "room")
        known |= {fold: f"{states}[{i}][0]" for i, fold in enumerate(each.folds)}
    per_row = [output for output in range(outputs) if spec.steps[output] == 0]
    values = source.derive(expression, known, [expression.outputs[i] for i in per_row])
    _store(source, spec, per_row, values)
    return source.finish()


def build(spec: RowSpec) -> Function:
    do_row, count = _row_function(spec), len(spec.steps)
    read, allocate = tuple_loader(count), stack_allocator(KEPT_BYTES if spec.kept else 8)

    @kernel
    def rows(frame: int, height: int, length: int) -> int:
        bases, down, across = read(frame, 0), read(frame, count), read(frame, 2 * count)
        room = allocate()
        for row in range(height):
            do_row(bases, down, across, row, 0, length, room)
        return 0

    return rows
