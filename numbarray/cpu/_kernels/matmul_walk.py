"""The walker that takes each task of a matrix product through packing and multiplication.

A task is a rectangle of one result, summed over the depth or over one part of it. It knows no
dtype: that is left to the loop kernels, which it calls by their addresses.
"""

from ..._codegen.target import Function
from .atomics import atomic_load, increment, wait_for
from .memory import call_kernel, new_frame, record_loader, tuple_loader, words_at
from .specs import CACHE_LINE, MatmulTable, MatmulWalkSpec
from .target import inlined, kernel
from .walk import advance

TABLE_BYTES = 8 * len(MatmulTable._fields)
# What moves from task to task: the three matrices, the first row, step of the depth and column,
# and the number of the first shared block.
POSITIONS = 7


@inlined
def _pack_together(
    t: MatmulTable, counters: int, panels: int, step: int, right: int, depth: int, columns: int
) -> None:
    """Pack the pieces of a shared block that nobody has claimed, then wait for the others.

    Whoever claims a piece packs it at once, so the wait never depends on a thread's arrival.
    """
    claimed, packed = counters, counters + 8
    across = -(-columns // t.piece_columns)
    pieces = -(-depth // t.piece_depth) * across
    while atomic_load(claimed) < pieces:
        piece = increment(claimed)
        if piece < pieces:
            k, column = piece // across * t.piece_depth, piece % across * t.piece_columns
            target = panels + column // t.panel_columns * step + k * t.reals * t.panel_down
            source = right + k * t.right_down + column * t.right_across
            frame = new_frame((target, t.panel_down, step, source, t.right_down, t.right_across))
            deep, wide = min(t.piece_depth, depth - k), min(t.piece_columns, columns - column)
            call_kernel(t.pack_right, frame, deep, wide)
            increment(packed)
    wait_for(packed, pieces)


def build(spec: MatmulWalkSpec) -> Function:
    read_table, read_operands = record_loader(MatmulTable), tuple_loader(6)
    read_positions = tuple_loader(POSITIONS)

    @kernel
    def walk(arguments: int, start: int, stop: int) -> int:
        table, outs, lefts, rights, workspace, worker = read_operands(arguments, 0)
        t = read_table(table)
        own = workspace + t.workers_start + worker * t.worker_bytes
        is_symmetric = t.may_be_symmetric != 0 and lefts == rights
        for task in range(start, stop):
            positions = new_frame((outs, lefts, rights, 0, 0, 0, 0))
            advance(words_at(positions), POSITIONS, table + TABLE_BYTES, t.rank, task)
            out, left, right, top, front, first, block = read_positions(positions, 0)
            rows, columns = min(t.task_rows, t.rows - top), min(t.task_columns, t.columns - first)
            depth = min(t.task_depth, t.depth - front)
            # How many of the task's columns lie to the left of the diagonal, in its first row.
            below = top - first if is_symmetric else columns
            if below + rows <= 0:
                continue
            sums, sums_down = out, t.out_down
            if t.copy_out:
                sums, sums_down = own + t.stage_offset, columns * t.itemsize

            k = 0
            while k < depth:
                deep, source = min(t.block_depth, depth - k), right + k * t.right_down
                panels, down, step = own, t.panel_down, deep * t.reals * t.panel_down
                if not t.pack_right:
                    panels, down, step = source, t.right_down, t.panel_columns * t.itemsize
                elif t.shared_start:
                    panels = workspace + t.shared_start + block * t.shared_step
                    counters = workspace + block * CACHE_LINE
                    _pack_together(t, counters, panels, step, source, deep, columns)
                else:
                    frame = new_frame((panels, down, step, source, t.right_down, t.right_across))
                    call_kernel(t.pack_right, frame, deep, columns)

                row = max(0, -below)
                while row < rows:
                    high = min(t.block_rows, rows - row)
                    strips, strips_down = left + row * t.left_down + k * t.left_across, t.left_down
                    if t.copy_left:
                        source, strips = strips, own + t.left_offset
                        # The extra line keeps rows of a round length out of each other's sets.
                        strips_down = (deep * t.itemsize + 2 * CACHE_LINE - 1) & -CACHE_LINE
                        frame = new_frame(
                            (strips, source, strips_down, t.left_down, t.itemsize, t.left_across)
                        )
                        call_kernel(t.copy_left, frame, high, deep)
                    result = sums + row * sums_down, sums_down
                    factors = strips, strips_down, panels, down, step
                    runs = deep * t.reals, t.run_depth * t.reals, k, t.lookahead
                    frame = new_frame(result + factors + runs + ((below + row) * t.reals, t.reals))
                    call_kernel(t.multiply, frame, high, columns * t.reals)
                    row += high
                k += deep
                block += 1

            if t.copy_out:
                frame = new_frame((out, sums, t.out_down, sums_down, t.out_across, t.itemsize))
                call_kernel(t.copy_out, frame, rows, columns)
        return 0

    return walk
