"""The walker that calls a loop kernel on each tile of a loop of any rank.

The loop kernel gets `(frame, rows, columns)`. A frame holds each operand's address, then each
one's stride between rows, then each one's stride between columns.
"""

from typing import Any

from ..._codegen.target import Function
from .memory import call_kernel, stack_allocator, tuple_loader, words_at
from .specs import MAX_OPERANDS, WalkSpec
from .streaming import streamer
from .target import inlined, kernel

HEADER = 8


@inlined
def advance(addresses: Any, count: int, axes: int, rank: int, index: int) -> None:
    """Move `count` addresses to point number `index` of the loop whose table is at `axes`."""
    table = words_at(axes)
    for axis in range(rank):
        if index == 0:
            break
        at = axis * (count + 1)
        index, position = divmod(index, table[at])
        for operand in range(count):
            addresses[operand] += position * table[at + 1 + operand]


@inlined
def _plainly(loop: int, frame: int, count: int, rows: int, columns: int) -> None:
    call_kernel(loop, frame, rows, columns)


def build(spec: WalkSpec) -> Function:
    allocate_frame = stack_allocator(8 * 3 * MAX_OPERANDS)
    read_header, run_tile = tuple_loader(HEADER), streamer() if spec.streams else _plainly

    @kernel
    def walk(arguments: int, start: int, stop: int) -> int:
        operands, table = words_at(arguments + 8), words_at(arguments)[0]
        loop, count, rank, tile_rows, rows, tile_columns, columns, worker_bytes = read_header(
            table, 0
        )
        frame_address = allocate_frame()
        frame = words_at(frame_address)
        for word in range(2 * count):
            frame[count + word] = words_at(table)[HEADER + word]
        axes = table + 8 * (HEADER + 2 * count)
        across, down = words_at(axes)[0], words_at(axes)[count + 1]
        row, column = start // across % down, start % across
        for tile in range(start, stop):
            for operand in range(count):
                frame[operand] = operands[operand]
            frame[count - 1] += operands[count] * worker_bytes  # The worker's number comes last.
            advance(frame, count, axes, rank, tile)
            height = min(tile_rows, rows - row * tile_rows)
            width = min(tile_columns, columns - column * tile_columns)
            run_tile(loop, frame_address, count, height, width)
            column += 1
            if column == across:
                row, column = (row + 1 if row + 1 < down else 0), 0
        return 0

    return walk
