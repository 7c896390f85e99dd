"""The walker that stages each tile of a window function, and then folds it row by row."""

from ..._codegen.target import Function
from ..._codegen.windows import borders
from ..._ir.windows import Axis, Border, Taps
from .memory import (
    call_kernel,
    new_frame,
    prefetch_for_later,
    record_loader,
    tuple_loader,
    words_at,
)
from .specs import WindowWalkSpec
from .target import TARGET, kernel

AXIS_BYTES, TAPS_BYTES, BORDER_BYTES = (8 * len(x._fields) for x in (Axis, Taps, Border))
ROWS_AHEAD = 2  # A tile's rows are too short for the processor to see the next one coming.
WIDEST_DENSE_STRIDE = 16


def build(spec: WindowWalkSpec) -> Function:
    """The table is four axes, the taps, the border, three loop kernels, and four sizes in bytes.

    Each worker's scratch is a staged buffer, a row of folded values, and the edges' positions.
    """
    extended, by_channel = map(TARGET.bind, (borders.extended, borders.extended_by_channel))
    read_axis, read_border = record_loader(Axis), record_loader(Border)
    read_operands, read_rest = tuple_loader(5), tuple_loader(7)

    @kernel
    def walk(arguments: int, start: int, stop: int) -> int:
        words = words_at(arguments)[0]
        out, source, table, scratch, worker = read_operands(arguments, 1)
        batch, planes = read_axis(words), read_axis(words + AXIS_BYTES)
        rows, columns = read_axis(words + 2 * AXIS_BYTES), read_axis(words + 3 * AXIS_BYTES)
        taps = words + 4 * AXIS_BYTES
        mode, channels, constant = read_border(taps + TAPS_BYTES)
        stage, fold, emit, own, whole, plane, row = read_rest(taps + TAPS_BYTES + BORDER_BYTES, 0)
        buffer, stride = scratch + worker * own, columns.in_stride
        folded, edges = buffer + whole, buffer + whole + row
        for tile in range(start, stop):
            rest, x = tile // columns.tiles, tile % columns.tiles * columns.tile
            rest, y = rest // rows.tiles, rest % rows.tiles * rows.tile
            item, z = rest // planes.tiles, rest % planes.tiles * planes.tile
            depth, height = min(planes.tile, planes.outputs - z), min(rows.tile, rows.outputs - y)
            width, left = min(columns.tile, columns.outputs - x), x - columns.before
            count = width + columns.halo
            first = min(max(-left, 0), count)
            end = min(max(columns.inputs - left, first), count)
            for edge in range(count - (end - first)):
                position = left + (edge if edge < first else edge + end - first)
                words_at(edges)[edge] = by_channel(position, columns.inputs, mode, channels)
            frame = new_frame((count, first, end, left, stride, edges, constant))
            for i in range(depth + planes.halo):
                a = extended(z + i - planes.before, planes.inputs, mode)
                for j in range(height + rows.halo):
                    b = extended(y + j - rows.before, rows.inputs, mode)
                    at = source + item * batch.in_stride + a * planes.in_stride + b * rows.in_stride
                    if 0 < stride <= WIDEST_DENSE_STRIDE and rows.tile > 1:
                        ahead = at + ROWS_AHEAD * rows.in_stride + left * stride
                        prefetch_for_later(ahead, first * stride, end * stride)
                    at = 0 if a < 0 or b < 0 else at
                    call_kernel(stage, frame, buffer + i * plane + j * row, at)
            frame = new_frame((width, taps, table, columns.out_stride))
            for i in range(depth):
                for j in range(height):
                    call_kernel(fold, frame, folded, buffer + i * plane + j * row)
                    at = out + item * batch.out_stride + (z + i) * planes.out_stride
                    at += (y + j) * rows.out_stride + x * columns.out_stride
                    call_kernel(emit, frame, at, folded)
        return 0

    return walk
