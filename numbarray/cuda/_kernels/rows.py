"""The kernel that folds each row and uses the results, with `lanes` threads for a row.

A row that fits is read once, and stays in its threads' registers. A longer one is *streamed*: each
pass reads it again, mostly from the cache. A thread's *share* is a nest of tuples. It has groups
of consecutive elements and, beside vectors, one more element: the few at either end of a row that
lie outside its aligned vectors go to the first lanes, one each.
"""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from ..._codegen.reducers import Reducer, reducer
from ..._codegen.source import Source, tuple_of
from ..._codegen.target import Function
from ..._logic.dtypes import FLOAT32, DType
from ..._logic.passes import Pass
from .access import index_type, locator, operand_types, row_bases, words
from .elementwise import evaluate_if
from .primitives import (
    TARGET,
    cuda,
    device,
    float_extreme,
    guarded_storer,
    lane_reader,
    loader,
    over_leaves,
    prefetch,
    scalar_reader,
    shared_allocator,
    shared_loader,
    shared_storer,
    shuffler,
    storer,
    tree_of_leaves,
    unrolled,
)
from .specs import WARP, Access, RowSpec

# What a pass is given. `place` is (lane, lanes, head, length): aligned vectors start at `head`.
PASS_PARAMETERS = "bases, along, place, is_real"
IN_GROUPS = "vector", "run"
LINE_BYTES = 128


@cache
def _share_finder(width: int, groups: int, wide: bool) -> Function:
    """Return `share(place, first)`: the columns of a share from `first` on, and which exist.

    One that does not exist gets the column of another, so that it can be loaded without a test.
    """
    index = index_type(wide)
    columns_from = unrolled(device(lambda k, start: index(start + k)), width)
    repeat = unrolled(device(lambda k, exists: exists), width)

    @device
    def columns_of(g: int, start: int, step: int, head: int, stop: int) -> Any:
        start = index(start + g * step)
        return columns_from((start if start < stop else head,))

    @device
    def exists(g: int, start: int, step: int, head: int, stop: int) -> Any:
        return repeat((index(start + g * step) < stop,))

    each_columns, each_exists = unrolled(columns_of, groups), unrolled(exists, groups)

    def singles(place: Any, first: int) -> Any:
        lane, lanes, head, length = place
        arguments = index(first + lane), lanes, head, length
        return each_columns(arguments), each_exists(arguments)

    def vectors(place: Any, first: int) -> Any:
        lane, lanes, head, length = place
        stop = index(length - ((length - head) & (width - 1)))
        arguments = index(head + first + lane * width), index(lanes * width), head, stop
        edge = index(lane if lane < head else stop + lane - head)
        has_edge = (edge < length) & (first == 0)
        return (
            (each_columns(arguments), edge if has_edge else head),
            (each_exists(arguments), has_edge),
        )

    return device(singles if width == 1 else vectors)


@cache
def _vector_reader(dtype: DType, access: Access, width: int, groups: int) -> Function:
    load, size = loader(dtype), dtype.itemsize
    if access == "run":
        load_each = unrolled(device(lambda k, at: load(at + k * size)), width)
        load_vector = device(lambda at: load_each((at,)))
    else:
        load_vector = loader(dtype, width)
    each = unrolled(device(lambda g, at, columns: load_vector(at + columns[g][0] * size)), groups)
    return device(lambda at, columns: (each((at, columns[0])), load(at + columns[1] * size)))


@cache
def _writer(dtype: DType, width: int | None, groups: int, wide: bool) -> Function:
    """Return `write((address, step, is_real), (columns, exists, values))`."""
    store, index, size = guarded_storer(dtype), index_type(wide), dtype.itemsize

    @device
    def write_one(at: int, step: int, is_real: bool, column: int, exists: bool, value: Any) -> Any:
        store(at + index(column * step), exists & is_real, value)
        return (0,)

    if width is None:
        return over_leaves(write_one)
    store_vector = storer(dtype, width)

    @device
    def write_group(g: int, at: int, is_real: bool, columns: Any, exists: Any, values: Any) -> int:
        if exists[g][0] & is_real:
            store_vector(at + columns[g][0] * size, values[g])
        return 0

    each = unrolled(write_group, groups)

    @device
    def write(target: Any, nests: Any) -> None:
        (at, _, is_real), (columns, exists, values) = target, nests
        each((at, is_real, columns[0], exists[0], values[0]))
        store(at + columns[1] * size, exists[1] & is_real, values[1])

    return write


def _fold_function(name: str, dtype: DType) -> Function:
    is_extreme = name in ("max", "min") and dtype == FLOAT32
    return float_extreme(name) if is_extreme else reducer(TARGET, name, dtype, False).fold


@cache
def _row_combiner(name: str, dtype: DType, slots: int) -> Function:
    """Return `combine(value, team, slot)`, which gives each of a row's threads the same result.

    Each call in a kernel has a slot of its own in shared memory, so one barrier is enough.
    """
    steps = reducer(TARGET, name, dtype, False)
    fold, neutral = _fold_function(name, dtype), steps.identity[0]
    shuffle, read_lane = shuffler(dtype), lane_reader(dtype)
    allocate = shared_allocator(dtype, slots * WARP)
    put, get = shared_storer(dtype), shared_loader(dtype, 1)

    @device
    def in_warp(value: Any, bit: Any, first_lane: int) -> Any:
        while bit:
            value, bit = fold(value, shuffle(value, bit)), np.int32(bit >> 1)
        return read_lane(value, first_lane)

    @device
    def combine(value: Any, team: Any, slot: int) -> Any:
        top_bit, first_lane, has_warps, is_first, warp, lane, has_source = team
        value = in_warp(fold(neutral, value), top_bit, first_lane)
        if has_warps:
            shared = allocate()
            if is_first:
                put(shared, slot + warp, value)
            cuda.syncthreads()
            value = get(shared, slot + lane)[0] if has_source else neutral
            value = in_warp(value, top_bit, first_lane)
        return value

    return combine


@device
def _team(lanes: int) -> Any:
    """A thread's place among those of its row, as `combine` needs it."""
    thread = cuda.threadIdx.x
    warp, lane = np.int32(thread >> 5), np.int32(thread & 31)
    in_warp = WARP if lanes > WARP else lanes
    top_bit, first_lane = np.int32(in_warp >> 1), np.int32(lane & -in_warp)
    return top_bit, first_lane, lanes > WARP, lane == 0, warp, lane, lane * WARP < lanes


def _folds(spec: RowSpec, each: Pass) -> list[tuple[str, DType, Reducer]]:
    steps = [spec.expression.steps[fold - len(spec.expression.inputs)] for fold in each.folds]
    return [(name, dtype, reducer(TARGET, name, dtype, False)) for name, _, dtype in steps]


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
    for i, (_, _, steps) in enumerate(_folds(spec, each)):
        values[i] = f"{values[i]} if exists else {source.constant(steps.identity[0])}"
    return source.finish(tuple_of(values))


def _find_share(source: Source, spec: RowSpec, first: str) -> None:
    find = _share_finder(spec.width, spec.groups, spec.wide)
    source.assign("columns, exists", source.call(find, "place", first))


def _do_share(
    source: Source, spec: RowSpec, each: Pass, uniform: str, held: dict[int, str]
) -> list[str]:
    """Write a pass over one share, adding to the nests that are `held`. Return its folds."""
    expression, outputs = spec.expression, len(spec.expression.outputs)
    for value in _in_nests(spec, each):
        if value not in each.recalled:
            access = spec.accesses[outputs + value]
            read = _vector_reader(expression.inputs[value], access, spec.width, spec.groups)
            held[value] = source.call(read, f"bases[{outputs + value}]", "columns")
    nests = tuple_of(["columns, exists", *(held[value] for value in _in_nests(spec, each))])
    evaluate = over_leaves(_element_function(spec, each))
    results = source.call(evaluate, f"(bases, along, {uniform})", nests)
    held |= {value: f"{results}[{i}]" for i, value in enumerate(each.kept, len(each.results))}

    stored = [] if each.folds else [i for i in range(outputs) if spec.varies[i]]
    for i, output in enumerate(stored):
        width = spec.width if spec.accesses[output] == "vector" else None
        write = _writer(expression.output_dtypes[output], width, spec.groups, spec.wide)
        target = f"(bases[{output}], along[{output}], is_real)"
        source.call(write, target, f"(columns, exists, {results}[{i}])")
    return [
        source.call(tree_of_leaves(_fold_function(name, dtype)), f"{results}[{i}]")
        for i, (name, dtype, _) in enumerate(_folds(spec, each))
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
    source, folds = Source(TARGET, f"{PASS_PARAMETERS}, uniform, first, states"), _folds(spec, each)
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
        head = f"(-bases[{lead}] & head_mask) >> {size.bit_length() - 1}"
    source.assign("place", f"(lane, lanes, {source.call(index, head)}, length)")

    known = {}
    for value, dtype in enumerate(expression.inputs):
        access, base = spec.accesses[outputs + value], f"bases[{outputs + value}]"
        if not spec.varies[outputs + value]:
            read = scalar_reader(dtype) if access == "scalar" else loader(dtype)
            known[value] = base if access == "position" else source.call(read, base)

    held: dict[int, str] = {}
    team = source.call(_team, "lanes")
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
            each.folds, _folds(spec, each), values, strict=True
        ):
            slot = source.call(np.int32, str(WARP * slots.index(fold)))
            known[fold] = source.call(_row_combiner(name, dtype, len(slots)), partial, team, slot)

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
        thread, first_row = index(cuda.threadIdx.x), index(index(cuda.blockIdx.x) * slots)
        if index(first_row + ((thread & -WARP) >> shift)) < count:
            # Threads beyond the last row repeat it, since a warp's shuffles need them all.
            row, lane = index(first_row + (thread >> shift)), index(thread & ((1 << shift) - 1))
            # A block reads nothing while it folds and stores, so it starts a later block's row.
            if fetches_ahead and index(row + ahead) < count and lane * per_line < length:
                later = operands[lead] + locate(index(row + ahead), axes, strides[lead])
                prefetch(later + lane * LINE_BYTES)
            is_real = row < count
            row = row if is_real else index(count - 1)
            do_row(operands, along, axes, strides, row, is_real, lane, sizes)

    count = len(spec.accesses)
    return rows, (
        *(words(wide, 7), words(wide, spec.rank, 3), words(wide, count, spec.rank)),
        *(words(wide, count), operand_types(spec.accesses)),
    )
