"""The fused row kernel, as for softmax: it reduces each row and goes on to use the results.

A row has `lanes` threads. One that fits is read once, and stays in their registers. A longer one is
*streamed*: each pass reads it again, mostly from the cache.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from ..._codegen.reducers import reducers_of
from ..._codegen.source import Source, tuple_of
from ..._codegen.target import Function
from ..._ir.passes import Pass
from .access import index_type, locator, row_bases, words
from .elementwise import evaluate_if
from .primitives import (
    TARGET,
    address_of,
    cuda,
    device,
    guarded_storer,
    loader,
    over_leaves,
    pointers,
    prefetch,
    scalar_reader,
    tree_of_leaves,
)
from .row_threads import (
    fold_function,
    place_in_row,
    row_combiner,
    share_finder,
    share_writer,
    vector_reader,
)
from .specs import WARP, RowSpec

PASS_PARAMETERS = "bases, along, place, is_real"
IN_GROUPS = "vector", "run"
LINE_BYTES = 128


def _in_nests(spec: RowSpec, each: Pass) -> list[int]:
    """The values that a pass's element function is handed. It loads the others itself."""
    accesses = spec.accesses[len(spec.expression.outputs) :]
    return [*(value for value in each.loaded if accesses[value] in IN_GROUPS), *each.recalled]


def _element_function(spec: RowSpec, each: Pass) -> Function:
    names = {value: f"x{value}" for value in _in_nests(spec, each)}
    source = Source(TARGET, ", ".join(["bases, along, uniform, column, exists", *names.values()]))
    for value in each.loaded:
        operand = len(spec.expression.outputs) + value
        if spec.accesses[operand] not in IN_GROUPS:
            offset = source.call(index_type(spec.wide), f"column * along[{operand}]")
            names[value] = f"bases[{operand}] + {offset}"
        if spec.accesses[operand] == "single":
            names[value] = source.call(loader(spec.expression.inputs[value]), names[value])
    inputs = [f"uniform[{i}]" for i in range(len(each.uniform))]
    inputs += [names[value] for value in (*each.loaded, *each.recalled)]
    values = evaluate_if(source, "exists", each.expression, inputs)
    for i, (_, _, steps) in enumerate(reducers_of(TARGET, spec.expression, each.folds)):
        values[i] = f"{values[i]} if exists else {source.constant(steps.identity[0])}"
    return source.finish(tuple_of(values))


def _find_share(source: Source, spec: RowSpec, first: str) -> None:
    find = share_finder(spec.width, spec.groups, spec.wide)
    source.assign("columns, exists", source.call(find, "place", first))


def _do_share(
    source: Source, spec: RowSpec, each: Pass, uniform: str, held: dict[int, str]
) -> list[str]:
    """Write a pass over one share, adding to the nests that are `held`. Return its folds."""
    expression, outputs = spec.expression, len(spec.expression.outputs)
    for value in _in_nests(spec, each):
        if value not in each.recalled:
            access = spec.accesses[outputs + value]
            read = vector_reader(expression.inputs[value], access, spec.width, spec.groups)
            held[value] = source.call(read, f"bases[{outputs + value}]", "columns")
    nests = tuple_of(["columns, exists", *(held[value] for value in _in_nests(spec, each))])
    evaluate = over_leaves(_element_function(spec, each))
    results = source.call(evaluate, f"(bases, along, {uniform})", nests)
    held |= {value: f"{results}[{i}]" for i, value in enumerate(each.kept, len(each.results))}

    stored = [] if each.folds else [i for i in range(outputs) if spec.varies[i]]
    for i, output in enumerate(stored):
        width = spec.width if spec.accesses[output] == "vector" else None
        write = share_writer(expression.output_dtypes[output], width, spec.groups, spec.wide)
        target = f"(bases[{output}], along[{output}], is_real)"
        source.call(write, target, f"(columns, exists, {results}[{i}])")
    return [
        source.call(tree_of_leaves(fold_function(name, dtype)), f"{results}[{i}]")
        for i, (name, dtype, _) in enumerate(reducers_of(TARGET, spec.expression, each.folds))
    ]


def _store_by_groups(
    source: Source, spec: RowSpec, each: Pass, uniform: str, held: dict[int, str]
) -> None:
    """Write the last pass a group at a time, so that what it loads takes few registers."""
    names = {value: f"x{value}" for value in each.recalled}
    inner = Source(
        TARGET, ", ".join([PASS_PARAMETERS, "uniform, columns, exists", *names.values()])
    )
    _do_share(inner, replace(spec, groups=1), each, "uniform", names)
    store = inner.finish()
    for g in range(spec.groups):
        nests = ["columns", "exists", *(held[value] for value in each.recalled)]
        edges = [f"{nest}[1]" for nest in nests]
        edges[1] = source.call(np.bool_, "False") if g else edges[1]
        parts = [f"(({nest}[0][{g}],), {edge})" for nest, edge in zip(nests, edges, strict=True)]
        source.call(store, PASS_PARAMETERS, uniform, *parts)


def _sweep(spec: RowSpec, each: Pass) -> Function:
    """Return a function that streams a row through a pass, and gives each fold's state."""
    source = Source(TARGET, f"{PASS_PARAMETERS}, uniform, first, states")
    folds = reducers_of(TARGET, spec.expression, each.folds)
    _find_share(source, spec, "first")
    values = _do_share(source, spec, each, "uniform", {})
    do_share = source.finish(
        tuple_of(
            source.call(steps.accumulate, f"states[{i}]", values[i], "first")
            for i, (_, _, steps) in enumerate(folds)
        )
    )
    identities = tuple(steps.identity for _, _, steps in folds)
    index, per_lane = index_type(spec.wide), spec.width * spec.groups

    @device
    def sweep(bases: Any, along: Any, place: Any, is_real: bool, uniform: Any) -> Any:
        (_, lanes, head, length), states, first = place, identities, index(0)
        while index(head + first) < length:
            states = do_share(bases, along, place, is_real, uniform, first, states)
            first = index(first + lanes * per_lane)
        return states

    return sweep


def _row_function(spec: RowSpec) -> Function:
    source = Source(TARGET, "operands, along, axes, strides, row, is_real, lane, sizes")
    source.assign("_, length, lanes, _, _, head_mask, _", "sizes")
    expression, outputs = spec.expression, len(spec.expression.outputs)
    index, locate = index_type(spec.wide), locator(spec.rank, spec.wide)
    source.assign("bases", row_bases(source, spec.accesses, locate))
    head = "0"
    if spec.width > 1:
        lead = spec.accesses.index("vector")
        size = (expression.output_dtypes + expression.inputs)[lead].itemsize
        address = source.call(address_of, f"bases[{lead}]")
        head = f"(-{address} & head_mask) >> {size.bit_length() - 1}"
    source.assign("place", f"(lane, lanes, {source.call(index, head)}, length)")

    known = {}
    for value, dtype in enumerate(expression.inputs):
        access, base = spec.accesses[outputs + value], f"bases[{outputs + value}]"
        if not spec.varies[outputs + value]:
            read = scalar_reader(dtype) if access == "scalar" else loader(dtype)
            known[value] = base if access in ("position", "table") else source.call(read, base)

    held: dict[int, str] = {}
    in_row = source.call(place_in_row, "lanes")
    if not spec.streams:
        _find_share(source, spec, source.call(index, "0"))
    slots = [fold for each in spec.passes for fold in each.folds]
    for each in spec.passes:
        uniform = tuple_of(source.derive(expression, known, each.uniform))
        if spec.streams:
            states = source.call(_sweep(spec, each), PASS_PARAMETERS, uniform)
            values = [f"{states}[{i}][0]" for i in range(len(each.folds))]
        elif each.loaded and not each.folds and spec.width > 1:
            _store_by_groups(source, spec, each, uniform, held)
            values = []
        else:
            values = _do_share(source, spec, each, uniform, held)
        for fold, (name, dtype, _), partial in zip(
            each.folds, reducers_of(TARGET, spec.expression, each.folds), values, strict=True
        ):
            slot = source.call(np.int32, str(WARP * slots.index(fold)))
            known[fold] = source.call(row_combiner(name, dtype, len(slots)), partial, in_row, slot)

    for output, value in enumerate(expression.outputs):
        if not spec.varies[output]:
            store = guarded_storer(expression.dtype_of(value))
            (result,) = source.derive(expression, known, [value])
            source.call(store, f"bases[{output}]", "is_real & (lane == 0)", result)
    return source.finish()


def build(spec: RowSpec) -> tuple[Any, tuple[Any, ...]]:
    do_row, index, wide = _row_function(spec), index_type(spec.wide), spec.wide
    lead, locate = len(spec.expression.outputs), locator(spec.rank, wide)
    fetches_ahead = spec.accesses[lead] == "vector" and not spec.streams
    per_line = LINE_BYTES // spec.expression.inputs[0].itemsize

    @cuda.jit
    def rows(sizes: Any, axes: Any, strides: Any, along: Any, operands: Any) -> None:
        """A block has `slots` rows, whose threads start at multiples of 2**shift."""
        count, length, _, slots, shift, _, ahead = sizes
        bases = pointers(operands)
        thread, first_row = index(cuda.threadIdx.x), index(index(cuda.blockIdx.x) * slots)
        if index(first_row + ((thread & -WARP) >> shift)) < count:
            # Threads beyond the last row repeat it, since a warp's shuffles need them all.
            row, lane = index(first_row + (thread >> shift)), index(thread & ((1 << shift) - 1))
            # A block reads nothing while it folds and stores, so it starts a later block's row.
            if fetches_ahead and index(row + ahead) < count and lane * per_line < length:
                later = address_of(bases[lead]) + locate(index(row + ahead), axes, strides[lead])
                prefetch(later + lane * LINE_BYTES)
            is_real = row < count
            row = row if is_real else index(count - 1)
            do_row(bases, along, axes, strides, row, is_real, lane, sizes)

    count = len(spec.accesses)
    return rows, (
        *(words(wide, 7), words(wide, spec.rank, 3), words(wide, count, spec.rank)),
        words(wide, count),
    )
