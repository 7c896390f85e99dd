"""Choosing the tile of an elementwise operation, and the axis that its rows go along."""

from .._ir.plans import ADDRESS_ROLES, ElementwisePlan
from ._kernels.specs import THREADS, Tile

SECTOR_BYTES = 32
SHORTEST_SIDE = 12  # With a shorter axis, a warp's accesses share cache lines anyway.
LONGEST_WHOLE_ROW = 160
RAGGED_ROWS = 8, 256
SMALLEST_SKEWED = 1 << 16  # Elements; less work is not worth compiling another kernel for.


def transposed_axes(plan: ElementwisePlan) -> list[int | None]:
    outputs = len(plan.expression.outputs)
    return [plan.loop.transposed_axis(i) if i >= outputs else None for i in range(len(plan.roles))]


def _can_tile(plan: ElementwisePlan) -> bool:
    """A tile's padding is computed too, which a user's function must be spared."""
    return set(plan.roles).isdisjoint(ADDRESS_ROLES) and not plan.expression.has_user_operation


def _skew(plan: ElementwisePlan) -> int:
    """The output's items in a sector, if its rows are dense but do not start on sectors."""
    *outer, inner = plan.loop.strides[0]
    is_ragged = inner == plan.dtypes[0].itemsize and any(step % SECTOR_BYTES for step in outer)
    return SECTOR_BYTES // inner if is_ragged and plan.loop.size >= SMALLEST_SKEWED else 0


def for_transposed_inputs(plan: ElementwisePlan) -> tuple[int, Tile] | None:
    """A tile, if some input is densest along another axis than the output."""
    loop, transposed = plan.loop, transposed_axes(plan)
    row_axis = next((axis for axis in transposed if axis is not None), None)
    if row_axis is None or not _can_tile(plan):
        return None
    rows, columns = loop.shape[row_axis], loop.shape[-1]
    staged = sum(
        d.itemsize for d, axis in zip(plan.dtypes, transposed, strict=True) if axis == row_axis
    )
    if min(rows, columns) < SHORTEST_SIDE or staged > 32:
        return None
    area = 4096 if staged <= 4 else 2048 if staged <= 8 else 1024
    skew = _skew(plan) if staged <= 8 else 0

    follow_on = loop.strides[0][row_axis] == columns * loop.strides[0][-1]
    if skew and follow_on and columns < LONGEST_WHOLE_ROW * area // 4096:
        width = columns // 8 * 8 + 8  # With room for the skew.
        height = max(32, 1 << (area // width).bit_length() - 1)
        if rows >= height:
            return row_axis, Tile(height, width, skew, is_one_run=True)

    def cost(tile: Tile) -> float:
        """Padding is wasted work, and a short side wastes part of each cache line at its ends."""
        padded = -(-rows // tile.rows) * -(-columns // tile.columns)
        return padded * (1 + 4 / min(tile.rows, tile.columns))

    sides = [side for side in (64, 32, 128, 16, 256) if area // side >= 16]
    tile = min((Tile(side, area // side) for side in sides), key=cost)
    skew = max(skew, THREADS // tile.rows) if skew else 0  # Threads share the margin evenly.
    is_worthwhile = 4 * skew <= tile.columns and 32 * skew <= columns
    return row_axis, tile._replace(skew=skew if is_worthwhile else 0)


def for_ragged_rows(plan: ElementwisePlan) -> tuple[int, Tile] | None:
    """A tile, if the output has long rows that a plain walk would write off their sectors."""
    shape, skew, (height, width) = plan.loop.shape, _skew(plan), RAGGED_ROWS
    if not skew or shape[-2] < 4 * height or shape[-1] < 4 * width or not _can_tile(plan):
        return None
    if len(shape) - 2 in transposed_axes(plan):
        return None
    return len(shape) - 2, Tile(height, width, skew)
