"""The loop kernel for sums of dense rows that each have a weight, as in a vector times a matrix.

Compensating every leaf takes so many instructions that the processor cannot look far enough ahead
to keep memory busy. So this adds a few leaves plainly, and hands their sum to the general
reduction as one row of weight 1. It takes that kernel's frame and commands.
"""

from ..._codegen.source import Source
from ..._codegen.target import Function
from ..._scalar import primitives
from . import reduce
from .atomics import fence
from .lanes import FRAME_HEADER
from .memory import loader, new_frame, prefetch_for_later, stack_allocator, storer, tuple_loader
from .specs import LANE_BYTES, LEAF, WeightedRowsSpec
from .target import TARGET, kernel

PLAIN_ROWS = 8 * LEAF
PIECE_BYTES = 256


def _leaf_function(spec: WeightedRowsSpec) -> Function:
    """Return `leaf(weights, weight_step, rows, row_step, offset)`, for one column."""
    source = Source(TARGET, "weights, weight_step, rows, row_step, offset")
    load, multiply_add = loader(spec.dtype), TARGET.bind(primitives.multiply_add)
    halves = [source.call(spec.dtype.type, "0")] * 2  # Shorter chains round less.
    for i in range(LEAF):
        weight = source.call(load, "weights", f"{i} * weight_step")
        value = source.call(load, f"rows + {i} * row_step", "offset")
        halves[i % 2] = source.call(multiply_add, weight, value, halves[i % 2])
    return source.finish(" + ".join(halves))


def build(spec: WeightedRowsSpec) -> Function:
    general, leaf = reduce.build(spec), _leaf_function(spec)
    size, zero, one = spec.dtype.itemsize, spec.dtype.type(0), spec.dtype.type(1)
    load_sum, store_sum = loader(spec.dtype, "output"), storer(spec.dtype)
    store_input = storer(spec.dtype, "input")
    allocate_sums, allocate_weight = stack_allocator(LANE_BYTES), stack_allocator(size)
    read_header, read_pair = tuple_loader(FRAME_HEADER), tuple_loader(2)
    fetches_ahead = spec.fetches_ahead
    piece = (PIECE_BYTES if fetches_ahead else LANE_BYTES) // size
    weighting = spec.steps.index(0)

    @kernel
    def weighted_rows(frame: int, rows: int, lanes: int) -> int:
        header, bases = read_header(frame, 0), read_pair(frame, FRAME_HEADER)
        down, across = read_pair(frame, FRAME_HEADER + 2), read_pair(frame, FRAME_HEADER + 4)
        sums, unit = allocate_sums(), allocate_weight()
        store_input(unit, 0, one)
        summed = (sums, unit) if weighting else (unit, sums)
        while rows >= LEAF:
            for lane in range(lanes):
                store_sum(sums, lane * size, zero)
            for _ in range(min(rows, PLAIN_ROWS) // LEAF):
                weights, values = bases[weighting], bases[1 - weighting]
                weight_step, row_step = down[weighting], down[1 - weighting]
                for first in range(0, lanes, piece):
                    if fetches_ahead:  # The next leaf's share of this piece.
                        for row in range(LEAF, 2 * LEAF):
                            share = values + row * row_step + first * size
                            prefetch_for_later(share, 0, PIECE_BYTES)
                    for lane in range(first, min(first + piece, lanes)):
                        at = lane * size
                        term = leaf(weights, weight_step, values, row_step, at)
                        store_sum(sums, at, load_sum(sums, at) + term)
                bases, rows = (bases[0] + LEAF * down[0], bases[1] + LEAF * down[1]), rows - LEAF
            fence()  # The sums become an input, which LLVM was promised that no output overlaps.
            general(new_frame(header + summed + down + across), 1, lanes)
            fence()
        return general(new_frame(header + bases + down + across), rows, lanes)

    return weighted_rows
