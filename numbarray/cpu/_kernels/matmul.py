"""The loop kernel that multiplies two blocks of real numbers, tile by tile.

The right block stays in the L2 cache while strips of the left one pass over it, so the result is
written along its rows, and a left matrix with dense rows needs no packing.
"""

from ..._codegen.source import scalar_function
from ..._codegen.target import Function
from ..._ir.expression import ExpressionBuilder
from .memory import loader, prefetch, stack_allocator, storer, tuple_loader
from .microkernel import tile_multiplier
from .specs import TileSpec
from .target import TARGET, inlined, kernel


def _with_ragged_edges(multiply_tile: Function, spec: TileSpec) -> Function:
    """For a processor without masks: a tile that ends inside a vector goes through the stack."""
    size, lanes, edge_down = spec.dtype.itemsize, spec.lanes, spec.row_bytes
    load, store = loader(spec.dtype, "output"), storer(spec.dtype)
    allocate_edge = stack_allocator(spec.rows * edge_down)
    builder = ExpressionBuilder(spec.dtype, spec.dtype)
    add = scalar_function(TARGET, builder.finish(builder.apply("add", (0, 1), spec.dtype)))

    @inlined
    def multiply(arguments: tuple) -> None:
        out, out_down, left, left_down, right, right_down = arguments[:6]
        rows, depth, columns, adding, upcoming = arguments[6:]
        edge, is_ragged = allocate_edge(), columns % lanes != 0
        tile, down, add_there = (edge, edge_down, 0) if is_ragged else (out, out_down, adding)
        factors = left, left_down, right, right_down
        multiply_tile((tile, down, *factors, rows, depth, columns, add_there, upcoming))
        if is_ragged:
            for i in range(rows):
                for j in range(columns):
                    value, at = load(edge, i * edge_down + j * size), i * out_down + j * size
                    store(out, at, add(value, load(out, at)) if adding else value)

    return multiply


def build(spec: TileSpec) -> Function:
    multiply_tile = tile_multiplier(spec)
    if not spec.masked:
        multiply_tile = _with_ragged_edges(multiply_tile, spec)
    height, width, size = spec.rows, spec.vectors * spec.lanes, spec.dtype.itemsize
    row_bytes, lanes = spec.row_bytes, spec.lanes
    read_frame = tuple_loader(13)

    @kernel
    def multiply(frame: int, rows: int, columns: int) -> int:
        """Each run along the depth is summed in registers, and then added to the result.

        Only the first `reach + slope * n` columns of the first n rows are needed.
        """
        words = read_frame(frame, 0)
        out, out_down, left, left_down, right, right_down, panel_step = words[:7]
        depth, run, adding, lookahead, reach, slope = words[7:]
        row = 0
        while row < rows:
            column = panel = 0
            needed = min(columns, (reach + slope * (row + height) + lanes - 1) & -lanes)
            while column < needed:
                if lookahead and row == 0:
                    for k in range(depth):
                        ahead = right + panel * panel_step + lookahead + k * right_down
                        prefetch(ahead, 0, row_bytes)
                k = 0
                while k < depth:
                    strip = left + row * left_down + k * size
                    multiply_tile(
                        (
                            out + row * out_down + column * size,
                            out_down,
                            strip,
                            left_down,
                            right + panel * panel_step + k * right_down,
                            right_down,
                            min(height, rows - row),
                            min(run, depth - k),
                            min(width, needed - column),
                            adding | k,
                            # Each of a strip's first tiles fetches one row of the next strip.
                            strip + (height + min(panel, height - 1)) * left_down,
                        )
                    )
                    k += run
                column += width
                panel += 1
            row += height
        return 0

    return multiply
