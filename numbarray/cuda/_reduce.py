"""Choosing how a reduction is divided among threads and blocks."""

from functools import partial

from .._ir.commands import (
    Argument,
    CommandList,
    Commands,
    Scratch,
    Setting,
    Slot,
    if_aligned,
    on,
    slots,
)
from .._ir.numbers import double_bits
from .._ir.plans import ReductionPlan
from .._runtime.buffers import NO_BUFFER, Region
from . import _geometry as geometry
from . import _last_block
from ._gpu import Gpu
from ._kernels.specs import LAST_BLOCK_COUNTERS, THREADS, VECTOR_BYTES, WARP, Access, ReduceSpec
from ._launcher import command
from ._tiles import SECTOR_BYTES

VECTORS_PER_LEAF = 4
SINGLES_PER_LEAF = 8
LEAVES_PER_THREAD = 4  # Fewer, and combining the threads' results costs more than reading.
LARGE_LEAF, MANY_OUTPUTS = 12, 1 << 16  # For many short rows, if that halves their threads.
# Long axes are split until each multiprocessor has one of these numbers of blocks. The first keeps
# the memory busy, if items have 4 bytes and the blocks come out even. The second always does.
FEW_BLOCKS, MANY_BLOCKS = 4, 16
OUTPUTS_ACROSS = 64  # Side by side in a block that also has several threads for each.
BRIEF_LENGTH, BRIEF_BYTES = 4096, 12 << 20
MOST_PARTS_PER_LANE = 8  # For the last block to combine. More take a second launch.


def lower(gpu: Gpu, plan: ReductionPlan) -> Commands:
    along = plan.kept.size == 1 or plan.lies_along
    inputs, reduced = plan.expression.inputs, plan.reduced
    sizes = [d.itemsize for d, role in zip(inputs, plan.roles, strict=True) if role == "array"]
    width = min(VECTOR_BYTES // max(sizes, default=VECTOR_BYTES), 8)
    accesses = [
        geometry.vector_access(reduced.shape, strides, dtype, width, outer)
        if role == "array"
        else role
        for role, dtype, strides, outer in zip(
            plan.roles, inputs, reduced.strides, plan.kept.strides[1:], strict=True
        )
    ]
    if along and width > 1 and "single" not in accesses and reduced.size >= width:
        return _in_parts(gpu, plan, along, accesses, width, VECTORS_PER_LEAF)
    return _singles(gpu, plan, along)


def _singles(gpu: Gpu, plan: ReductionPlan, along: bool) -> Commands:
    accesses = [
        geometry.single_access(plan.reduced.shape, strides, dtype) if role == "array" else role
        for role, dtype, strides in zip(
            plan.roles, plan.expression.inputs, plan.reduced.strides, strict=True
        )
    ]
    usual, large = (
        _power_of_two_above(-(-plan.reduced.size // leaf))
        for leaf in (SINGLES_PER_LEAF, LARGE_LEAF)
    )
    is_large = along and large < usual <= WARP and plan.kept.size >= MANY_OUTPUTS
    return _in_parts(gpu, plan, along, accesses, 1, LARGE_LEAF if is_large else SINGLES_PER_LEAF)


def _power_of_two_above(count: int) -> int:
    return 1 << (count - 1).bit_length()


def _lanes_along(gpu: Gpu, outputs: int, length: int, leaf: int) -> int:
    """Threads for each output, when they read neighbouring elements."""
    one_leaf_each = _power_of_two_above(-(-length // leaf))
    if outputs * one_leaf_each <= gpu.multiprocessors * THREADS * 8:
        return min(one_leaf_each, THREADS)
    # Up to a warp, more threads make the reads wider.
    return min(max(one_leaf_each // LEAVES_PER_THREAD, min(one_leaf_each, WARP)), THREADS)


def _lanes_across(outputs: int, length: int, leaf: int) -> int:
    """Threads for each output, when neighbouring threads have neighbouring outputs."""
    most = THREADS // min(outputs, OUTPUTS_ACROSS)
    return max(1, min(most, length // (leaf * LEAVES_PER_THREAD)))


def _suits_one_launch(gpu: Gpu, outputs: int, length: int, itemsize: int) -> bool:
    """Whether blocks that are a sector wide finish in about the time of a second launch."""
    return (
        gpu.multiprocessors * SECTOR_BYTES // 2 <= outputs * itemsize
        and THREADS <= length <= BRIEF_LENGTH
        and outputs * length * itemsize <= BRIEF_BYTES
    )


def _slots(along: bool, outputs: int, lanes: int) -> int:
    """Outputs for each block."""
    return THREADS // lanes if along else min(THREADS // lanes, outputs)


def _parts_to_fill(gpu: Gpu, blocks: int, access_bytes: int) -> int:
    few = gpu.multiprocessors * FEW_BLOCKS
    suffices = access_bytes >= 4 and few % blocks <= few // 8
    return (few if suffices else gpu.multiprocessors * MANY_BLOCKS) // blocks


def _lanes_for_parts(along: bool, outputs: int, parts: int) -> int:
    """Little is left for the second launch, so it takes as many threads as it can."""
    if along:
        return min(_power_of_two_above(parts), THREADS)
    return min(parts, THREADS if parts > THREADS else THREADS // min(outputs, 8))


def _in_parts(
    gpu: Gpu,
    plan: ReductionPlan,
    along: bool,
    accesses: list[Access],
    width: int,
    groups: int,
) -> Commands:
    kept, reduced, inputs = plan.kept, plan.reduced, plan.expression.inputs
    outputs, length, leaf = kept.size, reduced.size, width * groups
    wide, ranks = geometry.needs_wide_indices(kept, reduced), (len(kept.shape), len(reduced.shape))
    formula = plan.reducer, plan.expression, plan.epilogue
    spec = ReduceSpec(*formula, tuple(accesses), width, groups, along, *ranks, wide)

    lanes = (
        _lanes_along(gpu, outputs, length, leaf) if along else _lanes_across(outputs, length, leaf)
    )
    is_brief = not along and _suits_one_launch(gpu, outputs, length, inputs[0].itemsize)
    lanes = THREADS // (SECTOR_BYTES // inputs[0].itemsize) if is_brief else lanes
    blocks = -(-outputs // _slots(along, outputs, lanes))
    scratch_limit = max(_last_block.RESULT_BYTES, outputs * length * inputs[0].itemsize // 256)
    parts = min(
        1 if is_brief else _parts_to_fill(gpu, blocks, inputs[0].itemsize * width),
        length // (lanes * leaf * LEAVES_PER_THREAD),
        scratch_limit // (outputs * spec.state_bytes),
    )
    span = -(-length // (max(parts, 1) * lanes * leaf)) * lanes * leaf
    parts = -(-length // span)

    divisor = double_bits(plan.divisor)
    layout = (
        *(geometry.divisors(kept.shape, wide), geometry.innermost_first(kept)),
        *(geometry.divisors(reduced.shape, wide), geometry.innermost_first(reduced)),
    )

    def stage(lanes: int, parts_out: int, parts_in: int, scratch: Argument) -> Commands:
        per_block, uses_last_block = _slots(along, outputs, lanes), isinstance(scratch, Region)
        sizes = outputs, length, span, lanes, per_block, parts_out, parts_in, uses_last_block
        (per_row,) = geometry.divisors((lanes if along else per_block,), wide)
        kernel = command(
            spec, (-(-outputs // per_block), parts_out), (sizes, per_row, divisor, *layout)
        )
        return on(kernel, *slots(1 + len(inputs)), scratch)

    def in_two_launches(last_lanes: int) -> Commands:
        steps = stage(lanes, parts, 0, Slot(-1)), stage(last_lanes, 1, parts, Slot(-1))
        return CommandList(steps, (Scratch(scratch_bytes),))

    scratch_bytes = outputs * parts * spec.state_bytes
    if parts == 1:
        commands = stage(lanes, 1, 0, NO_BUFFER)
    elif (
        parts <= MOST_PARTS_PER_LANE * lanes
        and blocks <= LAST_BLOCK_COUNTERS
        and scratch_bytes <= _last_block.RESULT_BYTES
    ):
        only = stage(lanes, parts, 0, _last_block.workspace(gpu))
        # With the same lanes as the last block has, the sums have the same order on every stream.
        on_default_stream = Setting(gpu.is_on_default_stream, True)
        commands = CommandList((only,), (), on_default_stream, partial(in_two_launches, lanes))
    else:
        commands = in_two_launches(_lanes_for_parts(along, outputs, parts))
    alignments = 1, *geometry.alignments(accesses, inputs, width)
    return if_aligned(commands, alignments, partial(_singles, gpu, plan, along))
