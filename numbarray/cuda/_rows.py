"""Choosing how a row is divided among threads, and whether it stays in their registers."""

from functools import lru_cache, partial

from .._ir.commands import (
    Commands,
    if_aligned,
)
from .._ir.dtypes import FLOAT32, widened
from .._ir.expression import Expression
from .._ir.layout import MEMO_SIZE
from .._ir.passes import Pass, passes, varying_values
from .._ir.plans import RowPlan
from . import _geometry as geometry
from ._elementwise import WIDEST_VECTOR
from ._gpu import Gpu
from ._kernels.specs import (
    HOPPER,
    MOST_ROW_VECTORS,
    ROW_THREADS,
    THREADS,
    VECTOR_BYTES,
    WARP,
    Access,
    RowSpec,
    most_row_threads,
)
from ._launcher import command

SINGLES_PER_THREAD, STREAMED_VECTORS = 8, 4
FEWER_ELEMENTS = 16  # A thread holds so many in vectors, or twice that.
THREAD_COST = 10  # What a thread does besides its elements, counted in elements.
SHORT_ROW = WARP * SINGLES_PER_THREAD
HELD_BYTES = 160  # Of a thread's registers, between two passes.
AHEAD_BYTES = 3 << 20  # How far on rows are fetched into the L2 cache. At 12 MiB it does harm.
SHARED_CACHE_BYTES = 128 << 10  # Two streamed rows up to this size share a multiprocessor.


def lower(gpu: Gpu, plan: RowPlan) -> Commands:
    plan = plan._replace(expression=_with_shared_divisors(plan.expression, plan.varies))
    return _vectors(gpu, plan) or _singles(gpu, plan)


@lru_cache(MEMO_SIZE)
def _with_shared_divisors(expression: Expression, varies: tuple[bool, ...]) -> Expression:
    """A true division takes twice the instructions, and its branch keeps later loads waiting."""
    varying = varying_values(expression, varies)
    steps = [
        step._replace(operation="divide_by_shared")
        if (step.operation, widened(step.dtype)) == ("divide", FLOAT32)
        and [number in varying for number in step.arguments] == [True, False]
        else step
        for step in expression.steps
    ]
    return expression._replace(steps=tuple(steps))


def _vectors(gpu: Gpu, plan: RowPlan) -> Commands | None:
    """Rows may start anywhere within a vector, if they start alike in all large operands."""
    loop, dtypes, varies, length = plan.loop, plan.dtypes, plan.varies, plan.loop.shape[-1]
    arrays = [i for i, role in enumerate(plan.roles) if role == "array" and varies[i]]
    dense = [i for i in arrays if loop.strides[i][-1] == dtypes[i].itemsize]
    if not dense:
        return None
    width = min(VECTOR_BYTES // max(dtypes[i].itemsize for i in arrays), WIDEST_VECTOR)
    phases = {i: [s / dtypes[i].itemsize % width for s in loop.strides[i][:-1]] for i in dense}
    vectors = [i for i in dense if phases[i] == phases[dense[0]]]
    # Single elements a vector apart are cheap only if rows share them, and so they stay cached.
    is_mixed = any(i not in vectors and not _is_shared(plan, i) for i in arrays)
    if width == 1 or is_mixed or not all(phase.is_integer() for phase in phases[dense[0]]):
        return None
    if length > SHORT_ROW:
        # Stores should fill whole sectors, which are two vectors.
        return _command(gpu, plan, vectors, width, 2 * width * dtypes[dense[0]].itemsize)
    is_aligned = length % width == 0 and not any(phases[dense[0]])
    return _command(gpu, plan, vectors, width, 1) if is_aligned and length >= WARP else None


def _is_shared(plan: RowPlan, operand: int) -> bool:
    """Whether several rows have the same elements of an operand."""
    axes = zip(plan.loop.shape[:-1], plan.loop.strides[operand], strict=False)
    return any(extent > 1 and not stride for extent, stride in axes)


def _singles(gpu: Gpu, plan: RowPlan) -> Commands:
    return _command(gpu, plan, [], 1, 1)


@lru_cache(MEMO_SIZE)
def _holding_passes(
    expression: Expression, varies: tuple[bool, ...]
) -> tuple[tuple[Pass, ...], int]:
    """The passes that compute nothing twice, and the most bytes that they keep for an element."""
    found = passes(expression, varies, range(len(expression.inputs) + len(expression.steps)))
    most, kept = 0, set[int]()
    for number, each in enumerate(found):
        kept.update(each.kept)
        later = {value for other in found[number + 1 :] for value in other.recalled}
        most = max(most, sum(max(expression.dtype_of(x).itemsize, 4) for x in kept & later))
    return found, most


def _groups_to_hold(length: int, width: int, held_bytes: int) -> int | None:
    """A thread's share of a row that stays in registers, if it can: whichever is less work."""
    fewer = min(FEWER_ELEMENTS // width, MOST_ROW_VECTORS // 2)
    choices = [SINGLES_PER_THREAD] if width == 1 else [fewer, 2 * fewer][: 1 + (length > SHORT_ROW)]
    costs = {}
    for groups in choices:
        warps = -(-(length // width) // (groups * WARP))
        most_threads = most_row_threads(width, groups)
        if warps * WARP <= most_threads and held_bytes * groups * width <= HELD_BYTES:
            costs[groups] = warps * (groups * width + THREAD_COST)
    return min(costs, key=costs.__getitem__, default=None)


def _command(gpu: Gpu, plan: RowPlan, vectors: list[int], width: int, start_bytes: int) -> Commands:
    """A row's vectors begin at a multiple of `start_bytes`."""
    expression, varies, length = plan.expression, plan.varies, plan.loop.shape[-1]
    found, held_bytes = _holding_passes(expression, varies)
    held_groups = _groups_to_hold(length, width, held_bytes)
    groups = held_groups or (STREAMED_VECTORS if vectors else SINGLES_PER_THREAD)
    lanes, streams = -(-(length // width) // groups), not held_groups
    if streams:
        is_small = length * expression.inputs[0].itemsize <= SHARED_CACHE_BYTES
        found, lanes = passes(expression, varies, ()), min(lanes, ROW_THREADS // (1 + is_small))
    if lanes <= WARP:  # The elements outside a row's vectors may need a warp's lanes.
        shift = ((WARP if start_bytes > 1 else lanes) - 1).bit_length()
        lanes, slots = 1 << shift, THREADS >> shift
    else:
        lanes, slots, shift = -(-lanes // WARP) * WARP, 1, (ROW_THREADS - 1).bit_length()

    accesses: list[Access] = []
    for i, (role, dtype) in enumerate(zip(plan.roles, plan.dtypes, strict=True)):
        if i in vectors:
            accesses.append("vector")
        elif role == "array":
            accesses.append(
                "run" if vectors and plan.loop.strides[i][-1] == dtype.itemsize else "single"
            )
        else:
            accesses.append(role)
    rows = plan.loop.take(range(len(plan.loop.shape) - 1))
    wide = geometry.needs_wide_indices(plan.loop)
    layout = width, groups, streams, len(rows.shape), wide
    resident = 2 if gpu.capability < HOPPER else 3  # As many as do not spill.
    spec = RowSpec(expression, tuple(accesses), found, varies, *layout, resident)
    ahead = min(-(-AHEAD_BYTES // (length * expression.inputs[0].itemsize)), rows.size)
    constants = (
        (rows.size, length, lanes, slots, shift, start_bytes - 1, ahead),
        *(geometry.divisors(rows.shape, wide), geometry.innermost_first(rows)),
        [strides[-1] for strides in plan.loop.strides],
    )
    kernel = command(spec, (-(-rows.size // slots), 1), constants, threads=lanes * slots)
    alignments = geometry.alignments(accesses, plan.dtypes, width)
    return if_aligned(kernel, alignments, partial(_singles, gpu, plan))
