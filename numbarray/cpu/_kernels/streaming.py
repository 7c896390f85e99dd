"""Writing a large output with non-temporal stores, which saves reading each of its lines first.

Any loop kernel will do: it writes a piece of a row to the stack, from where whole lines go out.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ..._codegen.target import Function
from . import processor
from .atomics import fence
from .memory import I32, I64, WORD, call_kernel, pointer_to, prefetch, stack_allocator, words_at
from .specs import AHEAD_BYTES, CACHE_LINE, MAX_OPERANDS
from .target import inlined

# Measured: the smaller piece is a tenth faster on Zen 3, and the larger one on a Xeon.
PIECE_BYTES = 256 if processor.is_amd() and not processor.has("avx512f") else 512


@intrinsic
def _stream_line(_: Any, target: Any, source: Any, offset: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        line = ir.VectorType(I64, CACHE_LINE // 8)
        to, of = (pointer_to(builder, line, base, arguments[2]) for base in arguments[:2])
        store = builder.store(builder.load(of, align=CACHE_LINE), to, align=CACHE_LINE)
        store.set_metadata("nontemporal", builder.module.add_metadata([I32(1)]))
        return context.get_dummy_value()

    return types.void(WORD, WORD, WORD), lower


def streamer() -> Function:
    """Return `stream(loop, frame, count, rows, columns)`, for a dense first operand."""
    allocate_frame = stack_allocator(8 * 3 * MAX_OPERANDS)
    allocate_piece = stack_allocator(PIECE_BYTES)

    @inlined
    def stream(loop: int, tile_address: int, count: int, rows: int, columns: int) -> None:
        frame_address, piece = allocate_frame(), allocate_piece()
        frame, tile = words_at(frame_address), words_at(tile_address)
        for i in range(1, count):
            if tile[i] == tile[0]:  # In place, so each line is read anyway.
                call_kernel(loop, tile_address, rows, columns)
                return
        for word in range(count, 3 * count):
            frame[word] = tile[word]
        itemsize = tile[2 * count]
        per_piece, per_line = PIECE_BYTES // itemsize, CACHE_LINE // itemsize
        for row in range(rows):
            column = 0
            while column < columns:
                for i in range(count):
                    frame[i] = tile[i] + row * tile[count + i] + column * tile[2 * count + i]
                target, length = frame[0], columns - column
                if target & (CACHE_LINE - 1):  # Parts of lines are stored as usual.
                    gap = -target & (CACHE_LINE - 1)
                    length = length if gap % itemsize else min(length, gap // itemsize)
                elif length >= per_line:
                    frame[0], length = piece, min(length & -per_line, per_piece)
                call_kernel(loop, frame_address, 1, length)
                for i in range(1, count):  # Else nothing would be read while the piece goes out.
                    step = tile[2 * count + i]
                    if 0 < step <= CACHE_LINE:
                        prefetch(frame[i] + AHEAD_BYTES, 0, length * step)
                if frame[0] == piece:
                    for offset in range(0, length * itemsize, CACHE_LINE):
                        _stream_line(target, piece, offset)
                column += length
        fence()  # Such stores are not otherwise ordered with those that tell other threads.

    return stream
